"""Rows as CSV or xlsx, with no cell that a spreadsheet would run as a formula."""

import csv
import datetime as dt
import io
import re
from collections.abc import Iterable, Sequence

Cell = str | int | dt.date | dt.time | None

# Apostrophes count too, so that the reader can tell ours from the user's and take it off again.
_FORMULA = re.compile(r"[\t\r\n]|\s*'*[=+\-@\uff1d\uff0b\uff0d\uff20]")
# Where semicolons separate, a spreadsheet starts a new cell in the middle of ours.
_INNER_FORMULA = re.compile(r"([;\t\r\n][ \"]*)(?='*[=+\-@])")
_NEGATIVE_NUMBER = re.compile(r"-\d+([.,]\d+)?")


def _inert(cell: Cell) -> str:
    if isinstance(cell, dt.time):
        return f"{cell:%H:%M}"
    text = "" if cell is None else str(cell)
    if _NEGATIVE_NUMBER.fullmatch(text):
        return text
    return ("'" if _FORMULA.match(text) else "") + _INNER_FORMULA.sub(r"\1'", text)


def to_csv(headings: Sequence[str], rows: Iterable[Sequence[Cell]]) -> str:
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    writer.writerow(map(_inert, headings))
    writer.writerows(map(_inert, row) for row in rows)
    return text.getvalue()


def to_xlsx(title: str, headings: Sequence[str], rows: Iterable[Sequence[Cell]]) -> bytes:
    # Imported here, as openpyxl is slow to load and CSV does not need it.
    from openpyxl import Workbook
    from openpyxl.cell import WriteOnlyCell
    from openpyxl.cell.cell import ILLEGAL_CHARACTERS_RE
    from openpyxl.styles import Font
    from openpyxl.utils import get_column_letter

    book = Workbook(write_only=True)
    sheet = book.create_sheet(title)
    sheet.freeze_panes = "A2"
    for column, heading in enumerate(headings, start=1):
        sheet.column_dimensions[get_column_letter(column)].width = max(14, len(heading[:40]) + 2)

    def typed(value: Cell, font: Font | None = None) -> object:
        if isinstance(value, dt.time):
            cell = WriteOnlyCell(sheet)
            cell.value = value
            cell.number_format = "hh:mm"
        elif isinstance(value, str):
            cell = WriteOnlyCell(sheet, ILLEGAL_CHARACTERS_RE.sub(" ", value))
            cell.data_type = "s"
            if _FORMULA.match(value):
                # Keeps it text even when someone edits the cell.
                cell.quotePrefix = True
            if font:
                cell.font = font
        else:
            return value
        return cell

    sheet.append([typed(heading, Font(bold=True)) for heading in headings])
    for row in rows:
        sheet.append([typed(value) for value in row])
    file = io.BytesIO()
    book.save(file)
    return file.getvalue()
