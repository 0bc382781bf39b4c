"""How a booking or a case ends, whichever format tells of it."""

import datetime as dt
from collections.abc import Sequence
from typing import Literal, NamedTuple, get_args

from slotwise.domain.entry import Booking, MissReason, WithdrawalReason
from slotwise.domain.records import Case
from slotwise.formats import patients
from slotwise.formats.appointments import block_covers
from slotwise.formats.orders import DIED, ORDER
from slotwise.formats.patients import Patient
from slotwise.formats.translation import Refusal, Translation
from slotwise.messages import hospital

# What a message that places a case is stamped as.
BOOKING = "booking"


class Start(NamedTuple):
    where: str
    at: dt.datetime
    is_timed: bool


class Cancellation(NamedTuple):
    case_id: str
    where: str
    # "stopped" is an operation that began. "unbooked" never ends the case itself.
    kind: Literal["cancelled", "unbooked", "stopped", "no_show"]
    # Any of which may be the booking's.
    starts: Sequence[Start] = ()
    code: str = ""
    by_patient: bool = False
    appointment: str = ""


def cancelled_on(date: dt.date) -> str:
    """What a cancellation is stamped as. It says nothing of a booking on another date."""
    return f"off {date}"


def _reason(translation: Translation, code: str, reasons: object) -> str | None:
    word = str(translation.profile.codes.get("reason", {}).get(code, code)).lower()
    return word if word in get_args(reasons) else None


def is_assumed(translation: Translation, case_id: str) -> bool:
    """Its date has passed, and nobody has said what happened."""
    return bool((closed := translation.closed.get(case_id)) and closed.is_assumed)


def booking_of(translation: Translation, case_id: str, where: str) -> Booking | None:
    if is_assumed(translation, case_id):
        return translation.closed[case_id].booking
    return translation.entry(case_id, where).booking


def _is_closed_now(translation: Translation, case_id: str, where: str, outcome: str) -> bool:
    """Whether there is nothing left to close."""
    if translation.doubtful(case_id):
        translation.notes.orders[case_id] = None
        translation.warn(f"order {case_id} was never listed, and no longer waits")
        return True
    closed = translation.closed.get(case_id)
    if closed and closed.outcome == outcome and not closed.is_assumed:
        translation.warn(f"case {case_id} was {outcome} already")
        return True
    booking_of(translation, case_id, where)
    return False


def withdraw(translation: Translation, case_id: str, where: str, code: str = "") -> None:
    translation.stamp_ending(case_id, ORDER)
    if not _is_closed_now(translation, case_id, where, "withdrawn"):
        reason = _reason(translation, code, WithdrawalReason)
        given = {"reason": reason} if reason else {}
        translation.events.append(hospital.CaseWithdrawn(case_id=case_id, **given))


def complete(translation: Translation, case_id: str, where: str, minutes: int | None) -> None:
    if not _is_closed_now(translation, case_id, where, "completed"):
        given = {"actual_minutes": minutes} if minutes else {}
        translation.events.append(hospital.CaseCompleted(case_id=case_id, **given))


def patient_died(translation: Translation, patient: Patient, named: Sequence[str] = ()) -> None:
    """`named` are cases that the message says are this patient's."""
    translation.notes.deaths.update({one.number: one for one in patient.identities})
    closing = (hospital.CaseWithdrawn, hospital.CaseCompleted)
    ended = {event.case_id for event in translation.events if isinstance(event, closing)}
    theirs = {case.case_id for case in patients.cases_of(translation, patient)}
    for case_id in sorted({*theirs, *named} - ended):
        if order := translation.doubtful(case_id):
            translation.notes.orders[case_id] = order.model_copy(update={"doubt": DIED})
        elif case_id not in translation.schedule.entries:
            continue
        elif translation.profile.death_withdraws:
            translation.events.append(hospital.CaseWithdrawn(case_id=case_id, reason="died"))
            translation.warn(f"case {case_id} is withdrawn, as {DIED}")
        else:
            translation.warn(f"case {case_id} stays listed, although {DIED}")


