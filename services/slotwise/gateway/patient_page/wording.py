"""Dates, times and phone numbers as a patient would say them."""

import datetime as dt
import re

from slotwise.formats.appointments import Appointment


def day(date: dt.date) -> str:
    return f"{date:%A} {date.day} {date:%B %Y}"


def time(moment: dt.datetime) -> str:
    if (moment.hour, moment.minute) == (12, 0):
        return "midday"
    if (moment.hour, moment.minute) == (0, 0):
        return "midnight at the start of the day"
    minutes = f":{moment.minute:02}" if moment.minute else ""
    return f"{moment.hour % 12 or 12}{minutes}{'am' if moment.hour < 12 else 'pm'}"


def deadline(moment: dt.datetime) -> str:
    # "Midnight on Tuesday" is read both ways.
    if (moment.hour, moment.minute) == (0, 0):
        return f"the end of {day(moment.date() - dt.timedelta(days=1))}"
    return f"{time(moment)} on {day(moment.date())}"


def date_of(appointment: Appointment) -> dt.date:
    """In a block that runs past midnight, this is the day after the block's date."""
    return appointment.start.date() if appointment.start else appointment.date


def day_of(appointment: Appointment) -> str:
    return day(date_of(appointment))


def dialled(phone: str) -> str:
    """The number for a `tel:` link: without a bracketed trunk zero or a trailing extension."""
    number = re.search(r"\+?[\d(][\d ().-]*", phone.replace("(0)", ""))
    return re.sub(r"[^+\d]", "", number[0]) if number else ""
