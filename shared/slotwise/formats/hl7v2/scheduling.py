"""Another system's appointments (SIU) as our bookings, cancellations and outcomes."""

from slotwise.formats import endings, orders, patients, procedures
from slotwise.formats.endings import BOOKING, Cancellation
from slotwise.formats.hl7v2 import adt, equipment, fields, lengths
from slotwise.formats.hl7v2.message import Segments
from slotwise.formats.hl7v2.outbound import ANY_SERVICE
from slotwise.formats.hl7v2.places import appointment_id, starts_of, take_place
from slotwise.formats.hl7v2.statuses import Status, standing, status_of
from slotwise.formats.orders import Order
from slotwise.formats.translation import Refusal, Translation
from slotwise.messages import hospital


def appointment(translation: Translation, message: Segments) -> None:
    trigger = (message.get("MSH-9.2") or message.get("EVN-1")).upper()
    if (status := status_of(translation, message, trigger)) == "blocked":
        translation.warn("blocked time is no patient's appointment, so nothing changed")
        return
    paths = fields.paths_for(translation, "siu")["case_id"]
    where, case_id = fields.case_id_of(translation, message, paths)
    patient = adt.patient_of(translation, message)
    patients.check_patient(translation, case_id, patient, "PID-3")
    if status == "complete":
        _complete(translation, message, case_id, where)
    elif adt.is_ended_by_death(translation, message, case_id):
        pass
    elif status in ("booked", "pending", "waiting"):
        if trigger == "S12":
            # It may be a follow-up under the same order, so only a change corrects a past date.
            translation.refuse_closed(case_id, where)
        elif not endings.is_assumed(translation, case_id):
            translation.require_known(case_id, where)
        order = Order(case_id, where, {}, patient)
        order.doubt = orders.DIED if adt.has_died(message) else None
        _book(translation, message, order, status, needs_start=trigger != "S14")
    else:
        code, starts = message.get("SCH-6"), starts_of(translation, message)
        by_patient = code in translation.profile.patient_reasons
        named = appointment_id(translation, message)
        news = Cancellation(case_id, where, status, starts, code, by_patient, named)
        endings.cancel(translation, news)
    if adt.has_died(message):
        endings.patient_died(translation, patient, [case_id])


def _complete(translation: Translation, message: Segments, case_id: str, where: str) -> None:
    entry = translation.schedule.entries.get(case_id)
    starts, case = starts_of(translation, message), translation.case(case_id)
    if starts and starts[0].at.date() > translation.schedule.today:
        raise Refusal(
            "conflict", "an appointment that is yet to start cannot be complete", "SCH-25"
        )
    if entry and entry.booking and entry.booking.place.date > translation.schedule.today:
        # It may be another of the order's appointments, such as the assessment.
        endings.check_start(translation, case_id, entry.booking, starts)
    minutes = lengths.of_appointment(translation, standing(translation, message, by_status=True))
    # Many senders repeat the planned length, which teaches nothing.
    endings.complete(
        translation, case_id, where, None if case and case.minutes == minutes else minutes
    )


def _describe(translation: Translation, whole: Segments, message: Segments, order: Order) -> None:
    paths, known = fields.paths_for(translation, "siu"), translation.case(order.case_id)
    given = order.fields = fields.case_fields(translation, message, paths)
    if "minutes" not in translation.profile.siu and (
        minutes := lengths.of_appointment(translation, message)
    ):
        given.setdefault("minutes", minutes)
    services = fields.service_of(message, paths["procedure"])
    for further in message.each("AIS")[1:]:
        services += fields.service_of(further, paths["procedure"])
    # Our own SIU has one of these where a case has no procedure.
    fillers = {ANY_SERVICE, known.specialty} if known else set()
    services = [service for service in services if not fillers.intersection(service.codes)]
    # An appointment's general code must not undo what the catalogue says of the order's.
    is_vaguer = known and translation.procedure(known.procedure) and services
    if not (is_vaguer and not procedures.is_catalogued(translation, services[0])):
        order.services = services
    if "needs" not in given and whole.each("AIG"):
        name = procedures.name_of(translation, order.services[0]) if order.services else None
        usual = translation.procedure(name)
        if known and (name is None or name == known.procedure):
            before = known.needs
        else:
            own = known.needs if known and "needs" not in getattr(known, "usual", ()) else ()
            before = own or (usual.needs if usual else ())
        if (needs := equipment.needs_after(translation, before, message, whole)) is not None:
            given["needs"] = needs


def _book(
    translation: Translation, whole: Segments, order: Order, status: Status, *, needs_start: bool
) -> None:
    """A booking made elsewhere is a recorded override. It lists its case if that is new."""
    case_id, schedule = order.case_id, translation.schedule
    message = standing(translation, whole, by_status=True)
    message = fields.standing_observations(translation, message)
    paths, starts = fields.paths_for(translation, "siu"), starts_of(translation, message)
    if not starts and needs_start and status == "booked":
        raise Refusal("required", f"there is no start in {', '.join(paths['start'])}", "SCH-11")
    dates = [endings.cancelled_on(start.at.date()) for start in starts[:1]]
    is_late = translation.overtaken(case_id, BOOKING, *dates)
    if endings.is_assumed(translation, case_id):
        is_ahead = status == "booked" and starts and starts[0].at.date() >= schedule.today
        if is_late or not (is_ahead or status == "waiting"):
            translation.warn(f"the date of case {case_id} has passed, so nothing changed")
            return
        translation.events.append(hospital.BookingCancelled(case_id=case_id, by="hospital"))
        translation.reopened.add(case_id)
    entry = schedule.entries.get(case_id)
    booked = entry.booked if entry else None
    _describe(translation, whole, message, order)
    case = orders.place(translation, order)
    if is_late:
        translation.warn(f"case {case_id} is not booked as this says, as a later message decides")
    elif status == "booked":
        take_place(translation, message, case, starts, booked)
    elif status == "waiting" and booked:
        endings.cancel(translation, Cancellation(case_id, order.where, "unbooked", starts))
    else:
        translation.warn(f"the appointment of case {case_id} is not confirmed, so it is not booked")
