"""Dates and times as people and spreadsheets write them."""

import datetime as dt
import re
from collections.abc import Iterable

from slotwise.domain.values import FIRST_YEAR, LAST_YEAR
from slotwise.formats.tables.faults import Unreadable, quoted
from slotwise.formats.tables.headings import key
from slotwise.messages.mappings import DateOrder

_MONTH_NAMES = (
    "january januar janvier enero januari gennaio",
    "february februar fevrier febrero februari febbraio",
    "march marz maerz mrz mars marzo maart",
    "april avril abril aprile",
    "may mai mayo mei maggio",
    "june juni juin junio giugno",
    "july juli juillet julio luglio",
    "august aout agosto augustus",
    "september septembre septiembre settembre",
    "october oktober octobre octubre ottobre",
    "november novembre noviembre",
    "december dezember decembre diciembre dicembre",
)
_WEEKDAY = re.compile(r"^(mon|tue|wed|thu|fri|sat|sun)[a-z]*\.?,?\s+", re.IGNORECASE)
_CLOCK = r"\d{1,2}:\d\d(?::\d\d(?:[.,]\d+)?)?\s*(?:[ap]\.?m\.?)?"
_TIME_OF_DATE = re.compile(
    rf"(?:T|,?\s+(?:at\s+)?)({_CLOCK})\s*(Z|UTC|GMT|[+-]\d\d(?::?\d\d)?)?$", re.IGNORECASE
)
_NUMERIC = re.compile(r"(?<![\d/.-])(\d{1,2})([/.-]) ?(\d{1,2})\2 ?(\d{4}|\d\d)(?![\d:])")
_YEAR_FIRST = re.compile(r"(\d{4})([/.-]?)(\d\d|(?<=\D)\d)\2(\d\d|(?<=\D)\d)\.?")
_DAY_MONTH = re.compile(r"(\d{1,2})(?:st|nd|rd|th)?[ ./-]*([^\W\d]{3,10})[ .,/-]*(\d{4}|\d\d)")
_MONTH_DAY = re.compile(r"([^\W\d]{3,10})[ ./-]*(\d{1,2})(?:st|nd|rd|th)?[ ,/-]+(\d{4}|\d\d)")
_YEAR_MONTH = re.compile(r"(\d{4})[ /-]([^\W\d]{3,10})[ /-](\d{1,2})")
_SERIAL = re.compile(r"([3-7]\d{4})([.,]\d+)?")
_TIME = re.compile(r"(\d{1,2})(?:[:.h]?(\d\d)(?::00(?:\.0+)?)?)? ?(?:([ap])\.?m\.?|h|hrs|uhr)?")
_FRACTION_OF_DAY = re.compile(r"0[.,]\d{3,}")
_SERIAL_EPOCH = dt.date(1899, 12, 30)
_SETTLE = "set the date order (--date-order, or date_order in the mapping)"


def _date(year: str, month: int | str, day: str) -> dt.date | None:
    century = 0 if len(year) == 4 else 2000 if int(year) < 70 else 1900
    try:
        return dt.date(century + int(year), int(month), int(day))
    except ValueError:
        return None


def _in_order(found: re.Match[str], order: DateOrder) -> dt.date | None:
    first, _, second, third = found.groups()
    if order == "ymd":
        return _date(first, second, third) if len(first) == len(third) == 2 else None
    return _date(third, second, first) if order == "dmy" else _date(third, first, second)


def _month(name: str) -> int:
    months = [
        number
        for number, names in enumerate(_MONTH_NAMES, start=1)
        if any(full.startswith(key(name)) for full in names.split())
    ]
    return months[0] if len(months) == 1 else 0


def possible_orders(texts: Iterable[str]) -> tuple[DateOrder, ...]:
    """The orders that a file's dates leave open: one, if any date such as 25/08/2027 shows it."""
    found = [match for text in texts for match in _NUMERIC.finditer(text)]
    both: tuple[DateOrder, ...] = ("dmy", "mdy")
    dates = {order: [_in_order(match, order) for match in found] for order in both}
    # A date that no order can read is an error of its own, and shows nothing.
    readable = [any(readings) for readings in zip(*dates.values(), strict=True)]
    orders = tuple(order for order in both if list(map(bool, dates[order])) == readable)
    year_first = [date for match in found if (date := _in_order(match, "ymd"))]
    if orders and any(readable) and len(year_first) == len(found):
        # 27-01-05, 27-01-06, ... are more likely days in one year than one day in many years.
        year_last = [date for date in dates[orders[0]] if date]
        if max(year_first) - min(year_first) < max(year_last) - min(year_last):
            return (*orders, "ymd")
    return orders


