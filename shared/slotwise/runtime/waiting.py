"""Waiting for what another thread or process will store. Each gives None if time runs out."""

import asyncio
from collections.abc import Callable
from typing import Any, TypeVar

from tenacity import AsyncRetrying, Retrying, retry_if_result, stop_after_delay, wait_fixed

T = TypeVar("T")


def _until_found(seconds: float) -> dict[str, Any]:
    return {
        "retry": retry_if_result(lambda found: found is None),
        "stop": stop_after_delay(seconds),
        "retry_error_callback": lambda _: None,
    }


def wait_for(read: Callable[[], T | None], seconds: float, every: float = 0.02) -> T | None:
    """Call `read` until it gives something."""
    return Retrying(wait=wait_fixed(every), **_until_found(seconds))(read)


async def wait_in_threads(read: Callable[[], T | None], seconds: float) -> T | None:
    """No thread is held between tries, and a pause adds at most a tenth to a long wait."""
    retrying = AsyncRetrying(
        wait=lambda tries: min(0.05, max(0.002, (tries.seconds_since_start or 0) / 10)),
        **_until_found(seconds),
    )
    return await retrying(asyncio.to_thread, read)
