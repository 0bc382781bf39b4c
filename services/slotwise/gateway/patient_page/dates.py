"""Reads the dates that a patient says they cannot come on."""

import datetime as dt
from collections.abc import Collection, Mapping
from typing import NamedTuple

from slotwise.domain.values import parse_date
from slotwise.explaining.words import long_day

ROWS = 5
# A slip in the year must not take a patient off the planners' hands for a decade.
MAX_DAYS_AHEAD = 366


class Row(NamedTuple):
    """One pair of fields, as it was typed and as it was read."""

    first: str = ""
    last: str = ""
    span: tuple[dt.date, dt.date] | None = None
    error: str | None = None


def read_rows(form: Mapping[str, str], today: dt.date, booked: Collection[dt.date]) -> list[Row]:
    rows = []
    for number in range(1, ROWS + 1):
        first, last = form.get(f"first{number}", ""), form.get(f"last{number}", "")
        try:
            span = _span(first, last, today, booked) if first or last else None
            rows.append(Row(first, last, span))
        except ValueError as error:
            rows.append(Row(first, last, error=str(error)))
    return rows


def _span(
    first_text: str, last_text: str, today: dt.date, booked: Collection[dt.date]
) -> tuple[dt.date, dt.date]:
    if not first_text:
        raise ValueError("Enter the first day that you cannot come")
    try:
        first, last = parse_date(first_text), parse_date(last_text or first_text)
    except ValueError:
        raise ValueError(f"Enter a real date, like {today.isoformat()}") from None
    if last < first:
        raise ValueError("The last day must be the same as the first day, or after it")
    if last < today:
        raise ValueError("These dates have passed. Check the month and the year")
    if (last - today).days > MAX_DAYS_AHEAD:
        raise ValueError("Enter dates in the next 12 months. Tell the booking team of later ones")
    # Being unavailable on a booked date gives the booking up, which nobody should do by accident.
    if clashes := [date for date in booked if first <= date <= last]:
        raise ValueError(
            f"These dates include {long_day(clashes[0])}, when your operation is booked."
            " To change that booking, contact the booking team"
        )
    return max(first, today), last
