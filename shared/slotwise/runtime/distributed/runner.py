"""Takes one consumer through the partitions that it is assigned, in a thread of its own.

Faust only feeds it. Where to resume is each partition's own knowledge, and whatever Faust skips,
at a rebalance or while a partition is held up, is read back from the log.
"""

import logging
import threading
import time
from collections import deque
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager
from itertools import pairwise

from prometheus_client import Gauge

from slotwise.runtime.distributed.partitions import Partition, Surroundings, open_partition
from slotwise.runtime.distributed.ports import Span
from slotwise.runtime.distributed.store import MovedOn
from slotwise.runtime.folding import Incoming
from slotwise.runtime.handlers import Consumer, Worker
from slotwise.runtime.lanes import Crew, Done
from slotwise.runtime.ports import Unavailable

logger = logging.getLogger(__name__)

LAG = Gauge(
    "slotwise_consumer_lag_messages",
    "Messages not yet handled, in each partition that this process owns.",
    ["consumer", "partition"],
)

_TEND_SECONDS = 1.0
_RETRY_SECONDS = 0.5
_STEP_MESSAGES = 500
_BACKLOG_MESSAGES = 2000
# How far a consumer reads past unfinished messages, to find those of other lists.
_READ_AHEAD_BYTES = 48_000_000


class _Lane:
    """One assigned partition, with the messages that wait for it."""

    def __init__(self, partition: Partition) -> None:
        self.partition = partition
        self.waiting: deque[Incoming] = deque()
        self.is_resumed = False
        # It stands until the oldest message is dealt with, or there is nothing left to do.
        self.problem: str | None = None
        self.not_before = 0.0
        self.committed: int | None = None
        # The log's end when last looked at, and how far to read without waiting for Faust.
        self.end = 0
        self.overdue = 0


