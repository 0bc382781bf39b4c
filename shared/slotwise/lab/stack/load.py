"""Posts requests at a steady rate, however slow the answers are.

It speaks HTTP by hand, as it shares the cores with what it measures: a client library in threads
took as much of them as the explanation service.
"""

import asyncio
import re
import time
from collections.abc import Sequence
from http import HTTPStatus

from slotwise.runtime.distributed import loops
from slotwise.runtime.ports import Unavailable

_CONNECTIONS = 32
_LENGTH = re.compile(rb"\r\ncontent-length: *(\d+)", re.IGNORECASE)


def post_steadily(
    host: str, port: int, token: str, posts: Sequence[tuple[str, bytes]], rate: float
) -> list[float]:
    """Each post is a path and a JSON body. Returns when each was due, by the wall clock."""
    headers = f"Host: {host}\r\nAuthorization: Bearer {token}\r\nContent-Type: application/json"
    requests = [
        f"POST {path} HTTP/1.1\r\n{headers}\r\nContent-Length: {len(body)}\r\n\r\n".encode() + body
        for path, body in posts
    ]
    return loops.run(_post_all(host, port, requests, rate))


async def _post_all(host: str, port: int, requests: Sequence[bytes], rate: float) -> list[float]:
    connections = [await asyncio.open_connection(host, port) for _ in range(_CONNECTIONS)]
    started = time.time()
    due = [started + index / rate for index in range(len(requests))]
    turns = zip(due, requests, strict=True)

    async def take_turns(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        for at, request in turns:
            await asyncio.sleep(at - time.time())
            writer.write(request)
            head = await reader.readuntil(b"\r\n\r\n")
            length = _LENGTH.search(head)
            answer = await reader.readexactly(int(length[1]) if length else 0)
            if (status := int(head.split()[1])) != HTTPStatus.ACCEPTED:
                raise Unavailable(f"the gateway answered {status}: {answer.decode()}")

    try:
        await asyncio.gather(*(take_turns(*connection) for connection in connections))
    finally:
        for _, writer in connections:
            writer.close()
    return due
