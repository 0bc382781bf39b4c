"""Hospitals' words for whether a case is still waiting, and the date on which it left."""

import datetime as dt
import re
from collections import defaultdict
from functools import cache

from slotwise.formats.tables import cells, dates
from slotwise.formats.tables.faults import Unreadable, quoted
from slotwise.formats.tables.headings import key
from slotwise.formats.tables.rows import Row
from slotwise.formats.tables.table import Table
from slotwise.messages.mappings import FIELDS, DateOrder, Mapping, Standing

_LABELS: dict[Standing, str] = {
    "waiting": "waiting, active, open, listed, on list, on waiting list, current, live, new, "
    "pending, ready, booked, scheduled, planned, dated, undated, unbooked, unscheduled, tci, "
    "offered, review, placed, unplaced, confirmed, ready for care, ready for surgery",
    "withdrawn": "withdrawn, removed, deleted, closed, inactive, deceased, died, dead, rip, "
    "discharged, transferred, treated elsewhere, no longer required, rott, off list",
    "completed": "completed, complete, done, treated, admitted, operated, performed",
    # "Cancelled" may be said of the date or of the operation.
    "unclear": "cancelled, canceled, suspended, on hold, paused, deferred, postponed, dna, "
    "not ready for care, not ready for surgery",
}
_STANDINGS = {key(word): meaning for meaning, words in _LABELS.items() for word in words.split(",")}


def _meaning(text: str, mapping: Mapping) -> Standing | None:
    """As in "Removed - patient choice", what comes first decides. A site's labels come first."""
    known = _STANDINGS | {key(label): each for label, each in mapping.status_labels.items()}
    first = re.split(r" [-–] |[:(,/]", text[:100])[0]
    waits: Standing | None = "waiting" if key(text).startswith("awaiting") else None
    return known.get(key(text)) or known.get(key(first)) or waits


def _has_left(text: str, orders: tuple[DateOrder, ...], today: dt.date | None) -> bool | None:
    """None if that cannot be told. Systems write a date far ahead, or in 1900, for "not yet"."""
    readings = set()
    for order in orders or ("dmy", "mdy"):
        try:
            readings.add(dates.read_date(text, (order,)))
        except Unreadable:
            continue
    if not readings:
        return False if re.search(r"9999|2999|1899|1900|0000", text) else None
    answers = {
        date.year > 1900 and date <= (today or dt.datetime.now(dt.UTC).date()) for date in readings
    }
    return answers.pop() if len(answers) == 1 else None


def read_standings(table: Table, mapping: Mapping, today: dt.date | None) -> dict[int, Standing]:
    """By row, those that are not simply waiting. These columns never make a file faulty."""
    if not table.columns.keys() & {"status", "removed"}:
        return {}
    fields = FIELDS["cases"]
    dated = ("removed", "listed")
    written = {table.cell(row, name) for _, row in table.rows for name in dated}
    orders = (mapping.date_order,) if mapping.date_order else dates.possible_orders(written)
    meaning = cache(lambda text: _meaning(text, mapping))
    has_left = cache(lambda text: _has_left(text, orders, today))
    standings: dict[int, Standing] = {}
    unknown: dict[str, list[int]] = defaultdict(list)
    for number, row in table.rows:
        status, removed = table.cell(row, "status"), table.cell(row, "removed")
        said = None
        if not cells.is_empty(fields["status"], status) and not (said := meaning(status)):
            unknown[status].append(number)
        is_closed = said in ("withdrawn", "completed")
        left = not cells.is_empty(fields["removed"], removed) and has_left(removed)
        if not is_closed and left is not False:
            said = "withdrawn" if left and said != "waiting" else "unclear"
        if said and said != "waiting":
            standings[number] = said
    for status, numbers in list(unknown.items())[:20]:
        text = f"{quoted(status)} is not a status that Slotwise knows, so it is taken as waiting"
        table.note(numbers[0], "status", f"{text} ({len(numbers):,} in all)", "status_labels")
    return standings


def set_closed_aside(table: Table, standings: dict[int, Standing]) -> dict[str, Row]:
    """Takes out the rows of cases that have left, whose other cells no longer matter."""
    gone = {number for number, standing in standings.items() if standing != "unclear"}
    if not gone:
        return {}
    column = "case_id" if "case_id" in table.columns else "patient"
    ids = {number: " ".join(table.cell(row, column).split()) for number, row in table.rows}
    # A case that was removed and listed again has a row for each time.
    waiting = {case_id for number, case_id in ids.items() if number not in gone}
    closed = {ids[n]: (n, row) for n, row in table.rows if n in gone and ids[n] not in waiting}
    table.rows = [(number, row) for number, row in table.rows if number not in gone]
    table.closed_rows = len(gone)
    name = "status" if "status" in table.columns else "removed"
    text = f"rows of cases that have left the list are not listed or planned ({len(gone):,} in all)"
    table.note(min(gone), name, text)
    return closed
