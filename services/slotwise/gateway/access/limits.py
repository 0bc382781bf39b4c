"""Rate limits. Each gateway counts for itself, as a count need not outlive its minute."""

import ipaddress
import math
import time
from collections import Counter
from collections.abc import Callable

from starlette.requests import HTTPConnection

from slotwise.gateway.problems import Problem

_KEYS_KEPT = 100_000


class RateLimit:
    """Requests in each window of time, by key. Use it from the event loop only."""

    def __init__(
        self, limit: int, clock: Callable[[], float] = time.monotonic, window_seconds: int = 60
    ) -> None:
        self._limit = limit
        self._window_seconds = window_seconds
        self._clock = clock
        self._ends = -math.inf
        self._counts: Counter[str] = Counter()

    def allows(self, key: str) -> bool:
        """Count one request, and say whether it is within the limit."""
        return not self._limit or self.take(key) > 0

    def take(self, key: str) -> int:
        """Count one request, and give how many were left before it."""
        if (now := self._clock()) >= self._ends:
            self._ends, self._counts = now + self._window_seconds, Counter()
        if len(self._counts) >= _KEYS_KEPT and key not in self._counts:
            # The rest share one count, so that many addresses cannot fill the memory.
            key = ""
        self._counts[key] += 1
        return max(0, self._limit - self._counts[key] + 1)

    def count(self, key: str, what: str = "requests") -> None:
        """As `allows`, but raises the problem to answer with."""
        if not self.allows(key):
            seconds = max(1, math.ceil(self._ends - self._clock()))
            detail = f"more than {self._limit:,} {what} a minute; try again in {seconds} s"
            raise Problem(429, detail, headers={"Retry-After": str(seconds)})


def address_of(connection: HTTPConnection) -> str:
    """The client's address. One IPv6 subscriber has a whole /64, so that counts as one."""
    try:
        address = ipaddress.ip_address(connection.client.host if connection.client else "")
    except ValueError:
        return "an unknown address"
    if isinstance(address, ipaddress.IPv6Address):
        return str(address.ipv4_mapped or ipaddress.IPv6Network((int(address), 64), strict=False))
    return str(address)
