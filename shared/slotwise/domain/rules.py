"""The hard rules, written once: planners plan by them, and consent enforces them."""

import datetime as dt
from collections.abc import Mapping
from typing import NamedTuple

from slotwise.domain.entry import Entry, Placement
from slotwise.domain.ledger import Ledger, hold_of
from slotwise.domain.records import Block, Case
from slotwise.domain.schedule import Schedule
from slotwise.domain.vocabulary import Rule


class Breach(NamedTuple):
    case_id: str
    rule: Rule


def mismatch(case: Case, block: Block) -> Rule | None:
    """Why this block could never take this case, on any date and even when empty."""
    if block.specialty and case.specialty and block.specialty != case.specialty:
        return Rule.SPECIALTY
    if block.surgeon and case.surgeon and block.surgeon != case.surgeon:
        return Rule.SURGEON
    if case.minutes is None:
        return Rule.NO_DURATION if block.cases is None else None
    return Rule.TOO_LONG if block.minutes is not None and case.minutes > block.minutes else None


def cannot_attend(case: Case, date: dt.date) -> Rule | None:
    if case.earliest and date < case.earliest:
        return Rule.EARLIEST
    return Rule.UNAVAILABLE if case.unavailable and case.is_unavailable(date) else None


def cannot_offer(schedule: Schedule, entry: Entry, date: dt.date) -> Rule | None:
    """Why this date may not be put to this patient, whatever room there is."""
    days_ahead = (date - schedule.today).days
    if not 1 <= days_ahead <= schedule.settings.horizon_days:
        return Rule.HORIZON
    if days_ahead < schedule.settings.min_notice_days:
        return Rule.NOTICE
    if rule := cannot_attend(entry.case, date):
        return rule
    if date in entry.declined:
        return Rule.DECLINED
    if date in entry.vetoed:
        return Rule.VETOED
    if entry.booking and date > entry.booking.place.date and not may_postpone(schedule, entry):
        return Rule.POSTPONEMENTS
    return None


def may_postpone(schedule: Schedule, entry: Entry) -> bool:
    limit = schedule.settings.max_postponements
    return not entry.refused_postponement and (limit is None or entry.postponements < limit)


def cannot_move(schedule: Schedule, entry: Entry) -> Rule | None:
    """Why no planner may give this case a new place now."""
    if entry.review:
        return Rule.IN_REVIEW
    # An offer holds until it is answered, unless the patient has got worse since it was made.
    if entry.offer and (entry.offer.partners or not entry.wants_earlier):
        return Rule.OFFER_OPEN
    if entry.booking:
        if entry.case.pinned:
            return Rule.PINNED
        if (entry.booking.place.date - schedule.today).days <= schedule.settings.frozen_days:
            return Rule.FROZEN
    if entry.leader and entry.leader not in schedule.entries:
        return Rule.PARTNER_MISSING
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
    ledger: Ledger, case: Case, block: Block | None, at_minute: int | None = None
) -> Placement | Rule:
    """A place under the rules that bind everyone, a coordinator included."""
    if block is None:
        return Rule.NO_BLOCK
    if rule := mismatch(case, block) or cannot_attend(case, block.date):
        return rule
    fit = ledger.fit([case], block, at_minute)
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
    with ledger.without(list(moves)):
        for case_id, place in moves.items():
            case, block = schedule.entries[case_id].case, schedule.blocks.get(place.block_id)
            seated = seat(ledger, case, block, place.start_minute)
            if seated != place:
                return Breach(case_id, seated if isinstance(seated, Rule) else Rule.STALE)
            ledger.add(hold_of(case, place, block, is_offer=True))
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
