"""A patient's booking as a calendar file. Calendars are shared, so it says very little."""

import datetime as dt

from slotwise.formats.appointments import Appointment


def calendar_file(
    appointment: Appointment, *, uid: str, sequence: int, hospital: str, stamp: dt.datetime
) -> bytes:
    """With the same `uid` and a higher `sequence`, a new date replaces the old one."""
    from icalendar import Calendar, Event

    event = Event()
    event.add("uid", uid)
    event.add("sequence", sequence)
    event.add("dtstamp", stamp)
    event.add("summary", "Hospital appointment")
    event.add("description", "The hospital will tell you when to arrive and how to prepare.")
    event.add("class", "PRIVATE")
    event.add("status", "CONFIRMED")
    if appointment.start and appointment.end:
        event.add("dtstart", appointment.start.astimezone(dt.UTC))
        event.add("dtend", appointment.end.astimezone(dt.UTC))
    else:
        event.add("dtstart", appointment.date)
        event.add("dtend", appointment.date + dt.timedelta(days=1))
    if hospital:
        event.add("location", hospital)
    calendar = Calendar()
    calendar.add("prodid", "-//Slotwise//Patient//EN")
    calendar.add("version", "2.0")
    calendar.add_component(event)
    return bytes(calendar.to_ical())
