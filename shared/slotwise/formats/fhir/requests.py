"""A ServiceRequest as our events. Names and notes are never read."""

import calendar
import datetime as dt
from typing import Any

from slotwise.formats import endings, patients
from slotwise.formats.fhir import resources
from slotwise.formats.fhir.inbound import (
    actual_minutes,
    codings,
    extensions,
    patient_of,
    target,
    written,
)
from slotwise.formats.fhir.resources import Resource
from slotwise.formats.orders import ORDER, Hold, Order, place
from slotwise.formats.procedures import Service
from slotwise.formats.translation import Refusal, Translation
from slotwise.messages.profiles import CaseField

# FHIR's "urgent" is only its second level of four, but a clinician who writes it means urgent.
_PRIORITIES = {"routine": 1, "urgent": 3, "asap": 3, "stat": 3}
_ENDINGS = ("revoked", "entered-in-error", "completed")
_ORDERS = ("order", "original-order", "reflex-order", "filler-order", "instance-order")
_EXTENDED: tuple[CaseField, ...] = (
    "urgency", "complexity", "completeness", "minutes", "surgeon", "specialty",
    "ready", "short_notice", "needs",
)  # fmt: skip
_UNITS = {"s": 1 / 60, "min": 1, "h": 60}
# The SNOMED CT categories of FHIR's own example set: surgery; then laboratory, imaging,
# counselling and education.
_SURGERY = "387713003"
_NO_OPERATION = {"108252007", "363679005", "409063005", "409073007"}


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
        kind, performer_id = target(performer)
        name = performer.get("identifier", {}).get("value") or performer_id
        if kind == "Practitioner" and name:
            fields.setdefault("surgeon", codes.get("surgeon", {}).get(name, name))
    for coding in order.get("performerType", {}).get("coding", ()):
        if specialty := codes.get("specialty", {}).get(coding.get("code")):
            fields["specialty"] = specialty
    return fields | _extended(order)


def _extended(order: Resource) -> dict[str, Any]:
    fields: dict[str, Any] = {}
    for name, value in extensions(order, (*_EXTENDED, "actual_minutes", "reason")):
        if name == "needs":
            fields[name] = [*fields.get(name, ()), *str(value).split()]
        elif name in ("ready", "short_notice"):
            fields[name] = value
        elif name in _EXTENDED:
            fields[name] = int(value) if isinstance(value, bool) else value
    return fields


def _sign(order: Resource) -> str | None:
    """Of an order that is no operation."""
    categories = {code for each in order.get("category", ()) for code, _ in codings(each)}
    if _SURGERY in categories:
        return None
    signs = {
        "its category is not surgery": categories & _NO_OPERATION,
        "it is for a specimen": order.get("specimen"),
        "it is only for when it is needed": order.get("asNeededBoolean")
        or order.get("asNeededCodeableConcept"),
    }
    return next((words for words, holds in signs.items() if holds), None)


def _end(translation: Translation, order: Resource, case_id: str) -> None:
    status, where = order["status"], "ServiceRequest.status"
    if translation.case(case_id) is None:
        if status != "completed":
            translation.stamp_ending(case_id, ORDER)
        cause = f"the order is {status}, and there is no case {case_id[:128]} to close"
        raise Refusal("conflict", cause, where)
    told = dict(extensions(order, (*_EXTENDED, "actual_minutes", "reason")))
    if status == "completed":
        endings.complete(translation, case_id, where, actual_minutes(told))
    else:
        usual = "listed_in_error" if status == "entered-in-error" else ""
        endings.withdraw(translation, case_id, where, str(told.get("reason", usual)))


def _replace(translation: Translation, order: Resource, new: Order) -> None:
    for reference in order.get("replaces", ()):
        name = reference.get("identifier", {}).get("value") or target(reference)[1]
        old = translation.case(name) if name and name != new.case_id else None
        if old and target(reference)[0] in (None, "ServiceRequest"):
            patients.check_patient(translation, old.case_id, new.patient, "ServiceRequest.replaces")
            closed = translation.closed.get(old.case_id)
            if not closed:
                endings.withdraw(translation, old.case_id, "ServiceRequest.replaces", "other")
            if not closed or closed.outcome == "withdrawn":
                new.replaces = new.replaces or old


def _hold(translation: Translation, order: Resource, case_id: str) -> Hold:
    if order["status"] == "on-hold":
        return "held"
    # Whoever has read that the order is on hold, and puts it back as active, means it.
    entry = translation.schedule.entries.get(case_id)
    has_read = entry and order.get("meta", {}).get("versionId") == resources.version_of(entry.case)
    return "released" if has_read else "active"


def translate_order(translation: Translation, order: Resource) -> None:
    case_id, status = case_id_of(translation, order), order.get("status")
    translation.written = written(order)
    patient = patient_of(translation, order.get("subject", {}))
    patients.check_patient(translation, case_id, patient, "ServiceRequest.subject")
    if order.get("doNotPerform"):
        cause = "this forbids a procedure; to withdraw a case, send its order as revoked"
        raise Refusal("code", cause, "ServiceRequest.doNotPerform")
    if order.get("intent") not in _ORDERS:
        raise Refusal("code", "only an order counts, not a plan", "ServiceRequest.intent")
    if status in _ENDINGS:
        _end(translation, order, case_id)
        return
    if status not in ("active", "on-hold"):
        cause = f"must be active or on-hold to list a case, or {', '.join(_ENDINGS)} to close one"
        raise Refusal("code", cause, "ServiceRequest.status")
    if target(order.get("subject", {}))[0] not in (None, "Patient"):
        raise Refusal("code", "must be a patient", "ServiceRequest.subject")
    code = order.get("code", {})
    texts = [*(each.get("display", "") for each in code.get("coding", ())), code.get("text", "")]
    services = [Service(codings(code), texts)] if code else []
    fields, hold = _order_fields(translation, order), _hold(translation, order, case_id)
    new = Order(case_id, "ServiceRequest", fields, patient, services, hold, _sign(order))
    _replace(translation, order, new)
    place(translation, new)
