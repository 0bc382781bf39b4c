"""One list's records in every fold, as a file. The same code serves both runtimes."""

import datetime as dt
import time
import uuid
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Literal, Protocol, runtime_checkable

from pydantic import BaseModel, ValidationError

from slotwise.domain.editions import EDITION, Edition, LaterEdition
from slotwise.domain.errors import InputError, describe
from slotwise.domain.values import Instant, ListId
from slotwise.messages.access import ACCESS_LIST
from slotwise.messages.envelope import Message, Topic
from slotwise.messages.snapshots import RestoreAbandoned, RestoreCommitted, RestorePart, RestoreStep
from slotwise.runtime import packing
from slotwise.runtime.folding import wanted_types
from slotwise.runtime.handlers import Fold
from slotwise.runtime.horizon import HORIZON_FOLD
from slotwise.runtime.lists import PIPELINE, Marks, is_runtime_key, staged_key
from slotwise.runtime.ports import Backend, Checkpoint, Outgoing, Unavailable
from slotwise.runtime.waiting import wait_for

FORMAT = 1
WAIT_SECONDS = 60.0
_SOURCE = "/slotwise/restore"


@runtime_checkable
class Runtime(Backend, Protocol):
    def folds(self) -> Sequence[Fold]:
        """Those of every service."""


class NoSuchList(InputError):
    pass


class ListExists(InputError):
    pass


class _SavedFold(BaseModel):
    epoch: int
    records: dict[str, str]


class Backup(BaseModel):
    format: Literal[1] = 1
    edition: Edition = 1
    list_id: ListId
    taken_at: Instant
    folds: dict[str, _SavedFold]

    def to_bytes(self) -> bytes:
        return packing.compress(self.model_dump(mode="json"))

    @classmethod
    def from_bytes(cls, file: bytes) -> "Backup":
        try:
            document = packing.decompress(file)
            version = document.get("format") if isinstance(document, dict) else None
            if isinstance(version, int) and version > FORMAT:
                raise ValueError(f"it is in format {version}, from a later release")
            return cls.model_validate(document)
        except (ValueError, LaterEdition) as error:
            cause = describe(error)[:200] if isinstance(error, ValidationError) else error
            raise InputError(f"this is not a backup that can be restored: {cause}") from None


def _wait(condition: Callable[[], bool], pause: Callable[[], None] | None, otherwise: str) -> None:
    def check() -> bool | None:
        if pause:
            pause()
        return condition() or None

    if not wait_for(check, WAIT_SECONDS):
        raise Unavailable(otherwise)


@dataclass
class _Copy:
    fold: Fold
    checkpoint: Checkpoint | None = None
    records: dict[str, bytes | None] = field(default_factory=dict)

    def refresh(self, runtime: Runtime, list_id: str) -> None:
        if delta := runtime.read(self.fold.name, list_id, self.checkpoint):
            if self.checkpoint and delta.checkpoint < self.checkpoint:
                raise Unavailable("the store went back in time during the backup")
            if delta.whole:
                self.records.clear()
            self.records.update(delta.records)
            self.checkpoint = delta.checkpoint

    @property
    def marks(self) -> Marks:
        return Marks.among(self.records)

    def is_level_with(self, writer: "_Copy") -> bool:
        """It has read all that it wants of the writer's outputs, and none that came later."""
        topic, written = self.fold.topic, writer.marks
        needed = written.last_sent(topic, wanted_types(self.fold))
        return needed <= self.marks.last_read(writer.fold.name) <= written.last_sent(topic)


def back_up(runtime: Runtime, list_id: str) -> Backup:
    """Taken at a moment when no event of this list is on its way between two folds."""
    copies = [_Copy(fold) for fold in runtime.folds()]

    def is_level() -> bool:
        for copy in copies:
            copy.refresh(runtime, list_id)
        return all(reader.is_level_with(writer) for reader in copies for writer in copies)

    _wait(is_level, None, "the list's events never came to rest; are all the services running?")
    folds = {}
    for copy in copies:
        kept = {key: value for key, value in copy.records.items() if not is_runtime_key(key)}
        if copy.checkpoint and (records := packing.as_text(kept)):
            folds[copy.fold.name] = _SavedFold(epoch=copy.checkpoint.epoch, records=records)
    if not _holds_a_list({name: saved.records for name, saved in folds.items()}):
        if list_id == ACCESS_LIST:
            raise NoSuchList("there are no tokens or sessions to back up yet")
        raise NoSuchList(f"there is no list called {list_id}")
    return Backup(edition=EDITION, list_id=list_id, taken_at=dt.datetime.now(dt.UTC), folds=folds)


