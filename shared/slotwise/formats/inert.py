"""Text that no spreadsheet runs as a formula, and the way back from it."""

import re

# Apostrophes count too, so that ours can be told from the user's and taken off again.
_FORMULA = r"'*[=+\-@\uff1d\uff0b\uff0d\uff20]"
# Where semicolons separate, a spreadsheet starts a new cell in the middle of ours.
_CELL_START = r'((?:^|[;\t\r\n])[\s"]{0,64})'
_UNGUARDED = re.compile(f"{_CELL_START}(?={_FORMULA})")
_GUARDED = re.compile(f"{_CELL_START}'(?={_FORMULA})")
_NEGATIVE_NUMBER = re.compile(r"-\d+([.,]\d+)?")
# How other programs keep an id's leading zeros.
_TEXT_FORMULA = re.compile(r'="([^"]*)"')


def decimal_text(number: float) -> str:
    """Never with three decimals, which would look like thousands."""
    return re.sub(r"\.\d{3}$", r"\g<0>0", repr(number))


def guarded(text: str) -> str:
    return text if _NEGATIVE_NUMBER.fullmatch(text) else _UNGUARDED.sub(r"\1'", text)


def unguarded(text: str) -> str:
    if text.startswith("=") and (found := _TEXT_FORMULA.fullmatch(text)):
        return found[1]
    return _GUARDED.sub(r"\1", text) if "'" in text else text
