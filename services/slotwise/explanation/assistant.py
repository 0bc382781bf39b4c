"""A model that reads typed questions and writes narratives, called straight from the gateway.

A question sent to the explanation service would stay in the log, with any name that it holds.
"""

import datetime as dt
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from pydantic import BaseModel, ConfigDict, ValidationError

from slotwise.explaining import narratives
from slotwise.explaining.asking.dates import Span
from slotwise.explaining.asking.kinds import Kind
from slotwise.explaining.asking.reply import Question
from slotwise.explaining.assistance import Narration
from slotwise.explaining.narratives import Story
from slotwise.explanation import prompts
from slotwise.explanation.config import ModelConfig
from slotwise.explanation.models import Model, ModelFailed, Reply, model_from
from slotwise.explanation.writer import SKIPPED, Writer

# Each call holds one of the gateway's threads.
_CALLS_AT_ONCE = 4


class Reading(BaseModel):
    model_config = ConfigDict(json_schema_extra={"additionalProperties": False})

    kind: Kind
    dates: list[str]


class ModelAssistant:
    def __init__(self, model: Model, config: ModelConfig) -> None:
        self.reads_questions, self.narrates = config.llm_questions, config.llm_narratives
        self._writer = Writer(model, config.llm_calls_per_minute)
        self._turns = threading.BoundedSemaphore(_CALLS_AT_ONCE)

    def understand(self, text: str, today: dt.date) -> Question | None:
        with suppress(ModelFailed, ValidationError), self._turn():
            reply = self._writer.call(prompts.reading(text, today), Reading.model_json_schema())
            reading = Reading.model_validate_json(reply.text)
            spans = []
            for written in reading.dates:
                with suppress(ValueError):
                    date = dt.date.fromisoformat(written)
                    spans.append(Span(date, date))
            return Question(reading.kind, spans)
        return None

    def narrate(self, story: Story) -> Narration:
        name = self._writer.model.name
        try:
            with self._turn():
                reply = self._writer.converse(prompts.narration(story))
        except ModelFailed:
            return Narration(None, "no_reply", name)
        fault = judge(story, reply)
        return Narration(None if fault else story.with_ids(reply.text.strip()), fault, name)

    @contextmanager
    def _turn(self) -> Iterator[None]:
        if not self._turns.acquire(blocking=False):
            SKIPPED.labels("rate").inc()
            raise ModelFailed("too many calls are under way")
        try:
            yield
        finally:
            self._turns.release()


def judge(story: Story, reply: Reply) -> narratives.Fault | None:
    return narratives.fault_in(story, reply.text) if reply.is_whole else "form"


def configured_assistant() -> ModelAssistant | None:
    config = ModelConfig.from_environment()
    model = model_from(config) if config.llm_questions or config.llm_narratives else None
    return ModelAssistant(model, config) if model else None
