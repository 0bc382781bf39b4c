"""Reads the dates that a patient says they cannot come on."""

import datetime as dt
from collections.abc import Iterable, Iterator, Mapping
from typing import NamedTuple

from slotwise.domain.values import DAY, parse_date
from slotwise.explaining.languages import N_

ROWS = 5
# A slip in the year must not take a patient off the planners' hands for a decade.
MAX_DAYS_AHEAD = 366
NO_FIRST_DAY = N_("Enter the first day that you cannot come")

Span = tuple[dt.date, dt.date]


class Row(NamedTuple):
    """One pair of fields, as it was typed and as it was read."""

    first: str = ""
    last: str = ""
    span: Span | None = None
    error: str | None = None


def read_rows(form: Mapping[str, str], today: dt.date) -> list[Row]:
    rows = []
    for number in range(1, ROWS + 1):
        first, last = form.get(f"first{number}", ""), form.get(f"last{number}", "")
        try:
            rows.append(Row(first, last, _span(first, last, today) if first or last else None))
        except ValueError as error:
            rows.append(Row(first, last, error=str(error)))
    return rows


def _span(first_text: str, last_text: str, today: dt.date) -> Span:
    if not first_text:
        raise ValueError(NO_FIRST_DAY)
    try:
        first, last = parse_date(first_text), parse_date(last_text or first_text)
    except ValueError:
        raise ValueError(N_("Enter a real date, like 2027-03-28")) from None
    if last < first:
        raise ValueError(N_("The last day must be the same as the first day, or after it"))
    if last < today:
        raise ValueError(N_("These dates have passed. Check the month and the year"))
    if (last - today).days > MAX_DAYS_AHEAD:
        raise ValueError(
            N_("Enter dates in the next 12 months. Tell the booking team of later ones")
        )
    return max(first, today), last


def covers(spans: Iterable[Span], date: dt.date | None) -> bool:
    return date is not None and any(first <= date <= last for first, last in spans)


def without(spans: Iterable[Span], date: dt.date | None) -> Iterator[Span]:
    for first, last in spans:
        if date is None or not first <= date <= last:
            yield first, last
        else:
            parts = ((first, date - DAY), (date + DAY, last))
            yield from (part for part in parts if part[0] <= part[1])
