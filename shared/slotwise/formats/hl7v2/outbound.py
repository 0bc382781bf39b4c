"""The messages that we send: acknowledgements, and SIU for bookings."""

import datetime as dt
import re
from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Literal

from slotwise.formats.appointments import Appointment
from slotwise.formats.hl7v2.message import Segments, encoding_of
from slotwise.formats.translation import Reason, Refusal

Trigger = Literal["S12", "S13", "S15"]
# Components, each of which may have subcomponents.
_Field = str | tuple[str | tuple[str, ...], ...]

ANY_SERVICE = "SURGERY"
_VERSION = "2.5.1"
_ESCAPES = str.maketrans(
    {"|": "\\F\\", "^": "\\S\\", "~": "\\R\\", "\\": "\\E\\", "&": "\\T\\"}
    | dict.fromkeys(map(chr, range(32)), " ")
)
# HL7 table 0357.
_ERROR_CODES: dict[Reason, tuple[str, str]] = {
    "structure": ("100", "Segment sequence error"),
    "required": ("101", "Required field missing"),
    "value": ("102", "Data type error"),
    "code": ("103", "Table value not found"),
    "unsupported": ("200", "Unsupported message type"),
    "processing": ("202", "Unsupported processing id"),
    "unknown": ("204", "Unknown key identifier"),
    "conflict": ("207", "Application internal error"),
    "version": ("207", "Application internal error"),
    "unavailable": ("207", "Application internal error"),
}
_REJECTIONS = ("structure", "unsupported", "processing", "unavailable")
# Until 2.5, ERR has one field, which repeats. Until 2.3.1, MSH-9 names no structure.
_BEFORE_2_5 = re.compile(r"2\.[0-4](\.\d)?")
_BEFORE_2_3_1 = re.compile(r"2\.[0-3]")


def _text(value: _Field, marks: str = "^&") -> str:
    if isinstance(value, str):
        return value.translate(_ESCAPES)
    return marks[0].join(_text(part, marks[1:]) for part in value).rstrip(marks[0])


def _segment(name: str, values: Mapping[int, _Field]) -> str:
    start, first = ("MSH|^~\\&", 3) if name == "MSH" else (name, 1)
    fields = (_text(values.get(number, "")) for number in range(first, max(values) + 1))
    return "|".join([start, *fields]).rstrip("|") + "\r"


def _errors(refusal: Refusal | None, warnings: Sequence[str], version: str) -> list[str]:
    accepted = ("0", "Message accepted", "HL70357")
    errors = [(("", "", ""), accepted, "W", warning) for warning in warnings]
    if refusal:
        name, field, *_ = *re.split(r"[-.]", re.sub(r"\[.*\]", "", refusal.where)), ""
        location = (name, "1", field) if len(name) == 3 else ("", "", "")
        errors.insert(0, (location, (*_ERROR_CODES[refusal.reason], "HL70357"), "E", str(refusal)))
    if errors and _BEFORE_2_5.fullmatch(version):
        repeats = (_text((*at, (*code, "", words))) for at, code, _, words in errors)
        return [f"ERR|{'~'.join(repeats)}\r"]
    return [_segment("ERR", dict(zip((2, 3, 4, 8), each, strict=True))) for each in errors]


def _time(moment: dt.datetime) -> str:
    return f"{moment:%Y%m%d%H%M%S%z}"


def acknowledge(
    header: Segments | None,
    refusal: Refusal | None,
    warnings: Sequence[str],
    *,
    control_id: str,
    now: dt.datetime,
    default_encoding: str = "utf-8",
) -> bytes:
    """AA, or AE for a fault in the content, or AR for what we cannot take at all or just now."""
    encoding = encoding_of(header, default_encoding) or "utf-8"

    def theirs(path: str) -> str:
        raw = header.get(path) if header else ""
        return raw.encode("latin-1", "replace").decode(encoding, "replace")

    def party(field: int) -> _Field:
        return tuple(theirs(f"MSH-{field}.{part}") for part in (1, 2, 3))

    code = "AA" if refusal is None else "AR" if refusal.reason in _REJECTIONS else "AE"
    version = theirs("MSH-12") or _VERSION
    msh: dict[int, _Field] = {
        3: party(5) if theirs("MSH-5") else "SLOTWISE",
        4: party(6),
        5: party(3),
        6: party(4),
        7: _time(now),
        9: ("ACK", theirs("MSH-9.2")[:3], "" if _BEFORE_2_3_1.fullmatch(version) else "ACK"),
        10: control_id,
        11: theirs("MSH-11") or "P",
        12: version,
        18: theirs("MSH-18") if encoding_of(header, "") else "",
    }
    text = str(refusal) if refusal else "; ".join(warnings)
    segments = [_segment("MSH", msh), _segment("MSA", {1: code, 2: theirs("MSH-10"), 3: text})]
    segments += _errors(refusal, warnings, version)
    return "".join(segments).encode(encoding, "replace")


def siu(
    trigger: Trigger, appointment: Appointment, *, list_id: str, control_id: str, now: dt.datetime
) -> bytes:
    """There is no PID: the receiver finds the patient by its own order number, in SCH-1 and 26."""
    status = "Cancelled" if trigger == "S15" else "Booked"
    start = _time(appointment.start) if appointment.start else f"{appointment.date:%Y%m%d}"
    end = _time(appointment.end) if appointment.end else ""
    minutes, unit = (str(appointment.minutes), "min") if appointment.minutes else ("", "")
    msh: dict[int, _Field] = {
        3: "SLOTWISE",
        4: list_id,
        7: _time(now),
        9: ("SIU", trigger, "SIU_S12"),
        10: control_id,
        11: "P",
        12: _VERSION,
        18: "UNICODE UTF-8",
    }
    sch: dict[int, _Field] = {
        1: appointment.case_id,
        2: (appointment.case_id, "SLOTWISE"),
        5: appointment.block_id,
        6: trigger,
        9: minutes,
        10: unit,
        11: ("", "", "", start, end),
        16: "SLOTWISE",
        20: "SLOTWISE",
        25: status,
        26: appointment.case_id,
    }
    segments = [
        _segment("MSH", msh),
        _segment("SCH", sch),
        _segment("TQ1", {1: "1", 7: start, 8: end}),
        _segment("RGS", {1: "1"}),
        _segment(
            "AIS",
            {
                1: "1",
                3: appointment.procedure or appointment.specialty or ANY_SERVICE,
                4: start,
                7: minutes,
                8: unit,
                10: status,
            },
        ),
    ]
    for number, (need, count) in enumerate(Counter(appointment.needs).items(), 1):
        aig: dict[int, _Field] = {1: str(number), 3: need.resource, 6: str(count), 14: status}
        if need.days:
            aig |= {4: "BED", 9: str(need.offset), 10: "d", 11: str(need.days), 12: "d"}
        else:
            aig |= {4: "EQUIPMENT", 8: start, 11: minutes, 12: unit}
        segments.append(_segment("AIG", aig))
    resources = (("AIL", appointment.room, "THEATRE"), ("AIP", appointment.surgeon, "SURGEON"))
    for name, resource, role in resources:
        if resource:
            who = ("", resource) if name == "AIL" else resource
            values = {1: "1", 3: who, 4: role, 6: start, 9: minutes, 10: unit, 12: status}
            segments.append(_segment(name, values))
    return "".join(segments).encode()
