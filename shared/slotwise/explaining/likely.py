"""When a case is likely to be operated on, with the range that holds four times in five.

A waiting case's turn comes once the room that has come up exceeds the work ahead of it. Both are
uncertain, so that gives a chance for each date, which is then spread by the offers that fail.
"""

import datetime as dt
from dataclasses import dataclass
from typing import Literal

import numpy as np
from pydantic import Field

from slotwise.domain import rules
from slotwise.domain.entry import Entry
from slotwise.domain.schedule import Schedule
from slotwise.domain.values import DAY, Record
from slotwise.domain.vocabulary import Rule
from slotwise.explaining import flows
from slotwise.explaining.flows import DAYS, PROMPT, SEVERE, WITH_NOTICE, Demand, Theatre
from slotwise.explaining.queues import Floats, Queue
from slotwise.planning.lookahead import evidence

COVERAGE = 0.8
# Leaps are counted only as far ahead as they were measured.
_LEAP_DAYS = 80
_MOST_UNREST = 3
# The queue is one for theatre time, so it says nothing of a case that waits for one of these.
_NOT_THEATRE_TIME = (Rule.NO_BED, Rule.NO_EQUIPMENT)


@dataclass(frozen=True)
class Fit:
    """What no list's history tells. Fitted in simulated hospitals: see benchmarks/questions.py."""

    # This share of the time is held until it is too late for most, or more if severe cases need it.
    reserve: float = 0.3
    # The share of the other time, and of that late time, that shortens the queue.
    used: float = 1.0
    used_late: float = 0.9
    # Both fall by this share for each day that it takes to find a taker for a place.
    slowness: float = 0.035
    slowness_late: float = 0.04
    # In mean operations: what a block that has been filled is left with,
    scrap: float = 0.3
    # how many more go first than the order says, and more again for each mean length of its own,
    passing: float = 0.6
    passing_long: float = 1.6
    # and how far from its turn a case is taken.
    disorder: float = 3.0
    # The relative error of the room's worth, and the variance of arrivals over that of chance.
    error: float = 0.08
    lumpiness: float = 1.4
    # All is less sure once severe cases' share of the time × the days to find a taker exceeds this.
    calm: float = 0.28
    # The chance each day of leaping the queue, as by getting worse.
    leaps: float = 0.0014
    # The mean days that a declined offer costs, and the chance that a booking is lost.
    retry_days: float = 6.0
    lost: float = 0.1
    # A range takes in the whole of its first and last days, so each end gives up this much.
    trim: float = 0.03


FIT = Fit()


class Likely(Record):
    """A date is null where it is not known: all three with `unknown`, or any years away."""

    basis: Literal["booked", "offered", "queue", "unknown"]
    date: dt.date | None = Field(None, description="As likely to be before this as after.")
    earliest: dt.date | None = Field(None, description="The first day of the 80% range.")
    latest: dt.date | None = Field(None, description="Its last day.")
    chance_late: float | None = Field(None, description="Of missing the due date, from 0 to 1.")
    blocked_by: Rule | None = Field(None, description="Why it is unknown.")
    blocks_end: dt.date | None = Field(
        None, description="The last block, if the range supposes that the usual week goes on."
    )
    little_history: bool = Field(False, description="Arrivals are presumed, and not learnt.")


def likely_date(schedule: Schedule, case_id: str) -> Likely:
    """For an open case. It names nobody else, and tells of no move that waits for approval."""
    entry = schedule.entries[case_id]
    if entry.booking:
        return _booked(schedule, entry, entry.booking.place.date)
    return likely_in(Queue(schedule, entry))


def likely_in(queue: Queue) -> Likely:
    """For a case that is not booked."""
    theatre = flows.theatre(queue)
    if not queue.entry.offer and (rule := _in_the_way(queue, theatre)):
        return Likely(basis="unknown", blocked_by=rule)
    return estimate(queue, theatre, flows.demand(queue, theatre.daily))


def _booked(schedule: Schedule, entry: Entry, date: dt.date) -> Likely:
    """Over four bookings in five are kept, so the range is the date, and any that is on offer."""
    offered = entry.offer.place.date if entry.offer else date
    late = ((date > entry.due) + (offered > entry.due)) / 2
    notice = schedule.settings.notice(entry.case.urgency, entry.case.short_notice)
    is_tight = date + (notice + 7) * DAY > entry.due
    return Likely(
        basis="booked",
        date=offered if entry.offer and entry.offer.accepted else date,
        earliest=min(date, offered),
        latest=max(date, offered),
        chance_late=max(late, FIT.lost if is_tight else FIT.lost / 5),
    )


def _in_the_way(queue: Queue, theatre: Theatre) -> Rule | None:
    schedule, entry = queue.schedule, queue.entry
    for member in schedule.chain(entry.case_id):
        if not member.place and (rule := rules.cannot_move(schedule, member)):
            return rule if member is entry else Rule.LINKED
    if entry.unplaced and entry.unplaced.code in _NOT_THEATRE_TIME:
        return entry.unplaced
    if theatre.suits.any():
        return None
    misfits = [rules.mismatch(entry.case, block) for block in queue.blocks]
    return (all(misfits) and next(iter(misfits), None)) or entry.unplaced or Rule.NO_BLOCK


