"""What a list remembers of its last months: who was listed, who left, and since when it knows."""

import datetime as dt
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import Self

from slotwise.domain.entry import ClosedCase
from slotwise.domain.outcomes import Visit
from slotwise.domain.records import Block, ListedCase
from slotwise.domain.schedule import Schedule
from slotwise.domain.timetables import Timetable
from slotwise.domain.values import DAY
from slotwise.runtime.horizon import CLOSED_CASES_KEPT, Horizon

WINDOW_DAYS = 112
_LEAP_CASES = 30
_TOO_OLD = 200


@dataclass
class Records:
    """A list that is read from files has only its schedule."""

    schedule: Schedule
    closed: Sequence[ClosedCase] = ()
    visits: Sequence[Visit] = ()
    cancelled: Sequence[Block] = ()
    timetables: Sequence[Timetable] = ()

    @classmethod
    def of(cls, horizon: Horizon) -> Self:
        first = horizon.schedule.today - WINDOW_DAYS * DAY
        closed, too_old = [], 0
        for case_id in reversed(horizon.closed):
            if (each := horizon.closed[case_id]).on >= first:
                closed.append(each)
            # An erasure moves the old records that it changes to the end, so one is no sign.
            elif (too_old := too_old + 1) == _TOO_OLD:
                break
        return cls(
            horizon.schedule,
            closed,
            list(horizon.visits.values()),
            list(horizon.cancelled.values()),
            sorted(horizon.timetables.values(), key=lambda each: each.timetable_id),
        )

    def day(self, date: dt.date) -> int:
        return (date - self.schedule.today).days

    @property
    def reach(self) -> int:
        """How many days back every case that has closed is still known."""
        return (
            -self.day(self.closed[-1].on) if self.closed[CLOSED_CASES_KEPT - 1 :] else WINDOW_DAYS
        )

    @cached_property
    def cases(self) -> list[ListedCase]:
        """Open or closed, in the order of their listing."""
        closed = (each.case for each in self.closed if each.reason != "listed_in_error")
        cases = [*(entry.case for entry in self.schedule.entries.values()), *closed]
        return sorted(cases, key=lambda case: case.turn)

    @cached_property
    def loaded_on(self) -> dt.date:
        """When the backlog came: on the list's first day, unless it has since grown by a leap."""
        schedule = self.schedule
        mornings = [(day.date - DAY, day.open_cases) for day in schedule.history.values()]
        sizes = sorted(each for each in mornings if each[1])
        sizes = [(schedule.created_on, 0), *sizes, (schedule.today, len(schedule.entries))]
        leaps = (on for (_, was), (on, now) in pairwise(sizes) if now > 1.5 * was + _LEAP_CASES)
        return max(leaps, default=schedule.created_on)
