"""Cases leaving the list, and coming back to it with their wait."""

from typing import Any

from slotwise.booking import amending, offers, resources, visits
from slotwise.booking.desk import Before, Desk
from slotwise.domain import health
from slotwise.domain.catalogue import Catalogue
from slotwise.domain.entry import ClosedCase, Entry, Loss, Outcome
from slotwise.domain.records import ListedCase
from slotwise.domain.vocabulary import Cause
from slotwise.messages import events, hospital
from slotwise.messages.envelope import Topic


def close(
    desk: Desk, case_id: str, outcome: Outcome, *, assumed: bool = False, **details: Any
) -> None:
    """`details` are the `reason` for a withdrawal, or an operation's `actual_minutes`."""
    desk.open_case(case_id)
    offers.close_offer(desk, case_id, Cause.CASE_CLOSED)
    entry, schedule = desk.schedule.entries[case_id], desk.schedule
    desk.remove(case_id)
    desk.horizon.filed.pop(case_id, None)
    desk.horizon.queries.pop(case_id, None)
    desk.horizon.closed[case_id] = ClosedCase(
        case=entry.case,
        outcome=outcome,
        on=schedule.today,
        booking=entry.booking,
        assumed=assumed,
        past=entry.past(),
        **details,
    )
    desk.announce(events.CaseLeft, entry, outcome=outcome, assumed=assumed, **details)
    if follower := schedule.followers.get(case_id):
        desk.announce(events.CaseUpdated, desk.update(follower, leader=None))
    if outcome == "completed":
        minutes = details.get("actual_minutes")
        visits.record(desk, entry, "assumed" if assumed else "completed", actual_minutes=minutes)
        resources.begin_stay(desk, entry)
    # The register cannot see a date pass, and a correction may yet be on its way to it.
    if assumed or entry.case.corrections:
        desk.emit(hospital.CaseClosed(case_id=case_id, serial=entry.case.serial), Topic.HOSPITAL)
    desk.needs_replan = True


def take_back(desk: Desk, case_id: str) -> Entry:
    """Forget that the case closed. Gives it as it stood, for the caller to put on the list."""
    desk.note(case_id)
    closed = desk.horizon.closed.pop(case_id)
    entry = closed.as_entry()
    if closed.outcome == "completed":
        visits.cancel(desk, entry)
        resources.cancel_stay(desk, entry)
    return entry


def brought_up_to_date(desk: Desk, case: ListedCase) -> ListedCase:
    """The catalogue and the settings may have changed since the record was put away."""
    given = health.with_clock_stops(case.as_given(), desk.schedule.settings)
    return (catalogue_of(desk).complete(given) if case.procedure else given).with_length_of(case)


def catalogue_of(desk: Desk) -> Catalogue:
    return Catalogue(desk.horizon.procedures.values())


def link_fault(desk: Desk, case_id: str, leader: str) -> str | None:
    entries = desk.schedule.entries
    return amending.link_fault(
        case_id,
        leader,
        lambda ahead: entries[ahead].leader if ahead in entries else None,
        desk.schedule.followers,
    )


def reopen(desk: Desk, case_id: str, *, with_booking: bool) -> Entry:
    entry = take_back(desk, case_id)
    case, after = brought_up_to_date(desk, entry.case), entry.case.after
    if after and link_fault(desk, case_id, after):
        case, after = case.model_copy(update={"after": None}), None
    fields: dict[str, Any] = {"leader": after if after in desk.schedule.entries else None}
    if not with_booking:
        fields.update(booking=None, cause=Cause.REINSTATED, links=entry.lasting_links)
        if entry.booked_on and entry.booked_on > desk.schedule.today:
            fields["lost_booking"] = Loss(date=entry.booked_on, cause=Cause.REINSTATED)
        case = case.model_copy(update={"pinned": case.pinned and not entry.booking})
    desk.put(entry.model_copy(update=fields))
    entry = desk.update(
        case_id, case=desk.correct(case, entry.case), correlation_id=desk.message.correlation_id
    )
    desk.before[case_id] = Before(entry, *desk.before[case_id][1:])
    desk.announce(events.CaseUpdated, entry, note="reopened")
    desk.needs_replan = True
    return entry


def is_assumed(desk: Desk, case_id: str) -> bool:
    closed = None if case_id in desk.schedule.entries else desk.horizon.closed.get(case_id)
    return bool(closed and closed.is_assumed and desk.schedule.edition >= 2)


def reopen_if_assumed(desk: Desk, case_id: str) -> Entry:
    """The operation did not happen after all, and so neither did those that were to follow it."""
    if not is_assumed(desk, case_id):
        return desk.open_case(case_id)
    place = reopen(desk, case_id, with_booking=True).booked
    for visit in list(desk.horizon.visits.values()):
        behind = visit.case.after == case_id and place and visit.place.block_id == place.block_id
        if behind and is_assumed(desk, visit.case.case_id):
            reopen_if_assumed(desk, visit.case.case_id)
    link_follower(desk, case_id)
    return desk.schedule.entries[case_id]


def link_follower(desk: Desk, case_id: str) -> None:
    """A case that was to follow this one does so again, unless it has been booked by itself."""
    entries = desk.schedule.entries
    for key in sorted(key for key, entry in entries.items() if entry.case.after == case_id):
        if not (entries[key].leader or entries[key].booking or link_fault(desk, key, case_id)):
            offers.close_offer(desk, key, Cause.PARTNER_CHANGED)
            desk.announce(events.CaseUpdated, desk.update(key, leader=case_id))
