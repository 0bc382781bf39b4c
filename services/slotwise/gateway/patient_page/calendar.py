"""A patient's booking as a calendar file. Calendars are shared, so it says very little."""

import datetime as dt

from slotwise.domain.values import DAY
from slotwise.explaining.languages import Language
from slotwise.formats.diary import Shown
from slotwise.gateway.patient_page.standing import Standing

# The first release's files counted a case's offers, and a new file must rank above them.
_FIRST_SEQUENCE = 1000


def calendar_file(
    shown: Shown,
    standing: Standing,
    language: Language,
    *,
    uid: str,
    hospital: str,
    stamp: dt.datetime,
) -> bytes:
    """It replaces the case's earlier files."""
    from icalendar import Calendar, Event

    _, at = language.gettext, shown.appointment
    arrive_at = standing.booked.arrive_at if standing.booked else None
    event = Event()
    event.add("uid", uid)
    event.add("sequence", _FIRST_SEQUENCE + shown.sequence)
    event.add("dtstamp", stamp)
    event.add("class", "PRIVATE")
    event.add("status", "CANCELLED" if shown.is_cancelled else "CONFIRMED")
    if shown.is_cancelled:
        event.add("summary", _("Cancelled: hospital appointment"))
    else:
        event.add("summary", _("Hospital appointment"))
        arriving = _("This is the time to arrive.")
        event.add("description", arriving if arrive_at else _("We will tell you when to arrive."))
    if start := arrive_at or at.start:
        event.add("dtstart", start.astimezone(dt.UTC))
        event.add("dtend", (at.end or start + dt.timedelta(hours=1)).astimezone(dt.UTC))
    else:
        event.add("dtstart", at.date)
        event.add("dtend", at.date + DAY)
    if location := ", ".join(filter(None, (standing.place, hospital))):
        event.add("location", location)
    calendar = Calendar()
    calendar.add("prodid", "-//Slotwise//Patient//EN")
    calendar.add("version", "2.0")
    calendar.add_component(event)
    return bytes(calendar.to_ical())
