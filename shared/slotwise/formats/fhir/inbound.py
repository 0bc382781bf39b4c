"""A ServiceRequest or an AppointmentResponse as our events. Names and notes are never read."""

import calendar
import datetime as dt
import re
from typing import Any

import orjson
from pydantic import ValidationError

from slotwise.domain.entry import Booking, Outcome
from slotwise.formats.fhir import resources
from slotwise.formats.fhir.resources import Resource
from slotwise.formats.translation import Refusal, Translation
from slotwise.messages import hospital
from slotwise.messages.profiles import CaseField

MAX_RESOURCE_BYTES = 2**20
MAX_DEPTH = 32
MAX_ELEMENTS = 10_000
WRITABLE = ("ServiceRequest", "AppointmentResponse")
EXTENSION = "urn:slotwise:"

# FHIR's "urgent" is only its second level of four, but a clinician who writes it means urgent.
_PRIORITIES = {"routine": 1, "urgent": 3, "asap": 3, "stat": 3}
_ENDINGS: dict[str, Outcome] = {
    "revoked": "withdrawn",
    "entered-in-error": "withdrawn",
    "completed": "completed",
}
_ORDERS = ("order", "original-order", "reflex-order", "filler-order", "instance-order")
_EXTENDED: tuple[CaseField, ...] = (
    "urgency", "complexity", "completeness", "minutes", "surgeon", "specialty",
)  # fmt: skip
_UNITS = {"s": 1 / 60, "min": 1, "h": 60}
_REFERENCE = re.compile(r"(?:^|/)([A-Z][A-Za-z]+)/([A-Za-z0-9.-]{1,64})(?:/_history/[^/]+)?$")


def _check_shape(resource: Resource) -> None:
    level: list[Any] = [resource]
    elements = 0
    for _ in range(MAX_DEPTH):
        nodes = [node for node in level if isinstance(node, dict | list)]
        if any(isinstance(node, dict) and None in node.values() for node in nodes):
            raise Refusal("structure", "FHIR has no null values; leave the element out")
        level = [v for node in nodes for v in (node.values() if isinstance(node, dict) else node)]
        if (elements := elements + len(level)) > MAX_ELEMENTS:
            break
        if not level:
            return
    raise Refusal("structure", f"a resource may have {MAX_ELEMENTS:,} elements, {MAX_DEPTH} deep")


def read_resource(data: bytes, kind: str) -> Resource:
    # Imported here, as the models are slow to load. R4B left these two resources as in R4.
    from fhir.resources.R4B import get_fhir_model_class

    if kind not in WRITABLE:
        raise Refusal(
            "unsupported", f"{kind[:40]} cannot be written; only {' and '.join(WRITABLE)} can"
        )
    try:
        resource = orjson.loads(data.removeprefix(b"\xef\xbb\xbf"))
    except orjson.JSONDecodeError as error:
        cause = f"the body is not JSON (line {error.lineno}, column {error.colno})"
        raise Refusal("structure", cause) from None
    if not isinstance(resource, dict) or resource.get("resourceType") != kind:
        raise Refusal("structure", f"the body must be a {kind}", "resourceType")
    resource = {k: v for k, v in resource.items() if k not in ("text", "contained")}
    _check_shape(resource)
    try:
        model = get_fhir_model_class(kind).model_validate(resource)
    except ValidationError as error:
        # The models' own words may quote the value.
        fault = error.errors(include_input=False)[0]
        where = ".".join(
            [kind, *(f"[{p}]" if isinstance(p, int) else p[:40] for p in fault["loc"])]
        )
        missing = "missing" in fault["type"] or "required" in fault["msg"]
        cause = "is required" if missing else "is not valid FHIR R4"
        raise Refusal("required" if missing else "value", cause, where.replace(".[", "[")) from None
    except (ValueError, TypeError, LookupError, AttributeError):
        raise Refusal("structure", f"the body is not a valid {kind}") from None
    if resource.get("modifierExtension"):
        raise Refusal("code", "it may change the meaning, and is not known", "modifierExtension")
    # The models also take numbers and text in place of other types: use what they made of them.
    valid: Resource = orjson.loads(model.model_dump_json())
    return valid


def _target(reference: Resource) -> tuple[str | None, str | None]:
    found = _REFERENCE.search(reference.get("reference", "")[-300:])
    return (found[1], found[2]) if found else (reference.get("type"), None)


def case_id_of(translation: Translation, order: Resource) -> str:
    system = translation.profile.order_system
    identifiers = [i for i in order.get("identifier", ()) if i.get("value")]
    for wanted in (resources.CASE_SYSTEM, system):
        for identifier in identifiers:
            if wanted and identifier.get("system") == wanted:
                return str(identifier["value"])
    if system or not (order.get("id") or identifiers):
        cause = f"one from {system} is required" if system else "one is required if there is no id"
        raise Refusal("required", cause, "ServiceRequest.identifier")
    return str(order.get("id") or identifiers[0]["value"])


def _patient(translation: Translation, reference: Resource) -> str | None:
    identifier = reference.get("identifier", {})
    wanted = translation.profile.patient_authority
    if identifier.get("value") and wanted in (None, identifier.get("system")):
        return translation.number_key(identifier["value"])
    kind, target = _target(reference)
    return f"r-{translation.patient_key(target)}" if kind == "Patient" and target else None


