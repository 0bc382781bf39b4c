"""Who is likely to be listed next, learnt from the list's own history."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from math import exp, floor
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from slotwise.domain.history import DayHistory, notice_band
from slotwise.domain.records import CATEGORIES, NOMINAL_MINUTES
from slotwise.domain.schedule import Schedule
from slotwise.domain.settings import MAX_HORIZON_DAYS, ListSettings
from slotwise.domain.values import DAY
from slotwise.planning.lookahead import evidence
from slotwise.planning.lookahead.evidence import EXAMPLES

_CATEGORIES_PER_URGENCY = 4
_QUIET_RISK = 0.03
_JUST_ABOVE = 1 / 4
_NO_TARGET = MAX_HORIZON_DAYS + 1
# Multiples of this, modulo 1, spread evenly: whole placeholders then add up to a fractional rate.
_GOLDEN = 0.6180339887498949
# A backlog with no listing dates stands for this many days of arrivals, for a fortnight.
_PRESUMED_DAYS = 7
# Nobody rings round for one place more often than this.
_MOST_OFFERS_A_DAY = 4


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
    # The share of places that may go unused.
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
    # How often one place can be offered in a day.
    offers_a_day: float
    # The relative standard error of the total rate.
    error: float
    # How many cases the theatres take on an average working day.
    daily_places: float


def learn(schedule: Schedule) -> Forecast | None:
    """From whole days before today, and the backlog. None if they say too little."""
    days = evidence.days_seen(schedule, evidence.daily_places(schedule))
    arrivals = np.array([day.arrivals for day in days], np.float64).reshape(-1, CATEGORIES)
    counts = arrivals.sum(axis=0)
    lengths = np.reshape([day.arrival_minutes for day in days], (-1, CATEGORIES)).sum(axis=0)
    typical = lengths.sum() / max(counts.sum(), 1) or NOMINAL_MINUTES
    daily_places = evidence.daily_places(schedule, typical)
    presumed = _presumed(schedule, daily_places)
    if not daily_places or not (presumed or evidence.is_enough(schedule)):
        return None
    earlier, earlier_days = presumed or _from_listing_dates(schedule)
    rates = (counts + earlier) / np.maximum(len(days) + earlier_days, 1)
    if not (mean := rates.sum()):
        return None
    rates += _escalations(days, rates / mean)

    totals = arrivals.sum(axis=1)
    weekdays = np.array([day.date.weekday() for day in days], np.intp)
    times_seen = np.bincount(weekdays, minlength=7)
    # Two average days are added to each weekday, so that one busy Monday is not a pattern.
    factors = (np.bincount(weekdays, totals, 7) / mean + 2) / (times_seen + 2)
    quiet = np.bincount(weekdays, totals == 0, 7) / np.maximum(times_seen, 1)
    answers = evidence.answers(schedule)
    return Forecast(
        rates=rates,
        minutes=(lengths + typical) / (counts + 1),
        weekday_factors=factors,
        quiet_chances=np.maximum(quiet, [exp(-mean * factor) for factor in factors]),
        decline_rate=1 - answers.taken_by_band[notice_band(schedule.settings.min_notice_days)],
        offers_a_day=min(_MOST_OFFERS_A_DAY, 1 / answers.days_open),
        error=(1 + totals.sum() + earlier.sum()) ** -0.5,
        daily_places=daily_places,
    )


# By category: cases that came before the list was created, and in how many days.
_Earlier = tuple[NDArray[np.float64], NDArray[np.float64]]


def _from_listing_dates(schedule: Schedule) -> _Earlier:
    """Each urgency by itself, as the more urgent are sooner gone from a backlog."""
    cases, exposure = np.zeros(CATEGORIES), np.zeros(CATEGORIES)
    for first in range(0, CATEGORIES, _CATEGORIES_PER_URGENCY):
        own = slice(first, first + _CATEGORIES_PER_URGENCY)
        days = evidence.days_before(schedule, partial(_backlog, own))
        cases[own], exposure[own] = np.sum([day.backlog[own] for day in days], axis=0), len(days)
    return cases, exposure


def _backlog(categories: slice, day: DayHistory) -> int:
    return sum(day.backlog[categories])


def _presumed(schedule: Schedule, daily_places: float) -> _Earlier | None:
    """With no listing dates to go by: as many as the theatres treat, and like the backlog.

    That takes a week's work in hand, and theatre time for a further horizon.
    """
    backlog, horizon = evidence.undated_backlog(schedule), schedule.settings.horizon_days
    if not backlog or (schedule.today - schedule.created_on).days > 2 * _PRESUMED_DAYS:
        return None
    daily = daily_places * len({block.date for block in schedule.horizon_blocks()}) / horizon
    far_off = schedule.last_date + horizon * DAY
    if sum(backlog) < 7 * daily or all(b.date < far_off for b in schedule.blocks.values()):
        return None
    cases = _PRESUMED_DAYS * daily * np.array(backlog) / sum(backlog)
    return cases, np.full(CATEGORIES, float(_PRESUMED_DAYS))


def _escalations(days: list[DayHistory], mix: NDArray[np.float64]) -> NDArray[np.float64]:
    """A patient who gets worse needs an early date, like a new one of the next urgency."""
    risen = np.concatenate([np.zeros(_CATEGORIES_PER_URGENCY), mix[:-_CATEGORIES_PER_URGENCY]])
    if not risen.any():
        return risen
    daily = sum(day.escalations for day in days) / max(len(days), 1)
    return np.asarray(daily * risen / risen.sum())


def awaits_todays_arrivals(schedule: Schedule) -> bool:
    """Nothing has happened yet today, so today's patients are still to come."""
    today = schedule.history.get(schedule.today)
    return today is None or not (
        any(today.arrivals) or any(today.backlog) or today.accepts or today.declines
    )


class _Kind(NamedTuple):
    weight: float
    target_days: int
    rate: float
    minutes: int


def _kinds(settings: ListSettings, forecast: Forecast, caution: Caution) -> list[_Kind]:
    """Those who would have a claim on a place before others, most pressing first."""
    lightest = min(settings.weight(example) for example in EXAMPLES)
    rates: dict[tuple[int, int], list[tuple[float, float]]] = {}
    for example, rate, minutes in zip(EXAMPLES, forecast.rates, forecast.minutes, strict=True):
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
    unused_after_a_day = forecast.decline_rate**forecast.offers_a_day
    days = 0
    while days < 7 and _share(count, forecast) * unused_after_a_day ** (days + 1) > caution.waste:
        days += 1
    return days