def _numeric(found: re.Match[str], orders: tuple[DateOrder, ...]) -> dt.date | None:
    readings = {_in_order(found, order) for order in orders or ("dmy", "mdy")} - {None}
    if not orders and readings:
        raise Unreadable(
            f"the file has both day-first and month-first dates; correct them, or {_SETTLE}",
            "date_order",
        )
    if len(readings) > 1:
        dates = " or ".join(f"{d.day} {d:%B %Y}" for d in sorted(filter(None, readings)))
        cause = f"{quoted(found[0])} could be {dates}; {_SETTLE} to {' or '.join(orders)}"
        raise Unreadable(cause, "date_order")
    return next(iter(readings), None)


def read_date(text: str, orders: tuple[DateOrder, ...]) -> dt.date:
    """The date as written: a time of day after it is dropped."""
    bare = _TIME_OF_DATE.sub("", _WEEKDAY.sub("", text[:80]))
    date = None
    if found := _YEAR_FIRST.fullmatch(bare):
        date = _date(found[1], found[3], found[4])
    elif found := _NUMERIC.fullmatch(bare.removesuffix(".")):
        date = _numeric(found, orders)
    elif found := _DAY_MONTH.fullmatch(bare):
        date = _date(found[3], _month(found[2]), found[1])
    elif found := _MONTH_DAY.fullmatch(bare):
        date = _date(found[3], _month(found[1]), found[2])
    elif found := _YEAR_MONTH.fullmatch(bare):
        date = _date(found[1], _month(found[2]), found[3])
    elif found := _SERIAL.fullmatch(bare):
        date = _SERIAL_EPOCH + dt.timedelta(days=int(found[1]))
    if date is None:
        raise Unreadable(f"{quoted(text)} is not a date; write it as 2027-01-31")
    if not FIRST_YEAR <= date.year <= LAST_YEAR:
        raise Unreadable(f"the year of {quoted(text)} must be from {FIRST_YEAR} to {LAST_YEAR}")
    return date


def has_time(text: str) -> bool:
    return bool(_TIME_OF_DATE.search(text[:80]))


def read_time(text: str) -> dt.time:
    """A local time of day, alone or after a date."""
    bare = text.lower()
    if found := _TIME_OF_DATE.search(text[:80]):
        if found[2]:
            raise Unreadable(f"{quoted(text)} names a time zone; give the theatre's local time")
        bare = found[1].lower().strip()
    if _FRACTION_OF_DAY.fullmatch(bare):
        return dt.time(*divmod(round(float(bare.replace(",", ".")) * 1440) % 1440, 60))
    if found := _TIME.fullmatch(bare):
        hour, minute, half = int(found[1]), int(found[2] or 0), found[3]
        if minute < 60 and half and 1 <= hour <= 12:
            return dt.time(hour % 12 + (12 if half == "p" else 0), minute)
        if minute < 60 and not half and hour < 24:
            return dt.time(hour, minute)
    raise Unreadable(f"{quoted(text)} is not a time of day; write it as 08:30")


_BETWEEN_SPANS = re.compile(r"\s*(?:[;|\n]|,(?!\s*\d{4}(?![\d/.-])))\s*")
_RANGE_WORD = re.compile(r" (?:to|until|-) | ?(?:–|—|\.\.) ?")
_RANGE_OF_NUMBERS = re.compile(r"((?:\d+[/.-]){2}\d+)[/-]((?:\d+[/.-]){2}\d+)")


def read_spans(text: str, orders: tuple[DateOrder, ...]) -> tuple[tuple[dt.date, dt.date], ...]:
    """Dates and ranges, apart by spaces, commas or semicolons."""
    spans = []
    for part in _BETWEEN_SPANS.split(_RANGE_WORD.sub("~", text.replace(" / ", "~"))):
        # Spaces part dates, except in a date that is written with words or has a time.
        for span in [part] if re.search(r"[^\W\dTZ]| \d\d?:", part) else part.split():
            found = _RANGE_OF_NUMBERS.fullmatch(span)
            ends = found.groups() if found else span.split("~", 1)
            first, last = read_date(ends[0], orders), read_date(ends[-1], orders)
            if last < first:
                raise Unreadable(f"the range from {first} to {last} ends before it begins")
            spans.append((first, last))
    return tuple(spans)
