"""Puts cases back as they were, and gives each its place again unless that has gone."""

import datetime as dt
from collections.abc import Sequence
from typing import Any

from slotwise.booking import closing, offers, resources, visits
from slotwise.booking.desk import Desk
from slotwise.booking.repair import repair
from slotwise.domain import rules
from slotwise.domain.decision import Decision
from slotwise.domain.deeds import Snapshot
from slotwise.domain.entry import Entry, Loss, Offer, Placement
from slotwise.domain.outcomes import is_same
from slotwise.domain.vocabulary import Cause, Rule
from slotwise.messages import events

# These tell of what has been said since, to the patient or by a file, which no undo takes back.
_STAYING = ("unanswered_calls", "last_called_at", "link_renewals", "queried")


class Restoration:
    """All first give up what they hold, so that a swap can be turned back."""

    def __init__(self, desk: Desk, snapshots: Sequence[Snapshot], on: dt.date) -> None:
        self._desk, self._schedule, self._on = desk, desk.schedule, on
        self.snapshots = {snapshot.entry.case_id: snapshot for snapshot in snapshots}
        # As the undo found them. A closed case is as it stood when it closed.
        self._found: dict[str, Entry] = {}
        self.gone: dict[str, dt.date] = {}
        self.retimed: set[str] = set()

    def carry_out(self) -> None:
        desk, entries = self._desk, self._schedule.entries
        for case_id in self.snapshots:
            self._end_new_group(case_id)
        for case_id in self.snapshots:
            self._found[case_id] = entries.get(case_id) or closing.take_back(desk, case_id)
            if case_id in entries:
                desk.remove(case_id)
        for case_id in self.snapshots:
            self._put_record(case_id)
        in_order = sorted(self.snapshots, key=self._position)
        for case_id in in_order:
            self._put_booking(case_id)
        for case_id in in_order:
            self._put_offer(case_id)
        for case_id in in_order:
            self._keep_new_offer(case_id)
        for case_id in in_order:
            self._announce(case_id)
        for case_id in in_order:
            self._see_to_others(case_id)

    def _position(self, case_id: str) -> int:
        return [entry.case_id for entry in self._schedule.chain(case_id)].index(case_id)

    def _end_new_group(self, case_id: str) -> None:
        entry, was = self._schedule.entries.get(case_id), self.snapshots[case_id].entry
        if entry and entry.offer and entry.offer.partners and not _is_one(entry.offer, was.offer):
            offers.close_offer(self._desk, case_id, Cause.UNDONE)

    def _put_record(self, case_id: str) -> None:
        desk, was, found = self._desk, self.snapshots[case_id].entry, self._found[case_id]
        stays_closed = self.snapshots[case_id].closed is not None
        case = was.case if stays_closed else closing.brought_up_to_date(desk, was.case)
        fields: dict[str, Any] = {name: getattr(found, name) for name in _STAYING}
        if was.case.after and closing.link_fault(desk, case_id, was.case.after):
            case, fields["leader"] = case.model_copy(update={"after": None}), None
        elif case.after in desk.horizon.closed:
            fields["leader"] = None
        elif case.after in self._schedule.entries or case.after in self.snapshots:
            fields["leader"] = case.after
        fields.update(case=desk.correct(case, found.case), undos=found.undos + 1)
        fields["links"] = found.lasting_links
        fields.update(booking=None, offer=None, awaiting=False, last_input=desk.message.id)
        desk.put(was.model_copy(update=fields))

    def _set(self, case_id: str, **fields: Any) -> None:
        self._desk.put(self._schedule.entries[case_id].model_copy(update=fields))

    def _put_booking(self, case_id: str) -> None:
        snapshot, entry = self.snapshots[case_id], self._schedule.entries[case_id]
        if (booking := snapshot.entry.booking) is None:
            return
        is_past = booking.place.date < self._schedule.today
        place = booking.place if self._stands(case_id) else self._seat(entry, booking.place)
        if place is None:
            self.gone[case_id] = booking.place.date
            case = entry.case.model_copy(update={"pinned": False})
            case = self._desk.correct(case, entry.case)
            lost = Loss(date=booking.place.date, cause=Cause.UNDONE)
            self._set(case_id, case=case, cause=Cause.UNDONE, unplaced=None, lost_booking=lost)
            return
        if place != booking.place:
            self.retimed.add(case_id)
        self._set(case_id, booking=booking.model_copy(update={"place": place}), awaiting=is_past)

    def _stands(self, case_id: str) -> bool:
        """Whether the booking is a matter of record, or was never given up."""
        snapshot, found = self.snapshots[case_id], self._found[case_id]
        place, today = snapshot.entry.booked, self._schedule.today
        assert place
        if snapshot.closed or (place.date < today and place.date <= self._on):
            return True
        key = self._schedule.ledger.rules.place_key
        is_alike = key(found.case) == key(self._schedule.entries[case_id].case)
        was_open = self._desk.before[case_id].entry is not None
        return was_open and found.booked == place and is_alike and not self._desk.old_blocks

    def _seat(self, entry: Entry, place: Placement) -> Placement | None:
        desk, schedule = self._desk, self._schedule
        ledger, block = schedule.ledger, schedule.blocks.get(place.block_id)
        if place.date < schedule.today:
            return None
        if visits.has_come(desk, place):
            visits.take_finished(desk, ledger := ledger.copy(), schedule.today)
        seated = rules.seat(ledger, entry.case, block, place.start_minute)
        if entry.leader:
            leader = schedule.entries.get(entry.leader)
            if not (leader and leader.booked and leader.booked.block_id == place.block_id):
                return None
            behind = rules.start_behind(schedule, leader.case, leader.booked)
            seated = rules.seat(ledger, entry.case, block, behind or place.start_minute)
        elif seated != place:
            with visits.from_now(desk, ledger, block):
                seated = rules.seat(ledger, entry.case, block)
        return None if isinstance(seated, Rule) or seated.date != place.date else seated

    def _wanted(self, case_id: str) -> Offer | None:
        """The offer to put back. One that has simply run out since is not."""
        if case_id not in self.snapshots:
            entry = self._schedule.entries.get(case_id)
            return entry.offer if entry else None
        snapshot = self.snapshots[case_id]
        offer = snapshot.entry.offer
        if offer and not snapshot.ended_offer:
            is_open = _is_one(offer, self._found[case_id].offer)
            is_replaced = not offer.partners and offer.expires_at > self._desk.now
            return offer if is_open or is_replaced else None
        return offer

    def _put_offer(self, case_id: str) -> None:
        desk, schedule = self._desk, self._schedule
        if schedule.entries[case_id].offer or (offer := self._wanted(case_id)) is None:
            return
        group = {
            member: theirs
            for member in sorted((case_id, *offer.partners))
            if (theirs := self._wanted(member)) and case_id in (member, *theirs.partners)
        }
        if len(group) <= len(offer.partners) or not self._can_offer(group):
            self.gone.setdefault(case_id, offer.place.date)
            return
        for member, theirs in group.items():
            if member in self.snapshots:
                fresh = offers.deadline(desk, schedule.entries[member], theirs.place)
                expires_at = theirs.expires_at if theirs.expires_at > desk.now else fresh
                self._set(member, offer=theirs.model_copy(update={"expires_at": expires_at}))

    def _can_offer(self, group: dict[str, Offer]) -> bool:
        desk, schedule = self._desk, self._schedule
        places = {member: offer.place for member, offer in group.items()}
        for member, place in places.items():
            entry = schedule.entries[member]
            if offers.deadline(desk, entry, place) <= desk.now or place.date in entry.declined:
                return False
        with schedule.locks_lifted():
            return not rules.check_places(schedule, schedule.ledger, places)

    def _keep_new_offer(self, case_id: str) -> None:
        """Where the old place has gone, the date offered since is better than none."""
        entry, new = self._schedule.entries[case_id], self._found[case_id].offer
        if entry.offer or case_id not in self.gone or new is None or new.partners:
            return
        if not entry.booking and self._can_offer({case_id: new}):
            self._set(case_id, offer=new, offers=entry.offers + 1, unplaced=None)

    def _announce(self, case_id: str) -> None:
        desk, blocks, found = self._desk, self._schedule.blocks, self._found[case_id]
        entry, closed = self._schedule.entries[case_id], desk.before[case_id].closed
        # Those who were told of a withdrawal have let the booking go.
        held = None if closed and closed.outcome == "withdrawn" else found.booking
        if found.offer and not _is_one(found.offer, entry.offer):
            desk.announce(events.OfferClosed, entry, offer=found.offer, cause=Cause.UNDONE)
        was_closed = self.snapshots[case_id].closed
        if held and (not entry.booking or (was_closed and held != entry.booking)):
            unbooked = entry.model_copy(update={"booking": None})
            desk.announce(events.BookingReleased, unbooked, booking=held, cause=Cause.UNDONE)
        desk.announce(events.CaseUpdated, entry, note="undone")
        if (booking := entry.booking) and not (was_closed and was_closed.outcome == "withdrawn"):
            previous, block = held.place if held else None, blocks.get(booking.place.block_id)
            is_moved = not is_same(desk.old_spot(previous), desk.spot(booking.place))
            is_moved |= booking != held or found.case.minutes != entry.case.minutes
            if block and (closed or is_moved):
                made = {"booking": booking, "block": block, "previous": previous}
                desk.announce(events.BookingMade, entry, restored=True, **made)
        if (offer := entry.offer) and offer != found.offer:
            desk.announce(
                events.OfferMade,
                entry,
                offer=offer,
                block=blocks[offer.place.block_id],
                draft_id="",
                decision=Decision(planner="manual"),
                triggers=(),
                restored=True,
            )

    def _see_to_others(self, case_id: str) -> None:
        desk, schedule = self._desk, self._schedule
        found, entry = self._found[case_id].offer, schedule.entries[case_id]
        if found and not _is_one(found, entry.offer):
            for partner in found.partners:
                if (other := schedule.entries[partner].offer) and case_id in other.partners:
                    offers.close_offer(desk, partner, Cause.PARTNER_CHANGED)
        if closed := self.snapshots[case_id].closed:
            # Its booking is history, and must not be announced as cancelled a second time.
            if closed.outcome == "withdrawn":
                self._set(case_id, booking=None)
            details = {"reason": closed.reason, "actual_minutes": closed.actual_minutes}
            closing.close(desk, case_id, closed.outcome, assumed=closed.is_assumed, **details)
            desk.horizon.closed[case_id] = closed.model_copy(update={"case": entry.case})
        else:
            if entry.booking:
                visits.cancel(desk, entry)
            if schedule.is_linked(entry):
                repair(desk, [case_id], Cause.UNDONE)
        if entry.awaiting and not (closed and closed.outcome == "withdrawn"):
            resources.make_room(desk, entry)


def _is_one(offer: Offer, other: Offer | None) -> bool:
    return other is not None and offer.offer_id == other.offer_id
