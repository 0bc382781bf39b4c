"""Meets a due date that booking in turn would miss, if nobody ahead is harmed by that."""

from collections.abc import Sequence
from math import inf
from operator import attrgetter
from typing import NamedTuple

from slotwise.domain.entry import Placement
from slotwise.planning.lookahead.assignment import assign
from slotwise.planning.lookahead.diary import Diary
from slotwise.planning.lookahead.prices import Prices
from slotwise.planning.lookahead.turns import Claimant

# A severe or overdue case waits at most this much longer for another's due date.
_MOST_DELAY_DAYS = 7
# Only a short list gets more than one try.
_SHORT_LIST = 500
_MOST_ROUNDS = 4

_Places = dict[Claimant, list[Placement]]
_BY_HARM = attrgetter("harm")


class _Outcome(NamedTuple):
    harm: list[tuple[bool, bool, bool]]
    places: _Places


def meet_due_dates(diary: Diary, prices: Prices, queue: Sequence[Claimant]) -> None:
    """`queue` is in turn, and none of it had a place before this plan."""
    # The severe have been seen to by themselves, before any others were seated.
    late = (one for one in queue if one.is_severe == queue[-1].is_severe and _is_late(diary, one))
    if not any(_might_be_helped(diary, one) for one in late):
        return
    limits = {one: day for one in queue if (day := _limit(diary, one)) is not None}
    days = {one: diary.day_of(one) for one in limits}

    def finish() -> _Outcome:
        """Some have a place that would just do. In turn, each trades that for an earlier one."""
        for one in queue:
            diary.seat(one, any_room=one.is_severe, before=diary.day_of(one))
        return _Outcome(_harm(diary, limits, days), _lift(diary, queue))

    first = best = _Outcome(_harm(diary, limits, days), _lift(diary, queue))
    order, is_short = list(limits), len(diary.schedule.waiting) <= _SHORT_LIST
    for _ in range(_MOST_ROUNDS if is_short else 1):
        missed = [one for one in order if not _seat_last(diary, one, limits[one] + 1)]
        best = min(best, finish(), key=_BY_HARM)
        # Those who found no place in time choose first in the next round.
        order, before = list(dict.fromkeys(missed + order)), order
        if order == before:
            break
    unharmed = {one for one, (is_late, *_) in zip(limits, best.harm, strict=True) if not is_late}
    # One that was left out by an earlier plan has had this tried already.
    if is_short and any(one not in unharmed and not one.chain[0].unplaced for one in limits):
        assign(diary, prices, limits, unharmed)
        best = min(best, finish(), key=_BY_HARM)
    _put_back(diary, queue, best.places)
    if best is not first:
        _close_up(diary, queue)


def _seat_last(diary: Diary, one: Claimant, before: int) -> bool:
    """For a due date, any case may have reserved room if there is no other."""
    columns = diary.columns_for(one, any_room=True, before=before)[::-1].tolist()
    if not one.is_severe:
        columns.sort(key=lambda column: bool(diary.unreserved[column] < one.minutes))
    return diary.seat_in(one, columns, before)


def _is_late(diary: Diary, one: Claimant) -> bool:
    """Past a due date that some block might meet."""
    room, day = diary.room, diary.day_of(one)
    if not 0 < one.due_day < len(room.dates) or (day is not None and day <= one.due_day):
        return False
    return bool((room.days[room.suitable(one.chain)] <= one.due_day).any())


def _might_be_helped(diary: Diary, late: Claimant) -> bool:
    """Some block in time had room for it before this plan."""
    room, has_room = diary.room, diary.schedule.ledger.has_room
    columns, minutes = room.suitable(late.chain), sum(e.case.minutes or 0 for e in late.chain)
    in_time = columns[room.days[columns] <= late.due_day].tolist()
    return any(has_room(room.blocks[column], len(late.chain), minutes) for column in in_time)


def _limit(diary: Diary, one: Claimant) -> int | None:
    """The last day that does it no harm, if it can be harmed within the horizon."""
    day, last_day = diary.day_of(one), diary.schedule.settings.horizon_days
    if _is_late(diary, one):
        return one.due_day
    limits = [one.due_day] if day is not None and day <= one.due_day <= last_day else []
    if day is not None and (one.is_severe or day > one.due_day):
        limits.append(day + _MOST_DELAY_DAYS)
    return min(limits, default=None)


def _harm(
    diary: Diary, limits: dict[Claimant, int], days_in_turn: dict[Claimant, int | None]
) -> list[tuple[bool, bool, bool]]:
    """Whether each is past its limit, has no date, and is late by much more than it was.

    It is compared as lists are, so that any one case counts for more than all behind it.
    """
    found = []
    for one, limit in limits.items():
        day, before = diary.day_of(one) or inf, days_in_turn[one] or inf
        found.append((day > limit, day == inf, day > max(limit, before + _MOST_DELAY_DAYS)))
    return found


def _lift(diary: Diary, queue: Sequence[Claimant]) -> _Places:
    planned = diary.sketch.places
    places = {
        one: [planned[entry.case_id] for entry in one.chain]
        for one in queue
        if one.chain[0].case_id in planned
    }
    for one in places:
        diary.lift(one.chain)
    return places


def _put_back(diary: Diary, queue: Sequence[Claimant], places: _Places) -> None:
    _lift(diary, queue)
    for one, own in places.items():
        diary.put(one.chain, own)


def _close_up(diary: Diary, queue: Sequence[Claimant]) -> None:
    """Places that were traded have left holes in the day. Seat each block's cases again."""
    places = _lift(diary, queue)
    for one, own in places.items():
        if not diary.seat_in(one, [diary.room.column[own[0].block_id]]) or (
            diary.day_of(one) != diary.room.day(own[-1].date)
        ):
            _put_back(diary, queue, places)
            return
