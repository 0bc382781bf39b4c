"""Cases joining the list and changing, and bookings that a person makes or ends."""

import datetime as dt
from typing import Any

from slotwise.booking import amending, closing, counting, lengths, offers, resources, visits
from slotwise.booking.desk import Desk, handles
from slotwise.booking.repair import release, repair
from slotwise.domain import rules
from slotwise.domain.entry import Booking, Entry, OverrideReason, Placement
from slotwise.domain.errors import Rejected
from slotwise.domain.ledger import Ledger
from slotwise.domain.records import ListedCase
from slotwise.domain.revisions import check_revision
from slotwise.domain.vocabulary import Cause, Rule
from slotwise.messages import events, hospital
from slotwise.messages.envelope import Topic, payload_types
from slotwise.messages.inputs import CaseAmended, CaseRecorded, event_type_of

# These record what was arranged or done elsewhere, which may have begun already.
_OF_RECORD = ("imported", "correction")


class BookingRefused(Rejected):
    def __init__(self, rule: Rule, preamble: str = "") -> None:
        super().__init__(f"{preamble}the booking was refused: {rule.text}")
        self.rule = rule


def _is_behind(case: ListedCase, entry: Entry) -> bool:
    """Whether the register made this record before it had heard of a correction."""
    own = entry.case
    return bool(own.corrections) and (case.serial, case.corrections) != (
        own.serial,
        own.corrections,
    )


@handles(CaseRecorded)
def record(desk: Desk, recorded: CaseRecorded) -> str | None:
    case, is_listing = recorded.case, recorded.event_type == hospital.CaseListed.TYPE
    if (entry := desk.schedule.entries.get(case.case_id)) and _is_behind(case, entry):
        if is_listing:
            raise Rejected(amending.LISTED_ALREADY)
        event = payload_types()[recorded.event_type].model_validate(recorded.sent)
        assert isinstance(event, amending.Change)
        return change(desk, event)
    closed = None if entry else desk.horizon.closed.get(case.case_id)
    # Only `case.listed` reopens a case: an old file, imported again, must not.
    if not recorded.is_new or (closed and not is_listing):
        if entry is None:
            desk.emit(hospital.CaseClosed(case_id=case.case_id, serial=case.serial), Topic.HOSPITAL)
        _revise(desk, desk.open_case(case.case_id), case)
        return _book_as_recorded(desk, case, recorded.books)
    # The closed case's last correction may still reach the register, so this must follow it.
    _admit(desk, desk.correct(case, closed.case) if closed and closed.case.corrections else case)
    remark = _book_as_recorded(desk, case, recorded.books)
    if closed and desk.schedule.edition >= 2:
        anew = (
            f"a case of this id was {closed.outcome} on {closed.on}, and this one starts anew;"
            " to keep that one's wait, undo this and send case.reinstated"
        )
        return f"{anew}; {remark}" if remark else anew
    return remark


@handles(hospital.CaseChanged, hospital.CaseUnavailable)
def change(desk: Desk, event: amending.Change) -> str | None:
    """The register could not apply it, as it lacks the record or has an older one."""
    entry, schedule = desk.open_case(event.case_id), desk.schedule
    check_revision("the case", vars(event).get("expected_revision"), entry.case.revision)
    given, catalogue = entry.case.as_given(), closing.catalogue_of(desk)
    case, books = amending.amend(given, event, schedule.settings, schedule.today, catalogue, 2)
    if case.after and (fault := closing.link_fault(desk, case.case_id, case.after)):
        raise Rejected(fault)
    _revise(desk, entry, desk.correct(case, entry.case))
    return _book_as_recorded(desk, case, books)


def _book_as_recorded(desk: Desk, case: ListedCase, books: bool) -> str | None:
    entry = desk.schedule.entries[case.case_id]
    # A file imported again has another try at a booking that was refused the first time.
    never_placed = entry.place is None and entry.cause is Cause.LISTED
    retries = never_placed and event_type_of(desk.message.data) == hospital.CaseSet.TYPE
    if case.booked_block and (books or retries):
        try:
            _override(desk, entry, case.booked_block, case.booked_start, "imported")
        except BookingRefused as refusal:
            raise BookingRefused(refusal.rule, "the case is listed, but ") from None
    return resources.remark_on_unknown(desk.schedule, case.needs)


@handles(CaseAmended)
def amend(desk: Desk, amended: CaseAmended) -> None:
    if entry := desk.schedule.entries.get((case := amended.case).case_id):
        if _is_behind(case, entry):
            fields = {name: getattr(case, name) for name in amended.fields}
            case = desk.correct(entry.case.as_given().model_copy(update=fields), entry.case)
        _revise(desk, entry, case, merged=entry.merged or amended.merged)


