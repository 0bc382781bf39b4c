"""The messages that we send: acknowledgements, and SIU for bookings."""

import datetime as dt
import re
from collections.abc import Mapping, Sequence
from typing import Literal

from slotwise.formats.appointments import Appointment
from slotwise.formats.hl7v2.message import Segments, encoding_of
from slotwise.formats.translation import Reason, Refusal

Trigger = Literal["S12", "S13", "S15"]
_Field = str | tuple[str, ...]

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
    "unknown": ("204", "Unknown key identifier"),
    "conflict": ("207", "Application internal error"),
    "unavailable": ("207", "Application internal error"),
}
_REJECTIONS = ("structure", "unsupported", "unavailable")


def _segment(name: str, values: Mapping[int, _Field]) -> str:
    def text(value: _Field) -> str:
        parts = (value,) if isinstance(value, str) else value
        return "^".join(part.translate(_ESCAPES) for part in parts).rstrip("^")

    start, first = ("MSH|^~\\&", 3) if name == "MSH" else (name, 1)
    fields = (text(values.get(number, "")) for number in range(first, max(values) + 1))
    return "|".join([start, *fields]).rstrip("|") + "\r"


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
    msh: dict[int, _Field] = {
        3: party(5) if theirs("MSH-5") else "SLOTWISE",
        4: party(6),
        5: party(3),
        6: party(4),
        7: _time(now),
        9: ("ACK", theirs("MSH-9.2")[:3], "ACK"),
        10: control_id,
        11: theirs("MSH-11") or "P",
        12: theirs("MSH-12") or _VERSION,
        18: theirs("MSH-18") if encoding_of(header, "") else "",
    }
    text = str(refusal) if refusal else "; ".join(warnings)
    segments = [_segment("MSH", msh), _segment("MSA", {1: code, 2: theirs("MSH-10"), 3: text})]
    if refusal:
        name, *position = re.split(r"[-.]", re.sub(r"\[.*\]", "", refusal.where))
        location = (name, "1", *position[:1]) if len(name) == 3 else ""
        error = (*_ERROR_CODES[refusal.reason], "HL70357")
        segments.append(_segment("ERR", {2: location, 3: error, 4: "E", 8: str(refusal)}))
    accepted = ("0", "Message accepted", "HL70357")
    segments += [_segment("ERR", {3: accepted, 4: "W", 8: warning}) for warning in warnings]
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
                3: appointment.specialty or "SURGERY",
                4: start,
                7: minutes,
                8: unit,
                10: status,
            },
        ),
    ]
    resources = (("AIL", appointment.room, "THEATRE"), ("AIP", appointment.surgeon, "SURGEON"))
    for name, resource, role in resources:
        if resource:
            who = ("", resource) if name == "AIL" else resource
            values = {1: "1", 3: who, 4: role, 6: start, 9: minutes, 10: unit, 12: status}
            segments.append(_segment(name, values))
    return "".join(segments).encode()
