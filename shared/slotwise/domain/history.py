"""Daily counts of what happened on a list, from which planners learn what to expect."""

import datetime as dt

from slotwise.domain.records import CATEGORIES
from slotwise.domain.values import Record

HISTORY_DAYS = 120


class Edit(Record):
    """A coordinator's change to a planner's choice: evidence of what they prefer."""

    on: dt.date
    category: int
    proposed: dt.date
    # Null if they only turned the proposed date down.
    chosen: dt.date | None


class DayHistory(Record):
    """A date with no record had no activity.

    Cases listed on or before the day the list was created are its backlog, and are not counted.
    """

    date: dt.date
    # Both by `Case.category`, under the date in `listed`.
    arrivals: tuple[int, ...] = (0,) * CATEGORIES
    arrival_minutes: tuple[int, ...] = (0,) * CATEGORIES
    # Answers to offers put to patients who had no booking; an expiry counts as a decline.
    accepts: int = 0
    declines: int = 0
    escalations: int = 0
    # How many cases were open when the day began.
    open_cases: int = 0
