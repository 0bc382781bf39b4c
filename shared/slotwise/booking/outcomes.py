"""What happened on the day, and the other ways in which a case leaves the list or comes back."""

from slotwise.booking import closing, deeds, offers, telling, visits
from slotwise.booking.desk import Desk, handles
from slotwise.booking.repair import release
from slotwise.domain.entry import HOSPITAL_MISSES
from slotwise.domain.errors import Rejected
from slotwise.domain.vocabulary import Cause
from slotwise.messages import events, hospital
from slotwise.runtime import erasure


def _confirm(desk: Desk, case_id: str) -> None:
    if closing.is_assumed(desk, case_id):
        closing.reopen(desk, case_id, with_booking=True)


@handles(hospital.CaseCompleted)
def complete(desk: Desk, event: hospital.CaseCompleted) -> None:
    _confirm(desk, event.case_id)
    closing.close(desk, event.case_id, "completed", actual_minutes=event.actual_minutes)


@handles(hospital.CaseWithdrawn)
def withdraw(desk: Desk, event: hospital.CaseWithdrawn) -> None:
    _confirm(desk, event.case_id)
    booked = desk.open_case(event.case_id).booked
    closing.close(desk, event.case_id, "withdrawn", reason=event.reason)
    # A clinician's decision is the one reason that the patient may not know of.
    task = desk.before[event.case_id].task
    if event.reason == "clinical" and (task or (booked and booked.date >= desk.schedule.today)):
        known = task.before if task else desk.spot(booked)
        telling.compare(desk, event.case_id, known, Cause.CASE_CLOSED)
        desk.seen_to.add(event.case_id)


@handles(hospital.CaseMissed)
def miss(desk: Desk, event: hospital.CaseMissed) -> str | None:
    entry, reason = closing.reopen_if_assumed(desk, event.case_id), event.reason
    if entry.booked is None:
        if entry.missed and entry.cause is Cause.PARTNER_CHANGED:
            return "it was recorded as missed already, with the case that it follows"
        raise Rejected("this case has no booking to miss")
    if not visits.has_come(desk, entry.booked):
        raise Rejected(f"it is booked for {entry.booked.date}; to give that up, cancel the booking")
    by_hospital = reason in HOSPITAL_MISSES
    if reason == "did_not_attend":
        desk.asked.add(entry.case_id)
    cause = Cause.CANCELLED_ON_THE_DAY if by_hospital else Cause.MISSED
    chain = [each.case_id for each in desk.schedule.chain(entry.case_id)]
    for case_id in chain[chain.index(entry.case_id) :]:
        offers.close_offer(desk, case_id, cause)
        visits.record(desk, desk.schedule.entries[case_id], "missed", reason=reason)
        release(desk, case_id, cause, by_hospital=by_hospital, missed=reason)
        cause = Cause.PARTNER_CHANGED
    return None


@handles(hospital.CaseReinstated)
def reinstate(desk: Desk, event: hospital.CaseReinstated) -> None:
    if event.case_id in desk.schedule.entries:
        raise Rejected("this case is on the list already")
    if event.case_id not in desk.horizon.closed:
        raise Rejected("no such case is kept; list it with case.listed")
    closing.reopen(desk, event.case_id, with_booking=False)
    closing.link_follower(desk, event.case_id)


@handles(hospital.CaseErased)
def erase(desk: Desk, erased: hospital.CaseErased) -> str | None:
    horizon, case_id = desk.horizon, erased.case_id
    if case_id in desk.schedule.entries:
        closing.close(desk, case_id, "withdrawn")
    known = horizon.closed.pop(case_id, None)
    for key in [key for key, event in horizon.rejections.items() if event.case_id == case_id]:
        del horizon.rejections[key]
    for group in horizon.pending_groups():
        if any(move.case_id == case_id for move in group.moves):
            del horizon.pending[group.moves[0].case_id]
    horizon.tasks.pop(case_id, None)
    deeds.forget(horizon, case_id)
    for key, visit in list(horizon.visits.items()):
        if visit.case.case_id == case_id:
            del horizon.visits[key]
        elif visit.case.after == case_id:
            case = visit.case.model_copy(update={"after": None})
            horizon.visits[key] = visit.model_copy(update={"case": case})
    for key, kept in list(horizon.kept.items()):
        if case_id in (kept.case.case_id, kept.case.after, *kept.wanted_by):
            desk.replan_cases(horizon.kept.pop(key).wanted_by)
    if desk.schedule.edition >= 2:
        _forget_mentions(desk, case_id)
    # Readers may still hold a case that closed too long ago for us to remember it.
    desk.emit(events.CaseForgotten(case_id=case_id))
    return None if known else "no such case was held"


def _forget_mentions(desk: Desk, case_id: str) -> None:
    horizon = desk.horizon
    for by_event in (horizon.deeds, horizon.rejections):
        for key in [key for key in by_event if erasure.mentions(key, case_id)]:
            del by_event[key]
    erasure.scrub(horizon.deeds, case_id)
    erasure.scrub(horizon.closed, case_id)
    entries = desk.schedule.entries.values()
    for key in sorted(e.case_id for e in entries if erasure.mentions(e.correlation_id, case_id)):
        desk.update(key, correlation_id="")
