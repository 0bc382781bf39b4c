"""Puts the time into every list's log. Several gateways may tick at once; repeats are harmless."""

import asyncio
import logging
import uuid
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from slotwise.gateway.core import Gateway
from slotwise.messages.envelope import CLOCK_SOURCE, Message, Topic
from slotwise.messages.hospital import ClockTicked
from slotwise.runtime.ports import Outgoing, Unavailable

logger = logging.getLogger(__name__)

TICK_SECONDS = 5


def _tick(gateway: Gateway) -> None:
    now = gateway.now()
    tick = ClockTicked(now=now)
    try:
        messages = [
            Message(list_id=list_id, data=tick, id=uuid.uuid4().hex, source=CLOCK_SOURCE, time=now)
            for list_id in gateway.list_ids()
        ]
        gateway.backend.publish([Outgoing.of(Topic.HOSPITAL, message) for message in messages])
    except Unavailable as error:
        logger.warning("a tick was missed: %s", error)


@asynccontextmanager
async def ticking(gateway: Gateway) -> AsyncIterator[None]:
    if gateway.manual_clock:
        yield
        return

    async def keep_ticking() -> None:
        while True:
            await asyncio.sleep(TICK_SECONDS)
            await asyncio.to_thread(_tick, gateway)

    # Before any request, so that an offer which expired while we were down cannot be accepted.
    await asyncio.to_thread(_tick, gateway)
    task = asyncio.create_task(keep_ticking())
    try:
        yield
    finally:
        task.cancel()
