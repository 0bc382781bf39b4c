"""The sheets of an xlsx workbook as rows of text, in bounded memory."""

import datetime as dt
import io
import re
import warnings
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from itertools import islice, repeat
from typing import Any, NamedTuple

from openpyxl.utils.cell import column_index_from_string

from slotwise.formats.inert import decimal_text
from slotwise.formats.tables.cells import UNCALCULATED
from slotwise.formats.tables.faults import Unreadable
from slotwise.formats.tables.number_formats import load, number_formats
from slotwise.formats.tables.rows import MAX_CELLS, MAX_COLUMNS, MAX_LINES, Row, Sheet

MAX_UNPACKED_BYTES = 160 * 2**20
MAX_SHEETS = 100
# Worksheets are streamed a row at a time, but the other parts are held whole.
_MAX_STRINGS_BYTES = 32 * 2**20
_MAX_OTHER_BYTES = 8 * 2**20
# Each element but a cell's or a row's own is held as an object, which takes up to a kilobyte.
MAX_ELEMENTS = 300_000
_MAX_STRINGS_ELEMENTS = 3_000_000
_CHUNK_BYTES = 2**20

_NO_RESULT = re.compile(rb"(?:</f>|<f [^<>]*/>)(?:<v ?/>|<v></v>)?</c>")
_MERGED = re.compile(rb'<mergeCell ref="([A-Z]{1,3})(\d{1,7}):[A-Z]{1,3}(\d{1,7})"')
_ROW_TAG = re.compile(rb"<(?:\w+:)?row ([^<>]*\bhidden=[\"'](?:1|true)[^<>]*)>")
_ROW_NUMBER = re.compile(rb"\br=[\"'](\d{1,7})")
_NUMBERED_ROW = re.compile(rb"<row [^<>]*?\br=[\"'](\d{1,7})[\"']")
_VALUE_ENDS = (b"v>", b"is>", b"f>", b"<f ")
_END_OF_ROWS = re.compile(rb"</(?:\w+:)?sheetData>|sheetData ?/>")
_ROW_OR_MERGE = re.compile(rb"[<:](?:row|mergeCell|hyperlink|cfRule|dataValidation)\b")
_TOO_LARGE = "the workbook is too large once unpacked; save the one sheet as CSV"


class _Survey(NamedTuple):
    """What streaming hides."""

    # Whether a formula lacks its result.
    uncalculated: bool
    # Cells merged downwards: by their first row, each one's column and last row.
    merged: dict[int, list[tuple[int, int]]]
    hidden: frozenset[int]
    # The last row with a value, if known. Formatting can leave a million empty ones after it.
    last_row: int | None


@contextmanager
def _opening() -> Iterator[None]:
    try:
        yield
    except Unreadable:
        raise
    # A damaged workbook surfaces as almost any error of zipfile, the XML parser or openpyxl.
    except Exception as error:
        cause = f"this is not an xlsx workbook, or it is damaged ({type(error).__name__})"
        raise Unreadable(cause) from None


def _check_size(archive: zipfile.ZipFile) -> None:
    """Stated sizes can be trusted: zipfile reads no more than them."""
    parts = [part for part in archive.infolist() if "/media/" not in part.filename]
    strings = [part for part in parts if "sharedStrings" in part.filename]
    other = [
        part
        for part in parts
        if re.search(r"(styles|workbook|Types\]|theme\d*|core|custom)\.xml$|\.rels$", part.filename)
    ]
    if (
        sum(part.file_size for part in parts) > MAX_UNPACKED_BYTES
        or sum(part.file_size for part in strings) > _MAX_STRINGS_BYTES
        or sum(part.file_size for part in other) > _MAX_OTHER_BYTES
        or sum(_elements(archive.read(part)) for part in strings) > _MAX_STRINGS_ELEMENTS
        or sum(_elements(archive.read(part)) for part in other) > MAX_ELEMENTS
    ):
        raise Unreadable(_TOO_LARGE)


def _elements(xml: bytes) -> int:
    return xml.count(b"<") - xml.count(b"</")


def worksheets(data: bytes) -> list[Sheet]:
    # openpyxl warns of features that it would drop on saving, and we never save.
    warnings.filterwarnings("ignore", module="openpyxl")
    with _opening():
        archive = zipfile.ZipFile(io.BytesIO(data))
        _check_size(archive)
        paths = [path for path in archive.namelist() if re.search(r"sheet[^/]*\.xml$", path)]
        if len(paths) > MAX_SHEETS:
            raise Unreadable(f"the workbook has more than {MAX_SHEETS} sheets")
        # Before loading, which already parses the sheets.
        surveys = {path: _survey(archive, path) for path in paths}
        formats = number_formats(archive)
        return [
            Sheet(sheet.title, partial(_rows, data, formats, sheet, survey), survey.hidden)
            for sheet in load(data, formats, results=True).worksheets
            if sheet.sheet_state == "visible"
            for path in [sheet._worksheet_path]
            for survey in [surveys.get(path) or _survey(archive, path)]
        ]


