"""Offers that belong to the best plan, but that are better made later."""

import datetime as dt

from slotwise.domain import rules
from slotwise.domain.entry import Entry, Placement
from slotwise.domain.schedule import Schedule
from slotwise.planning.grouping import group_moves
from slotwise.planning.planner import Plan

# A weekend can lie between a due date and the last block before it.
_NEAR_DUE_DAYS = 3
_WEEK = dt.timedelta(days=7)


def _must_stay_grouped(schedule: Schedule, entry: Entry, to: Placement) -> bool:
    gives_way = entry.place is not None and to.date >= entry.place.date
    return gives_way or schedule.is_linked(entry)


def wait_for_vacancies(schedule: Schedule, plan: Plan) -> None:
    """Offer a place that another patient would leave only once they have agreed to.

    Offered together, the moves would stand or fall together, and one decline would waste both
    answers. So this applies once the list has seen a decline. A severe case never waits.
    """
    entries = schedule.entries
    if not any(entries[case_id].booking for case_id in plan.places):
        return
    if not any(day.declines for day in schedule.history.values()):
        return
    groups = group_moves(schedule, plan.places)
    alone = {c: to for group in groups if len(group) == 1 for c, to in group.items()}
    ledger = schedule.ledger.copy()
    for case_id, to in alone.items():
        ledger.take(entries[case_id].case, to, is_offer=True)
    for group in groups:
        if len(group) == 1 or any(
            _must_stay_grouped(schedule, entries[c], to) for c, to in group.items()
        ):
            continue
        free = [c for c in group if not rules.check_offers(schedule, ledger, {c: group[c]})]
        later = group.keys() - free[:1]
        if free and not any(schedule.settings.is_severe(entries[c].case) for c in later):
            for case_id in later:
                del plan.places[case_id]
            ledger.take(entries[free[0]].case, group[free[0]], is_offer=True)


def wait_for_distant_deadlines(schedule: Schedule, plan: Plan, promise_days: int) -> None:
    """Hold, but do not yet offer, a distant place that a case has only for its due date.

    Booked there, the patient would be overtaken by those listed later as held room is released.
    The place is offered if nothing sooner has come up by `promise_days` before it.
    """
    if not plan.held or not schedule.settings.treat_in_turn:
        return
    soonest = min(schedule.blocks[block_id].date for block_id in plan.held)
    for case_id, place in list(plan.places.items()):
        entry, block = schedule.entries[case_id], schedule.blocks[place.block_id]
        days = (place.date - schedule.today).days - schedule.settings.min_notice_days
        if (
            days > promise_days
            and 0 <= (entry.due - place.date).days <= _NEAR_DUE_DAYS
            and max(soonest, entry.case.earliest or soonest) < place.date - _WEEK
            and not (entry.place or schedule.is_linked(entry))
        ):
            del plan.places[case_id]
            plan.held[block.block_id] = plan.held.get(block.block_id, 0) + block.size_of(entry.case)
