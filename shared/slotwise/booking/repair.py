"""After a change of facts, keeps every booking and offer that the rules still allow."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import Any

from slotwise.booking import visits
from slotwise.booking.desk import Desk
from slotwise.booking.offers import close_offer
from slotwise.domain import rules
from slotwise.domain.entry import Entry, Placement
from slotwise.domain.ledger import Ledger
from slotwise.domain.overloads import crowding_the_clock, fewest_to_release
from slotwise.domain.schedule import Schedule
from slotwise.domain.vocabulary import HOSPITAL_CAUSES, Cause, Rule
from slotwise.messages import events


def repair(
    desk: Desk,
    case_ids: Collection[str],
    cause: Cause,
    *,
    starts: Mapping[str, int] | None = None,
    retell: bool = False,
    by_hospital: bool = False,
) -> None:
    """Check these cases' places again. A booking keeps its start if it can, else its block.

    `starts` gives starts to prefer to the booked ones. With `retell`, bookings that stand are
    announced all the same, because their room or length has changed.
    """
    schedule = desk.schedule
    entries = _most_pressing_first(schedule, case_ids)
    by_hospital |= cause in HOSPITAL_CAUSES
    if not any(entry.place for entry in entries):
        return
    groups = _offer_groups(schedule, entries)
    ledger = schedule.ledger.copy()
    if schedule.edition >= 2 and any(e.booked and visits.has_come(desk, e.booked) for e in entries):
        visits.take_finished(desk, ledger, schedule.today)
    ledger.release(entry.case_id for entry in entries)
    for member in (member for group in groups for member in group):
        for hold in ledger.holds_of(member):
            if hold.is_offer:
                ledger.remove(hold)

    booked = [entry for entry in entries if entry.booking]
    places, ledger = _reseat(desk, ledger, booked, starts or {})
    broken = []
    for group in groups:
        with schedule.locks_lifted():
            breach = rules.check_places(schedule, ledger, group)
        if breach:
            broken.append(breach.case_id)
        else:
            for member, place in group.items():
                ledger.take(schedule.entries[member].case, place, is_offer=True)

    def cause_for(case_id: str) -> Cause:
        return cause if case_id in case_ids else Cause.PARTNER_CHANGED

    for case_id in broken:
        close_offer(desk, case_id, cause_for(case_id))
    for entry in booked:
        case_id, old = entry.case_id, entry.booking
        if case_id not in places:
            release(desk, case_id, cause_for(case_id), by_hospital=by_hospital)
        elif old and (places[case_id] != old.place or (retell and case_id in case_ids)):
            booking = old.model_copy(update={"place": places[case_id]})
            desk.announce(
                events.BookingRetimed,
                desk.update(case_id, booking=booking),
                booking=booking,
                block=schedule.blocks[booking.place.block_id],
                previous=old.place,
                cause=cause_for(case_id),
            )


def relieve(desk: Desk, name: str, cause: Cause) -> None:
    """A limit of this name has fallen. Bookings outrank offers, and the fewest of each go."""
    schedule = desk.schedule
    for case_id in fewest_to_release(schedule, name, offers=False):
        release(desk, case_id, cause)
        if follower := schedule.followers.get(case_id):
            repair(desk, [follower], Cause.PARTNER_CHANGED, by_hospital=True)
    for case_id in fewest_to_release(schedule, name, offers=True):
        close_offer(desk, case_id, cause)
    # On the clock, another start in the same block may do.
    repair(desk, crowding_the_clock(schedule, name), cause)


def release(
    desk: Desk, case_id: str, cause: Cause, *, by_hospital: bool = False, **fields: Any
) -> None:
    """Take a case's booking away. It stays listed.

    `by_hospital` is for a follower, whose own cause is only that its leader's booking went.
    """
    entry = desk.schedule.entries[case_id]
    if (booking := entry.booking) is None:
        return
    if cause in HOSPITAL_CAUSES or (by_hospital and desk.schedule.edition >= 2):
        fields["postponements"] = entry.postponements + 1
        date = booking.place.date
        fields["guaranteed_by"] = rules.guarantee_after_cancelling(desk.schedule, entry, date)
    correlation_id = desk.message.correlation_id
    entry = desk.update(case_id, booking=None, cause=cause, correlation_id=correlation_id, **fields)
    desk.announce(events.BookingReleased, entry, booking=booking, cause=cause)
    desk.needs_replan = True


def _most_pressing_first(schedule: Schedule, case_ids: Iterable[str]) -> list[Entry]:
    """The cases with those linked to them, each leader before its follower."""
    chains = {(chain := schedule.chain(case_id))[0].case_id: chain for case_id in case_ids}
    ranked = sorted(
        (chain for chain in chains.values() if not _is_history(schedule, chain[0])),
        key=lambda chain: min(
            (not e.case.pinned, -schedule.settings.weight(e.case), e.case.turn) for e in chain
        ),
    )
    return [entry for chain in ranked for entry in chain]


def _is_history(schedule: Schedule, entry: Entry) -> bool:
    """Whether the operation happened is for a person to say, whatever has changed since."""
    place = entry.booked
    block = schedule.blocks.get(place.block_id) if place and schedule.edition >= 2 else None
    return bool(place and block and max(place.date, block.date) < schedule.today)


def _offer_groups(schedule: Schedule, entries: Sequence[Entry]) -> list[dict[str, Placement]]:
    """These cases' offers, and the moves around them, which count double and so crowd them."""
    around = {
        rival.case_id
        for entry in entries
        for hold in schedule.ledger.holds_of(entry.case_id)
        for rival in schedule.ledger.rivals(hold)
    } & schedule.offered
    moving = [
        entry
        for entry in (schedule.entries[case_id] for case_id in sorted(around))
        if entry.offer and (entry.booking or entry.offer.partners)
    ]
    groups = {}
    for entry in (*entries, *moving):
        if entry.offer:
            members = sorted((entry.case_id, *entry.offer.partners))
            groups[members[0]] = {m: o.place for m in members if (o := schedule.entries[m].offer)}
    return sorted(groups.values(), key=lambda group: len(group) > 1)


