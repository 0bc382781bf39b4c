"""Appointments as iCalendar (RFC 5545)."""

import datetime as dt
import uuid
from collections.abc import Iterable

from icalendar import Calendar, Event

from slotwise.formats.appointments import Appointment
from slotwise.formats.diary import Shown


def to_ical(name: str, events: Iterable[Shown | Appointment], stamp: dt.datetime) -> bytes:
    """An event keeps its id when its case moves, so that importing again moves it too."""
    calendar = Calendar()
    calendar.add("prodid", "-//Slotwise//Schedule//EN")
    calendar.add("version", "2.0")
    calendar.add("x-wr-calname", name)
    years = set()
    for each in events:
        shown = each if isinstance(each, Shown) else Shown(each)
        calendar.add_component(_event(name, shown, stamp))
        years.add(shown.appointment.date.year)
    if years:
        calendar.add_missing_timezones(dt.date(min(years) - 1, 1, 1), dt.date(max(years) + 2, 1, 1))
    return bytes(calendar.to_ical())


def _event(name: str, shown: Shown, stamp: dt.datetime) -> Event:
    appointment = shown.appointment
    kind = "booking" if appointment.booked else "offer"
    event = Event()
    event.add(
        "uid", str(uuid.uuid5(uuid.NAMESPACE_URL, f"slotwise:{name}/{kind}/{appointment.case_id}"))
    )
    event.add("dtstamp", stamp)
    event.add("summary", f"Case {appointment.case_id}")
    status = "CONFIRMED" if appointment.booked else "TENTATIVE"
    event.add("status", "CANCELLED" if shown.is_cancelled else status)
    event.add("sequence", shown.sequence)
    if appointment.start:
        # A local time names the first of two equal times as clocks go back; UTC names either.
        start = appointment.start
        event.add("dtstart", start.astimezone(dt.UTC) if start.fold else start)
        event.add("duration", dt.timedelta(minutes=appointment.minutes or 0))
    else:
        event.add("dtstart", appointment.date)
    if appointment.room:
        event.add("location", appointment.room)
    details = {
        "Block": appointment.block_id,
        "Surgeon": appointment.surgeon,
        "Specialty": appointment.specialty,
    }
    event.add("description", "\n".join(f"{k}: {v}" for k, v in details.items() if v))
    return event
