"""Who is likely to be listed next, learnt from the list's own history."""

import datetime as dt
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import product
from math import exp, floor
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from slotwise.domain.history import DayHistory
from slotwise.domain.records import CATEGORIES, NOMINAL_MINUTES, Case
from slotwise.domain.schedule import Schedule
from slotwise.domain.settings import MAX_HORIZON_DAYS, ListSettings
from slotwise.domain.values import DAY

_WINDOW_DAYS = 56
_CATEGORIES_PER_URGENCY = 4
_QUIET_RISK = 0.03
_JUST_ABOVE = 1 / 4
_NO_TARGET = MAX_HORIZON_DAYS + 1
# Multiples of this, modulo 1, spread evenly: whole placeholders then add up to a fractional rate.
_GOLDEN = 0.6180339887498949
# One case of each category, in the order of `Case.category`.
_EXAMPLES = [
    Case.model_construct(case_id="", urgency=urgency, completeness=complete, complexity=complex_)
    for urgency, complete, complex_ in product((1, 2, 3), (0, 1), (0, 1))
]


@dataclass(frozen=True)
class Caution:
    """How much room is held, and for how long."""

    # Places are held for this many times the expected arrivals,
    margin: float = 1.25
    # and for this share more, against chance. These only keep the lightest cases out: counting
    # them in full would make the future look so short of room that light cases were hurried.
    buffer: float = 0.25
    # While the history is short, the buffer grows by this many standard errors of the rate.
    errors: float = 1
    # A patient who may come counts for less than one of the same weight who is here.
    discount: float = 7 / 8
    # How often a place can be offered in one day, and the share of places that may go unused.
    offers_a_day: int = 4
    waste: float = 0.003
    # A place kept for a due date is offered this many days before the least notice.
    promise_days: int = 10


class Placeholder(NamedTuple):
    """A patient who is expected. Days count from today."""

    arrival_day: int
    first_day: int
    due_day: int
    weight: float
    minutes: int
    # From 0 to 1, spread evenly; it picks the surgeon and specialty.
    lot: float


@dataclass(frozen=True)
class Forecast:
    # New and newly escalated cases a day, by category.
    rates: NDArray[np.float64]
    minutes: NDArray[np.float64]
    # By weekday: arrivals relative to the average day, and the chance of none at all.
    weekday_factors: NDArray[np.float64]
    quiet_chances: NDArray[np.float64]
    decline_rate: float
    # The relative standard error of the total rate.
    error: float
    # How many cases the theatres take on an average working day.
    daily_places: float


def learn(schedule: Schedule) -> Forecast | None:
    """From whole days before today. None if they saw nobody arrive or get worse."""
    first = max(schedule.created_on + DAY, schedule.today - _WINDOW_DAYS * DAY)
    dates = [first + offset * DAY for offset in range((schedule.today - first).days)]
    seen = [schedule.history.get(date) or DayHistory(date=date) for date in dates]
    if not any(any(day.arrivals) or day.escalations for day in seen):
        return None
    counts = np.sum([day.arrivals for day in seen], axis=0)
    lengths = np.sum([day.arrival_minutes for day in seen], axis=0)
    typical = lengths.sum() / max(counts.sum(), 1) or NOMINAL_MINUTES
    daily_places = _daily_places(schedule, typical)
    days = _without_imports(seen, daily_places)
    if not days or not daily_places:
        return None

    arrivals = np.array([day.arrivals for day in days], dtype=np.float64)
    totals = arrivals.sum(axis=1)
    # Every case on the list says something of the mix, which a few days' arrivals barely show.
    mix = arrivals.sum(axis=0) + (_CATEGORIES_PER_URGENCY / CATEGORIES if len(days) < 7 else 0)
    mix = mix / mix.sum() if mix.any() else np.full(CATEGORIES, 1 / CATEGORIES)
    rates = totals.mean() * mix + _escalations(days, mix)

    weekdays = np.array([day.date.weekday() for day in days])
    times_seen = np.bincount(weekdays, minlength=7)
    mean = max(totals.mean(), 1e-9)
    # Two average days are added to each weekday, so that one busy Monday is not a pattern.
    factors = (np.bincount(weekdays, totals, 7) / mean + 2) / (times_seen + 2)
    quiet = np.bincount(weekdays, totals == 0, 7) / np.maximum(times_seen, 1)

    answered = [day for day in schedule.history.values() if day.date < schedule.today]
    declines = sum(day.declines for day in answered)
    return Forecast(
        rates=rates,
        minutes=(lengths + typical) / (counts + 1),
        weekday_factors=factors,
        quiet_chances=np.maximum(quiet, [exp(-mean * factor) for factor in factors]),
        decline_rate=(declines + 1) / (declines + sum(day.accepts for day in answered) + 5),
        error=(1 + totals.sum()) ** -0.5,
        daily_places=daily_places,
    )


