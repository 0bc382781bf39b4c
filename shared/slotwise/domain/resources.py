"""Beds, equipment and staff: how many there are on each date, and the stays that outlast cases."""

import datetime as dt
from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Sequence
from heapq import heappop, heappush
from itertools import pairwise
from operator import attrgetter
from typing import NamedTuple

from slotwise.domain.records import Block, Case, Resource
from slotwise.domain.values import DAY, FIRST_YEAR, LAST_YEAR, Record

_FIRST, _LAST = attrgetter("first"), attrgetter("last")


class Period(NamedTuple):
    first: dt.date
    last: dt.date
    capacity: int


class Calendar(Record):
    """One resource's capacity, as periods in order that do not overlap."""

    resource: str
    periods: tuple[Period, ...] = ()

    def capacity(self, date: dt.date) -> int:
        at = bisect_right(self.periods, date, key=_FIRST)
        return self.periods[at - 1].capacity if at and date <= self.periods[at - 1].last else 0

    def with_record(self, record: Resource, since: dt.date = dt.date.min) -> "Calendar":
        """The record decides the dates that it covers. Periods that end before `since` go."""
        new = Period(record.first or dt.date.min, record.last or dt.date.max, record.capacity)
        before = self.periods[: bisect_left(self.periods, new.first, key=_FIRST)]
        after = self.periods[bisect_right(self.periods, new.last, key=_LAST) :]
        # Only its neighbours can be cut short by it, or joined to it.
        near = [new]
        for old in before[-1:]:
            near.insert(0, old._replace(last=min(old.last, new.first - DAY)))
        for old in after[:1]:
            near.append(old._replace(first=max(old.first, new.last + DAY)))
        joined = near[:1]
        for period in near[1:]:
            if (joined[-1].last + DAY, joined[-1].capacity) == (period.first, period.capacity):
                joined[-1] = joined[-1]._replace(last=period.last)
            else:
                joined.append(period)
        periods = (*before[:-1], *joined, *after[1:])
        return self.model_copy(
            update={"periods": periods[bisect_left(periods, since, key=_LAST) :]}
        )

    def has(self, record: Resource, since: dt.date) -> bool:
        """Whether the record would change nothing from that date on."""
        first, last = max(since, record.first or since), record.last or dt.date.max
        at = bisect_right(self.periods, first, key=_FIRST)
        held = self.periods[at - 1] if at else None
        return held is not None and held.capacity == record.capacity and last <= held.last

    def is_ever_below(self, other: "Calendar") -> bool:
        changes = {period.first for period in (*self.periods, *other.periods)}
        return any(self.capacity(date) < other.capacity(date) for date in changes)

    def records(self) -> list[Resource]:
        return [_record(self.resource, period) for period in self.periods]


def _record(resource: str, period: Period) -> Resource:
    first = None if period.first == dt.date.min else period.first
    last = None if period.last == dt.date.max else period.last
    # Unchecked, as cutting a period can leave an end a day outside the years that are allowed.
    return Resource.model_construct(
        resource=resource, capacity=period.capacity, first=first, last=last
    )


def deciding_parts(records: Sequence[Resource]) -> Iterator[tuple[int, Resource]]:
    """One resource's records by position, each cut to the dates that no later one covers."""
    spans = [
        ((r.first or dt.date.min).toordinal(), (r.last or dt.date.max).toordinal()) for r in records
    ]
    edges = sorted({edge for first, last in spans for edge in (first, last + 1)})
    coming = sorted(range(len(records)), key=spans.__getitem__, reverse=True)
    covering: list[int] = []
    for begin, end in pairwise(edges):
        while coming and spans[coming[-1]][0] <= begin:
            heappush(covering, -coming.pop())
        while covering and spans[-covering[0]][1] < begin:
            heappop(covering)
        first, last = dt.date.fromordinal(begin), dt.date.fromordinal(end - 1)
        if covering and first.year <= LAST_YEAR and last.year >= FIRST_YEAR:
            record = records[-covering[0]]
            yield -covering[0], _record(record.resource, Period(first, last, record.capacity))


class Stay(Record):
    """An operation that is done, for as long as it takes anything. It names no patient."""

    case: Case
    block: Block
    date: dt.date
