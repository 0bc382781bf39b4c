"""Dates, times and phone numbers as a patient would say them."""

import datetime as dt
import re

from slotwise.domain.outcomes import Spot
from slotwise.explaining.words import end_of_day_before, long_day
from slotwise.formats.appointments import Appointment


def time(moment: dt.datetime) -> str:
    if (moment.hour, moment.minute) == (12, 0):
        return "midday"
    if (moment.hour, moment.minute) == (0, 0):
        return "midnight at the start of the day"
    minutes = f":{moment.minute:02}" if moment.minute else ""
    return f"{moment.hour % 12 or 12}{minutes}{'am' if moment.hour < 12 else 'pm'}"


def deadline(moment: dt.datetime) -> str:
    return end_of_day_before(moment) or f"{time(moment)} on {long_day(moment.date())}"


def date_of(appointment: Appointment) -> dt.date:
    """In a block that runs past midnight, this is the day after the block's date."""
    return appointment.start.date() if appointment.start else appointment.date


def day_of(appointment: Appointment) -> str:
    return long_day(date_of(appointment))


def when(spot: Spot) -> str:
    return long_day(spot.operation_date) + (f" at {time(spot.starts_at)}" if spot.starts_at else "")


def only_the_room(spot: Spot, appointment: Appointment) -> bool:
    start = appointment.start and f"{appointment.start:%H:%M}"
    return (spot.operation_date, spot.start) == (date_of(appointment), start)


def dialled(phone: str) -> str:
    """The number for a `tel:` link: without a bracketed trunk zero or a trailing extension."""
    number = re.search(r"\+?[\d(][\d ().-]*", phone.replace("(0)", ""))
    return re.sub(r"[^+\d]", "", number[0]) if number else ""
