"""Takes one consumer through the partitions that it is assigned, in a thread of its own.

Faust only feeds it. Where to resume is each partition's own knowledge, and whatever Faust skips,
at a rebalance or while a partition is held up, is read back from the log.
"""

import logging
import threading
import time
from collections import deque
from collections.abc import Callable, Collection
from itertools import pairwise

from prometheus_client import Gauge

from slotwise.runtime.distributed.partitions import Partition, Surroundings, open_partition
from slotwise.runtime.distributed.ports import Span
from slotwise.runtime.distributed.store import MovedOn
from slotwise.runtime.folding import Incoming
from slotwise.runtime.handlers import Consumer, Worker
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


class _Lane:
    def __init__(self, partition: Partition) -> None:
        self.partition = partition
        self.waiting: deque[Incoming] = deque()
        self.is_resumed = False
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
        self._stopping = False

    def deliver(self, partition: int, message: Incoming) -> None:
        self._inbox.append((partition, message))

    def wake(self) -> None:
        self._wake.set()

    def assign(self, partitions: Collection[int]) -> None:
        self._assigned = frozenset(partitions)
        self.wake()

    def stop(self) -> None:
        self._stopping = True
        self.wake()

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
            if not (lane and lane.is_resumed)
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
                if (lane := self._lanes.get(number)) and not lane.problem:
                    lane.waiting.append(message)
            busy = [self._attempt(lane, self._advance, around) for lane in self._lanes.values()]
            if not any(busy):
                self._wake.wait(min(_RETRY_SECONDS, tend_at - time.monotonic()))
        self._commit(around)

    def _reassign(self, around: Surroundings) -> bool:
        if self._dealt is (assigned := self._assigned) or assigned is None:
            return False
        self._dealt, held = assigned, set(self._lanes)
        for number in held - assigned:
            del self._lanes[number]
            LAG.remove(self.consumer.name, str(number))
        for number in assigned - held:
            self._lanes[number] = _Lane(open_partition(self.consumer, number, around))
        # Another process may have had a partition meanwhile. A fold would notice that in Redis.
        if isinstance(self.consumer, Worker):
            for lane in self._lanes.values():
                lane.is_resumed = False
        return True

    def _attempt(
        self, lane: _Lane, action: Callable[[_Lane, Surroundings], bool], around: Surroundings
    ) -> bool:
        is_owned = lane.partition.number in self.partitions()
        if self._stopping or not is_owned or time.monotonic() < lane.not_before:
            return False
        try:
            return action(lane, around)
        except MovedOn:
            lane.is_resumed = False
            return True
        except Unavailable as error:
            if str(error) not in {each.problem for each in self._lanes.values()}:
                logger.error("%s is held up and will try again: %s", self.consumer.name, error)
            lane.is_resumed, lane.problem = False, str(error)
            lane.not_before = time.monotonic() + _RETRY_SECONDS
            lane.waiting.clear()
            return False

    def _advance(self, lane: _Lane, around: Surroundings) -> bool:
        partition, waiting, topic = lane.partition, lane.waiting, self.consumer.topic
        if not lane.is_resumed:
            if self._problem:
                waiting.clear()
                return False
            lane.end = lane.overdue = around.history.ends(topic, [partition.number])[
                partition.number
            ]
            partition.resume(lane.end)
            lane.is_resumed, lane.problem = True, None
        while waiting and waiting[0].offset < partition.position:
            waiting.popleft()
        if waiting and waiting[0].offset == partition.position:
            partition.step(_unbroken(waiting))
        elif (until := waiting[0].offset if waiting else lane.overdue) > partition.position:
            partition.step(around.history.read(topic, partition.number, partition.position, until))
        else:
            return False
        return True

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
                self._attempt(lane, _tend_partition, around)
            if lane.is_resumed or lane.problem:
                lag = max(0, lane.end - lane.partition.position)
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


def _tend_partition(lane: _Lane, _: Surroundings) -> bool:
    lane.partition.tend(lane.end)
    return False


def _unbroken(waiting: deque[Incoming]) -> Span:
    messages = [waiting[0]]
    for before, message in pairwise(waiting):
        if message.offset != before.offset + 1 or len(messages) == _STEP_MESSAGES:
            break
        messages.append(message)
    return Span(messages, messages[-1].offset + 1)
