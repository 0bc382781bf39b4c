"""Beds, equipment and staff: how many there are on each date, and the stays that outlast cases."""

import datetime as dt
from bisect import bisect_right
from typing import NamedTuple

from slotwise.domain.records import Block, Case, Resource
from slotwise.domain.values import DAY, Record


class Period(NamedTuple):
    first: dt.date
    last: dt.date
    capacity: int


class Calendar(Record):
    """One resource's capacity, as periods in order that do not overlap."""

    resource: str
    periods: tuple[Period, ...] = ()

    def capacity(self, date: dt.date) -> int:
        at = bisect_right(self.periods, date, key=lambda period: period.first)
        return self.periods[at - 1].capacity if at and date <= self.periods[at - 1].last else 0

    def with_record(self, record: Resource, since: dt.date = dt.date.min) -> "Calendar":
        """The record decides the dates that it covers. Periods that end before `since` go."""
        new = Period(record.first or dt.date.min, record.last or dt.date.max, record.capacity)
        before = [
            old._replace(last=min(old.last, new.first - DAY))
            for old in self.periods
            if old.first < new.first
        ]
        after = [
            old._replace(first=max(old.first, new.last + DAY))
            for old in self.periods
            if old.last > new.last
        ]
        periods: list[Period] = []
        for period in (*before, new, *after):
            ahead = periods[-1] if periods else None
            if ahead and (ahead.last + DAY, ahead.capacity) == (period.first, period.capacity):
                periods[-1] = ahead._replace(last=period.last)
            elif period.last >= since:
                periods.append(period)
        return Calendar(resource=self.resource, periods=tuple(periods))

    def is_ever_below(self, other: "Calendar") -> bool:
        changes = {period.first for period in (*self.periods, *other.periods)}
        return any(self.capacity(date) < other.capacity(date) for date in changes)

    def records(self) -> list[Resource]:
        return [
            Resource.model_validate(
                {
                    "resource": self.resource,
                    "capacity": capacity,
                    "from": None if first == dt.date.min else first,
                    "to": None if last == dt.date.max else last,
                }
            )
            for first, last, capacity in self.periods
        ]


class Stay(Record):
    """An operation that is done, for as long as it takes anything. It names no patient."""

    case: Case
    block: Block
    date: dt.date
