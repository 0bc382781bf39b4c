"""Sends what the outbox holds. Any number of gateways may: the log gives each notice to one."""

import asyncio
import datetime as dt
import heapq
import logging
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress

from slotwise.gateway.core import Gateway, StillPending
from slotwise.gateway.integrations.notices import TIMEOUT_SECONDS, Courier
from slotwise.gateway.integrations.outbox import OUTBOX, Notice
from slotwise.gateway.integrations.states import states_of
from slotwise.messages.integrations import Attempt, Destination, NoticesClaimed, NoticesTried
from slotwise.runtime.folding import report_fault
from slotwise.runtime.ports import Unavailable

logger = logging.getLogger(__name__)

_POLL_SECONDS = 0.5
_AT_ONCE = 8
# After this, another gateway takes over a notice whose sender has died.
_CLAIM = dt.timedelta(seconds=TIMEOUT_SECONDS + 5)
_STOP_SECONDS = 2


def _now() -> dt.datetime:
    """Back-off runs on real time, even under a manual clock."""
    return dt.datetime.now(dt.UTC)


class _Sender:
    def __init__(self, gateway: Gateway) -> None:
        self._states = states_of(gateway)
        self._courier = Courier(gateway)
        # A task for each list's destination, so that a slow one holds up no other.
        self._lanes: dict[tuple[str, str], asyncio.Task[None]] = {}
        self._stopping = False

    async def watch(self) -> None:
        while True:
            try:
                for lane in await asyncio.to_thread(self._busy_lanes):
                    if lane not in self._lanes or self._lanes[lane].done():
                        self._lanes[lane] = asyncio.create_task(self._empty(*lane))
            except Unavailable:
                pass
            except Exception as error:
                report_fault("the notice sender", error)
            await asyncio.sleep(_POLL_SECONDS)

    async def stop(self) -> None:
        self._stopping = True
        if self._lanes:
            _, late = await asyncio.wait(self._lanes.values(), timeout=_STOP_SECONDS)
            for task in late:
                task.cancel()
        await self._courier.close()

    def _busy_lanes(self) -> set[tuple[str, str]]:
        now = _now()
        due = self._states.outboxes.survey(
            lambda outbox: {t.destination for t in outbox.threads.values() if t.is_due(now)}
        )
        return {(list_id, name) for list_id, names in due.items() for name in names}

    def _due(self, list_id: str, name: str) -> tuple[str, ...]:
        """Those that have failed least go first, and of these the soonest operations."""
        now = _now()
        with self._states.outboxes.open(list_id) as outbox:
            due = (
                (thread.failures, notice.appointment.date if notice else dt.date.min, key)
                for key, thread in outbox.threads.items()
                if thread.destination == name and thread.is_due(now)
                for notice in [thread.booking or thread.offer]
            )
            return tuple(key for *_, key in heapq.nsmallest(_AT_ONCE, due))

    def _won(
        self, list_id: str, keys: tuple[str, ...], claim: str
    ) -> list[tuple[str, Destination, Notice | None]]:
        """The threads that this claim got, each with its notice unless that was just overtaken."""
        won = []
        with self._states.outboxes.open(list_id) as outbox:
            for key in keys:
                thread = outbox.threads.get(key)
                if thread and thread.flight and thread.flight.claim == claim:
                    notice = thread.next
                    current = notice if notice and notice.id == thread.flight.notice_id else None
                    won.append((key, outbox.destinations[thread.destination], current))
        return won

    async def _empty(self, list_id: str, name: str) -> None:
        try:
            while not self._stopping and (
                keys := await asyncio.to_thread(self._due, list_id, name)
            ):
                if not await self._round(list_id, keys):
                    # Nothing got through. Pause, so that a long queue does not hammer the receiver.
                    await asyncio.sleep(1)
        except (Unavailable, StillPending):
            logger.warning("list %s: notices wait, as the log cannot be reached", list_id)
        except Exception as error:
            report_fault("the notice sender", error)

    async def _round(self, list_id: str, keys: tuple[str, ...]) -> bool:
        now = _now()
        claimed = NoticesClaimed(threads=keys, at=now, until=now + _CLAIM)
        claim = await self._states.record(OUTBOX, list_id, claimed, "")
        won = await asyncio.to_thread(self._won, list_id, keys, claim)

        async def attempt(key: str, destination: Destination, notice: Notice | None) -> Attempt:
            if notice is None:
                return Attempt(thread=key, outcome="failed", cause="overtaken")
            outcome, cause = await self._courier.deliver(list_id, destination, notice)
            return Attempt(thread=key, outcome=outcome, cause=cause)

        attempts = tuple(await asyncio.gather(*(attempt(*each) for each in won)))
        if attempts:
            tried = NoticesTried(claim=claim, at=_now(), attempts=attempts)
            await self._states.record(OUTBOX, list_id, tried, "")
        return not attempts or any(each.outcome == "delivered" for each in attempts)


@asynccontextmanager
async def sending(gateway: Gateway) -> AsyncIterator[None]:
    sender = _Sender(gateway)
    watcher = asyncio.create_task(sender.watch())
    try:
        yield
    finally:
        watcher.cancel()
        with suppress(asyncio.CancelledError):
            await watcher
        await sender.stop()