def _is_start_of(translation: Translation, case_id: str, booking: Booking, start: Start) -> bool:
    place = booking.place
    block = translation.schedule.blocks.get(place.block_id)
    if not start.is_timed:
        return start.at.date() in (place.date, block and block.date)
    minute = int(start.at.timestamp() // 60)
    if place.start_minute is not None and (
        place.start_minute == translation.source(case_id).start_minute
    ):
        return minute == place.start_minute
    # We chose the time, or have changed it, so the sender's need only be in the same block.
    schedule = translation.schedule
    if block and block_covers(schedule, block, start.at):
        return True
    others = (other for other in schedule.blocks_on(start.at.date()) if other != block)
    return start.at.date() == place.date and not any(
        other.start and block_covers(schedule, other, start.at) for other in others
    )


def check_start(
    translation: Translation, case_id: str, booking: Booking, starts: Sequence[Start]
) -> None:
    """Late news of an old appointment must not end the new one."""
    if starts and not any(_is_start_of(translation, case_id, booking, each) for each in starts):
        place, named = booking.place, starts[0].at
        ours, theirs = str(place.date), str(named.date())
        if ours == theirs and place.start_minute is not None:
            local = translation.schedule.settings.local(place.start_minute)
            ours, theirs = f"{ours} {local:%H:%M}", f"{named:%H:%M}"
        cause = f"case {case_id} is booked for {ours}, not {theirs}"
        raise Refusal("conflict", cause, starts[0].where)


def cancel(translation: Translation, news: Cancellation) -> None:
    case_id = news.case_id
    if translation.overtaken(case_id, BOOKING):
        translation.warn(f"case {case_id} has been booked by a later message, so nothing changed")
        return
    matter = cancelled_on(news.starts[0].at.date()) if news.starts else BOOKING
    translation.stamp_ending(case_id, matter)
    withdraws = news.kind == "cancelled" and translation.profile.s15_withdraws
    if (order := translation.doubtful(case_id)) and not withdraws:
        translation.revise_doubtful(order, booked_block=None, booked_start=None)
        return
    closed = translation.closed.get(case_id)
    if closed and closed.outcome == "withdrawn":
        translation.warn(f"case {case_id} was withdrawn already")
        return
    if booking := None if order else booking_of(translation, case_id, news.where):
        check_start(translation, case_id, booking, news.starts)
        known = translation.source(case_id).appointment if booking.override == "imported" else ""
        if not news.starts and news.appointment and known not in ("", news.appointment):
            raise Refusal("conflict", f"case {case_id} has another appointment now", news.where)
    if closed and _has_died(translation, closed.case):
        # The death found no open case, and this would put the patient back on the list.
        withdraw(translation, case_id, news.where, "died")
    elif withdraws:
        own_wish = "patient_choice" if news.by_patient else ""
        code = _reason(translation, news.code, WithdrawalReason) or own_wish
        withdraw(translation, case_id, news.where, code)
    elif booking is None:
        translation.warn(f"case {case_id} has no booking, so nothing changed")
    else:
        translation.events.append(_lost(translation, news, booking))


def _has_died(translation: Translation, case: Case) -> bool:
    patient = Patient(patients.identities_of(translation, case))
    return translation.profile.death_withdraws and patients.is_known_dead(translation, patient)


def _lost(translation: Translation, news: Cancellation, booking: Booking) -> hospital.AboutCase:
    implied = {"no_show": "did_not_attend", "stopped": "other"}.get(news.kind)
    given = None if news.kind == "no_show" else _reason(translation, news.code, MissReason)
    if (given or implied) and booking.place.date <= translation.schedule.today:
        return hospital.CaseMissed(case_id=news.case_id, reason=given or implied)
    own_wish = news.by_patient or news.kind == "no_show"
    return hospital.BookingCancelled(case_id=news.case_id, by="patient" if own_wish else "hospital")
