"""How long an operation takes, from whichever of HL7's many places a sender has filled."""

import datetime as dt
import re
from contextlib import suppress
from zoneinfo import ZoneInfo

from slotwise.domain.values import DAY_MINUTES
from slotwise.formats.hl7v2.fields import duration_at, minutes_of
from slotwise.formats.hl7v2.message import Segments, has_time, read_time
from slotwise.formats.translation import Refusal, Translation

_MINUTE = dt.timedelta(minutes=1)
# The standard's M45 or H2, and senders' 45 or "2 hours".
_TIMING = re.compile(r"([SMH]?)([0-9.]+) ?([A-Za-z]*)", re.IGNORECASE)


def _instant(translation: Translation, group: Segments, path: str) -> dt.datetime | None:
    zone, text = ZoneInfo(translation.schedule.settings.timezone), group.get(path)
    return read_time(text, zone, path).astimezone(dt.UTC) if has_time(text) else None


def between(
    translation: Translation, group: Segments, first: str, last: str, *, strict: bool
) -> int | None:
    try:
        start, end = (_instant(translation, group, path) for path in (first, last))
        if not (start and end):
            return None
        if not 1 <= (minutes := (end - start) // _MINUTE) <= DAY_MINUTES:
            raise Refusal("value", "the end must be after the start, and within a day of it", last)
    except Refusal:
        if strict:
            raise
        return None
    return minutes


def _timing(group: Segments, *paths: str) -> int | None:
    """These also hold how long an order stands, such as INDEF or D10, which is no length."""
    for path in paths:
        if found := _TIMING.fullmatch(group.get(path)):
            unit = found[1] or found[3] or ("" if "." in path else group.get(f"{path}.2"))
            with suppress(Refusal):
                if 1 <= (minutes := minutes_of(found[2], unit, path)) <= DAY_MINUTES:
                    return minutes
    return None


def of_order(group: Segments) -> int | None:
    return _timing(group, "ORC-7.11", "OBR-27.11", "TQ1-6", "ORC-7.3", "OBR-27.3")


def _amount(group: Segments, path: str) -> int | None:
    return duration_at(group, path) if group.get(path).strip('"') else None


def _services(translation: Translation, message: Segments) -> list[tuple[int, int]]:
    """Each one's start, in minutes since 1970 or from the appointment's, and its length."""
    services = []
    for service in message.each("AIS"):
        if minutes := _amount(service, "AIS-7"):
            start = _instant(translation, service, "AIS-4")
            offset = service.get("AIS-5").strip('"')
            begins = minutes_of(offset, service.get("AIS-6"), "AIS-5") if offset.isdecimal() else 0
            services.append((int(start.timestamp() // 60) if start else begins, minutes))
    return services


def of_appointment(translation: Translation, message: Segments) -> int | None:
    """The appointment's own length, or its services' if they take longer."""
    services = _services(translation, message)
    whole = (
        between(translation, message, "TQ1-7", "TQ1-8", strict=True)
        or _timing(message, "TQ1-13", "TQ1-6")
        or between(translation, message, "SCH-11.4", "SCH-11.5", strict=not services)
        or (None if services else _amount(message, "SCH-9"))
        or _lenient_duration(message)
        or _timing(message, "SCH-11.3", "SCH-11.11")
    )
    if not services:
        return whole
    starts = {start for start, _ in services}
    span = max(start + minutes for start, minutes in services) - min(starts)
    total = sum(minutes for _, minutes in services)
    # Senders copy the appointment's start into each service, so equal starts prove no overlap.
    if span > DAY_MINUTES or (len(starts) == 1 and not whole):
        span = total
    return max(whole or 0, span)


def _lenient_duration(message: Segments) -> int | None:
    """SCH-9, where the services make a fault in it harmless."""
    with suppress(Refusal):
        return minutes if (minutes := _amount(message, "SCH-9") or 0) <= DAY_MINUTES else None
    return None
