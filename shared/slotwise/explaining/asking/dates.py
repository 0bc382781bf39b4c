"""The dates that a question names, as people write them."""

import calendar
import datetime as dt
import re
from collections.abc import Callable
from typing import NamedTuple

from slotwise.domain.values import DAY

# Stands for a date in what is left of the question.
MARK = "somedate"

_MONTHS = [name.lower() for name in calendar.month_abbr[1:]]
_WEEKDAYS = [name.lower() for name in calendar.day_abbr]
_COUNTS = {"a": 1, "one": 1, "two": 2, "three": 3, "four": 4, "five": 5, "six": 6, "a couple of": 2}
_MONTH = (
    r"(?P<month>jan(?:uary)?|feb(?:r?uary)?|mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?"
    r"|sep(?:t|tember)?|oct(?:ober)?|nov(?:ember)?|dec(?:ember)?)"
)
_WEEKDAY = (
    r"(?P<weekday>mon(?:day)?|tue(?:s|sday)?|wed(?:s|n?e?n?sday)?|thu(?:rs?|rsday)?|fri(?:day)?"
    r"|sat(?:urday)?|sun(?:day)?)"
)
_ON = rf"(?:{_WEEKDAY},? )?(?:the )?"
_DAY, _YEAR = r"(?P<day>\d\d?)(?:st|nd|rd|th)?", r"(?:[ ,/-]{1,2}(?P<year>20\d\d)|[/-]\d\d)?"
# A month's name by itself may be another word, as "may" and "march" are.
_AFTER_A_CUE = r"(?:(?<=in )|(?<=by )|(?<=of )|(?<=for )|(?<=not )|(?<=til )|(?<=till )|(?<=fore ))"


class Span(NamedTuple):
    first: dt.date
    last: dt.date


class Named(NamedTuple):
    spans: list[Span]
    # The question, in small letters, with `MARK` for each date.
    rest: str
    # One of them, such as 31 February, is on no calendar.
    has_impossible: bool


class _Reader(NamedTuple):
    today: dt.date
    is_month_first: bool

    def calendar_date(self, found: re.Match[str]) -> Span:
        month = found["month"]
        number = int(month) if month.isdigit() else _MONTHS.index(month[:3]) + 1
        return self._date(int(found["day"]), number, found["year"])

    def figures(self, found: re.Match[str]) -> Span:
        day, month = int(found["one"]), int(found["other"])
        if month > 12 or (self.is_month_first and day <= 12):
            day, month = month, day
        return self._date(day, month, found["year"])

    def day_of_month(self, found: re.Match[str]) -> Span:
        """The next such day, which is on the weekday if one is given."""
        dates = (self.today + ahead * DAY for ahead in range(366))
        weekday = found["weekday"] and _WEEKDAYS.index(found["weekday"][:3])
        for date in dates:
            if date.day == int(found["day"]) and weekday in (None, date.weekday()):
                return Span(date, date)
        raise ValueError("no month has that day")

    def weekday(self, found: re.Match[str]) -> Span:
        weekday = _WEEKDAYS.index(found["weekday"][:3])
        if found["next"] or found["next_week"]:
            date = self._week(1).first + weekday * DAY
        else:
            date = self.today + ((weekday - self.today.weekday() - 1) % 7 + 1) * DAY
        return Span(date, date)

    def days_ahead(self, found: re.Match[str]) -> Span:
        date = self.today + (0 if found["today"] else 2 if found["after"] else 1) * DAY
        return Span(date, date)

    def period(self, found: re.Match[str]) -> Span:
        ahead = 2 if found["after"] else int(found["which"] != "this")
        return self._week(ahead) if found["unit"][0] == "w" else self._month(ahead)

    def within(self, found: re.Match[str]) -> Span:
        count = _COUNTS.get(found["count"]) or int(found["count"])
        days = count * {"d": 1, "w": 7, "f": 14, "m": 30}[found["unit"][0]]
        return Span(self.today + DAY, self.today + days * DAY)

    def month(self, found: re.Match[str]) -> Span:
        return self._month((_MONTHS.index(found["month"][:3]) + 1 - self.today.month) % 12)

    def christmas(self, _: re.Match[str]) -> Span:
        return self._date(25, 12, None)

    def _week(self, ahead: int) -> Span:
        monday = self.today + (7 * ahead - self.today.weekday()) * DAY
        return Span(monday, monday + 6 * DAY)

    def _month(self, ahead: int) -> Span:
        year, month = divmod(self.today.year * 12 + self.today.month - 1 + ahead, 12)
        first = dt.date(year, month + 1, 1)
        return Span(first, first.replace(day=calendar.monthrange(year, month + 1)[1]))

    def _date(self, day: int, month: int, year: str | None) -> Span:
        # With no year, it is the one that puts the date between two months back and ten ahead.
        near = self.today.year + (self.today.month - 3 + (month - self.today.month + 2) % 12) // 12
        date = dt.date(2000 + int(year) % 100 if year else near, month, day)
        return Span(date, date)


