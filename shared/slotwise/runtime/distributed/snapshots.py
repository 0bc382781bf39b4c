"""A fold's partition as it stood at one offset, kept in the compacted `snapshots` topic.

Every part has a key of its own, and older parts are deleted only once a later snapshot is whole.
So neither a crash half way nor a worker that wakes late can damage the latest one.
"""

import logging
import uuid
from collections import defaultdict
from collections.abc import Mapping
from typing import NamedTuple

from slotwise.messages.envelope import Message, Topic, Undecodable, decode, encode
from slotwise.messages.snapshots import SnapshotPart
from slotwise.runtime import packing
from slotwise.runtime.distributed.ports import History, Producer, Written
from slotwise.runtime.distributed.topics import Layout
from slotwise.runtime.lists import source_of
from slotwise.runtime.ports import Checkpoint, Delta

logger = logging.getLogger(__name__)

FORMAT = 1


class Snapshot(NamedTuple):
    position: int
    layout: str
    lists: Mapping[str, Delta]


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
        self._keys: set[str] | None = None

    def _scan(self) -> dict[str, bytes]:
        parts = {}
        for _, key, value in self._history.scan(Topic.SNAPSHOTS, self._shelf):
            if key.startswith(f"{self._fold}/{self._partition}/"):
                parts[key] = value
                if not value:
                    del parts[key]
        self._keys = set(parts)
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

    def write(self, position: int, layout: Layout, lists: Mapping[str, Delta]) -> None:
        keys = set(self._scan()) if self._keys is None else self._keys
        document = {
            "format": FORMAT,
            "lists": {
                list_id: [*saved.checkpoint, packing.as_text(saved.records)]
                for list_id, saved in lists.items()
            },
        }
        pieces = packing.pack(document)
        name = f"{self._fold}/{self._partition}/{position}/{uuid.uuid4().hex}"
        parts = []
        for index, piece in enumerate(pieces):
            part = SnapshotPart(
                fold=self._fold,
                partition=self._partition,
                next_offset=position,
                layout=str(layout),
                index=index,
                count=len(pieces),
                body_base64=piece,
            )
            key, source = f"{name}/{index}", source_of(self._fold)
            value = encode(Message(list_id="slotwise.snapshot", data=part, id=key, source=source))
            parts.append(Written(Topic.SNAPSHOTS, key, value, self._shelf))
        older = [key for key in keys if _position_in(key) < position]
        self._keys = keys | {part.key for part in parts}
        self._producer.publish(parts)
        self._producer.publish([Written(Topic.SNAPSHOTS, key, None, self._shelf) for key in older])
        self._keys.difference_update(older)


def _assemble(values: list[bytes]) -> Snapshot:
    parts = [data for raw in values if isinstance(data := decode(raw).data, SnapshotPart)]
    if not parts or len(parts) != parts[0].count:
        raise Undecodable("it was not finished")
    document = packing.unpack(part.body_base64 for part in sorted(parts, key=lambda p: p.index))
    if document["format"] != FORMAT:
        raise Undecodable(f"it is in format {document['format']}, from a later release")
    lists = {
        list_id: Delta(Checkpoint(epoch, offset), packing.as_bytes(records), whole=True)
        for list_id, (epoch, offset, records) in document["lists"].items()
    }
    return Snapshot(parts[0].next_offset, parts[0].layout, lists)
