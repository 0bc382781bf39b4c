"""One list as a fold holds it: the handler's state, and what the runtime stores beside it."""

import datetime as dt
from collections.abc import Collection, Sequence
from typing import Literal

from slotwise.domain.editions import dump_record
from slotwise.domain.values import Record
from slotwise.messages.envelope import Message, Origin, Topic, is_own
from slotwise.messages.snapshots import RestoreCommitted, RestorePart, RestoreStep
from slotwise.runtime import packing
from slotwise.runtime.handlers import Emit, Fold
from slotwise.runtime.ports import Changes, Checkpoint, Delta
from slotwise.runtime.tables import parse_row

# The fold that feeds each next topic. A restore follows the same path as the events before it.
PIPELINE = {"patient": Topic.INPUTS, "consent": Topic.EVENTS}
MARKS_KEY = "marks/"
STAGED_TABLE = "restoring"
_STAGED_FOR = dt.timedelta(hours=1)
_NOTHING = Origin(0, -1, 0)


class Marks(Record):
    format: Literal[1] = 1
    # By source, the latest origin read. Anything not after it is a replay.
    seen: dict[str, Origin] = {}
    # By topic and type, the latest origin written. A backup waits until readers have reached it.
    sent: dict[str, dict[str, Origin]] = {}
    # The latest edition read. It follows the log, so a replay has the rules of the first time.
    edition: int = 1
    # The first release's gateway wrote here. Other senders state no edition in any release.
    began_in_first: bool = False

    @staticmethod
    def among(records: Changes) -> "Marks":
        return parse_row(Marks, records.get(MARKS_KEY)) or Marks()

    def last_read(self, writer: str) -> Origin:
        return self.seen.get(source_of(writer), _NOTHING)

    def last_sent(self, topic: Topic, types: Collection[str] | None = None) -> Origin:
        sent = self.sent.get(topic, {}).items()
        return max((at for kind, at in sent if types is None or kind in types), default=_NOTHING)


class _Staged(Record):
    part: RestorePart
    at: dt.datetime | None


def source_of(consumer: str) -> str:
    return f"/slotwise/{consumer}"


def staged_key(restore_id: str, index: int) -> str:
    return f"{STAGED_TABLE}/{restore_id}/{index}"


def is_runtime_key(key: str) -> bool:
    """Such a record describes one log, and means nothing in a backup."""
    return key == MARKS_KEY or key.startswith(f"{STAGED_TABLE}/")


class OpenList:
    def __init__(self, fold: Fold, saved: Delta | None) -> None:
        self._fold = fold
        self._unsaved: dict[str, bytes | None] = {}
        self._load(saved.records if saved else {})
        self.checkpoint = saved.checkpoint if saved else Checkpoint(0, -1)
        self._marks = Marks.among(saved.records if saved else {})
        self._marks_changed = False

    def _load(self, records: Changes) -> None:
        self._state = self._fold.create()
        self._staged = self._state.table(STAGED_TABLE, _Staged)
        self._state.load(records)

    @property
    def edition(self) -> int:
        return self._marks.edition

    def would_read(self, message: Message) -> bool:
        """What the first release set aside must not take effect when its log is folded again."""
        return not (message.had_nulls and self.edition < 2 and self._marks.began_in_first)

    def is_new(self, message: Message) -> bool:
        """False for another fold's output that was read before. Either way it now has been."""
        if message.origin:
            seen = self._marks.seen.get(message.source)
            if seen and message.origin <= seen:
                return False
            self._marks.seen[message.source] = message.origin
            self._marks_changed = True
        return True

    def note_sent(self, emit: Emit, origin: Origin) -> None:
        self._marks.sent.setdefault(emit.topic.value, {})[emit.data.TYPE] = origin
        self._marks_changed = True

    def handle(self, message: Message) -> Sequence[Emit]:
        if message.edition > self.edition:
            self._marks = self._marks.model_copy(update={"edition": message.edition})
            self._marks_changed = True
        elif self.edition < 2 and not message.origin and is_own(message.source):
            self._marks = self._marks.model_copy(update={"began_in_first": True})
            self._marks_changed = True
        data, self._state.edition = message.data, self.edition
        if not isinstance(data, RestoreStep):
            return self._state.handle(message)
        if isinstance(data, RestorePart):
            self._staged[f"{data.restore_id}/{data.index}"] = _Staged(part=data, at=message.time)
            if data.index == data.count - 1:
                # If this process cannot load them, it fails now, before any fold has switched.
                self._fold.create().load(self._assembled(data.restore_id) or {})
            return ()
        records = self._assembled(data.restore_id) if isinstance(data, RestoreCommitted) else None
        self._unstage(data.restore_id, message.time)
        if isinstance(data, RestoreCommitted) and records is not None:
            replaced = self._state
            self._replace(records)
            self._state.edition = self.edition
            self._state.carry_over(replaced)
            epoch = max(data.epoch, self.checkpoint.epoch + 1)
            self.checkpoint = Checkpoint(epoch, self.checkpoint.offset)
            onward = PIPELINE.get(self._fold.name)
            return [*([Emit(onward, data)] if onward else []), *self._state.restored(message)]
        return ()

    def _assembled(self, restore_id: str) -> Changes | None:
        """None unless every part is here."""
        parts = [each.part for each in self._staged.values() if each.part.restore_id == restore_id]
        if not parts or len(parts) != parts[0].count:
            return None
        parts.sort(key=lambda part: part.index)
        return packing.as_bytes(packing.unpack(part.body_base64 for part in parts))

    def _unstage(self, restore_id: str, now: dt.datetime | None) -> None:
        """Drops this restore's parts, and those of any whose sender died long ago."""
        for key, staged in list(self._staged.items()):
            is_recent = now and staged.at and now - staged.at <= _STAGED_FOR
            if staged.part.restore_id == restore_id or not is_recent:
                del self._staged[key]

    def _replace(self, records: Changes) -> None:
        records = {key: value for key, value in records.items() if not is_runtime_key(key)}
        staged = dict(self._staged)
        self._unsaved |= self._state.take_changes()
        self._unsaved |= dict.fromkeys(self._state.record_keys()) | records
        self._load(records)
        self._staged.update(staged)

    def take_changes(self) -> Changes:
        changes, self._unsaved = self._unsaved, {}
        changes |= self._state.take_changes()
        if self._marks_changed:
            changes[MARKS_KEY] = dump_record(self._marks)
            self._marks_changed = False
        return changes