def estimate(queue: Queue, theatre: Theatre, demand: Demand, fit: Fit = FIT) -> Likely:
    schedule, entry, today = queue.schedule, queue.entry, queue.schedule.today
    answers = evidence.answers(schedule)
    taken, reached = answers.taken, _chance_of_turn(queue, theatre, demand, answers, fit)
    suits, tail = theatre.suits.copy(), (1 - COVERAGE) / 2
    if entry.offer:
        day = max(0, min((entry.offer.place.date - today).days, DAYS - 1))
        kept = (1 if entry.offer.accepted else taken) * (1 - fit.lost)
        reached[: day + 1], suits[day] = 0, True
        done = (1 - kept) * _with_setbacks(queue, reached, taken, fit)
        done[day:] += kept
        shares = kept / 2, kept / 2, 1 - 2 * tail
    else:
        done = _with_setbacks(queue, reached, taken, fit)
        shares = tail + fit.trim, 0.5, 1 - tail - fit.trim
    days = np.flatnonzero(suits)

    def date_by(share: float) -> dt.date | None:
        index = np.searchsorted(done[days], share)
        return today + int(days[index]) * DAY if index < len(days) else None

    earliest, date, latest = map(date_by, shares)
    last_block = today + (theatre.supposed_from - 1) * DAY
    in_time = done[days[days <= (entry.due - today).days]].max(initial=0)
    return Likely(
        basis="offered" if entry.offer else "queue",
        date=date,
        earliest=earliest,
        latest=latest,
        chance_late=round(max(0, 1 - float(in_time)), 2),
        blocks_end=last_block if latest is None or latest > last_block else None,
        little_history=demand.is_presumed,
    )


def _chance_of_turn(
    queue: Queue, theatre: Theatre, demand: Demand, answers: evidence.Answers, fit: Fit
) -> Floats:
    """By day, that a first offer is for that day or before."""
    # SciPy is slow to load, and most starts of the gateway never need it.
    from scipy.special import ndtr

    settings, case, unit = queue.schedule.settings, queue.entry.case, demand.mean_work
    lane, days = flows.lane_of(queue, case), np.arange(DAYS)
    severe = demand.severe_rate / max(theatre.daily, 1)
    held = min(0.8, 4 * severe, max(fit.reserve, 1.1 * severe))
    is_timed = any(block.unit == "minutes" for block in queue.blocks[:1])
    scraps = is_timed * fit.scrap * unit * theatre.blocks * (theatre.free < theatre.size)
    free = np.maximum(0, theatre.free - scraps)
    early = np.maximum(0, free - held * theatre.size) * (days >= settings.notice(2))
    late = (free - early) * (days >= settings.min_notice_days)
    filling = answers.days_open / answers.taken
    used_late = (fit.used_late if is_timed else fit.used) / (1 + fit.slowness_late * filling)
    room = fit.used / (1 + fit.slowness * filling) * early.cumsum()
    late_room = used_late * late.cumsum()

    ahead = demand.listed + demand.expected
    spare_late = late_room - used_late * ahead[SEVERE] - ahead[PROMPT]
    spare = room - ahead[WITH_NOTICE]
    if lane == SEVERE:
        surplus = room + late_room - ahead[SEVERE]
    elif lane == PROMPT:
        surplus = spare_late + np.maximum(0, spare)
    else:
        surplus = spare + np.minimum(0, spare_late)

    # The first in a short queue cannot be far from their turn.
    crowd = min(1, (1 + len(queue.undated)) / 10) * (1 if is_timed else 0.3) * unit
    own = queue.work(case)
    surplus -= own / 2 + crowd * (fit.passing + fit.passing_long * (own / unit - 1))
    expected = demand.expected[: lane + 1].sum(axis=0)
    variance = (
        fit.lumpiness * unit * expected
        + (demand.error * expected) ** 2
        + (fit.error * (late_room if lane == PROMPT and held else room)) ** 2
        + (fit.disorder * crowd) ** 2 * (3 if queue.order == "urgency" else 1)
        + (unit / 10) ** 2
    )
    variance *= np.clip(severe * filling / fit.calm, 1, _MOST_UNREST)
    not_yet = ndtr(-surplus / np.sqrt(variance))
    if lane != SEVERE and queue.order != "listing":
        not_yet *= np.exp(-fit.leaps * np.clip(days - settings.notice(2), 0, _LEAP_DAYS))
    return np.asarray(np.maximum.accumulate((1 - not_yet) * theatre.suits * (theatre.free > 0)))


def _with_setbacks(queue: Queue, reached: Floats, taken: float, fit: Fit) -> Floats:
    """By day, the chance of having been operated on."""
    case, days = queue.entry.case, np.arange(120)

    def delay(chance: float, mean_days: float) -> Floats:
        later = np.exp(-days / mean_days) * (days > 0)
        return np.asarray((1 - chance) * (days == 0) + chance * later / later.sum())

    notice = queue.schedule.settings.notice(case.urgency, case.short_notice)
    declined = delay(1 - taken, fit.retry_days / taken)
    setbacks = np.convolve(declined, delay(fit.lost, fit.retry_days + notice / 2))
    return np.asarray(np.convolve(reached, setbacks)[:DAYS])
