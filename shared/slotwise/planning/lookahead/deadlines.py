"""Meets a due date that booking in turn would miss, if nobody ahead is harmed by that."""

from collections.abc import Sequence

from slotwise.domain.entry import Placement
from slotwise.planning.lookahead.diary import Diary
from slotwise.planning.lookahead.turns import Claimant

# A severe or overdue case waits at most this much longer for another's due date.
_MOST_DELAY_DAYS = 7
# The work limit.
_MOST_ROUNDS = 8
_MOST_SEATINGS = 2000

_Places = dict[Claimant, list[Placement]]


def meet_due_dates(diary: Diary, queue: Sequence[Claimant]) -> None:
    """`queue` is in turn, and none of it had a place before this plan."""
    if not any(_is_late(diary, one) for one in queue):
        return
    limits = {one: day for one in queue if (day := _limit(diary, one)) is not None}
    least_harm, best = _harm(diary, limits), _lift(diary, queue)
    order, is_better = list(limits), False
    for _ in range(max(1, min(_MOST_ROUNDS, _MOST_SEATINGS // len(queue)))):
        missed = _seat_by_limits(diary, queue, {one: limits[one] for one in order})
        harm, places = _harm(diary, limits), _lift(diary, queue)
        if harm < least_harm:
            least_harm, best, is_better = harm, places, True
        # Those who found no place in time choose first in the next round.
        order, before = list(dict.fromkeys(missed + order)), order
        if order == before:
            break
    _put_back(diary, queue, best)
    if is_better:
        _close_up(diary, queue)


def _seat_by_limits(
    diary: Diary, queue: Sequence[Claimant], limits: dict[Claimant, int]
) -> list[Claimant]:
    """Each keeps the last place that would do, and at its turn trades that for an earlier one."""
    missed = [one for one, limit in limits.items() if not _seat_last(diary, one, limit + 1)]
    for one in queue:
        diary.seat(one, any_room=one.is_severe, before=diary.day_of(one))
    return missed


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


def _limit(diary: Diary, one: Claimant) -> int | None:
    """The last day that does it no harm, if it can be harmed within the horizon."""
    day, last_day = diary.day_of(one), diary.schedule.settings.horizon_days
    if _is_late(diary, one):
        return one.due_day
    limits = [one.due_day] if day is not None and day <= one.due_day <= last_day else []
    if day is not None and (one.is_severe or day > one.due_day):
        limits.append(day + _MOST_DELAY_DAYS)
    return min(limits, default=None)


def _harm(diary: Diary, limits: dict[Claimant, int]) -> list[tuple[bool, bool]]:
    """Compared as lists are, so that any one case counts for more than all behind it."""
    days = ((diary.day_of(one), limit) for one, limit in limits.items())
    return [(day is None or day > limit, day is None) for day, limit in days]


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
