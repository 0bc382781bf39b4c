"""Opens a workbook with no more of its styles than their number formats.

Copying between workbooks piles up styles by the ten thousand. openpyxl would make objects of them
all, and refuses the whole workbook for one font or colour that it does not know.
"""

import io
import zipfile
from collections.abc import Callable
from typing import Any

from openpyxl.reader.excel import ExcelReader
from openpyxl.styles.numbers import BUILTIN_FORMATS, is_date_format, is_timedelta_format
from openpyxl.xml.constants import ARC_STYLE
from openpyxl.xml.functions import fromstring


def number_formats(archive: zipfile.ZipFile) -> dict[int, str]:
    """By the number of a cell's style. Those that are "General" are left out."""
    if ARC_STYLE not in archive.namelist():
        return {}
    root = fromstring(archive.read(ARC_STYLE))
    codes = {str(number): code for number, code in BUILTIN_FORMATS.items() if number}
    for own in root.iterfind("{*}numFmts/{*}numFmt"):
        codes[own.get("numFmtId", "")] = own.get("formatCode", "")
    styles = enumerate(root.iterfind("{*}cellXfs/{*}xf"))
    return {style: code for style, each in styles if (code := codes.get(each.get("numFmtId", "0")))}


def load(data: bytes, formats: dict[int, str], *, results: bool) -> Any:
    """With `results`, a formula's cell gives its last result."""

    def styles_that(are: Callable[[str], bool]) -> set[int]:
        codes = set(filter(are, set(formats.values())))
        return {style for style, code in formats.items() if code in codes}

    reader: Any = ExcelReader(io.BytesIO(data), read_only=True, data_only=results, keep_links=False)
    reader.read_manifest()
    reader.read_strings()
    reader.read_workbook()
    reader.wb._date_formats = styles_that(is_date_format)
    reader.wb._timedelta_formats = styles_that(is_timedelta_format)
    reader.read_worksheets()
    return reader.wb
