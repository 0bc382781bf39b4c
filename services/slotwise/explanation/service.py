"""The handlers that make up the explanation service."""

from slotwise.explaining.files import WORDINGS_FOLD
from slotwise.explanation.archive import ARCHIVE, CASE_EVENTS
from slotwise.explanation.config import ModelConfig
from slotwise.explanation.models import Model, model_from
from slotwise.explanation.wording import Answering, Rewording, Wordings
from slotwise.explanation.writer import Writer
from slotwise.messages.envelope import Topic
from slotwise.messages.explanations import WordingMade, WordingRequested
from slotwise.runtime.handlers import Consumer, Fold, Worker
from slotwise.runtime.ports import StateReader

WORDINGS = Fold(WORDINGS_FOLD, Topic.EXPLANATIONS, Wordings, frozenset({WordingMade.TYPE}))


def consumers(store: StateReader, model: Model | None = None) -> list[Consumer]:
    """With no `model`, the one that the environment names, if any."""
    config = ModelConfig.from_environment()
    model = model or model_from(config)

    def writer() -> Writer | None:
        return Writer(model, config.llm_calls_per_minute) if model else None

    # Questions have a worker of their own, so that they do not queue behind a long draft.
    answer = Answering(store, writer()).handle
    found: list[Consumer] = [
        ARCHIVE,
        WORDINGS,
        Worker(
            "explanation-answers", Topic.EXPLANATIONS, answer, frozenset({WordingRequested.TYPE})
        ),
    ]
    if rewriter := writer():
        reword = Rewording(store, rewriter).handle
        found.append(Worker("explanation-model", Topic.EVENTS, reword, CASE_EVENTS))
    return found
