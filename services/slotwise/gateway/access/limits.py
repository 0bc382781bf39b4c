"""Rate limits. Each gateway counts for itself, as a count need not outlive its minute."""

import ipaddress
import math
import time
from collections import Counter
from collections.abc import Callable

from starlette.requests import HTTPConnection

from slotwise.gateway.problems import Problem

_WINDOW_SECONDS = 60
_KEYS_KEPT = 100_000


class RateLimit:
    """Requests a minute, by key. Use it from the event loop only."""

    def __init__(self, per_minute: int, clock: Callable[[], float] = time.monotonic) -> None:
        self._per_minute = per_minute
        self._clock = clock
        self._ends = -math.inf
        self._counts: Counter[str] = Counter()

    def allows(self, key: str) -> bool:
        """Count one request, and say whether it is within the limit."""
        if not self._per_minute:
            return True
        if (now := self._clock()) >= self._ends:
            self._ends, self._counts = now + _WINDOW_SECONDS, Counter()
        if len(self._counts) >= _KEYS_KEPT and key not in self._counts:
            # The rest share one count, so that many addresses cannot fill the memory.
            key = ""
        self._counts[key] += 1
        return self._counts[key] <= self._per_minute

    def count(self, key: str, what: str = "requests") -> None:
        """As `allows`, but raises the problem to answer with."""
        if not self.allows(key):
            seconds = max(1, math.ceil(self._ends - self._clock()))
            detail = f"more than {self._per_minute:,} {what} a minute; try again in {seconds} s"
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
