"""For trying a language model out: the model that is set, and a made-up week to explain."""

import datetime as dt
from collections.abc import Iterator, Sequence
from contextlib import closing
from itertools import count, islice
from random import Random
from typing import Any, TypeVar

from slotwise.booking.rehearsal import Rehearsal
from slotwise.consent.service import CONSENT
from slotwise.domain.errors import InputError
from slotwise.domain.settings import ListSettings
from slotwise.domain.values import DAY
from slotwise.explaining import coordinator, files, narratives
from slotwise.explaining.dossiers import read_dossier
from slotwise.explaining.facts import Facts
from slotwise.explaining.levels import LEVELS
from slotwise.explanation.archive import ARCHIVE
from slotwise.explanation.config import ModelConfig
from slotwise.explanation.models import Model, model_from
from slotwise.messages import hospital
from slotwise.messages.envelope import Message, Payload, Topic
from slotwise.messages.explanations import Brief, Subject
from slotwise.patient.service import PATIENT
from slotwise.policy.service import policy
from slotwise.runtime.embedded import Embedded
from slotwise.runtime.ports import Outgoing

T = TypeVar("T")

_LIST = "sample"
_START = dt.datetime(2027, 1, 4, 8, tzinfo=dt.UTC)
_CASES = ("a", "b", "c", "d")
_ANSWERS: tuple[Subject, ...] = ("earlier", "decider", "cause", "due")
_JOBS = ("patient", "operator", "chain", "question")


def configured_model() -> Model:
    if (model := model_from(ModelConfig.from_environment())) is None:
        raise InputError("this needs a model: set SLOTWISE_LLM_PROVIDER to anthropic or openai")
    return model


def sample_facts() -> list[Facts]:
    """Offers, bookings, a decline, a move and a lost booking, decided by the real services."""
    with closing(
        Embedded(None, lambda store: [PATIENT, CONSENT, policy(store), ARCHIVE])
    ) as runtime:
        ids = count()

        def play(*events: Payload) -> Iterator[Facts]:
            for index, event in enumerate(events, 1):
                message = Message(
                    list_id=_LIST,
                    data=event,
                    id=f"e{next(ids)}",
                    source="/slotwise/sample",
                    time=_START,
                    more=index < len(events),
                )
                runtime.publish([Outgoing.of(Topic.HOSPITAL, message)])
            runtime.drain()
            for case_id in _CASES:
                if dossier := read_dossier(runtime, _LIST, case_id):
                    yield dossier.facts

        def answer(
            kind: type[hospital.OfferAccepted | hospital.OfferDeclined], case_id: str
        ) -> list[Payload]:
            file, _ = files.read_file(runtime, _LIST, case_id)
            offer = file.entry.offer if file else None
            return [kind(case_id=case_id, offer_id=offer.offer_id)] if offer else []

        def block(day: int) -> hospital.BlockSet:
            date = _START.date() + dt.timedelta(days=day)
            return hospital.BlockSet(block_id=f"day-{day}", date=date, cases=1)

        return [
            *play(
                hospital.ListConfigured(planner="mappo", horizon_days=7),
                *map(block, (2, 3, 4)),
                *(hospital.CaseListed(case_id=case_id, urgency=1) for case_id in _CASES),
            ),
            *play(*answer(hospital.OfferAccepted, "a"), *answer(hospital.OfferAccepted, "c")),
            *play(*answer(hospital.OfferDeclined, "b"), block(7)),
            *play(hospital.CaseChanged(case_id="c", urgency=3), block(1)),
            *play(hospital.BlockCancelled(block_id="day-2")),
        ]


def sample_briefs(limit: int) -> list[tuple[str, Brief]]:
    by_job: dict[str, dict[Brief, None]] = {job: {} for job in _JOBS}
    for index, facts in enumerate(sample_facts()):
        for audience, level in LEVELS.items():
            brief = level.script(facts).brief()
            if brief.log or audience != "engineer":
                by_job["chain" if brief.log else audience][brief] = None
        whole, asked = coordinator.script(facts).brief(), _ANSWERS[index % len(_ANSWERS)]
        answer = tuple(each for each in whole.statements if each.subject in ("state", asked))
        by_job["question"][whole.model_copy(update={"statements": answer})] = None
    return [
        (job, brief) for job, briefs in by_job.items() for brief in _spread(list(briefs), limit)
    ]


def sample_stories(limit: int) -> list[narratives.Story]:
    """So many drafts, and at most half as many traces, which are longer and more alike."""
    traces = {story.sheet: story for story in map(narratives.of_trace, sample_facts()) if story}
    drafts = (story for story in map(_sample_draft, count()) if story)
    return [*islice(drafts, limit), *_spread(list(traces.values()), (limit + 1) // 2)]


def _sample_draft(seed: int) -> narratives.Story | None:
    """A full week, upset by a patient who is new or worse, and by a block that comes or goes."""
    random, today = Random(seed), _START.date()
    week = Rehearsal.start(ListSettings(horizon_days=30), _START)

    def block(day: int) -> hospital.BlockSet:
        return hospital.BlockSet(block_id=f"day-{day}", date=today + day * DAY, cases=1)

    *days, spare = random.sample(range(2, 30), len(_CASES) + 1)
    for case_id, day in zip(_CASES, days, strict=True):
        week.apply(block(day))
        week.apply(hospital.CaseListed(case_id=case_id, urgency=1, booked_block=f"day-{day}"))
    due = today + random.randrange(5, 20) * DAY
    for event in (
        hospital.ListConfigured(horizon_days=30, approval="manual"),
        block(spare),
        hospital.CaseListed(case_id="e", urgency=3, due=due)
        if seed % 2
        else hospital.CaseChanged(case_id="d", urgency=3, due=due),
        *([hospital.BlockCancelled(block_id=f"day-{days[0]}")] if seed % 3 == 0 else []),
    ):
        week.apply(event)
    week.plan()
    return narratives.of_draft(week.horizon)


def _spread(briefs: list[T], limit: int) -> list[T]:
    """From all through the week, as its first texts are the simplest."""
    count = min(limit, len(briefs))
    return [briefs[index * len(briefs) // count] for index in range(count)]


def tally(trials: Sequence[dict[str, Any]]) -> dict[str, dict[str, int]]:
    """For each job, how many of the model's texts passed the check."""
    counts = {}
    for job in dict.fromkeys(trial["job"] for trial in trials):
        mine = [trial for trial in trials if trial["job"] == job]
        passed = [trial for trial in mine if not trial["fault"]]
        copied = sum(trial["model"].split() == trial["rules"].split() for trial in passed)
        counts[job] = {"Texts": len(mine), "Passed": len(passed), "Of those, word for word": copied}
    return counts
