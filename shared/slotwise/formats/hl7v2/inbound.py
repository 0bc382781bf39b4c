"""Which messages are taken, and by whom. Only mapped fields are ever read."""

import datetime as dt
import re
from collections.abc import Callable
from zoneinfo import ZoneInfo

from slotwise.formats.hl7v2 import adt, ordering, scheduling
from slotwise.formats.hl7v2.message import Segments, read_time
from slotwise.formats.translation import Refusal, Translation, Written

_HANDLERS: dict[str, Callable[[Translation, Segments], None]] = {
    **dict.fromkeys(("ORM^O01", "OMG^O19"), ordering.orders),
    **dict.fromkeys(("ADT^A08", "ADT^A31"), adt.update),
    **dict.fromkeys(("ADT^A18", "ADT^A34", "ADT^A40", "ADT^A47"), adt.merge),
    **{f"SIU^S{number}": scheduling.appointment for number in (12, 13, 14, 15, 16, 17, 26)},
}
_ONLY_TRIGGERS = {"ORM": "O01", "OMG": "O19"}
# By the number of a time's digits, how many seconds it stands for.
_SECONDS = {8: 86_400, 10: 3600, 12: 60}


def _kind(message: Segments) -> str:
    code, trigger = message.get("MSH-9.1").upper(), message.get("MSH-9.2") or message.get("EVN-1")
    return f"{code[:3]}^{trigger[:3].upper() or _ONLY_TRIGGERS.get(code, '')}"


def is_passing_news(message: Segments) -> bool:
    """An admission, a transfer or the like, of which an unfiltered feed sends thousands a day."""
    kind = _kind(message)
    return kind not in _HANDLERS and bool(re.fullmatch(r"ADT\^A\d\d", kind))


def _check_processing(translation: Translation, message: Segments) -> None:
    """HL7 tables 0103 and 0207."""
    purpose, taken = message.get("MSH-11").upper() or "P", translation.profile.processing_ids
    if purpose not in taken:
        cause = f"this list takes processing id {' or '.join(taken)}, not {purpose[:3]}"
        raise Refusal("processing", f"{cause}; see the profile's processing_ids", "MSH-11")
    if message.get("MSH-11.2").upper() in ("A", "R"):
        raise Refusal("processing", "a message to or from an archive is not news", "MSH-11.2")
    if message.get("DSC-1"):
        raise Refusal("structure", "this is part of a message; send it whole", "DSC-1")


def _written(translation: Translation, message: Segments) -> Written | None:
    """A time that cannot be read costs the message only its place in order."""
    path, text = message.first(("EVN-2", "MSH-7"))
    try:
        at = read_time(text, ZoneInfo(translation.schedule.settings.timezone), path)
    except Refusal:
        return None
    digits, *offset = re.split(r"[+-]", text)
    # As the clocks go back, a local time is either of two.
    first, last = (at, at) if offset else (at.replace(fold=0), at.replace(fold=1))
    earliest, latest = sorted(each.astimezone(dt.UTC) for each in (first, last))
    span = dt.timedelta(seconds=_SECONDS.get(len(digits), 1), microseconds=-1)
    sender = f"{message.get('MSH-3')[:64]}^{message.get('MSH-4')[:64]}"
    return Written(sender, earliest, latest + span)


def translate(translation: Translation, message: Segments) -> None:
    """Adds the message's events to `translation`, or raises `Refusal`."""
    kind = _kind(message)
    if kind not in _HANDLERS and not is_passing_news(message):
        known = ", ".join(k.replace("^", " ") for k in _HANDLERS if not k.startswith("ADT"))
        cause = f"{kind.replace('^', ' ').strip()} is not supported; this list takes ADT, {known}"
        raise Refusal("unsupported", cause, "MSH-9")
    _check_processing(translation, message)
    translation.written = _written(translation, message)
    _HANDLERS.get(kind, adt.other)(translation, message)