class Runner:
    def __init__(self, consumer: Consumer) -> None:
        self.consumer = consumer
        self._inbox: deque[tuple[int, Incoming]] = deque()
        self._lanes: dict[int, _Lane] = {}
        self._assigned: frozenset[int] | None = None
        self._dealt: frozenset[int] | None = None
        self._problem: str | None = None
        self._wake = threading.Event()
        self._crew = Crew(consumer, self._wake.set)
        self._stopping = False

    def deliver(self, messages: Iterable[tuple[int, Incoming]]) -> None:
        """Each with its partition."""
        self._inbox.extend(messages)
        self._wake.set()

    def assign(self, partitions: Collection[int]) -> None:
        self._assigned = frozenset(partitions)
        self._wake.set()

    def stop(self) -> None:
        self._stopping = True
        self._wake.set()

    def is_backed_up(self) -> bool:
        waiting = sum(len(lane.waiting) for lane in list(self._lanes.values()))
        return len(self._inbox) + waiting >= _BACKLOG_MESSAGES

    def partitions(self) -> frozenset[int]:
        return self._assigned or frozenset()

    def problems(self) -> list[str]:
        if self._assigned is None:
            return [f"{self.consumer.name}: joining its consumer group"]
        lanes = [self._lanes.get(number) for number in self._assigned]
        found = {
            (lane and lane.problem) or "finding where to resume"
            for lane in lanes
            if not lane or lane.problem or not lane.is_resumed
        }
        causes = [self._problem] if self._problem else sorted(found)
        return [f"{self.consumer.name}: {cause}" for cause in causes]

    def run(self, around: Surroundings) -> None:
        """Until `stop`. Anything but `Unavailable` escapes, and should end the process."""
        tend_at = 0.0
        while not self._stopping:
            self._wake.clear()
            if self._reassign(around) or time.monotonic() >= tend_at:
                self._tend(around)
                tend_at = time.monotonic() + _TEND_SECONDS
            for _ in range(len(self._inbox)):
                number, message = self._inbox.popleft()
                if (lane := self._lanes.get(number)) and (lane.is_resumed or not lane.problem):
                    lane.waiting.append(message)
            self._advance(around)
            self._wake.wait(tend_at - time.monotonic())
        self._crew.dismiss()
        self._commit(around)

    def _reassign(self, around: Surroundings) -> bool:
        if self._dealt is (assigned := self._assigned) or assigned is None:
            return False
        self._dealt, held = assigned, set(self._lanes)
        for number in held - assigned:
            self._lanes.pop(number).partition.lanes.abandon()
            LAG.remove(self.consumer.name, str(number))
        for number in assigned - held:
            self._lanes[number] = _Lane(open_partition(self.consumer, number, around))
        # Another process may have had a partition meanwhile. A fold would notice that in Redis.
        if isinstance(self.consumer, Worker):
            for lane in self._lanes.values():
                lane.is_resumed = False
        return True

    @contextmanager
    def _holding_up(self, *lanes: _Lane) -> Iterator[None]:
        """An outage stops just these partitions, which later resume from what is durable."""
        try:
            yield
        except MovedOn:
            for lane in lanes:
                lane.is_resumed = False
            self._wake.set()
        except Unavailable as error:
            if str(error) not in {each.problem for each in self._lanes.values()}:
                logger.error("%s is held up and will try again: %s", self.consumer.name, error)
            for lane in lanes:
                lane.is_resumed, lane.problem = False, str(error)
                lane.not_before = time.monotonic() + _RETRY_SECONDS
                lane.waiting.clear()

    def _advance(self, around: Surroundings) -> None:
        """Start on each list that has messages. Quick steps are published together."""
        lanes = [lane for number, lane in self._lanes.items() if number in self.partitions()]
        may_read_ahead = sum(lane.partition.lanes.bytes for lane in lanes) < _READ_AHEAD_BYTES
        for lane in lanes:
            with self._holding_up(lane):
                if not self._stopping and self._resume(lane, around):
                    self._feed(lane, around, may_read_ahead)
        self._crew.gather()
        ready: dict[_Lane, list[Done]] = {}
        for lane in lanes:
            with self._holding_up(lane):
                if lane.is_resumed and (done := lane.partition.collect()):
                    ready[lane] = done
        self._finish(ready, around)

    def _feed(self, lane: _Lane, around: Surroundings, may_read_ahead: bool) -> None:
        partition = lane.partition
        is_idle = partition.settled == partition.position
        if (may_read_ahead or is_idle) and (span := self._next_span(lane, around)):
            partition.accept(span)
            # There may be more where that came from.
            self._wake.set()
        elif is_idle:
            lane.problem = None
        partition.lanes.begin(self._crew.start)

    def _finish(self, ready: dict[_Lane, list[Done]], around: Surroundings) -> None:
        steps = [each.step for done in ready.values() for each in done]
        with self._holding_up(*ready):
            around.producer.publish([output for step in steps for output in step.outputs])
            for lane, done in ready.items():
                with self._holding_up(lane):
                    settled = lane.partition.settled
                    lane.partition.finish(done)
                    if lane.partition.settled > settled:
                        lane.problem = None
                self._wake.set()

    def _resume(self, lane: _Lane, around: Surroundings) -> bool:
        if self._problem and not lane.is_resumed:
            lane.waiting.clear()
        elif not lane.is_resumed and time.monotonic() >= lane.not_before:
            number = lane.partition.number
            lane.end = lane.overdue = around.history.ends(self.consumer.topic, [number])[number]
            lane.partition.resume(lane.end)
            lane.is_resumed = True
        return lane.is_resumed

    def _next_span(self, lane: _Lane, around: Surroundings) -> Span | None:
        position, waiting = lane.partition.position, lane.waiting
        while waiting and waiting[0].offset < position:
            waiting.popleft()
        if waiting and waiting[0].offset == position:
            return _unbroken(waiting)
        if (until := waiting[0].offset if waiting else lane.overdue) > position:
            return around.history.read(self.consumer.topic, lane.partition.number, position, until)
        return None

    def _tend(self, around: Surroundings) -> None:
        try:
            ends = around.history.ends(self.consumer.topic, self._lanes) if self._lanes else {}
        except Unavailable as error:
            self._problem = str(error)
            return
        self._problem = None
        for number, lane in self._lanes.items():
            lane.overdue, lane.end = lane.end, ends[number]
            if lane.is_resumed:
                with self._holding_up(lane):
                    lane.partition.tend(lane.end)
            if lane.is_resumed or lane.problem:
                lag = max(0, lane.end - lane.partition.settled)
                LAG.labels(self.consumer.name, number).set(lag)
        self._commit(around)

    def _commit(self, around: Surroundings) -> None:
        moved = {
            number: lane.partition.published
            for number, lane in self._lanes.items()
            if lane.is_resumed and lane.partition.published != lane.committed
        }
        if moved and around.group.commit(moved):
            for number, offset in moved.items():
                self._lanes[number].committed = offset


def _unbroken(waiting: deque[Incoming]) -> Span:
    messages = [waiting[0]]
    for before, message in pairwise(waiting):
        if message.offset != before.offset + 1 or len(messages) == _STEP_MESSAGES:
            break
        messages.append(message)
    return Span(messages, messages[-1].offset + 1)
