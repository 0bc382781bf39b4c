"""Rows of text, as CSV and workbooks both give them, and their limits."""

import unicodedata
from collections.abc import Callable, Iterator
from typing import NamedTuple

from slotwise.formats.inert import unguarded
from slotwise.formats.tables.faults import Unreadable

MAX_ROWS = 250_000
# Empty ones included. It is as many as a spreadsheet holds.
MAX_LINES = 2**20
MAX_COLUMNS = 256
MAX_CELLS = 5_000_000
_INVISIBLE = dict.fromkeys(map(ord, "\ufeff\u200b\u200e\u200f\u2060\x1a")) | {0xA0: 32, 0x202F: 32}

Row = tuple[int, list[str]]


class Sheet(NamedTuple):
    """One way to read a file: a workbook's sheet, or text split by one separator."""

    name: str | None
    rows: Callable[[], Iterator[Row]]
    hidden: frozenset[int] = frozenset()


def clean(text: str) -> str:
    if not text.isascii() or "\x1a" in text:
        text = unicodedata.normalize("NFC", text.translate(_INVISIBLE))
    return unguarded(text.strip())


def filled_rows(sheet: Sheet) -> Iterator[Row]:
    """The rows that hold anything, cleaned, and without the empty cells at their ends."""
    filled = cell_count = 0
    for number, raw in sheet.rows():
        cell_count += len(raw)
        if cell_count > MAX_CELLS:
            raise Unreadable(f"the table has more than {MAX_CELLS:,} cells; split it")
        cells = [cell and clean(cell) for cell in raw]
        while cells and not cells[-1]:
            cells.pop()
        if len(cells) > MAX_COLUMNS:
            raise Unreadable(f"the table has more than {MAX_COLUMNS} columns", row=number)
        if cells:
            if (filled := filled + 1) > MAX_ROWS:
                raise Unreadable(f"the table has more than {MAX_ROWS:,} rows; split it")
            yield number, cells
