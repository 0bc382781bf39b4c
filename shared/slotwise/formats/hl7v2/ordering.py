"""Orders (ORM and OMG), by their control code and their status."""

import re
from itertools import groupby
from typing import Literal, NamedTuple

from slotwise.domain.records import Case
from slotwise.formats import endings, patients
from slotwise.formats.hl7v2 import adt, fields, lengths
from slotwise.formats.hl7v2.message import Segments
from slotwise.formats.orders import DIED, Hold, Order, place
from slotwise.formats.patients import Patient
from slotwise.formats.translation import Refusal, Translation

_Act = Literal["new", "change", "hold", "release", "cancel", "replace", "complete", "none"]

# HL7 table 0119. Only refills, and drugs to be dispensed elsewhere, are left out.
_CODES: dict[_Act, str] = {
    "new": "NW RO SN PA CH",
    "change": "XO XX XR SC",
    # A release that failed leaves the order held, and a hold that failed leaves it free.
    "hold": "HD OH HR UR",
    "release": "RL OE OR UH",
    "cancel": "CA OC CR DC OD DR",
    "replace": "RP RQ RU",
    # Answers, queries and links. Their status, if any, still counts.
    "none": "OK RR SR SS NA LI UN RE CN DE UA UC UD UM UX",
}
_CONTROLS = {code: act for act, codes in _CODES.items() for code in codes.split()}
_NOT_ENDED = ("UC", "UD", "UM")
# HL7 table 0038. The rest say that the order is under way.
_STATUSES: dict[str, _Act] = {
    "CA": "cancel", "DC": "cancel", "RP": "replace", "CM": "complete", "HD": "hold", "ER": "none",
}  # fmt: skip
_UNDER_WAY = ("IP", "SC", "A")
# HL7 table 0074, less catheterisation, physicians and "other".
_DIAGNOSTIC = re.compile(
    "AU|BG|BLB|CH|CP|CT|CUS|EC|EN|HM|ICU|IMM|LAB|MB|MCB|MYC|NMR|NMS|NRS|OSL|OUS|PF|PHR|PT|RAD|RC"
    "|RT|RUS|RX|SP|SR|TX|VR|VUS|XRC"
)
# The usual names of laboratory and imaging systems.
_DIAGNOSTIC_SYSTEM = re.compile("LAB|LABORATORY|LIS|LIMS|PATHOLOGY|RIS|PACS|RADIOLOGY")
_NO_OPERATION = ("RXO", "RXE", "RQD", "ODS", "ODT")


class _Line(NamedTuple):
    group: Segments
    control: str
    act: _Act
    where: str
    case_id: str


def _read(translation: Translation, group: Segments) -> _Line:
    control, status = group.get("ORC-1").upper(), group.get("ORC-5").upper()
    if (act := _CONTROLS.get(control)) is None:
        raise Refusal(
            "code", f"order control '{control[:2]}' is none that an operation has", "ORC-1"
        )
    # A result status of X says that the order was cancelled.
    by_status = _STATUSES.get(status or ("CA" if group.get("OBR-25").upper() == "X" else ""))
    if act == "new" and by_status in ("cancel", "replace", "complete"):
        raise Refusal("conflict", f"a new order cannot have the status {status or 'X'}", "ORC-5")
    if by_status and act not in ("cancel", "replace") and (act, by_status) != ("release", "hold"):
        act = "new" if act == "new" and by_status == "hold" else by_status
    paths = fields.paths_for(translation, "orm")["case_id"]
    return _Line(group, control, act, *fields.case_id_of(translation, group, paths))


def _hold(line: _Line) -> Hold | None:
    status = line.group.get("ORC-5").upper()
    if line.act == "release":
        return "active" if line.control == "UH" else "released"
    if line.act == "hold" or status == "HD":
        return "held"
    return "active" if status in _UNDER_WAY and line.control == "SC" else None


