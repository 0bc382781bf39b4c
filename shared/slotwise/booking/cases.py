"""Cases joining, changing and leaving the list, and bookings that a person makes or ends."""

import datetime as dt
from typing import Any

from slotwise.booking import counting, offers, resources
from slotwise.booking.desk import Desk, handles
from slotwise.booking.repair import release, repair
from slotwise.domain import rules
from slotwise.domain.entry import Booking, ClosedCase, Entry, Outcome, OverrideReason
from slotwise.domain.errors import Rejected
from slotwise.domain.records import ListedCase
from slotwise.domain.vocabulary import Cause, Rule
from slotwise.messages import events, hospital
from slotwise.messages.envelope import Topic
from slotwise.messages.inputs import CaseAmended, CaseRecorded


class BookingRefused(Rejected):
    def __init__(self, rule: Rule, preamble: str = "") -> None:
        super().__init__(f"{preamble}the booking was refused: {rule.text}")
        self.rule = rule


@handles(CaseRecorded)
def record(desk: Desk, recorded: CaseRecorded) -> str | None:
    case = recorded.case
    was_closed = case.case_id in desk.horizon.closed
    # Only `case.listed` reopens a case: an old file, imported again, must not.
    if not recorded.is_new or (was_closed and recorded.event_type != hospital.CaseListed.TYPE):
        if case.case_id not in desk.schedule.entries:
            desk.emit(hospital.CaseClosed(case_id=case.case_id, serial=case.serial), Topic.HOSPITAL)
        _revise(desk, desk.open_case(case.case_id), case)
    else:
        _admit(desk, case)

    entry = desk.schedule.entries[case.case_id]
    # A file imported again has another try at a booking that was refused the first time.
    never_placed = entry.place is None and entry.cause is Cause.LISTED
    retries = never_placed and recorded.event_type == hospital.CaseSet.TYPE
    if case.booked_block and (recorded.books or retries):
        try:
            _override(desk, entry, case.booked_block, case.booked_start, "imported")
        except BookingRefused as refusal:
            raise BookingRefused(refusal.rule, "the case is listed, but ") from None
    return resources.remark_on_unknown(desk.schedule, case.needs)


@handles(CaseAmended)
def amend(desk: Desk, amended: CaseAmended) -> None:
    if entry := desk.schedule.entries.get(amended.case.case_id):
        _revise(desk, entry, amended.case, merged=entry.merged or amended.merged)


def _admit(desk: Desk, case: ListedCase) -> None:
    desk.horizon.closed.pop(case.case_id, None)
    entry = Entry(
        case=case,
        leader=_leader(desk, case),
        last_input=desk.message.id,
        correlation_id=desk.message.correlation_id,
    )
    desk.announce(events.CaseUpdated, desk.put(entry))
    desk.needs_replan = True
    counting.arrival(desk, case)


def _leader(desk: Desk, case: ListedCase) -> str | None:
    return None if case.after in desk.horizon.closed else case.after


def _revise(desk: Desk, entry: Entry, case: ListedCase, **fields: Any) -> None:
    old, weight = entry.case, desk.schedule.settings.weight
    if case == old:
        return
    worse = case.urgency > old.urgency or weight(case) > weight(old)
    if worse:
        counting.escalation(desk, old, case)
    if worse or (case.due < old.due and entry.place and entry.place.date > case.due):
        fields.update(escalated_at=case.revision, vetoed=())
    if case.category != old.category or "escalated_at" in fields:
        cause = Cause.HEALTH_CHANGED if case.category != old.category else Cause.CASE_CHANGED
        fields.update(cause=cause, correlation_id=desk.message.correlation_id)
    if case.after != old.after:
        fields["leader"] = _leader(desk, case)
    desk.announce(events.CaseUpdated, desk.update(case.case_id, case=case, **fields))
    desk.needs_replan = True

    if case.pinned and entry.booking:
        offers.close_offer(desk, case.case_id, Cause.CASE_CHANGED)
    place_key = desk.schedule.ledger.rules.place_key
    if place_key(case) != place_key(old):
        repair(desk, [case.case_id], Cause.CASE_CHANGED, retell=case.minutes != old.minutes)


@handles(hospital.CaseWithdrawn, hospital.CaseCompleted)
def leave(desk: Desk, event: hospital.AboutCase) -> None:
    done = isinstance(event, hospital.CaseCompleted)
    close(desk, event.case_id, "completed" if done else "withdrawn")


def close(desk: Desk, case_id: str, outcome: Outcome) -> None:
    desk.open_case(case_id)
    offers.close_offer(desk, case_id, Cause.CASE_CLOSED)
    entry = desk.schedule.entries[case_id]
    desk.remove(case_id)
    desk.horizon.closed[case_id] = ClosedCase(
        case=entry.case, outcome=outcome, on=desk.schedule.today, booking=entry.booking
    )
    desk.announce(events.CaseLeft, entry, outcome=outcome)
    _unlink_follower(desk, case_id)
    if outcome == "completed":
        resources.begin_stay(desk, entry)
    desk.needs_replan = True


