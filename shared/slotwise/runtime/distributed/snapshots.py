"""Copies of a fold's lists, kept for each partition in the compacted `snapshots` topic.

Lists are copied one after another while folding goes on. A rebuild reads the log from where the
copying began, and each list passes over the inputs that its copy already reflects.

Every part has a key of its own, and older parts are deleted only once a later snapshot is whole.
So neither a crash half way nor a worker that wakes late can damage the latest one.
"""

import logging
import uuid
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from itertools import count
from typing import NamedTuple

from slotwise.messages.envelope import Message, Topic, Undecodable, decode, encode
from slotwise.messages.snapshots import SnapshotPart
from slotwise.runtime import packing
from slotwise.runtime.distributed.ports import History, Producer, Written
from slotwise.runtime.distributed.topics import Layout
from slotwise.runtime.lists import source_of
from slotwise.runtime.ports import Checkpoint, Delta

logger = logging.getLogger(__name__)


class Snapshot(NamedTuple):
    position: int
    layout: str
    lists: Iterable[tuple[str, Delta]]


def _position_in(key: str) -> int:
    return int(key.split("/")[2])


class Snapshots:
    def __init__(
        self, fold: str, partition: int, shelves: int, history: History, producer: Producer
    ) -> None:
        """`shelves` is the number of partitions in the `snapshots` topic."""
        self._fold = fold
        self._partition = partition
        self._shelf = partition % shelves
        self._history = history
        self._producer = producer
        # Those of this partition's parts, once the topic has been read.
        self._keys: set[str] = set()
        self._has_scanned = False

    def _scan(self) -> dict[str, bytes]:
        parts = {}
        for _, key, value, _ in self._history.scan(Topic.SNAPSHOTS, self._shelf):
            if key.startswith(f"{self._fold}/{self._partition}/"):
                parts[key] = value
                if not value:
                    del parts[key]
        self._keys, self._has_scanned = set(parts), True
        return parts

    def latest(self) -> Snapshot | None:
        by_snapshot = defaultdict(list)
        for key, value in self._scan().items():
            by_snapshot[key.rpartition("/")[0]].append(value)
        for name in sorted(by_snapshot, key=_position_in, reverse=True):
            try:
                return _assemble(by_snapshot[name])
            except ValueError as error:
                logger.warning("the snapshot %s is passed over: %s", name, error)
        return None

    def write(
        self, position: int, layout: Layout, lists: Iterable[tuple[str, Delta]]
    ) -> Iterator[None]:
        """Yields after each list, so that folding can go on in between."""
        if not self._has_scanned:
            self._scan()
        name, indexes = f"{self._fold}/{self._partition}/{position}/{uuid.uuid4().hex}", count()

        def part(list_id: str, body: str | None) -> Written:
            data = SnapshotPart(
                fold=self._fold,
                partition=self._partition,
                next_offset=position,
                layout=str(layout),
                index=next(indexes),
                body_base64=body,
            )
            key, source = f"{name}/{data.index}", source_of(self._fold)
            value = encode(Message(list_id=list_id, data=data, id=key, source=source))
            self._keys.add(key)
            return Written(Topic.SNAPSHOTS, key, value, self._shelf)

        for list_id, saved in lists:
            pieces = packing.pack([*saved.checkpoint, packing.as_text(saved.records)])
            self._producer.publish([part(list_id, piece) for piece in pieces])
            yield
        self._producer.publish([part("slotwise.snapshot", None)])
        older = [key for key in self._keys if _position_in(key) < position]
        self._producer.publish([Written(Topic.SNAPSHOTS, key, None, self._shelf) for key in older])
        self._keys.difference_update(older)


def _assemble(values: list[bytes]) -> Snapshot:
    parts = {
        m.data.index: (m.list_id, m.data)
        for m in map(decode, values)
        if isinstance(m.data, SnapshotPart)
    }
    if not parts or len(parts) != max(parts) + 1 or parts[max(parts)][1].body_base64:
        raise Undecodable("it was not finished")
    pieces = defaultdict(list)
    for _, (list_id, part) in sorted(parts.items()):
        if part.body_base64:
            pieces[list_id].append(part.body_base64)
    return Snapshot(part.next_offset, part.layout, _unpacked(pieces))


def _unpacked(pieces: Mapping[str, list[str]]) -> Iterator[tuple[str, Delta]]:
    for list_id, own in pieces.items():
        epoch, offset, records = packing.unpack(own)
        yield list_id, Delta(Checkpoint(epoch, offset), packing.as_bytes(records), whole=True)
