"""A file's bytes as rows of text, whether it is CSV or a workbook."""

import csv
import re
from collections.abc import Iterator
from functools import partial

from bs4 import UnicodeDammit

from slotwise.formats.tables.faults import Unreadable
from slotwise.formats.tables.rows import MAX_LINES, Row, Sheet

MAX_FILE_BYTES = 32 * 2**20
MAX_CELL_CHARACTERS = 32_767
_MAX_LINE_CHARACTERS = 4 * MAX_CELL_CHARACTERS

# For a file without a byte-order mark, in this order. Guessing by statistics misreads short files.
_ENCODINGS = ["utf-8", "windows-1252", "latin-1"]
_SEPARATORS = ",;\t|"
_LINE = re.compile(r"[^\r\n]+(?:\r\n?|\n)?|\r\n?|\n")


def sheets_of(data: bytes, encoding: str | None) -> list[Sheet]:
    if len(data) > MAX_FILE_BYTES:
        raise Unreadable(f"the file is larger than {MAX_FILE_BYTES // 2**20} MB")
    if not data:
        return []
    if data.startswith(b"PK\x03\x04"):
        # Imported here, as openpyxl is slow to load and CSV does not need it.
        from slotwise.formats.tables.workbooks import worksheets

        return worksheets(data)
    if data.startswith(b"\xd0\xcf\x11\xe0"):
        raise Unreadable("this is an .xls file or has a password; save it as plain .xlsx or CSV")
    text = _text(data, encoding)
    if "\x00" in text[:1000]:
        raise Unreadable(
            "this is neither a workbook nor text in a known encoding; save it as xlsx or as "
            "CSV UTF-8, or name its encoding (--encoding, or encoding in the mapping)",
            "encoding",
        )
    return [Sheet(None, partial(_csv_rows, text, separator)) for separator in _SEPARATORS]


def _text(data: bytes, encoding: str | None) -> str:
    if encoding is None:
        return UnicodeDammit(data, user_encodings=_ENCODINGS).unicode_markup or ""
    try:
        return data.decode(encoding).removeprefix("\ufeff")
    except UnicodeError as error:
        line = data.count(b"\n", 0, getattr(error, "start", 0)) + 1
        cause = f"this line is not {encoding}; correct it, or name the file's real encoding"
        raise Unreadable(cause, "encoding", line) from None


def _csv_rows(text: str, separator: str) -> Iterator[Row]:
    blank_rows = re.compile(rf"[ {re.escape(separator)}\r\n]*[\r\n]")
    number, is_between_rows = 0, True

    def lines() -> Iterator[str]:
        nonlocal number, is_between_rows
        at = count = 0
        while True:
            # A sheet that is formatted down to its last row is saved with a million empty ones.
            if is_between_rows and (blank := blank_rows.match(text, at)):
                lf, cr, both = (text.count(end, at, blank.end()) for end in ("\n", "\r", "\r\n"))
                at, number = blank.end(), number + lf + cr - both
            if not (found := _LINE.match(text, at, at + _MAX_LINE_CHARACTERS + 1)):
                return
            if (count := count + 1) > MAX_LINES:
                raise Unreadable(f"the file has more than {MAX_LINES:,} lines")
            if len(line := found[0]) > _MAX_LINE_CHARACTERS:
                raise Unreadable("the line is too long to be a row of a table", row=number + 1)
            at, is_between_rows = found.end(), False
            # Strict reading catches a quote left open, but would also refuse padding after a quote.
            yield re.sub(r'" +(?=[,;\t|\r\n]|$)', '"', line) if '" ' in line else line

    try:
        for cells in csv.reader(lines(), delimiter=separator, skipinitialspace=True, strict=True):
            number, is_between_rows = number + 1, True
            yield number, cells
    except csv.Error as error:
        cause = f"a quotation mark is misplaced or never closed ({error})"
        raise Unreadable(cause, row=number + 1) from None
