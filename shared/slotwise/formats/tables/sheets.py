"""A file's bytes as rows of text, whether it is CSV or a workbook."""

import csv
import re
import unicodedata
from collections.abc import Callable, Iterator
from functools import partial
from typing import NamedTuple

from bs4 import UnicodeDammit

from slotwise.formats.inert import unguarded
from slotwise.formats.tables.faults import Unreadable

MAX_FILE_BYTES = 32 * 2**20
MAX_ROWS = 250_000
# Empty ones included. It is as many as a spreadsheet holds.
MAX_LINES = 2**20
MAX_COLUMNS = 256
MAX_CELLS = 5_000_000
MAX_CELL_CHARACTERS = 32_767

# For a file without a byte-order mark, in this order. Guessing by statistics misreads short files.
_ENCODINGS = ["utf-8", "windows-1252", "latin-1"]
_SEPARATORS = ",;\t|"
_INVISIBLE = dict.fromkeys(map(ord, "\ufeff\u200b\u200e\u200f\u2060\x1a")) | {0xA0: 32, 0x202F: 32}
_LINE = re.compile(r"[^\r\n]+(?:\r\n?|\n)?|\r\n?|\n")

Row = tuple[int, list[str]]


class Sheet(NamedTuple):
    """One way to read a file: a workbook's sheet, or text split by one separator."""

    name: str | None
    rows: Callable[[], Iterator[Row]]


def clean(text: str) -> str:
    if not text.isascii() or "\x1a" in text:
        text = unicodedata.normalize("NFC", text.translate(_INVISIBLE))
    return unguarded(text.strip())


def sheets_of(data: bytes, encoding: str | None) -> list[Sheet]:
    if len(data) > MAX_FILE_BYTES:
        raise Unreadable(f"the file is larger than {MAX_FILE_BYTES // 2**20} MB")
    if not data:
        return []
    if data.startswith(b"PK\x03\x04"):
        # Imported here, as openpyxl is slow to load and CSV does not need it.
        from slotwise.formats.tables.workbooks import worksheets

        return [Sheet(name, rows) for name, rows in worksheets(data)]
    if data.startswith(b"\xd0\xcf\x11\xe0"):
        raise Unreadable("this is an .xls file or has a password; save it as plain .xlsx or CSV")
    text = (
        UnicodeDammit(
            data, [encoding] if encoding else [], user_encodings=_ENCODINGS
        ).unicode_markup
        or ""
    )
    if "\x00" in text[:1000]:
        raise Unreadable(
            "this is neither a workbook nor text in a known encoding; save it as xlsx or as "
            "CSV UTF-8, or name its encoding (--encoding, or encoding in the mapping)",
            "encoding",
        )
    return [Sheet(None, partial(_csv_rows, text, separator)) for separator in _SEPARATORS]


def _lines(text: str) -> Iterator[str]:
    for number, found in enumerate(_LINE.finditer(text), start=1):
        if number > MAX_LINES:
            raise Unreadable(f"the file has more than {MAX_LINES:,} lines")
        if len(line := found[0]) > 4 * MAX_CELL_CHARACTERS:
            raise Unreadable("the line is too long to be a row of a table", row=number)
        # Strict reading catches a quote left open, but would also refuse padding after a quote.
        yield re.sub(r'" +(?=[,;\t|\r\n]|$)', '"', line) if '" ' in line else line


def _csv_rows(text: str, separator: str) -> Iterator[Row]:
    reader = csv.reader(_lines(text), delimiter=separator, skipinitialspace=True, strict=True)
    number = 0
    try:
        for number, cells in enumerate(reader, start=1):
            yield number, cells
    except csv.Error as error:
        cause = f"a quotation mark is misplaced or never closed ({error})"
        raise Unreadable(cause, row=number + 1) from None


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
