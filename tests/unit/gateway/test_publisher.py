"""Requests that come during a write share the next one, and each learns how its own went."""

import asyncio
import queue
from types import SimpleNamespace

import pytest

from slotwise.gateway.publisher import Publisher
from slotwise.runtime.ports import Unavailable


class SteppedLog:
    """Each write lasts until the test gives it an outcome."""

    def __init__(self):
        self.writes, self.outcomes = queue.Queue(), queue.Queue()

    def publish(self, messages):
        self.writes.put(list(messages))
        if error := self.outcomes.get(timeout=60):
            raise error

    async def next_write(self):
        return await asyncio.to_thread(self.writes.get, timeout=60)


async def queued_behind_a_write(log, *batches, gather_seconds=0):
    publisher = Publisher(log, gather_seconds)
    first = asyncio.create_task(publisher.publish(["first"]))
    assert await log.next_write() == ["first"]
    others = [asyncio.create_task(publisher.publish(batch)) for batch in batches]
    await asyncio.sleep(0)
    return publisher, first, others


def test_batches_stay_whole_and_in_order_and_none_is_answered_before_it_is_written():
    async def run(log):
        _, first, others = await queued_behind_a_write(log, ["a1", "a2"], ["b"])
        log.outcomes.put(None)
        await first
        assert await log.next_write() == ["a1", "a2", "b"]
        assert not any(each.done() for each in others)
        log.outcomes.put(None)
        await asyncio.gather(*others)

    asyncio.run(run(SteppedLog()))


def test_a_failed_write_is_refused_to_all_who_shared_it_and_to_nobody_else():
    async def run(log):
        publisher, first, others = await queued_behind_a_write(log, ["a"], ["b"])
        for outcome in (None, Unavailable("the broker is away"), None):
            log.outcomes.put(outcome)
        await first
        for each in others:
            with pytest.raises(Unavailable):
                await each
        await publisher.publish(["later"])
        assert [await log.next_write() for _ in range(2)] == [["a", "b"], ["later"]]

    asyncio.run(run(SteppedLog()))


def test_a_caller_who_gives_up_does_not_hold_up_the_others():
    async def run(log):
        _, first, (gone, stays) = await queued_behind_a_write(log, ["gone"], ["stays"])
        gone.cancel()
        await asyncio.wait([gone])
        for _ in range(2):
            log.outcomes.put(None)
        await asyncio.gather(first, stays)
        assert await log.next_write() == ["stays"]

    asyncio.run(run(SteppedLog()))


@pytest.fixture
def clock(monkeypatch):
    """The publisher's, which moves only when told to."""
    clock = SimpleNamespace(now=0.0, sleeps=[])
    clock.monotonic, clock.sleep = lambda: clock.now, clock.sleeps.append
    monkeypatch.setattr("slotwise.gateway.publisher.time", clock)
    return clock


def test_one_caller_is_never_kept_waiting(clock):
    async def run(log):
        publisher = Publisher(log, gather_seconds=0.5)
        for number in range(20):
            log.outcomes.put(None)
            await publisher.publish([number])

    asyncio.run(run(SteppedLog()))
    assert clock.sleeps == []


def test_writes_are_spaced_out_only_while_callers_overlap(clock):
    async def run(log):
        publisher, first, others = await queued_behind_a_write(log, ["a"], gather_seconds=0.5)
        for _ in range(3):
            log.outcomes.put(None)
        await asyncio.gather(first, *others)
        assert clock.sleeps == [0.5]
        clock.now = 2
        await publisher.publish(["later"])
        assert clock.sleeps == [0.5]

    asyncio.run(run(SteppedLog()))