def _date(translation: Translation, text: str, *, last: bool = False) -> str:
    """FHIR allows a bare year or month, which stands for all of its days."""
    if "T" in text:
        try:
            return translation.schedule.settings.date_of(
                dt.datetime.fromisoformat(text)
            ).isoformat()
        except (ValueError, OverflowError):
            raise Refusal("value", "a time is out of range", "ServiceRequest") from None
    if len(text) == 4:
        text += "-12" if last else "-01"
    if len(text) == 7:
        text += f"-{calendar.monthrange(int(text[:4]), int(text[5:]))[1]}" if last else "-01"
    return text


def _timing(translation: Translation, order: Resource) -> dict[str, Any]:
    fields: dict[str, Any] = {}
    repeat = order.get("occurrenceTiming", {}).get("repeat", {})
    if repeat.get("count", 1) != 1 or "period" in repeat:
        raise Refusal(
            "code", "a repeated service is not one operation", "ServiceRequest.occurrence"
        )
    if "duration" in repeat:
        if (unit := _UNITS.get(repeat.get("durationUnit"))) is None:
            raise Refusal(
                "code", "the duration must be in s, min or h", "ServiceRequest.occurrence"
            )
        fields["minutes"] = round(min(float(repeat["duration"]), 1e6) * unit)
    window = order.get("occurrencePeriod") or repeat.get("boundsPeriod", {})
    wished = order.get("occurrenceDateTime")
    dates = {
        "listed": order.get("authoredOn"),
        "earliest": window.get("start", wished),
        "due": window.get("end", wished),
    }
    return fields | {n: _date(translation, t, last=n == "due") for n, t in dates.items() if t}


def _order_fields(translation: Translation, order: Resource) -> dict[str, Any]:
    fields = _timing(translation, order)
    codes = translation.profile.codes
    if priority := order.get("priority"):
        if priority not in _PRIORITIES:
            raise Refusal("code", f"must be {', '.join(_PRIORITIES)}", "ServiceRequest.priority")
        fields["urgency"] = codes.get("urgency", {}).get(priority, _PRIORITIES[priority])
    for performer in order.get("performer", ()):
        kind, target = _target(performer)
        name = performer.get("identifier", {}).get("value") or target
        if kind == "Practitioner" and name:
            fields.setdefault("surgeon", codes.get("surgeon", {}).get(name, name))
    for coding in order.get("performerType", {}).get("coding", ()):
        if specialty := codes.get("specialty", {}).get(coding.get("code")):
            fields["specialty"] = specialty
    for extension in order.get("extension", ()):
        if extension.get("url", "").startswith(EXTENSION):
            name = extension["url"].removeprefix(EXTENSION)
            values = [value for key, value in extension.items() if key.startswith("value")]
            if name not in _EXTENDED or len(values) != 1:
                cause = f"ours are {', '.join(_EXTENDED)}, each with a value"
                raise Refusal("code", cause, "ServiceRequest.extension")
            fields[name] = int(values[0]) if isinstance(values[0], bool) else values[0]
    return fields


def translate_order(translation: Translation, order: Resource) -> None:
    case_id, status = case_id_of(translation, order), order.get("status")
    patient = _patient(translation, order.get("subject", {}))
    translation.check_patient(case_id, patient, "ServiceRequest.subject")
    if order.get("doNotPerform"):
        cause = "this forbids a procedure; to withdraw a case, send its order as revoked"
        raise Refusal("code", cause, "ServiceRequest.doNotPerform")
    if status in _ENDINGS:
        if case_id not in translation.schedule.entries and case_id not in translation.closed:
            cause = f"the order is {status}, and there is no case {case_id[:128]} to close"
            raise Refusal("conflict", cause, "ServiceRequest.status")
        translation.close_case(case_id, _ENDINGS[status], "ServiceRequest.status")
        return
    if status != "active":
        cause = f"must be active to list a case, or {', '.join(_ENDINGS)} to close one"
        raise Refusal("code", cause, "ServiceRequest.status")
    if order.get("intent") not in _ORDERS:
        raise Refusal("code", "only an order lists a case, not a plan", "ServiceRequest.intent")
    if _target(order.get("subject", {}))[0] not in (None, "Patient"):
        raise Refusal("code", "must be a patient", "ServiceRequest.subject")
    fields = _order_fields(translation, order) | ({"patient": patient} if patient else {})
    codings = order.get("code", {}).get("coding", ())
    if {coding.get("system") for coding in codings} == {"http://loinc.org"}:
        translation.doubt_procedure(case_id, "its code is from LOINC")
    codes = [coding.get("code") for coding in codings]
    taken = [code for code in codes if code in translation.profile.procedures]
    translation.set_case(case_id, fields, next(iter(taken or codes), None), "ServiceRequest")


def translate_answer(translation: Translation, answer: Resource) -> None:
    schedule, status = translation.schedule, answer.get("participantStatus")
    if _target(answer.get("actor", {}))[0] not in (None, "Patient", "RelatedPerson"):
        cause = "only the patient, or someone acting for them, can answer"
        raise Refusal("code", cause, "AppointmentResponse.actor")
    if status not in ("accepted", "declined"):
        cause = "must be accepted or declined; anything else leaves the offer open"
        raise Refusal("code", cause, "AppointmentResponse.participantStatus")
    kind, wanted = _target(answer.get("appointment", {}))
    for entry, held in resources.holds(schedule.entries.values() if kind == "Appointment" else ()):
        if resources.appointment_id(entry.case_id, held) == wanted:
            break
    else:
        cause = "there is no such open offer or booking; it may have expired or been replaced"
        raise Refusal("conflict", cause, "AppointmentResponse.appointment")

    patient = _patient(translation, answer.get("actor", {}))
    translation.check_patient(entry.case_id, patient, "AppointmentResponse.actor")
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
