"""Orders and patient updates as our events. Only mapped fields are ever read."""

from collections.abc import Callable

from slotwise.domain.entry import Entry, Outcome
from slotwise.formats.hl7v2 import fields, scheduling
from slotwise.formats.hl7v2.message import Segments
from slotwise.formats.translation import Refusal, Translation
from slotwise.messages import hospital

MAX_GROUPS = 100

# Order controls (HL7 table 0119) and order statuses (table 0038).
_CHANGES = ("XO", "XX", "XR", "SC")
_ENDINGS = ("CA", "OC", "CR", "DC", "OD", "DR")
_OUTCOMES: dict[str, Outcome] = {"CA": "withdrawn", "DC": "withdrawn", "CM": "completed"}


def _groups(message: Segments, head: str) -> list[Segments]:
    groups = message.groups(head)
    if not groups:
        raise Refusal("required", "the segment is missing", head)
    if len(groups) > MAX_GROUPS:
        raise Refusal("structure", f"a message may hold up to {MAX_GROUPS} of these", head)
    return groups


def _orders(translation: Translation, message: Segments) -> None:
    paths = fields.paths_for(translation, "orm")
    patient = fields.patient_of(translation, message)
    seen = set()
    for order in _groups(message, "ORC"):
        control, status = order.get("ORC-1").upper(), order.get("ORC-5").upper()
        if control not in ("NW", *_CHANGES, *_ENDINGS):
            known = ", ".join(("NW", *_CHANGES, *_ENDINGS))
            raise Refusal("code", f"order control '{control[:2]}' is not one of {known}", "ORC-1")
        where, case_id = fields.case_id_of(translation, order, paths["case_id"])
        if case_id in seen:
            raise Refusal("conflict", f"order {case_id[:128]} is in the message twice", where)
        seen.add(case_id)
        translation.check_patient(case_id, patient, "PID-3")
        if control in _ENDINGS:
            translation.close_case(case_id, "withdrawn", where)
        elif status == "HD":
            raise Refusal("code", "a case cannot be held; give it a later start instead", "ORC-5")
        elif status in _OUTCOMES:
            if control == "NW":
                raise Refusal("conflict", f"a new order cannot have the status {status}", "ORC-5")
            translation.close_case(case_id, _OUTCOMES[status], where)
        else:
            if control != "NW":
                translation.entry(case_id, where)
            given = fields.case_fields(translation, order, paths)
            given |= {"patient": patient} if patient else {}
            if order.get("OBR-4.3") == "LN":
                translation.doubt_procedure(case_id, "its code is from LOINC")
            elif order.groups("RXO") or order.groups("RQD") or order.groups("ODS"):
                translation.doubt_procedure(case_id, "it orders a drug, supplies or a diet")
            translation.set_case(case_id, given, order.first(paths["procedure"])[1], where)


def _patient(translation: Translation, group: Segments, path: str) -> str:
    if (patient := fields.patient_of(translation, group, path)) is None:
        authority = translation.profile.patient_authority
        cause = "there is no patient number" + (f" from {authority}" if authority else "")
        raise Refusal("required", cause, path)
    return patient


def _cases_of(translation: Translation, patient: str) -> list[Entry]:
    entries = translation.schedule.entries.values()
    return sorted((e for e in entries if e.case.patient == patient), key=lambda e: e.case_id)


def _has_died(message: Segments) -> bool:
    # Some senders fill the date of death with zeros, or a stand-in such as 19000101.
    indicator, date = message.get("PID-30").upper(), message.get("PID-29")
    return indicator == "Y" or (indicator != "N" and date.startswith("20"))


def _update(translation: Translation, message: Segments) -> None:
    entries = _cases_of(translation, _patient(translation, message, "PID-3"))
    if not entries:
        # A feed tells of every patient in the hospital. Refusing the others would block it.
        translation.warn("the patient has no open case on this list, so nothing changed")
        return
    if _has_died(message) and translation.profile.death_withdraws:
        for entry in entries:
            translation.events.append(hospital.CaseWithdrawn(case_id=entry.case_id))
            translation.warn(f"case {entry.case_id} is withdrawn, as PID-29 or PID-30 says died")
    elif given := fields.case_fields(translation, message, fields.paths_for(translation, "adt")):
        for entry in entries:
            translation.set_case(entry.case_id, given, None, "ADT")
    else:
        translation.warn("the message has no field that this list keeps, so nothing changed")


def _merge(translation: Translation, message: Segments) -> None:
    for pair in _groups(message, "PID"):
        patient, prior = (_patient(translation, pair, path) for path in ("PID-3", "MRG-1"))
        if patient == prior:
            raise Refusal("conflict", "the prior patient number is the surviving one", "MRG-1")
        if _cases_of(translation, prior) or _cases_of(translation, patient):
            translation.events.append(hospital.PatientMerged(patient=prior, into=patient))
        else:
            translation.warn("neither patient has an open case on this list, so nothing changed")


_HANDLERS: dict[str, Callable[[Translation, Segments], None]] = {
    "ORM^O01": _orders,
    **dict.fromkeys(("ADT^A08", "ADT^A31"), _update),
    **dict.fromkeys(("ADT^A18", "ADT^A34", "ADT^A40", "ADT^A47"), _merge),
    **dict.fromkeys(("SIU^S12", "SIU^S13", "SIU^S14"), scheduling.book),
    **dict.fromkeys(("SIU^S15", "SIU^S26"), scheduling.cancel),
}


def translate(translation: Translation, message: Segments) -> None:
    """Adds the message's events to `translation`, or raises `Refusal`."""
    code, trigger = message.get("MSH-9.1"), message.get("MSH-9.2") or message.get("EVN-1")
    kind = f"{code[:3]}^{trigger[:3] or ('O01' if code == 'ORM' else '')}".upper()
    if kind not in _HANDLERS:
        known = ", ".join(_HANDLERS).replace("^", " ")
        cause = f"{kind.replace('^', ' ').strip()} is not supported; this list takes {known}"
        raise Refusal("unsupported", cause, "MSH-9")
    _HANDLERS[kind](translation, message)
