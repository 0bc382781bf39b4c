"""What is said of our appointments: the patient's answer, and what happened on the day."""

import datetime as dt
from collections.abc import Mapping
from typing import Literal
from zoneinfo import ZoneInfo

from slotwise.domain.entry import Booking
from slotwise.domain.values import DAY_MINUTES, parse_instant
from slotwise.formats import endings, patients
from slotwise.formats.diary import Page
from slotwise.formats.endings import Cancellation, Start
from slotwise.formats.fhir import resources
from slotwise.formats.fhir.inbound import (
    actual_minutes,
    codings,
    extensions,
    patient_of,
    target,
)
from slotwise.formats.fhir.resources import Resource
from slotwise.formats.translation import Refusal, Translation
from slotwise.messages import hospital

_CLOSED_SEARCHED = 5000
# Nothing follows from these, so they are taken without effect.
_UNDER_WAY = ("booked", "arrived", "checked-in")
_ENDINGS: dict[str, Literal["cancelled", "unbooked", "no_show"]] = {
    "cancelled": "cancelled", "entered-in-error": "unbooked", "noshow": "no_show",
}  # fmt: skip


def translate_answer(translation: Translation, answer: Resource) -> None:
    schedule, status = translation.schedule, answer.get("participantStatus")
    if target(answer.get("actor", {}))[0] not in (None, "Patient", "RelatedPerson"):
        cause = "only the patient, or someone acting for them, can answer"
        raise Refusal("code", cause, "AppointmentResponse.actor")
    if status not in ("accepted", "declined"):
        cause = "must be accepted or declined; anything else leaves the offer open"
        raise Refusal("code", cause, "AppointmentResponse.participantStatus")
    kind, wanted = target(answer.get("appointment", {}))
    for entry, held in resources.holds(schedule.entries.values() if kind == "Appointment" else ()):
        if resources.appointment_id(entry.case_id, held) == wanted:
            break
    else:
        cause = "there is no such open offer or booking; it may have expired or been replaced"
        raise Refusal("conflict", cause, "AppointmentResponse.appointment")

    patient = patient_of(translation, answer.get("actor", {}))
    patients.check_patient(translation, entry.case_id, patient, "AppointmentResponse.actor")
    start, _ = resources.period(schedule, entry, held)
    asked = dt.datetime.fromisoformat(answer["start"]) if "start" in answer else start
    if status == "accepted" and asked.timestamp() != start.timestamp():
        cause = f"the time offered is {start.isoformat()}; another cannot be accepted"
        raise Refusal("conflict", cause, "AppointmentResponse.start")
    if isinstance(held, Booking):
        if status == "declined":
            translation.events.append(
                hospital.BookingCancelled(case_id=entry.case_id, by="patient")
            )
    elif not (held.accepted and status == "accepted"):
        event = hospital.OfferAccepted if status == "accepted" else hospital.OfferDeclined
        translation.events.append(event(case_id=entry.case_id, offer_id=held.offer_id))


def booked_case(translation: Translation, pages: Mapping[str, Page], wanted: str) -> str:
    """The case whose latest booking has this id, even if its date has passed."""
    for entry in translation.schedule.entries.values():
        if entry.booking and resources.appointment_id(entry.case_id, entry.booking) == wanted:
            return entry.case_id
    for case_id, page in pages.items():
        if resources.appointment_id(case_id, page.booking) == wanted:
            listed = translation.schedule.entries.get(case_id)
            if not (listed and listed.booking):
                return case_id
    # The diary has no page for what an earlier release closed.
    for case_id in list(translation.closed)[-_CLOSED_SEARCHED:]:
        booking = None if case_id in pages else translation.closed[case_id].booking
        if booking and resources.appointment_id(case_id, booking) == wanted:
            return case_id
    cause = "there is no such booking; an offer is answered with an AppointmentResponse"
    raise Refusal("conflict", cause, "Appointment.id")


def translate_outcome(translation: Translation, appointment: Resource, case_id: str) -> None:
    """Only the status can be changed."""
    status, where = appointment.get("status"), "Appointment.status"
    for participant in appointment.get("participant", ()):
        if target(actor := participant.get("actor", {}))[0] == "Patient":
            patient = patient_of(translation, actor)
            patients.check_patient(translation, case_id, patient, "Appointment.participant")
    told = dict(extensions(appointment, ("actual_minutes", "reason")))
    if status == "fulfilled":
        _fulfil(translation, appointment, case_id, actual_minutes(told))
        return
    zone, text = ZoneInfo(translation.schedule.settings.timezone), appointment.get("start")
    starts = [Start("Appointment.start", _instant(text).astimezone(zone), True)] if text else []
    if status in _ENDINGS:
        codes = [code for code, _ in codings(appointment.get("cancelationReason", {}))]
        code = str(told.get("reason", next(iter(codes), "")))
        # As in FHIR's own codes, such as pat-crs.
        by_patient = code.partition("-")[0] == "pat" or code in translation.profile.patient_reasons
        news = Cancellation(case_id, where, _ENDINGS[status], starts, code, by_patient)
        endings.cancel(translation, news)
    elif status in _UNDER_WAY and (booking := endings.booking_of(translation, case_id, where)):
        minute = booking.place.start_minute
        if starts and minute is not None and starts[0].at.timestamp() != minute * 60:
            raise Refusal("code", "only the status can be changed", "Appointment.start")
        endings.check_start(translation, case_id, booking, starts)
    else:
        raise Refusal("code", f"can only become fulfilled, {', '.join(_ENDINGS)}", where)


def _instant(text: str) -> dt.datetime:
    try:
        return parse_instant(text)
    except ValueError as error:
        raise Refusal("value", str(error), "Appointment") from None


def _fulfil(
    translation: Translation, appointment: Resource, case_id: str, minutes: int | None
) -> None:
    schedule, where = translation.schedule, "Appointment.status"
    entry, case = schedule.entries.get(case_id), translation.case(case_id)
    if entry and (entry.booking is None or entry.booking.place.date > schedule.today):
        raise Refusal("conflict", "this booking is yet to come, or has been given up", where)
    lengths = [appointment.get("minutesDuration")]
    booking = entry.booking if entry else getattr(translation.closed.get(case_id), "booking", None)
    # Without a start of its own, a case's period is its block's.
    if booking and booking.place.start_minute and {"start", "end"} <= appointment.keys():
        lasted = _instant(appointment["end"]) - _instant(appointment["start"])
        lengths.append(lasted // dt.timedelta(minutes=1))
    # A resource that is put back repeats the planned length, which teaches nothing.
    news = (n for n in lengths if n and 0 < n <= DAY_MINUTES and case and n != case.minutes)
    endings.complete(translation, case_id, where, minutes or next(news, None))
