"""Makes requests' messages durable, sharing one write among all that are waiting."""

import asyncio
from collections import deque
from collections.abc import Sequence
from concurrent.futures import Future, ThreadPoolExecutor

from slotwise.runtime.ports import Log, Outgoing


class Publisher:
    """A lone request goes at once. Those that come during a write go together in the next.

    So the cost of a request falls as the load rises. With a write each, a gateway that is short
    of processor time only falls further behind.
    """

    def __init__(self, log: Log) -> None:
        self._log = log
        self._waiting: deque[tuple[Sequence[Outgoing], Future[None]]] = deque()
        self._writer = ThreadPoolExecutor(1, "publisher")

    async def publish(self, messages: Sequence[Outgoing]) -> None:
        """As `Log.publish`. A write that fails does so for everyone who shared it."""
        written: Future[None] = Future()
        self._waiting.append((messages, written))
        self._writer.submit(self._write)
        await asyncio.wrap_future(written)

    def _write(self) -> None:
        taken = [self._waiting.popleft() for _ in range(len(self._waiting))]
        wanted = [each for each in taken if each[1].set_running_or_notify_cancel()]
        if not wanted:
            return
        try:
            self._log.publish([message for messages, _ in wanted for message in messages])
        except Exception as error:
            for _, written in wanted:
                written.set_exception(error)
        else:
            for _, written in wanted:
                written.set_result(None)
