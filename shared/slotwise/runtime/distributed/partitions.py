"""One consumer's work on one partition: where to resume, and how each step is made durable."""

import logging
import time
import zlib
from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from slotwise.messages.envelope import MAX_MESSAGE_BYTES, Topic
from slotwise.runtime.distributed.config import StackConfig
from slotwise.runtime.distributed.ports import Group, History, Producer, Span
from slotwise.runtime.distributed.snapshots import Snapshots
from slotwise.runtime.distributed.store import MovedOn, PartitionStore, RedisStore, Status
from slotwise.runtime.distributed.topics import Layout, partition_of
from slotwise.runtime.folding import Incoming, Step, dead_letter, is_passed_over, wanted_types
from slotwise.runtime.handlers import Consumer, Fold
from slotwise.runtime.lanes import Done, Lanes, Work, work_of
from slotwise.runtime.lists import PIPELINE
from slotwise.runtime.ports import Outgoing, StateSource, Unavailable

logger = logging.getLogger(__name__)

# Of each second, how long a snapshot may keep its partition from folding. It copies whole lists.
_COPY_SECONDS = 0.05


@dataclass(frozen=True)
class Surroundings:
    config: StackConfig
    layouts: Mapping[Topic, Layout]
    store: RedisStore
    history: History
    producer: Producer
    group: Group


class Stranded(Unavailable):
    """Going on would lose events without a word. It takes an operator to decide."""


class Partition(ABC):
    """Any method may raise `Unavailable`. After that, `resume` must come before the next step."""

    def __init__(self, consumer: Consumer, number: int, around: Surroundings) -> None:
        self.number = number
        # The next offset to take in.
        self.position = 0
        # The outputs of every earlier offset are known to be in Kafka. The group's offset is this.
        self.published = 0
        self.lanes = Lanes(self._open_list)
        self._consumer = consumer
        self._types = wanted_types(consumer)
        self._around = around
        self._layout = around.layouts[consumer.topic]

    @property
    def settled(self) -> int:
        """The first offset that is not yet dealt with. Other lists may be further on."""
        return self.lanes.first_unfinished(self.position)

    @abstractmethod
    def resume(self, end: int) -> None:
        """Find `position`, given where the log ends now."""

    def accept(self, span: Span) -> None:
        """Queue these messages, which follow `position` with no gap."""
        for message in span.messages:
            if not (is_passed_over(message, self._types) and self._owns(message.key)):
                self.lanes.add(message)
        self.position = span.end
        self.published = max(self.published, self.settled)

    def collect(self) -> list[Done]:
        """The work that has ended. It is given again until `finish` has had it."""
        done, failed = self.lanes.finished()
        for key in failed:
            self.lanes.retry(key)
        for error in failed.values():
            raise error
        return done

    def finish(self, done: Sequence[Done]) -> None:
        """Only once the outputs are in Kafka: then a crash can repeat them, but not lose them."""
        for each in done:
            self.lanes.settle(each)
            each.step.announce(self._consumer.name)
        self.published = max(self.published, self.settled)

    @abstractmethod
    def tend(self, end: int) -> None:
        """Called every second or so, whether or not there are messages."""

    @abstractmethod
    def _source(self) -> StateSource: ...

    def _open_list(self) -> Work:
        work = work_of(self._consumer, self._source(), self.number)

        def if_owned(batch: Sequence[Incoming]) -> Done:
            if self._owns(batch[0].key):
                return work(batch)
            return Done(batch, Step([out for stray in batch for out in self._redirect(stray)]))

        return if_owned

    def _name(self) -> str:
        return f"{self._around.config.topic(self._consumer.topic)}, partition {self.number}"

    def _owns(self, key: str) -> bool:
        """A sender's own partitioner may put a message here. Only its list's owner may fold it."""
        return partition_of(key, self._layout.partitions) == self.number

    def _redirect(self, message: Incoming) -> list[Outgoing]:
        consumer = self._consumer
        if consumer.topic is not Topic.HOSPITAL:
            cause = "the message is not in the partition of its key"
        elif consumer.name not in PIPELINE:
            # Of the topic's consumers, only one passes it on.
            return []
        elif not message.key or len(message.key) > 64 or len(message.value) > MAX_MESSAGE_BYTES:
            cause = f"a message needs its list as its key, and at most {MAX_MESSAGE_BYTES:,} bytes"
        else:
            return [Outgoing(consumer.topic, message.key, message.value)]
        return [dead_letter(consumer, self.number, message, cause)]