def _sign(line: _Line) -> str | None:
    """Of an order that is no operation."""
    group = line.group
    interval = group.first(("TQ1-3", "ORC-7.2", "OBR-27.2"))[1].strip('"').upper()
    fillers = (group.get(path).upper() for path in ("MSH-5", "ORC-3.2", "OBR-3.2"))
    signs = {
        "it orders a drug, supplies or a diet": any(map(group.each, _NO_OPERATION)),
        "it is for a specimen": group.each("SPM") or group.get("OBR-15") or group.get("OBR-11"),
        "it is for a diagnostic department": _DIAGNOSTIC.fullmatch(group.get("OBR-24").upper()),
        "it is for a diagnostic system": any(map(_DIAGNOSTIC_SYSTEM.fullmatch, fillers)),
        "it has results already": group.get("OBR-25").upper() in ("F", "C", "P", "A", "R"),
        "it repeats": interval not in ("", "ONCE", "1") or line.control == "PA",
    }
    return next((words for words, holds in signs.items() if holds), None)


def _order(translation: Translation, line: _Line, patient: Patient) -> Order:
    paths = fields.paths_for(translation, "orm")
    group = fields.standing_observations(translation, line.group)
    given = fields.case_fields(translation, group, paths)
    if "minutes" not in translation.profile.orm and (minutes := lengths.of_order(group)):
        given.setdefault("minutes", minutes)
    services = fields.service_of(group, paths["procedure"])
    return Order(line.case_id, line.where, given, patient, services, _hold(line), _sign(line))


def _lines(translation: Translation, message: Segments) -> list[_Line]:
    groups = message.groups("ORC", required=True)
    # OMG may carry earlier results, under orders of their own.
    lines = [_read(translation, group) for group in groups if group.get("ORC-1").upper() != "PR"]
    # An order that is replaced under its own number is only changed.
    renewed = {line.case_id for line in lines if line.control == "RO"}
    lines = [line for line in lines if not (line.act == "replace" and line.case_id in renewed)]
    seen = set()
    for line in lines:
        if line.case_id in seen:
            cause = f"order {line.case_id[:128]} is in the message twice"
            raise Refusal("conflict", cause, line.where)
        seen.add(line.case_id)
    return lines


def _replaced(translation: Translation, before: list[_Line]) -> Case | None:
    """Of the last run of orders to be replaced, the one that has waited longest."""
    runs = [list(run) for ends, run in groupby(before, lambda each: each.act == "replace") if ends]
    cases = filter(None, (translation.case(line.case_id) for line in (runs or [[]])[-1]))
    return min(cases, key=lambda case: str(case.listed), default=None)


def _end(translation: Translation, line: _Line, *, is_followed: bool) -> None:
    case_id, where = line.case_id, line.where
    if line.act == "complete":
        minutes = lengths.between(translation, line.group, "OBR-7", "OBR-8", strict=False)
        endings.complete(translation, case_id, where, minutes)
    elif line.act == "cancel":
        endings.withdraw(translation, case_id, where, line.group.get("ORC-16"))
    elif not is_followed:
        endings.withdraw(translation, case_id, where, "other")
        translation.warn(f"order {case_id} is replaced, but its replacement (RO) is not here")
    # A replacement is listed even if the order that it replaces never came.
    elif translation.case(case_id):
        endings.withdraw(translation, case_id, where, "other")


def orders(translation: Translation, message: Segments) -> None:
    patient, died = adt.patient_of(translation, message), adt.has_died(message)
    lines = _lines(translation, message)
    for at, line in enumerate(lines):
        patients.check_patient(translation, line.case_id, patient, "PID-3")
        if line.act in ("cancel", "replace", "complete"):
            _end(translation, line, is_followed=any(each.act == "new" for each in lines))
        elif line.act == "none":
            if line.control in _NOT_ENDED:
                translation.refuse_closed(line.case_id, "ORC-1")
            translation.warn(f"order {line.case_id[:128]} asks for nothing, so nothing changed")
        elif not adt.is_ended_by_death(translation, message, line.case_id):
            if line.act != "new":
                translation.require_known(line.case_id, line.where)
            order = _order(translation, line, patient)
            order.doubt = DIED if died else None
            order.replaces = _replaced(translation, lines[:at])
            place(translation, order)
    if died:
        endings.patient_died(translation, patient, [line.case_id for line in lines])
