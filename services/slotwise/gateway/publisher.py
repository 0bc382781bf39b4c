"""Makes requests' messages durable, sharing one write among all that are waiting."""

import asyncio
import math
import time
from collections import deque
from collections.abc import Sequence
from concurrent.futures import Future, ThreadPoolExecutor

from slotwise.runtime.ports import Log, Outgoing

# How long after two requests were last seen together the writes stay spaced out.
_BUSY_SECONDS = 1.0


class Publisher:
    """Requests that come during a write go together in the next.

    So the cost of a request falls as the load rises. With a write each, a gateway that is short
    of processor time only falls further behind.
    """

    def __init__(self, log: Log, gather_seconds: float = 0) -> None:
        """While requests overlap, writes begin `gather_seconds` apart. A lone caller's do not."""
        self._log = log
        self._gather_seconds = gather_seconds
        self._began_at = self._overlapped_at = -math.inf
        self._waiting: deque[tuple[Sequence[Outgoing], Future[None]]] = deque()
        self._writer = ThreadPoolExecutor(1, "publisher")

    async def publish(self, messages: Sequence[Outgoing]) -> None:
        """As `Log.publish`. A write that fails does so for everyone who shared it."""
        written: Future[None] = Future()
        self._waiting.append((messages, written))
        self._writer.submit(self._write)
        await asyncio.wrap_future(written)

    def _write(self) -> None:
        if not self._waiting:
            return
        if (now := time.monotonic()) - self._overlapped_at < _BUSY_SECONDS:
            time.sleep(max(0, self._began_at + self._gather_seconds - now))
        self._began_at = time.monotonic()
        taken = [self._waiting.popleft() for _ in range(len(self._waiting))]
        wanted = [each for each in taken if each[1].set_running_or_notify_cancel()]
        try:
            self._log.publish([message for messages, _ in wanted for message in messages])
        except Exception as error:
            for _, written in wanted:
                written.set_exception(error)
        else:
            # Before anyone is answered, so that a caller's own next request does not count.
            if len(taken) + len(self._waiting) > 1:
                self._overlapped_at = time.monotonic()
            for _, written in wanted:
                written.set_result(None)