def _holds_a_list(records: Mapping[str, Mapping[str, object]]) -> bool:
    """Events sent to a list that does not exist leave their refusals in consent, and no more."""
    return any(
        not is_runtime_key(key) and (fold != HORIZON_FOLD or key == "head/")
        for fold, keys in records.items()
        for key in keys
    )


def restore(
    runtime: Runtime,
    backup: Backup,
    list_id: str,
    *,
    replace: bool,
    actor: str,
    pause: Callable[[], None] | None = None,
) -> None:
    """Through the log, in two phases: each fold sets its records aside, then all switch to them.

    `pause` is called while waiting, to move on a runtime that has no threads of its own.
    """
    folds = runtime.folds()
    _check(backup, folds)
    present = {fold.name: found for fold in folds if (found := runtime.read(fold.name, list_id))}
    if not replace and _holds_a_list({name: saved.records for name, saved in present.items()}):
        raise ListExists(f"there is a list called {list_id} already; ask to replace it")
    # Event ids hold the epoch, so it must be new even to a site that never saw this list.
    known = [saved.checkpoint.epoch for saved in present.values()]
    known += [saved.epoch for saved in backup.folds.values()]
    epoch, restore_id = max(int(time.time()), *(each + 1 for each in known)), uuid.uuid4().hex

    def send(topic: Topic, step: RestoreStep, recipient: str = "") -> None:
        message = Message(
            list_id=list_id,
            data=step,
            id=uuid.uuid4().hex,
            source=_SOURCE,
            time=dt.datetime.now(dt.UTC),
            actor=actor,
            correlation_id=restore_id,
            recipient=recipient,
        )
        runtime.publish([Outgoing.of(topic, message)])

    def has_set_aside(fold: Fold, index: int) -> bool:
        return runtime.get(fold.name, list_id, [staged_key(restore_id, index)])[0] is not None

    last_part = {}
    try:
        for fold in folds:
            saved = backup.folds.get(fold.name)
            pieces = packing.pack(saved.records if saved else {})
            for index, piece in enumerate(pieces):
                part = RestorePart(
                    restore_id=restore_id, index=index, count=len(pieces), body_base64=piece
                )
                send(fold.topic, part, fold.name)
            last_part[fold] = len(pieces) - 1
        _wait(
            lambda: all(has_set_aside(*each) for each in last_part.items()),
            pause,
            "a service did not take its part of the backup, so nothing was restored",
        )
    except BaseException:
        with suppress(Unavailable):
            for topic in {fold.topic for fold in folds}:
                send(topic, RestoreAbandoned(restore_id=restore_id))
        raise
    for topic in sorted({fold.topic for fold in folds} - set(PIPELINE.values())):
        send(topic, RestoreCommitted(restore_id=restore_id, epoch=epoch))
    _wait(
        lambda: not any(has_set_aside(*each) for each in last_part.items()),
        pause,
        "the restore is in the log, and takes effect when every service has caught up",
    )


def _check(backup: Backup, folds: Sequence[Fold]) -> None:
    """A record that a fold cannot load must be refused here: later, others would have switched."""
    by_name = {fold.name: fold for fold in folds}
    if not backup.folds:
        raise InputError("the backup is empty")
    for name, saved in backup.folds.items():
        if name not in by_name:
            raise InputError(f"the backup holds {name[:64]!r}, which this release does not know")
        try:
            if not 0 <= saved.epoch < 2**39 or not all(saved.records.values()):
                raise ValueError
            by_name[name].create().load(packing.as_bytes(saved.records))
        except Exception as error:
            cause = describe(error)[:200] if isinstance(error, ValidationError) else "it is damaged"
            raise InputError(f"a record of {name} in the backup is not valid: {cause}") from None
