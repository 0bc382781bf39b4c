"""Stretches of time, in minutes since 1970 UTC."""

import datetime as dt
from collections.abc import Hashable, Iterable, Sequence
from functools import lru_cache
from itertools import count, pairwise, takewhile
from typing import NamedTuple

from slotwise.domain.records import Block
from slotwise.domain.settings import minute_of
from slotwise.domain.values import DAY, DAY_MINUTES


class Span(NamedTuple):
    """When a case is on these lines of one timeline."""

    lines: Sequence[str]
    begin: int
    end: int


class Window(NamedTuple):
    opens: int
    closes: int
    # The local midnights within it.
    midnights: tuple[int, ...]


def window(block: Block, timezone: str) -> Window:
    """A block with no start may be at any time of its date."""
    return _window(block.date, block.start, block.minutes, timezone)


@lru_cache(maxsize=16_384)
def _window(date: dt.date, start: dt.time | None, minutes: int | None, timezone: str) -> Window:
    midnights = (minute_of(date + days * DAY, dt.time(), timezone) for days in count(1))
    opens = minute_of(date, start or dt.time(), timezone)
    if start is None:
        return Window(opens, next(midnights), ())
    closes = opens + (minutes or DAY_MINUTES)
    return Window(opens, closes, tuple(takewhile(lambda at: at < closes, midnights)))


def crowded(uses: Sequence[tuple[int, int, int, Hashable]], spare: int) -> list[tuple[int, int]]:
    """When more than `spare` units are in use.

    A use is its beginning, its end, its units and its user. One user's uses share their units.
    """
    if spare <= 0:
        return [(begin, end) for begin, end, _, _ in uses]
    found = []
    for begin, end in pairwise(sorted({at for use in uses for at in use[:2]})):
        units: dict[Hashable, int] = {}
        for since, until, taken, user in uses:
            if since <= begin < until:
                units[user] = max(taken, units.get(user, 0))
        if sum(units.values()) > spare:
            found.append((begin, end))
    return found


def first_free(start: int, barred: Iterable[tuple[int, int]]) -> int:
    """The first minute from `start` that is strictly inside none of these stretches."""
    for after, before in sorted(barred):
        if after < start < before:
            start = before
    return start