def _daily_places(schedule: Schedule, case_minutes: float) -> float:
    slot = case_minutes + schedule.settings.turnover_minutes
    places: dict[dt.date, float] = {}
    for block in schedule.horizon_blocks():
        by_minutes = None if block.minutes is None else block.minutes / slot
        fits = min(limit for limit in (block.cases, by_minutes) if limit is not None)
        places[block.date] = places.get(block.date, 0) + fits
    return sum(places.values()) / max(len(places), 1)


def _without_imports(days: list[DayHistory], daily_places: float) -> list[DayHistory]:
    """Leave out a day on which a backlog was loaded. A weekly batch recurs, and so is kept."""
    totals = sorted((sum(day.arrivals) for day in days), reverse=True)
    busy: float = daily_places
    if len(days) >= 3:
        busy = totals[max(1, len(days) // 7 - 1)]
    return [day for day in days if sum(day.arrivals) <= 10 + 3 * busy]


def _escalations(days: list[DayHistory], mix: NDArray[np.float64]) -> NDArray[np.float64]:
    """A patient who gets worse needs an early date, like a new one of the next urgency."""
    risen = np.concatenate([np.zeros(_CATEGORIES_PER_URGENCY), mix[:-_CATEGORIES_PER_URGENCY]])
    if not risen.any():
        return risen
    daily = sum(day.escalations for day in days) / len(days)
    return np.asarray(daily * risen / risen.sum())


def awaits_todays_arrivals(schedule: Schedule) -> bool:
    """Nothing has happened yet today, so today's patients are still to come."""
    today = schedule.history.get(schedule.today)
    return today is None or not (any(today.arrivals) or today.accepts or today.declines)


class _Kind(NamedTuple):
    weight: float
    target_days: int
    rate: float
    minutes: int


def _kinds(settings: ListSettings, forecast: Forecast, caution: Caution) -> list[_Kind]:
    """Those who would have a claim on a place before others, most pressing first."""
    lightest = min(settings.weight(example) for example in _EXAMPLES)
    rates: dict[tuple[int, int], list[tuple[float, float]]] = {}
    for example, rate, minutes in zip(_EXAMPLES, forecast.rates, forecast.minutes, strict=True):
        weight, target = settings.weight(example), settings.target(example.urgency).days
        if rate and (weight > lightest or target <= settings.horizon_days):
            rates.setdefault((weight, target), []).append((rate, minutes))

    def kind(weight: float, target: int, scale: float, parts: list[tuple[float, float]]) -> _Kind:
        rate = sum(rate for rate, _ in parts)
        minutes = sum(rate * minutes for rate, minutes in parts) / rate
        return _Kind(weight, target, scale * rate, max(1, round(minutes)))

    kinds = [
        kind(weight * caution.discount, target, caution.margin, parts)
        for (weight, target), parts in rates.items()
    ]
    if rates:
        buffer = caution.buffer + caution.errors * forecast.error
        everyone = [part for parts in rates.values() for part in parts]
        kinds.append(kind(lightest + _JUST_ABOVE, _NO_TARGET, buffer, everyone))
    return sorted(kinds, key=lambda kind: (-kind.weight, kind.target_days))


def placeholders(schedule: Schedule, forecast: Forecast, caution: Caution) -> Iterator[Placeholder]:
    """The patients expected from today on, in order of arrival."""
    settings = schedule.settings
    kinds = _kinds(settings, forecast, caution)
    for day in range(0 if awaits_todays_arrivals(schedule) else 1, settings.horizon_days):
        date = schedule.today + day * DAY
        expected, count = date.toordinal() * _GOLDEN % 1, 0
        for kind in kinds:
            expected += forecast.weekday_factors[date.weekday()] * kind.rate
            # Far more than the theatres could take would hold no more room.
            while count < floor(min(expected, 3 * forecast.daily_places + 1)):
                count += 1
                spare_days = _days_to_refill(count, forecast, caution)
                # On a day when nobody is listed, holding this room would only lose time.
                at_risk = _share(count, forecast) * forecast.quiet_chances[date.weekday()]
                if day == 0 and at_risk > _QUIET_RISK:
                    spare_days = max(1, spare_days)
                first_day = day + max(1, settings.min_notice_days) + spare_days
                if first_day <= settings.horizon_days:
                    yield Placeholder(
                        arrival_day=day,
                        first_day=first_day,
                        due_day=max(day + kind.target_days, first_day),
                        weight=kind.weight,
                        minutes=kind.minutes,
                        lot=(date.toordinal() * _GOLDEN**2 + count * _GOLDEN) % 1,
                    )


def _share(count: int, forecast: Forecast) -> float:
    return min(1, count / forecast.daily_places)


def _days_to_refill(count: int, forecast: Forecast, caution: Caution) -> int:
    """How many days early a day's `count`th held place must be released to be sure of a taker."""
    unused_after_a_day = forecast.decline_rate**caution.offers_a_day
    days = 0
    while days < 7 and _share(count, forecast) * unused_after_a_day ** (days + 1) > caution.waste:
        days += 1
    return days