def complete_by_date(desk: Desk, case_id: str) -> None:
    """The booked date has passed, which the patient service cannot know."""
    serial = desk.schedule.entries[case_id].case.serial
    close(desk, case_id, "completed")
    desk.emit(hospital.CaseClosed(case_id=case_id, serial=serial), Topic.HOSPITAL)


def _unlink_follower(desk: Desk, case_id: str) -> None:
    if follower := desk.schedule.followers.get(case_id):
        desk.announce(events.CaseUpdated, desk.update(follower, leader=None))


@handles(hospital.CaseErased)
def erase(desk: Desk, erased: hospital.CaseErased) -> str | None:
    horizon, case_id = desk.horizon, erased.case_id
    if case_id in desk.schedule.entries:
        close(desk, case_id, "withdrawn")
    known = horizon.closed.pop(case_id, None)
    for key in [key for key, event in horizon.rejections.items() if event.case_id == case_id]:
        del horizon.rejections[key]
    for group in horizon.pending_groups():
        if any(move.case_id == case_id for move in group.moves):
            del horizon.pending[group.moves[0].case_id]
    # Readers may still hold a case that closed too long ago for us to remember it.
    desk.emit(events.CaseForgotten(case_id=case_id))
    return None if known else "no such case was held"


@handles(hospital.CaseReviewed)
def review(desk: Desk, reviewed: hospital.CaseReviewed) -> None:
    entry = desk.open_case(reviewed.case_id)
    if not (entry.review or entry.merged or entry.vetoed):
        raise Rejected("this case is not waiting for review")
    fields: dict[str, Any] = {"merged": False, "vetoed": ()}
    if entry.review:
        fields.update(review=None, declines=0, silences=0, cause=Cause.REVIEWED)
    desk.announce(events.CaseUpdated, desk.update(entry.case_id, **fields))
    desk.needs_replan = True


@handles(hospital.BookingOverridden)
def override(desk: Desk, event: hospital.BookingOverridden) -> None:
    entry = desk.open_case(event.case_id)
    block = desk.schedule.blocks.get(event.block_id)
    if block and block.date < desk.schedule.today:
        raise Rejected("the block's date has passed")
    _override(desk, entry, event.block_id, event.start, event.reason)
    if entry.place and block:
        desk.log_edit(entry, entry.place.date, block.date)


def _override(
    desk: Desk, entry: Entry, block_id: str, start: dt.time | None, reason: OverrideReason
) -> None:
    schedule, case_id = desk.schedule, entry.case_id
    if entry.booking and entry.booking.place.block_id == block_id and not (start or entry.offer):
        return
    ledger = schedule.ledger
    if entry.offer and entry.offer.partners:
        # The partners' offers end with this one, and must not be what fills the block.
        ledger = ledger.copy()
        for partner in entry.offer.partners:
            ledger.remove(next(hold for hold in ledger.holds_of(partner) if hold.is_offer))
    place = rules.seat_override(schedule, ledger, entry, block_id, start)
    if isinstance(place, Rule):
        raise BookingRefused(place)
    offers.close_offer(desk, case_id, Cause.OVERRIDDEN)
    if entry.leader:
        offers.close_offer(desk, entry.leader, Cause.PARTNER_CHANGED)
    booking = Booking(place=place, revision=entry.case.revision, override=reason)
    left = _dates_left(entry, place.date, reason) if schedule.edition >= 2 else {}
    offers.book(desk, case_id, booking, cause=Cause.OVERRIDDEN, review=None, **left)
    desk.needs_replan = True
    _follow(desk, case_id)
    if place.date < schedule.today:
        complete_by_date(desk, case_id)


def _dates_left(entry: Entry, chosen: dt.date, reason: OverrideReason) -> dict[str, Any]:
    """A date that a person has moved the case from is not offered back.

    A hospital system does not say who asked, so this holds whatever the reason.
    """
    if reason == "patient_request":
        name, held = "declined", (entry.booking, entry.offer)
    else:
        name, held = "vetoed", (entry.booking, None)
    known = getattr(entry, name)
    left = {each.place.date for each in held if each} - {chosen, *known}
    return {name: (*known, *sorted(left))}


def _follow(desk: Desk, case_id: str) -> None:
    if follower := desk.schedule.followers.get(case_id):
        repair(desk, [follower], Cause.PARTNER_CHANGED)


@handles(hospital.BookingCancelled)
def cancel_booking(desk: Desk, event: hospital.BookingCancelled) -> None:
    entry = desk.open_case(event.case_id)
    if entry.booking is None:
        raise Rejected("this case has no booking")
    # Whoever cancelled, the same date is not what they want next.
    date = entry.booking.place.date
    if event.by == "patient":
        cause, fields = Cause.PATIENT_CANCELLED, {"declined": (*entry.declined, date)}
    else:
        cause, fields = Cause.HOSPITAL_CANCELLED, {"vetoed": (*entry.vetoed, date)}
    if entry.offer and entry.offer.place.date == date:
        offers.close_offer(desk, entry.case_id, cause)
    release(desk, entry.case_id, cause, **fields)
    _follow(desk, entry.case_id)