def _survey(archive: zipfile.ZipFile, path: str) -> _Survey:
    hidden: set[int] = set()
    after_rows = last_row = None
    uncalculated, tail, rows, cell_count = False, b"", 0, 0
    merged: dict[int, list[tuple[int, int]]] = {}
    with archive.open(path) as part:
        while chunk := part.read(_CHUNK_BYTES):
            rows += chunk.count(b"<row")
            if (cell_count := cell_count + chunk.count(b"<c ") + chunk.count(b"<c>")) > MAX_CELLS:
                raise Unreadable(f"a sheet has more than {MAX_CELLS:,} cells; split it")
            if rows > MAX_LINES or (len(chunk) == _CHUNK_BYTES and not _ROW_OR_MERGE.search(chunk)):
                raise Unreadable("a sheet has too many rows, or a row that is too large")
            text, tail = tail + chunk, chunk[-500:]
            if (value := max(text.rfind(mark, -len(chunk) - 3) for mark in _VALUE_ENDS)) >= 0:
                row = _NUMBERED_ROW.match(text, max(0, text.rfind(b"<row", 0, value)))
                last_row = int(row[1]) if row else None
            if after_rows is not None:
                after_rows += _elements(chunk)
            elif b"sheetData" in text and (end := _END_OF_ROWS.search(text)):
                after_rows = _elements(text[end.end() :])
            if (after_rows or 0) > MAX_ELEMENTS:
                raise Unreadable(_TOO_LARGE)
            uncalculated = uncalculated or (b"<f" in text and bool(_NO_RESULT.search(text)))
            for tag in _ROW_TAG.findall(text) if b"hidden=" in text else ():
                hidden.update(map(int, _ROW_NUMBER.findall(tag)))
            for letters, first, last in _MERGED.findall(text):
                if int(last) > int(first):
                    column = column_index_from_string(letters.decode()) - 1
                    merged.setdefault(int(first), []).append((column, int(last)))
    return _Survey(uncalculated, merged, frozenset(hidden), last_row)


def _rows(data: bytes, formats: dict[int, str], sheet: Any, survey: _Survey) -> Iterator[Row]:
    uncalculated, merged, _, last_row = survey
    with _opening():
        as_written = load(data, {}, results=False)[sheet.title] if uncalculated else None
        formulas = _cells(as_written) if as_written else repeat(())
        carried: dict[int, tuple[int, str]] = {}
        span = 0
        rows = islice(zip(_cells(sheet), formulas, strict=False), last_row)
        for number, (row, twins) in enumerate(rows, start=1):
            if number > MAX_LINES or (span := span + len(row)) > 4 * MAX_CELLS:
                raise Unreadable("the sheet's used range is too large; save the table as CSV")
            if not row:
                continue
            if any(cell.value is not None for cell in row[MAX_COLUMNS:]):
                raise Unreadable(f"the table has more than {MAX_COLUMNS} columns", row=number)
            texts = [_text(cell, formats) for cell in row[:MAX_COLUMNS]]
            for column, (cell, twin) in enumerate(zip(row[:MAX_COLUMNS], twins, strict=False)):
                if twin.data_type == "f" and cell.value is None and cell.data_type != "str":
                    texts[column] = UNCALCULATED
            if any(texts):
                for column, (last, text) in carried.items():
                    if number <= last:
                        texts += [""] * (column + 1 - len(texts))
                        texts[column] = text
            for column, last in merged.get(number, ()):
                if column < len(texts):
                    carried[column] = (last, texts[column])
            yield number, texts if any(texts) else []


def _cells(sheet: Any) -> Iterator[tuple[Any, ...]]:
    # Some programs state the wrong size, which would cut the table short.
    sheet.reset_dimensions()
    rows: Iterator[tuple[Any, ...]] = sheet.iter_rows()
    return rows


def _text(cell: Any, formats: dict[int, str]) -> str:
    value = cell.value
    if value is None or isinstance(value, str):
        return value or ""
    if isinstance(value, dt.datetime):
        value += dt.timedelta(seconds=30)
        return f"{value:%Y-%m-%d %H:%M}".removesuffix(" 00:00")
    if isinstance(value, dt.time):
        value = dt.timedelta(hours=value.hour, minutes=value.minute, seconds=value.second)
    if isinstance(value, dt.timedelta):
        return "{:02}:{:02}".format(*divmod(round(value.total_seconds() / 60), 60))
    if isinstance(value, float):
        if abs(value - round(value)) > 1e-9:
            return decimal_text(value)
        value = round(value)
    if type(value) is int and set(code := formats.get(cell._style_id, "")) == {"0"}:
        # An id shown as 00123 is stored as 123.
        return str(value).zfill(len(code))
    return str(value)
