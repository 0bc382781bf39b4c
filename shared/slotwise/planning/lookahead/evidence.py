"""What a list's own history says of who arrives, and of how offers fare. Today does not count."""

import datetime as dt
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import product

from slotwise.domain.history import NOTICE_BANDS, DayHistory, Demand, notice_band
from slotwise.domain.records import NOMINAL_MINUTES, Case
from slotwise.domain.schedule import Schedule
from slotwise.domain.settings import ListSettings
from slotwise.domain.values import DAY, DAY_MINUTES

_WINDOW_DAYS = 56
# A list holds no room until it has seen this many listings.
_LEAST_CASES = 20
# A backlog's older part has been thinned out by treatment, so only this share of it is read.
_YOUNGEST = 2 / 3
# Until its own offers outweigh them, a list is taken to have seen this many ordinary ones.
_SUPPOSED_OFFERS = 10
_SUPPOSED_TAKEN = 0.8
# One case of each category, in the order of `Case.category`.
EXAMPLES = [
    Case.model_construct(case_id="", urgency=urgency, completeness=complete, complexity=complex_)
    for urgency, complete, complex_ in product((1, 2, 3), (0, 1), (0, 1))
]


def days_seen(
    schedule: Schedule, daily_places: float, window_days: int = _WINDOW_DAYS
) -> list[DayHistory]:
    """The whole days since the list was created, but for any on which a backlog was loaded."""
    first = max(schedule.created_on + DAY, schedule.today - window_days * DAY)
    days = [_day(schedule, first + n * DAY) for n in range((schedule.today - first).days)]
    totals = sorted((sum(day.arrivals) for day in days), reverse=True)
    # A weekly batch recurs, and so is kept.
    busy = totals[max(1, len(days) // 7 - 1)] if len(days) >= 3 else daily_places
    return [day for day in days if sum(day.arrivals) <= 10 + 3 * busy]


def days_before(schedule: Schedule, count: Callable[[DayHistory], int]) -> list[DayHistory]:
    """The last days before the list was created, as far back as they show these arrivals whole."""
    reach = _WINDOW_DAYS - (schedule.today - schedule.created_on).days
    days = [_day(schedule, schedule.created_on - n * DAY) for n in range(1, reach + 1)]
    left = _YOUNGEST * sum(map(count, days))
    for number, day in enumerate(days):
        if left <= 0:
            return days[:number]
        left -= count(day)
    return days


def _day(schedule: Schedule, date: dt.date) -> DayHistory:
    return schedule.history.get(date) or DayHistory(date=date)


def severe(settings: ListSettings, day: DayHistory) -> Sequence[Demand]:
    """The first release counted only categories, so its days name no surgeon."""
    return day.severe or [
        Demand(cases=cases, minutes=minutes)
        for example, cases, minutes in zip(EXAMPLES, day.arrivals, day.arrival_minutes, strict=True)
        if cases and settings.is_severe(example)
    ]


def past_days(schedule: Schedule) -> list[DayHistory]:
    return [day for day in schedule.history.values() if day.date < schedule.today]


def _listings(schedule: Schedule) -> int:
    return sum(sum(day.arrivals) + sum(day.backlog) for day in past_days(schedule))


def is_enough(schedule: Schedule) -> bool:
    return _listings(schedule) >= _LEAST_CASES


def volunteers(schedule: Schedule) -> float:
    """The share of patients who take short notice."""
    return sum(day.volunteers for day in past_days(schedule)) / max(1, _listings(schedule))


def undated_backlog(schedule: Schedule) -> Sequence[int]:
    """By category, if it is too large to be one day's arrivals, and otherwise empty."""
    backlog = _day(schedule, schedule.created_on).backlog
    return backlog if sum(backlog) >= _LEAST_CASES else ()


def daily_places(schedule: Schedule, case_minutes: float = NOMINAL_MINUTES) -> float:
    """How many cases the theatres take on an average working day."""
    slot = case_minutes + schedule.settings.turnover_minutes
    places: dict[dt.date, float] = {}
    for block in schedule.horizon_blocks():
        by_minutes = None if block.minutes is None else block.minutes / slot
        fits = min(limit for limit in (block.cases, by_minutes) if limit is not None)
        places[block.date] = places.get(block.date, 0) + fits
    return sum(places.values()) / max(len(places), 1)


@dataclass(frozen=True)
class Answers:
    # How long an offer stays open, on average.
    days_open: float
    # The share of offers that are accepted: in all, and by `notice_band`.
    taken: float
    taken_by_band: Sequence[float]

    def days_to_fill(self, notice: int) -> float:
        """How long it takes to find a taker for a place, asking one patient after another."""
        return self.days_open / self.taken_by_band[notice_band(notice)]


def answers(schedule: Schedule) -> Answers:
    days, bands = past_days(schedule), range(len(NOTICE_BANDS) + 1)
    ended = [sum(day.offers_ended[band] for day in days) for band in bands]
    accepted = [sum(day.offers_taken[band] for day in days) for band in bands]
    accepts, declines = sum(day.accepts for day in days), sum(day.declines for day in days)
    taken = _share(accepts, accepts + declines, _SUPPOSED_TAKEN)
    supposed_days = min(schedule.settings.offer_hours / 24, 4) / 3
    days_open = sum(day.offer_minutes for day in days) / DAY_MINUTES
    return Answers(
        days_open=_share(days_open, sum(ended), supposed_days),
        taken=taken,
        taken_by_band=[_share(*pair, taken) for pair in zip(accepted, ended, strict=True)],
    )


def _share(total: float, offers: int, supposed: float) -> float:
    return (total + _SUPPOSED_OFFERS * supposed) / (offers + _SUPPOSED_OFFERS)
