"""Counts, lists and dates as people say them, the same in explanations and on pages."""

import datetime as dt
from collections.abc import Iterable


def series(items: Iterable[str]) -> str:
    *most, final = items
    return f"{', '.join(most)} and {final}" if most else final


def counted(number: int, noun: str, plural: str | None = None) -> str:
    return f"{number:,} {noun if number == 1 else plural or noun + 's'}"


def long_day(date: dt.date) -> str:
    return f"{date:%A} {date.day} {date:%B %Y}"


def end_of_day_before(instant: dt.datetime) -> str | None:
    """For a deadline at midnight: "Tuesday at 00:00" is easily read as Tuesday night."""
    if (instant.hour, instant.minute) != (0, 0):
        return None
    return f"the end of {long_day(instant.date() - dt.timedelta(days=1))}"