def _reseat(
    desk: Desk, ledger: Ledger, booked: Sequence[Entry], starts: Mapping[str, int]
) -> tuple[dict[str, Placement], Ledger]:
    def seat_all(
        entries: Sequence[Entry], keep_starts: bool
    ) -> tuple[dict[str, Placement], Ledger]:
        scratch = ledger.copy()
        places: dict[str, Placement] = {}
        for keep_start in (True, False) if keep_starts else (False,):
            for entry in entries:
                if entry.booking and entry.case_id not in places:
                    start = starts.get(entry.case_id, entry.booking.place.start_minute)
                    _seat(desk, scratch, places, entry, start if keep_start else None)
        return places, scratch

    def kept(places: Mapping[str, Placement]) -> list[bool]:
        return [entry.case_id in places for entry in booked]

    gentle = seat_all(booked, keep_starts=True)
    if all(kept(gentle[0])):
        return gentle
    # Someone must go. Keeping start times is no reason for that to be a more pressing case.
    packed = seat_all(booked, keep_starts=False)
    if kept(packed[0]) <= kept(gentle[0]):
        return gentle
    gentle = seat_all([entry for entry in booked if entry.case_id in packed[0]], keep_starts=True)
    return gentle if kept(gentle[0]) == kept(packed[0]) else packed


def _seat(
    desk: Desk,
    ledger: Ledger,
    places: dict[str, Placement],
    entry: Entry,
    at_minute: int | None,
) -> None:
    schedule, booked = desk.schedule, entry.booked
    block = schedule.blocks.get(booked.block_id) if booked else None
    if not booked or not block:
        return
    if entry.leader:
        ahead = places.get(entry.leader)
        if ahead is None or ahead.block_id != block.block_id:
            return
        at_minute = rules.start_behind(schedule, schedule.entries[entry.leader].case, ahead)
    is_ahead = (booked.start_minute or 0) >= visits.minute_now(desk)
    with visits.from_now(desk, ledger, block if at_minute is None and is_ahead else None):
        place = rules.seat(ledger, entry.case, block, at_minute)
    # Another date takes the patient's consent.
    if not isinstance(place, Rule) and place.date == booked.date:
        places[entry.case_id] = place
        ledger.take(entry.case, place, is_offer=False)
