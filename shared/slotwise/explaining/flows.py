"""A queue's future, day by day: the room that will come up, and the work that will go first."""

from math import ceil
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from slotwise.domain import rules
from slotwise.domain.records import CATEGORIES, Case
from slotwise.domain.values import DAY
from slotwise.explaining.queues import Claims, Floats, Queue
from slotwise.planning.lookahead import forecast, gaps
from slotwise.planning.lookahead.evidence import EXAMPLES, volunteers

DAYS = 3 * 365
# Each case is in one of these lanes: room that comes free late is no use to the last.
SEVERE, PROMPT, WITH_NOTICE = range(3)

_PATTERN_WEEKS = 8
_RECENT_DAYS = 21
# A queue's recent listings count for as much as its share of the theatres once it has this many.
_OWN_EVIDENCE = 40
# With no history, arrivals are taken to fill this share of the time, give or take this share.
_PRESUMED_LOAD, _PRESUMED_ERROR = 0.85, 0.4
# The order changes slowly, so it is worked out only for these days.
_KNOTS = np.unique(np.r_[0:140:5, 140:DAYS:30, DAYS - 1]).astype(float)


class Theatre(NamedTuple):
    """By day."""

    size: Floats
    free: Floats
    blocks: Floats
    # Whether the case itself could be operated on.
    suits: NDArray[np.bool_]
    # From this day on the blocks are not entered yet, and the usual week is supposed.
    supposed_from: int
    daily: float


class Demand(NamedTuple):
    """By lane and day, all the work that goes before the case for a block on that day."""

    listed: Floats
    expected: Floats
    # Work a day, and the relative error of any such rate.
    severe_rate: float
    error: float
    is_presumed: bool
    mean_work: float


def theatre(queue: Queue) -> Theatre:
    schedule, entry = queue.schedule, queue.entry
    case, today = entry.case, schedule.today
    planned, size, free, blocks, fits, lost = np.zeros((6, DAYS))
    for block in queue.blocks:
        if (day := (block.date - today).days) >= DAYS:
            break
        planned[day] += (minutes := gaps.size(schedule, block))
        blocks[day] += 1
        fits[day] += (is_fit := not rules.mismatch(case, block))
        if schedule.is_shut(block) or block.block_id in schedule.locked:
            lost[day] += is_fit
            continue
        holds = schedule.ledger.load(block.block_id).holds
        size[day] += minutes
        free[day] += max(0, minutes - sum(gaps.slot(schedule, block, h.minutes) for h in holds))

    open_days = np.flatnonzero(planned)
    last = int(open_days.max(initial=1))
    weeks = min(_PATTERN_WEEKS, ceil(last / 7))
    first = max(1, min(int(open_days.min(initial=DAYS)), last - 7 * weeks + 1, DAYS - 7 * weeks))

    def usual(by_day: Floats) -> Floats:
        week = by_day[first : first + 7 * weeks].reshape(weeks, 7).mean(axis=0)
        return np.asarray(week[(np.arange(DAYS) - first) % 7])

    # A stray block far ahead does not mean that the weeks before it have been entered.
    pattern = usual(planned)
    is_dense = np.convolve(planned, np.ones(28))[:DAYS] >= 7 * pattern.mean() * min(weeks, 4) / 2
    end = int(open_days[is_dense[open_days]].max(initial=0) or last) + 1
    is_supposed = (np.arange(DAYS) >= end) & (planned == 0)
    surgeon = case.surgeon
    for day in np.flatnonzero(is_supposed * pattern).tolist() if schedule.closures.all else ():
        is_supposed[day] = not schedule.closures.bar(surgeon, None, today + day * DAY)
    size, free = size + is_supposed * pattern, free + is_supposed * pattern
    blocks, fits = blocks + is_supposed * usual(blocks), fits + is_supposed * usual(fits)

    suits = fits > lost
    suits[: max(1, schedule.settings.notice(case.urgency, case.short_notice))] = False
    for day in np.flatnonzero(suits).tolist():
        date = today + day * DAY
        minutes_left = schedule.surgeon_minutes.get((surgeon or "", date))
        suits[day] = not (
            rules.cannot_attend(case, date, schedule)
            or date in entry.declined
            or date in entry.vetoed
            or (minutes_left is not None and minutes_left < (case.minutes or 1))
        )
    return Theatre(size, free, blocks, suits, end, float(pattern.mean()))


def lane_of(queue: Queue, case: Case) -> int:
    settings = queue.schedule.settings
    if settings.is_severe(case) and queue.order != "listing":
        return SEVERE
    is_prompt = settings.notice(case.urgency, case.short_notice) <= max(1, settings.notice(3))
    return PROMPT if is_prompt else WITH_NOTICE


def demand(queue: Queue, daily_room: float) -> Demand:
    settings, today = queue.schedule.settings, queue.schedule.today
    own = queue.claims([queue.entry]).turns(queue.order, _KNOTS)

    def ahead(claims: Claims, work: Floats, from_day: Floats) -> Floats:
        """`work` has a row for each case, with a column for each lane."""
        goes_first = (claims.turns(queue.order, _KNOTS) < own) & (from_day <= _KNOTS[:, None])
        return np.array([np.interp(np.arange(DAYS), _KNOTS, by) for by in (goes_first @ work).T])

    cases = [other.case for other in queue.undated]
    work = np.zeros((len(cases), 3))
    for row, case in zip(work, cases, strict=True):
        row[lane_of(queue, case)] = queue.work(case) * queue.share(case)
    ready = np.array([((case.earliest or today) - today).days for case in cases], float)
    listed = ahead(queue.claims(queue.undated), work, ready)

    everyone = [queue.entry, *queue.rivals]
    mean_work = float(np.mean([queue.work(each.case) for each in everyone]))
    if learnt := forecast.learn(queue.schedule):
        rates, error = learnt.rates * _share_of_arrivals(queue) * mean_work, learnt.error
    else:
        mix = np.bincount([each.case.category for each in everyone], minlength=CATEGORIES)
        rates, error = _PRESUMED_LOAD * daily_room * mix / mix.sum(), _PRESUMED_ERROR

    days, prompt = np.arange(1.0, DAYS), volunteers(queue.schedule)
    expected, severe_rate = np.zeros((3, DAYS)), 0.0
    for example, rate in zip(EXAMPLES, rates, strict=True):
        if not rate:
            continue
        due = days + settings.target(example.urgency).days
        weight, is_severe = settings.weight(example), settings.is_severe(example)
        claims = Claims(np.full_like(days, weight), np.full_like(days, is_severe), days, due)
        lanes = np.zeros(3)
        lanes[lane_of(queue, example)] += rate * (1 - prompt)
        lanes[lane_of(queue, example.model_copy(update={"short_notice": True}))] += rate * prompt
        severe_rate += lanes[SEVERE]
        by_case = np.tile(lanes, (len(days), 1))
        expected += ahead(claims, by_case, days + settings.notice(example.urgency))
    return Demand(listed, expected, severe_rate, error, learnt is None, mean_work)


def _share_of_arrivals(queue: Queue) -> float:
    """History counts the whole list's, and some surgeons are referred more than others."""
    schedule, since = queue.schedule, queue.schedule.today - _RECENT_DAYS * DAY
    recent = [each.case for each in schedule.entries.values() if each.case.listed >= since]
    supposed = _OWN_EVIDENCE / max(queue.share_of_list, 1e-9)
    return (sum(map(queue.share, recent)) + _OWN_EVIDENCE) / (len(recent) + supposed)