# The most specific first, as each takes its words out of the question.
_FORMS: list[tuple[str, Callable[[_Reader, re.Match[str]], Span]]] = [
    (r"(?P<year>20\d\d)[/.-](?P<month>\d\d?)[/.-](?P<day>\d\d?)", _Reader.calendar_date),
    (rf"{_ON}{_DAY}[ /-]?(?:of )?{_MONTH}{_YEAR}", _Reader.calendar_date),
    (rf"{_ON}{_MONTH}\.? ?(?:the )?{_DAY}{_YEAR}", _Reader.calendar_date),
    (
        rf"{_ON}(?P<one>\d\d?)(?:/|[.-](?=\d\d?[.-]\d))(?P<other>(?!52)\d\d?)"
        r"(?:[/.-](?P<year>(?:20)?\d\d))?",
        _Reader.figures,
    ),
    (
        rf"{_ON}(?P<day>\d\d?)(?:st|nd|rd|th)(?! (?:in|on the|place|time|offer|date|or last)\b)",
        _Reader.day_of_month,
    ),
    (rf"(?:(?P<next>next )|this )?{_WEEKDAY}(?P<next_week> next w(?:ee)?k)?", _Reader.weekday),
    (
        r"(?P<today>today)|(?P<after>day after )?(?:tomm?orr?ow|tmrw?|tmw|tomoz|2moro)",
        _Reader.days_ahead,
    ),
    (r"(?P<unit>week) (?P<after>after) (?P<which>next)", _Reader.period),
    (r"(?P<which>this|next|nxt) (?P<unit>week|wk|month|mth)(?P<after>)", _Reader.period),
    (
        rf"(?:with)?in (?:the next )?(?P<count>\d\d?|{'|'.join(_COUNTS)}) ?"
        r"(?P<unit>days?|weeks?|wks?|fortnight|months?)",
        _Reader.within,
    ),
    (rf"(?:{_AFTER_A_CUE}|(?!may|mar)){_MONTH}", _Reader.month),
    (r"christmas|xmas", _Reader.christmas),
]


def named_in(question: str, today: dt.date, *, is_month_first: bool = False) -> Named:
    """`is_month_first` settles only a date such as 3/4, which could be either."""
    reader, text = _Reader(today, is_month_first), " ".join(question.lower().split())
    spans: dict[int, Span] = {}
    has_impossible = False
    for pattern, read in _FORMS:
        # An id such as A-12/3 is no date.
        for found in re.finditer(rf"(?<![\w/-])(?:{pattern})(?![\w/]|-\w)", text, re.ASCII):
            try:
                spans[found.start()] = read(reader, found)
            except ValueError:
                has_impossible = True
            # Of the same length, so that the dates keep their order.
            text = text[: found.start()] + "\0" * len(found[0]) + text[found.end() :]
    in_order = dict.fromkeys(span for _, span in sorted(spans.items()))
    return Named(list(in_order), re.sub("\0+", MARK, text), has_impossible)
