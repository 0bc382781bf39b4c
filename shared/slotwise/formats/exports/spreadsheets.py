"""Rows as CSV or xlsx, with no cell that a spreadsheet would run as a formula."""

import csv
import datetime as dt
import io
from collections.abc import Iterable, Sequence

from slotwise.formats.inert import decimal_text, guarded, unguarded

Cell = str | float | dt.date | dt.time | None


def _inert(cell: Cell) -> str:
    if isinstance(cell, dt.time):
        return f"{cell:%H:%M}"
    if isinstance(cell, float):
        return decimal_text(cell)
    return "" if cell is None else guarded(str(cell))


def to_csv(headings: Sequence[str], rows: Iterable[Sequence[Cell]]) -> str:
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    writer.writerow(map(_inert, headings))
    writer.writerows(map(_inert, row) for row in rows)
    return text.getvalue()


def to_xlsx(
    title: str, headings: Sequence[str], rows: Iterable[Sequence[Cell]], about: str = ""
) -> bytes:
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
            # A text cell needs no guard, unless reading it again would take one off.
            text = value if unguarded(value) == value else guarded(value)
            cell = WriteOnlyCell(sheet, ILLEGAL_CHARACTERS_RE.sub(" ", text))
            cell.data_type = "s"
            if guarded(value) != value:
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
    if about:
        book.create_sheet("About").append([about])
    file = io.BytesIO()
    book.save(file)
    return file.getvalue()
