"""The handlers around the model. Nothing else waits for them but a coordinator's question."""

import datetime as dt
import time
import uuid
from collections import OrderedDict
from collections.abc import Mapping, Sequence
from contextlib import suppress

from slotwise.explaining import files
from slotwise.explaining.briefs import key_of
from slotwise.explaining.facts import gather
from slotwise.explaining.files import Progress, Wording
from slotwise.explaining.levels import LEVELS
from slotwise.explanation.models import ModelFailed
from slotwise.explanation.writer import SKIPPED, Writer
from slotwise.messages.envelope import Message, Topic
from slotwise.messages.events import CaseEvent
from slotwise.messages.explanations import Brief, WordingMade, WordingRequested
from slotwise.runtime.handlers import Emit, ListState
from slotwise.runtime.ports import Outgoing, StateReader
from slotwise.runtime.waiting import wait_for

# Further behind than this many of a list's events, the model is skipped until it has caught up.
MAX_BACKLOG = 1000
# No two traces are alike, so retelling one is for when there is time to spare.
MAX_BACKLOG_FOR_TRACES = 50
REJECTIONS_BEFORE_REST = 3
REST_SECONDS = 600
_FILE_WAIT_SECONDS = 2.0
_REFUSALS_KEPT = 1000


class Wordings(ListState):
    """The list's checked texts by brief: the cache, and how the gateway comes by them."""

    def __init__(self) -> None:
        super().__init__()
        self._wordings = self.recent("wording", Wording, files.WORDINGS_KEPT)
        self._refusals = self.recent("refusal", Wording, _REFUSALS_KEPT)

    def handle(self, message: Message) -> Sequence[Emit]:
        if isinstance(made := message.data, WordingMade):
            if made.text:
                self._wordings[made.key] = Wording(text=made.text, model=made.model)
            else:
                self._refusals[made.request_id] = Wording(text=None, model=made.model)
        return ()


class _Cache:
    """Asks the model only for what it has neither worded nor lately kept getting wrong."""

    def __init__(self, store: StateReader, writer: Writer) -> None:
        self._store = store
        self._writer = writer
        # By list and key: the text, which the store may not have yet; or rejections, and when.
        self._recent: OrderedDict[tuple[str, str], tuple[str, int, float]] = OrderedDict()

    def new_wording(
        self, list_id: str, brief: Brief, values: Mapping[str, str] | None = None
    ) -> WordingMade | None:
        key = key_of(brief)
        if files.read_wording(self._store, list_id, key):
            return None
        text, rejections, at = self._recent.get((list_id, key), ("", 0, 0.0))
        if not text:
            if rejections >= REJECTIONS_BEFORE_REST and time.monotonic() - at < REST_SECONDS:
                SKIPPED.labels("rejected_before").inc()
                return None
            text = self._writer.write(brief, values).text
            self._recent[list_id, key] = text, rejections + 1, time.monotonic()
            if len(self._recent) > files.WORDINGS_KEPT:
                self._recent.popitem(last=False)
        return WordingMade(key=key, text=text, model=self._writer.model.name) if text else None


class Rewording:
    """Words the three levels of each case that changes."""

    def __init__(self, store: StateReader, writer: Writer) -> None:
        self._store = store
        self._cache = _Cache(store, writer)

    def handle(self, message: Message) -> Sequence[Outgoing]:
        event, list_id = message.data, message.list_id
        if not isinstance(event, CaseEvent) or (progress := self._await_file(message)) is None:
            return ()
        file, is_open = files.read_file(self._store, list_id, event.entry.case_id)
        # A case that has changed since has a later event, and one with no plan yet soon will.
        if file is None or not is_open or file.entry != event.entry:
            return ()
        if not (file.entry.place or file.entry.unplaced or file.entry.review or file.drafted):
            return ()
        if (backlog := progress.events - file.sequence) > MAX_BACKLOG:
            SKIPPED.labels("backlog").inc()
            return ()
        if (grounds := files.read_grounds(self._store, list_id, file)) is None:
            return ()
        facts = gather(file, grounds, today=event.today, timezone=event.timezone)
        outputs = []
        with suppress(ModelFailed):
            for level in LEVELS.values():
                script = level.script(facts)
                if script.log and backlog > MAX_BACKLOG_FOR_TRACES:
                    SKIPPED.labels("backlog").inc()
                elif made := self._cache.new_wording(list_id, script.brief(), script.values):
                    outputs.append(_outgoing(message, made))
        return outputs

    def _await_file(self, message: Message) -> Progress | None:
        """The files are folded from the same topic, and may be a moment behind."""
        origin = message.origin

        def read() -> Progress | None:
            progress = files.read_progress(self._store, message.list_id)
            return progress if origin and progress.origin and progress.origin >= origin else None

        if (progress := wait_for(read, _FILE_WAIT_SECONDS if origin else 0)) is None:
            SKIPPED.labels("backlog").inc()
        return progress


class Answering:
    """Replies to every question that someone still waits for, if only to leave it to the rules."""

    def __init__(self, store: StateReader, writer: Writer | None) -> None:
        self._cache = _Cache(store, writer) if writer else None

    def handle(self, message: Message) -> Sequence[Outgoing]:
        request = message.data
        if not isinstance(request, WordingRequested) or request.expires_at < dt.datetime.now(
            dt.UTC
        ):
            return ()
        made = None
        with suppress(ModelFailed):
            made = self._cache.new_wording(message.list_id, request.brief) if self._cache else None
        refusal = WordingMade(
            key=key_of(request.brief), text=None, model=None, request_id=message.id
        )
        return [_outgoing(message, made or refusal)]


def _outgoing(cause: Message, made: WordingMade) -> Outgoing:
    message = Message(
        list_id=cause.list_id,
        data=made,
        id=f"explanation-{uuid.uuid4().hex}",
        source="/slotwise/explanation",
        time=cause.time,
        correlation_id=cause.correlation_id,
    )
    return Outgoing.of(Topic.EXPLANATIONS, message)
