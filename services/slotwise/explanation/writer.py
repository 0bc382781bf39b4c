"""Has a model word a brief, within limits, and lets only checked text through."""

import logging
import time
from collections import deque
from collections.abc import Callable, Mapping, Sequence
from typing import get_args

from prometheus_client import Counter

from slotwise.explaining.check import Fault, Verdict, check
from slotwise.explanation import prompts
from slotwise.explanation.models import Model, ModelFailed, Reply, Schema, Turn
from slotwise.messages.explanations import Audience, Brief

logger = logging.getLogger(__name__)

FAILURES_BEFORE_PAUSE = 3
PAUSE_SECONDS = 30
_ACKNOWLEDGEMENT_CHARACTERS = 400

PASSED = Counter("slotwise_llm_passed", "Model texts that passed the check.", ["audience"])
REJECTED = Counter(
    "slotwise_llm_rejected", "Model texts that the check rejected.", ["audience", "fault"]
)
FAILED = Counter("slotwise_llm_failed", "Model calls that ended in an error or a time-out.")
SKIPPED = Counter("slotwise_llm_skipped", "Texts for which the model was not asked.", ["reason"])
for _audience in get_args(Audience):
    PASSED.labels(_audience)
    for _fault in get_args(Fault):
        REJECTED.labels(_audience, _fault)


class Writer:
    """Threads may share one, at the cost of a call or two over its limits."""

    def __init__(
        self, model: Model, calls_per_minute: int, clock: Callable[[], float] = time.monotonic
    ) -> None:
        self.model = model
        self._clock = clock
        self._calls: deque[float] = deque(maxlen=calls_per_minute)
        self._failures = 0
        self._paused_until = 0.0
        self._primed: list[Turn] = []

    def write(self, brief: Brief, values: Mapping[str, str] | None = None) -> Verdict:
        """Raises `ModelFailed` if there was no text to check."""
        verdict = judge(brief, self.draft(brief), values)
        if verdict.fault:
            REJECTED.labels(brief.audience, verdict.fault).inc()
        else:
            PASSED.labels(brief.audience).inc()
        return verdict

    def draft(self, brief: Brief) -> Reply:
        """The model's text, unchecked."""
        if not brief.log:
            return self.call(prompts.rewording(brief))
        return self.converse(prompts.chain(brief))

    def converse(self, chain: Sequence[prompts.Link]) -> Reply:
        """The reply to the last prompt. A chain of more than one begins with the primer."""
        *links, last = chain
        turns = list(self._primed) if links else []
        for link in links[len(turns) // 2 :]:
            turns.append(Turn("user", link.text))
            turns.append(acknowledgement(self.call(turns)))
            self._primed = turns[: 2 * len(prompts.PRIMER)]
        return self.call([*turns, Turn("user", last.text)])

    def call(self, turns: Sequence[Turn], schema: Schema | None = None) -> Reply:
        now = self._clock()
        if now < self._paused_until:
            SKIPPED.labels("paused").inc()
            raise ModelFailed("the model has been failing")
        if len(self._calls) == self._calls.maxlen and now - self._calls[0] < 60:
            SKIPPED.labels("rate").inc()
            raise ModelFailed("the limit of calls a minute is reached")
        self._calls.append(now)
        try:
            reply = self.model.reply(prompts.SYSTEM, turns, schema)
        except ModelFailed as failure:
            FAILED.inc()
            self._failures += 1
            if self._failures == 1:
                logger.warning("the language model failed (%s); the rules' text is served", failure)
            if self._failures >= FAILURES_BEFORE_PAUSE:
                self._paused_until = self._clock() + PAUSE_SECONDS
            raise
        self._failures = 0
        return reply


def judge(brief: Brief, reply: Reply, values: Mapping[str, str] | None = None) -> Verdict:
    return check(brief, reply.text, values) if reply.is_whole else Verdict("", "form")


def acknowledgement(reply: Reply) -> Turn:
    """A reply as a turn of the chain. Providers refuse an empty one."""
    return Turn("assistant", reply.text[:_ACKNOWLEDGEMENT_CHARACTERS].strip() or "Understood.")
