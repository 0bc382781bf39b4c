"""Checks against the rulebook: planners plan by them, and consent enforces them."""

import datetime as dt
from collections.abc import Mapping
from contextlib import nullcontext
from typing import NamedTuple

from slotwise.domain.editions import EDITION
from slotwise.domain.entry import Entry, Placement
from slotwise.domain.ledger import Ledger
from slotwise.domain.records import Block, Case
from slotwise.domain.rulebook.shapes import Limits, in_force
from slotwise.domain.schedule import Schedule
from slotwise.domain.vocabulary import Rule


class Breach(NamedTuple):
    case_id: str
    rule: Rule


def mismatch(
    case: Case, block: Block, edition: int = EDITION, *, overriding: bool = False
) -> Rule | None:
    """Why this block could never take this case, on any date and even when empty."""
    for gate in in_force(edition).block_gates[overriding]:
        if gate.bars(*gate.of_block(block), *gate.of_case(case)):
            return gate.rule
    return None


def cannot_attend(case: Case, date: dt.date, schedule: Limits) -> Rule | None:
    """Why not even a person may book this case on this date."""
    for gate in in_force(schedule.edition).date_gates.binding:
        if gate.bars(schedule, date, *gate.of_case(case)):
            return gate.rule
    return None


def cannot_offer(schedule: Schedule, entry: Entry, date: dt.date) -> Rule | None:
    """Why this date may not be put to this patient, whatever room there is."""
    for gate in schedule.ledger.rules.date_gates.all:
        if gate.bars(schedule, date, *gate.of_entry(entry)):
            return gate.rule
    return None


def may_postpone(schedule: Schedule, entry: Entry) -> bool:
    return not entry.refused_postponement and schedule.settings.may_postpone(entry.postponements)


def cannot_move(schedule: Schedule, entry: Entry) -> Rule | None:
    """Why no planner may give this case a new place now."""
    for gate in schedule.ledger.rules.case_gates.all:
        if gate.bars(schedule, *gate.of_entry(entry)):
            return gate.rule
    return None


def guarantee_after_cancelling(schedule: Schedule, entry: Entry, booked: dt.date) -> dt.date | None:
    """The date by which a case is promised another booking, once the hospital cancels its own."""
    if (days := schedule.settings.rebook_guarantee_days) is None:
        return entry.guaranteed_by
    promised = booked + dt.timedelta(days=days)
    return min(promised, entry.guaranteed_by or promised)


def minute_in(schedule: Schedule, block: Block | None, start: dt.time | None) -> int | None:
    """A start before the block's own is in the small hours of a block that crosses midnight."""
    if not (block and block.start and start):
        return None
    return schedule.settings.minute(block.date + dt.timedelta(days=start < block.start), start)


def start_behind(schedule: Schedule, leader: Case, place: Placement) -> int | None:
    """When the case that directly follows `leader` starts."""
    if place.start_minute is None or leader.minutes is None:
        return None
    return place.start_minute + leader.minutes + schedule.settings.turnover_minutes


def follows(schedule: Schedule, leader: Case, ahead: Placement | None, place: Placement) -> bool:
    if ahead is None or ahead.block_id != place.block_id:
        return False
    start = start_behind(schedule, leader, ahead)
    return start is None or place.start_minute in (None, start)


def seat(
    ledger: Ledger,
    case: Case,
    block: Block | None,
    at_minute: int | None = None,
    *,
    overriding: bool = True,
) -> Placement | Rule:
    """A place under the rules that bind everyone, a coordinator included.

    Unless it is `overriding`, every block gate and capacity binds.
    """
    if block is None:
        return Rule.NO_BLOCK
    for gate in ledger.rules.case_gates.binding:
        if gate.bars(ledger.schedule, *gate.of_case(case)):
            return gate.rule
    if rule := mismatch(case, block, ledger.schedule.edition, overriding=overriding):
        return rule
    fit = ledger.fit(
        [case],
        block,
        at_minute,
        bars=lambda _, date: cannot_attend(case, date, ledger.schedule),
        overriding=overriding,
    )
    return fit if isinstance(fit, Rule) else fit[0]


def check_offers(
    schedule: Schedule, ledger: Ledger, moves: Mapping[str, Placement]
) -> Breach | None:
    """The first rule against offering these places as one group that commits together."""
    for case_id, place in moves.items():
        entry = schedule.entries[case_id]
        if rule := cannot_move(schedule, entry) or cannot_offer(schedule, entry, place.date):
            return Breach(case_id, rule)
    return check_places(schedule, ledger, moves)


def check_places(
    schedule: Schedule, ledger: Ledger, moves: Mapping[str, Placement]
) -> Breach | None:
    """The first rule broken if these cases all moved at once.

    Every other booking and offer counts as taken, both places of a case on the move included.
    So whichever offers are accepted, in whatever order, nothing is overbooked.
    """
    # A waiting case that moves alone, as most do, leaves the ledger untouched.
    is_alone = len(moves) == 1
    with nullcontext() if is_alone and not ledger.holds_of(*moves) else ledger.without(list(moves)):
        for case_id, place in moves.items():
            case, block = schedule.entries[case_id].case, schedule.blocks.get(place.block_id)
            seated = seat(ledger, case, block, place.start_minute, overriding=False)
            if seated != place:
                return Breach(case_id, seated if isinstance(seated, Rule) else Rule.STALE)
            if not is_alone:
                ledger.take(case, place, is_offer=True)
    return next(
        (Breach(c, Rule.LINKED) for c in moves if not _keeps_links(schedule, ledger, moves, c)),
        None,
    )


def _keeps_links(
    schedule: Schedule, ledger: Ledger, moves: Mapping[str, Placement], case_id: str
) -> bool:
    entry, place = schedule.entries[case_id], moves[case_id]
    if entry.leader:
        leader = schedule.entries.get(entry.leader)
        if leader is None:
            return False
        ahead = moves.get(entry.leader)
        if ahead is None:
            # Outside the group, only a booking with no move pending is sure to stay put.
            holds = ledger.holds_of(entry.leader)
            ahead = holds[0].place if len(holds) == 1 and not holds[0].is_offer else None
        if not follows(schedule, leader.case, ahead, place):
            return False
    follower = schedule.followers.get(case_id)
    if follower is None or follower in moves:
        return True
    return all(follows(schedule, entry.case, place, h.place) for h in ledger.holds_of(follower))


def seat_override(
    schedule: Schedule, ledger: Ledger, entry: Entry, block_id: str, start: dt.time | None
) -> Placement | Rule:
    """A place for a booking that a person made. Notice, horizon, pins and declines do not bind."""
    block = schedule.blocks.get(block_id)
    at_minute = minute_in(schedule, block, start)
    if entry.leader:
        leader = schedule.entries.get(entry.leader)
        if not leader or not leader.booking or leader.booking.place.block_id != block_id:
            return Rule.LINKED
        behind = start_behind(schedule, leader.case, leader.booking.place)
        if None not in (at_minute, behind) and at_minute != behind:
            return Rule.LINKED
        at_minute = at_minute or behind
    with ledger.without([entry.case_id]):
        return seat(ledger, entry.case, block, at_minute)