class FoldPartition(Partition):
    def __init__(self, fold: Fold, number: int, around: Surroundings) -> None:
        super().__init__(fold, number, around)
        self._store = PartitionStore(around.store, fold.name, self._layout, number)
        # As `published`, for the lists that are ahead of it.
        self._published_of: dict[str, int] = {}
        shelves = around.layouts[Topic.SNAPSHOTS].partitions
        self._snapshots = Snapshots(fold.name, number, shelves, around.history, around.producer)
        # Readers are let in again, for this run of Redis, once this offset is reached.
        self._current_at: tuple[str, int] | None = None
        self._copying: Iterator[None] | None = None

    def resume(self, end: int) -> None:
        self.lanes.abandon()
        self.lanes = Lanes(self._open_list)
        self._current_at = self._copying = None
        status = self._store.status()
        self._store.adopt(status)
        self._check_layout(status.layout, "Redis")
        committed = self._around.group.committed(self.number)
        start = self._around.history.start(self._consumer.topic, self.number)
        if status.position is not None and status.position >= start:
            self.position = status.position
        else:
            self._rebuild(status, start, has_run=committed is not None)
        if self.position > end:
            self._check_log_reaches(self.position)
        ours = committed.offset if committed and committed.is_ours else 0
        self.published = max(self.published, self.position, ours if ours <= end else 0)
        self.tend(end)

    def _check_layout(self, layout: str | None, where: str) -> None:
        if layout not in (None, str(self._layout)):
            raise Stranded(
                f"{self._name()}: the topic was made anew or repartitioned, and the state in"
                f" {where} belongs to the old one; restore backups into a new SLOTWISE_NAMESPACE"
            )

    def _check_log_reaches(self, position: int) -> None:
        end = self._around.history.ends(self._consumer.topic, [self.number])[self.number]
        if position > end:
            raise Stranded(f"{self._name()}: Kafka has lost offsets {end} to {position - 1}")

    def _rebuild(self, status: Status, start: int, has_run: bool) -> None:
        snapshot = self._snapshots.latest()
        self._check_layout(snapshot.layout if snapshot else None, "the snapshots")
        saved = -1 if status.position is None else status.position
        best = max(saved, snapshot.position if snapshot else 0)
        # A fold that is new in this release has missed nothing: it begins where the log does.
        if best < start and (has_run or snapshot or saved > 0):
            gap = f"{self._name()}: offsets {best} to {start - 1} expired, and no state has them"
            if not self._around.config.accept_log_gap:
                raise Stranded(f"{gap}; SLOTWISE_ACCEPT_LOG_GAP=true goes on without them")
            logger.error("%s; going on without them", gap)
        self.position = max(best, start)
        if saved == best:
            self._store.save([], self.position)
            return
        self._store.rebuild(snapshot.lists if snapshot else (), self.position)
        self._store.mark_snapshot(snapshot.position if snapshot else 0, time.time())
        if has_run or snapshot:
            origin = "a snapshot" if snapshot else "the start of the log"
            name, offset = self._consumer.name, self.position
            logger.warning(
                "%s rebuilds %s from %s, at offset %d", name, self._name(), origin, offset
            )

    def _source(self) -> StateSource:
        return self._store

    def _open_list(self) -> Work:
        work = super()._open_list()

        def quietly_if_replayed(batch: Sequence[Incoming]) -> Done:
            published = max(self.published, self._published_of.get(batch[0].key, 0))
            if replayed := [message for message in batch if message.offset < published]:
                return Done(replayed, Step(saves=work(replayed).step.saves))
            return work(batch)

        return quietly_if_replayed

    def finish(self, done: Sequence[Done]) -> None:
        # First, so that if Redis refuses the save, the step is not published at every retry.
        super().finish(done)
        ahead = self._published_of | {
            each.key: max(each.messages[-1].offset + 1, self._published_of.get(each.key, 0))
            for each in done
        }
        self._published_of = {key: end for key, end in ahead.items() if end > self.published}
        saves = [save for each in done for save in each.step.saves]
        # Passing over others' messages changes nothing, and is saved at leisure by `tend`.
        if saves or self._current_at:
            self._store.save(saves, self.settled)
        self._let_readers_in()

    def accept(self, span: Span) -> None:
        super().accept(span)
        if self._current_at:
            self.finish(())

    def tend(self, end: int) -> None:
        if self._store.position != (settled := self.settled):
            self._store.save([], settled)
        status = self._store.status()
        if not self._store.is_as_left(status):
            raise MovedOn(f"the state of {self._consumer.name} has moved")
        if status.is_current:
            self._snapshot_if_due(status)
        elif not self._current_at or self._current_at[0] != status.server_run:
            self._current_at = status.server_run, max(end, self.published)
        self._let_readers_in()

    def _let_readers_in(self) -> None:
        if self._current_at and self.settled >= self._current_at[1]:
            self._store.mark_current(self._current_at[0])
            self._current_at = None

    def _snapshot_if_due(self, status: Status) -> None:
        last_position, looked_at = status.snapshot or (0, 0.0)
        # Spread over the last fifth of the interval, so that partitions do not all begin at once.
        share = 1 - zlib.crc32(f"{self._consumer.name}{self.number}".encode()) % 100 / 500
        if 0 <= time.time() - looked_at < self._around.config.snapshot_seconds * share:
            return
        self._copying = self._copying or self._snapshot(last_position)
        deadline = time.monotonic() + _COPY_SECONDS
        for _ in self._copying:
            if time.monotonic() > deadline:
                return
        self._copying = None

    def _snapshot(self, last_position: int) -> Iterator[None]:
        position = self.settled
        if position > last_position:
            yield from self._snapshots.write(position, self._layout, self._store.read_in_turn())
        self._store.forget_changes(last_position)
        self._store.mark_snapshot(position, time.time())


class WorkPartition(Partition):
    """A worker has no state, so the group's offset is all that there is to resume from."""

    def resume(self, end: int) -> None:
        """What is in hand stays so: a long plan is not begun again at each rebalance."""
        committed = self._around.group.committed(self.number)
        start = self._around.history.start(self._consumer.topic, self.number)
        self.position = max(self.position, start, min(committed.offset, end) if committed else 0)
        self.published = self.settled

    def _source(self) -> StateSource:
        return self._around.store

    def tend(self, end: int) -> None:
        pass


def open_partition(consumer: Consumer, number: int, around: Surroundings) -> Partition:
    if isinstance(consumer, Fold):
        return FoldPartition(consumer, number, around)
    return WorkPartition(consumer, number, around)
