"""A row's start and end, which may be spread over several cells."""

import datetime as dt
from typing import Any

from slotwise.domain.doubts import may_lack_pm
from slotwise.formats.tables import bookings, dates
from slotwise.formats.tables.faults import quoted
from slotwise.formats.tables.table import Table

_LONGEST_LIKELY_MINUTES = 18 * 60


def complete_block(
    table: Table, number: int, row: list[str], values: dict[str, Any], sound: bool
) -> bool:
    sound &= take_time(table, number, row, values, "date", "start")
    if (end := values.pop("end", None)) is not None and "minutes" not in values:
        if "start" in values:
            values["minutes"] = _length(table, number, row, values["start"], end)
        elif sound:
            table.fault(number, "start", "a block with an end needs a start")
            sound = False
    if "block_id" not in table.columns and "date" in values:
        values["block_id"] = bookings.block_name(
            values["date"], values.get("room"), values.get("start")
        )
    return sound


def take_time(
    table: Table, number: int, row: list[str], values: dict[str, Any], date: str, time: str
) -> bool:
    """A start may be written in its date's cell. Midnight there is only a date's padding."""
    if time not in table.columns and date in values and dates.has_time(table.cell(row, date)):
        try:
            written = dates.read_time(table.cell(row, date).removesuffix("Z"))
        except ValueError as error:
            table.fault(number, date, str(error))
            return False
        if written != dt.time():
            values[time] = written
    return True


def _length(table: Table, number: int, row: list[str], start: dt.time, end: dt.time) -> int:
    minutes, written = bookings.minutes_between(start, end) or 1440, table.cell(row, "end")
    # A workbook's times all have two digits, so there only the length can tell.
    is_loose = not written.startswith("0") or minutes > _LONGEST_LIKELY_MINUTES
    is_bare = "a" not in written.lower() and not dates.has_time(written)
    if start.hour < 15 and is_loose and is_bare and may_lack_pm(start, minutes):
        text = f"{quoted(written)} is taken as {end.hour + 12}:{end.minute:02} on the same day"
        table.doubt(number, "end", f"{text}; add am if the block runs through the night")
        return minutes - 12 * 60
    return minutes