def _admit(desk: Desk, case: ListedCase) -> None:
    desk.note(case.case_id)
    desk.horizon.closed.pop(case.case_id, None)
    case = lengths.admitted(desk, case)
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
    if (case := lengths.revised(desk, entry, case)) == old:
        return
    worse = case.urgency > old.urgency or weight(case) > weight(old)
    if worse:
        counting.escalation(desk, old, case)
    if worse or (case.due < old.due and entry.place and entry.place.date > case.due):
        fields.update(escalated_at=case.revision, vetoed=())
    if case.category != old.category or "escalated_at" in fields:
        cause = Cause.HEALTH_CHANGED if case.category != old.category else Cause.CASE_CHANGED
        fields.update(cause=cause, correlation_id=desk.message.correlation_id)
    eases = case.urgency < old.urgency and not worse and desk.schedule.edition >= 2
    if eases and not case.rises:
        fields.setdefault("escalated_at", 0)
    if case.after != old.after:
        fields["leader"] = _leader(desk, case)
    desk.announce(events.CaseUpdated, desk.update(case.case_id, case=case, **fields))
    desk.needs_replan = True

    # Nobody is to be postponed for a patient who is no longer so urgent.
    partners = entry.offer.partners if eases and entry.offer else ()
    if partners and len(partners) >= len(desk.schedule.chain(case.case_id)):
        offers.close_offer(desk, case.case_id, Cause.HEALTH_CHANGED)
    if case.pinned and entry.booking:
        offers.close_offer(desk, case.case_id, Cause.CASE_CHANGED)
    place_key = desk.schedule.ledger.rules.place_key
    if place_key(case) != place_key(old):
        repair(desk, [case.case_id], Cause.CASE_CHANGED, retell=case.minutes != old.minutes)


@handles(hospital.CaseReviewed)
def review(desk: Desk, reviewed: hospital.CaseReviewed) -> None:
    entry = desk.open_case(reviewed.case_id)
    if not (entry.review or entry.merged or entry.vetoed):
        raise Rejected("this case is not waiting for review")
    fields: dict[str, Any] = {"merged": False, "vetoed": ()}
    if entry.review:
        fields.update(review=None, declines=0, silences=0, given_up=0, cause=Cause.REVIEWED)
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
    if reason == "imported":
        entry = lengths.as_booked_elsewhere(entry, block_id)
    if entry.offer and entry.offer.partners:
        # The partners' offers end with this one, and must not be what fills the block.
        ledger = ledger.copy()
        for partner in entry.offer.partners:
            ledger.remove(next(hold for hold in ledger.holds_of(partner) if hold.is_offer))
    place = _seat(desk, ledger, entry, block_id, start, reason)
    if isinstance(place, Rule):
        raise BookingRefused(place)
    offers.close_offer(desk, case_id, Cause.OVERRIDDEN)
    if entry.leader:
        offers.close_offer(desk, entry.leader, Cause.PARTNER_CHANGED)
    booking = Booking(place=place, revision=entry.case.revision, override=reason)
    left = _dates_left(entry, place.date, reason) if schedule.edition >= 2 else {}
    left |= {"case": entry.case} if entry.case.estimate else {}
    awaiting = schedule.edition >= 2 and place.date < schedule.today
    if reason == "patient_request":
        desk.asked.add(case_id)
    offers.book(
        desk, case_id, booking, cause=Cause.OVERRIDDEN, review=None, awaiting=awaiting, **left
    )
    desk.needs_replan = True
    _follow(desk, case_id)
    if place.date < schedule.today and not awaiting:
        closing.close(desk, case_id, "completed", assumed=True)


def _seat(
    desk: Desk,
    ledger: Ledger,
    entry: Entry,
    block_id: str,
    start: dt.time | None,
    reason: OverrideReason,
) -> Placement | Rule:
    """Once a block's day has come, what is finished or past is not free."""
    schedule, block = desk.schedule, desk.schedule.blocks.get(block_id)
    if block and block.date <= schedule.today and schedule.edition >= 2:
        visits.take_finished(desk, ledger := ledger.copy(), block.date)
        minute = rules.minute_in(schedule, block, start)
        if minute is not None and minute < visits.minute_now(desk) and reason not in _OF_RECORD:
            raise Rejected("that start time has passed")
        # A file's bookings for today were made before the day began.
        is_file = event_type_of(desk.message.data) == hospital.CaseSet.TYPE
        if minute is None and not is_file:
            with visits.from_now(desk, ledger, block):
                place = rules.seat_override(schedule, ledger, entry, block_id, None)
            if not (isinstance(place, Rule) and reason in _OF_RECORD):
                return place
    return rules.seat_override(schedule, ledger, entry, block_id, start)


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


def _follow(desk: Desk, case_id: str, *, by_hospital: bool = False) -> None:
    if follower := desk.schedule.followers.get(case_id):
        repair(desk, [follower], Cause.PARTNER_CHANGED, by_hospital=by_hospital)


@handles(hospital.BookingCancelled)
def cancel_booking(desk: Desk, event: hospital.BookingCancelled) -> None:
    entry = closing.reopen_if_assumed(desk, event.case_id)
    if entry.booking is None:
        raise Rejected("this case has no booking")
    # Whoever cancelled, the same date is not what they want next.
    date = entry.booking.place.date
    if event.date not in (None, date):
        raise Rejected(f"the booking is for {date}, and not for that date")
    if event.by == "patient":
        cause, fields = Cause.PATIENT_CANCELLED, {"declined": (*entry.declined, date)}
        desk.asked.add(entry.case_id)
    else:
        cause, fields = Cause.HOSPITAL_CANCELLED, {"vetoed": (*entry.vetoed, date)}
    if entry.offer and entry.offer.place.date == date:
        offers.close_offer(desk, entry.case_id, cause)
    release(desk, entry.case_id, cause, by_hospital=event.by == "hospital", **fields)
    _follow(desk, entry.case_id, by_hospital=event.by == "hospital")
