"""Answers that a browser saves as a file."""

from collections.abc import Iterable, Sequence
from typing import Literal

from fastapi import Response

from slotwise.formats.exports.spreadsheets import Cell, to_csv, to_xlsx

Suffix = Literal["csv", "xlsx"]

_XLSX = "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet"


def download(data: bytes, media_type: str, filename: str) -> Response:
    disposition = f'attachment; filename="{filename}"'
    return Response(data, media_type=media_type, headers={"Content-Disposition": disposition})


def spreadsheet(
    filename: str,
    title: str,
    headings: Sequence[str],
    rows: Iterable[Sequence[Cell]],
    about: str = "",
) -> Response:
    """CSV or a workbook, as the name says. Only a workbook has a place for `about`."""
    if filename.endswith(".xlsx"):
        return download(to_xlsx(title, headings, rows, about), _XLSX, filename)
    # Without a byte-order mark, Excel takes UTF-8 for the local code page.
    return download(to_csv(headings, rows).encode("utf-8-sig"), "text/csv", filename)
