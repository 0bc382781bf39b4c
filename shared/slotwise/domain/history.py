"""Daily counts of what happened on a list, from which planners learn what to expect."""

import datetime as dt
from bisect import bisect_left

from slotwise.domain.records import CATEGORIES
from slotwise.domain.values import Record

HISTORY_DAYS = 120
# Offers are counted by their notice: up to each of these many days, and then the rest.
NOTICE_BANDS = (2, 4, 7, 14)


def notice_band(days: int) -> int:
    return bisect_left(NOTICE_BANDS, days)


class Edit(Record):
    """A coordinator's change to a planner's choice: evidence of what they prefer."""

    on: dt.date
    category: int
    proposed: dt.date
    # Null if they only turned the proposed date down.
    chosen: dt.date | None


class Demand(Record):
    """Severe cases of one surgeon and specialty."""

    surgeon: str | None = None
    specialty: str | None = None
    cases: int = 0
    minutes: int = 0


class DayHistory(Record):
    """A date with no record had no activity.

    Cases listed on or before the day the list was created are its backlog, and not `arrivals`.
    """

    date: dt.date
    # Both by `Case.category`, under the date in `listed`.
    arrivals: tuple[int, ...] = (0,) * CATEGORIES
    arrival_minutes: tuple[int, ...] = (0,) * CATEGORIES
    # Instead, up to the day the list was created. Those who had been treated by then are missing.
    backlog: tuple[int, ...] = (0,) * CATEGORIES
    # Of either, those who take short notice.
    volunteers: int = 0
    # Of either, but for that day's backlog, and those who became severe on this date.
    severe: tuple[Demand, ...] = ()
    # Answers to offers put to patients who had no booking; an expiry counts as a decline.
    accepts: int = 0
    declines: int = 0
    # The same offers by `notice_band`, those that were accepted, and how long all were open.
    offers_ended: tuple[int, ...] = (0,) * (len(NOTICE_BANDS) + 1)
    offers_taken: tuple[int, ...] = (0,) * (len(NOTICE_BANDS) + 1)
    offer_minutes: int = 0
    escalations: int = 0
    # How many cases were open when the day began.
    open_cases: int = 0
