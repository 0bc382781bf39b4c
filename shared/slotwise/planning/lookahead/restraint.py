"""What is not asked of patients, or not yet, though a plan would gain by it."""

import datetime as dt
from collections.abc import Hashable, Iterable, Mapping

from slotwise.domain import rules
from slotwise.domain.entry import Entry
from slotwise.domain.schedule import Schedule
from slotwise.planning.grouping import group_moves
from slotwise.planning.planner import Plan
from slotwise.planning.room import Room
from slotwise.planning.sketch import Chain, Sketch, chains_of, is_held, keep_bookings

# The fewest days gained for which a booked patient is asked to come earlier: if they are severe,
# have got worse or take short notice; if they are overdue; and otherwise.
_EAGER_GAIN_DAYS = 4
_OVERDUE_GAIN_DAYS = 7
_GAIN_DAYS = 14
# A weekend can lie between a due date and the last block before it.
_NEAR_DUE_DAYS = 3
_WEEK = dt.timedelta(days=7)


def worth_asking_before(schedule: Schedule, chain: Chain) -> int:
    """Only a day before this one, counted from today, is worth the trouble of a new date."""
    return max(_worth_asking_before(schedule, entry) for entry in chain)


def _worth_asking_before(schedule: Schedule, entry: Entry) -> int:
    # Under an open offer of a postponement, the booking itself is the way back.
    date = min(place.date for place in (entry.place, entry.booked) if place)
    day, due_day = (date - schedule.today).days, (entry.due - schedule.today).days
    is_own_choice = entry.booking is not None and entry.booking.override == "patient_request"
    if is_own_choice and not entry.wants_earlier:
        return 0
    if entry.wants_earlier or entry.case.short_notice or schedule.settings.is_severe(entry.case):
        gain = _EAGER_GAIN_DAYS
    else:
        # Each date turned down makes another less welcome.
        gain = (_OVERDUE_GAIN_DAYS if due_day < day else _GAIN_DAYS) * (1 + len(entry.declined))
    return max(day - gain, due_day if due_day < day else 0) + 1


def untangle(room: Room, plan: Plan) -> Sketch:
    """The plan, with no offer of a place that another patient has yet to agree to leave.

    Offered together, the moves would stand or fall together, and one decline would waste all the
    answers.
    """
    schedule, places = room.schedule, dict(plan.places)
    tangled: list[Chain] = []
    if any(schedule.entries[case_id].booking for case_id in places):
        for group in group_moves(schedule, places):
            tangled += chains if len(chains := chains_of(schedule, group)) > 1 else ()
    own = [{e.case_id: places.pop(e.case_id) for e in c if e.case_id in places} for c in tangled]
    sketch = Sketch.of(schedule, places, room)
    keep_bookings(sketch, tuple(schedule.entries[case_id] for case_id in places))
    for chain, moves in zip(tangled, own, strict=True):
        if not rules.check_offers(schedule, sketch.ledger, moves):
            sketch.place(tuple(schedule.entries[c] for c in moves), list(moves.values()))
            keep_bookings(sketch, chain)
    return sketch


def fill_up(sketch: Sketch, held: Mapping[str, int], case_ids: Iterable[str]) -> None:
    """Give these the first free places, heaviest first. Severe ones may take held room."""
    schedule, ledger = sketch.schedule, sketch.ledger
    chains = chains_of(schedule, (c for c in case_ids if c not in sketch.places))
    turned_away: set[Hashable] = set()
    for chain in sorted(chains, key=lambda c: -max(schedule.settings.weight(e.case) for e in c)):
        cases = [entry.case for entry in chain]
        is_severe = any(map(schedule.settings.is_severe, cases))
        kind = is_severe, *(_kind(sketch.room, entry) for entry in chain)
        if kind in turned_away or any(rules.cannot_move(schedule, entry) for entry in chain):
            continue
        free = (
            block
            for block in sketch.blocks_for(chain)
            if is_severe
            or not (block.block_id in held and is_held(ledger, block, cases, held[block.block_id]))
        )
        if sketch.place_first(chain, free):
            keep_bookings(sketch, chain)
        else:
            turned_away.add(kind)


def _kind(room: Room, entry: Entry) -> Hashable:
    return room.match(entry.case), room.rules.capacity_key(entry.case), room.rules.date_key(entry)


def wait_for_distant_deadlines(schedule: Schedule, plan: Plan, promise_days: int) -> None:
    """Hold, but do not yet offer, a distant place that a case has only for its due date.

    Booked there, the patient would be overtaken by those listed later as held room is released.
    The place is offered if nothing sooner has come up by `promise_days` before it. A severe case
    is offered its date at once.
    """
    settings = schedule.settings
    if not plan.held or not settings.treat_in_turn:
        return
    soonest = min(schedule.blocks[block_id].date for block_id in plan.held)
    for case_id, place in list(plan.places.items()):
        entry, block = schedule.entries[case_id], schedule.blocks[place.block_id]
        case = entry.case
        days = (place.date - schedule.today).days - settings.notice(case.urgency, case.short_notice)
        if (
            days > promise_days
            and 0 <= (entry.due - place.date).days <= _NEAR_DUE_DAYS
            and max(soonest, case.earliest or soonest) < place.date - _WEEK
            and not (entry.place or schedule.is_linked(entry) or settings.is_severe(case))
        ):
            del plan.places[case_id]
            plan.held[block.block_id] = plan.held.get(block.block_id, 0) + block.size_of(case)
