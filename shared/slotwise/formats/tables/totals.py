"""Lines below or among a table's rows that are not rows of it."""

import re
from collections.abc import Sequence

_THINGS = r"(patients?|cases?|rows?|records?|entries|blocks?|sessions?|minutes|mins|hours|hrs)"
_TOTAL = re.compile(r"(grand |sub ?)?totals?\b[\s:\d]*|sum|summe|gesamt", re.IGNORECASE)
# Not "Total hip replacement", which may well begin a row.
_LABEL = re.compile(
    rf"((grand |sub[ -]?)?totals?|count|(total )?(number|no\.?))"
    rf"( of| for| on)?( the)?( {_THINGS}| waiting| listed| list| on (the )?list)*"
    rf"(\W+(n ?= ?)?\d[\d,. ]*{_THINGS}?)?\W*"
    rf"|(sub[ -]?)?totals? ?(for |[:(–-]).+|.+ (sub[ -]?)?totals?:?|\d[\d,]* {_THINGS}( .*)?",
    re.IGNORECASE,
)
_FIGURE = re.compile(rf"\d[\d.,: ]*(h|{_THINGS})?", re.IGNORECASE)
_FOOTNOTE = re.compile(
    r"# |\(?\d+ (rows?|records?|cases?)\b|end of report|page \d|"
    r"(printed|generated|exported|source|notes?)[ :]",
    re.IGNORECASE,
)


def is_total_or_footnote(row: list[str], required: Sequence[str], *, is_last: bool) -> bool:
    """`required` is what the row has in the cells that every record must fill."""
    first = next(filter(None, row))
    if _TOTAL.fullmatch(first) or (row == [first] and _FOOTNOTE.match(first)):
        return True
    if all(required) and not _LABEL.fullmatch(first[:200]):
        return False
    words = [cell for cell in row if cell and not _FIGURE.fullmatch(cell)]
    if words:
        return all(_LABEL.fullmatch(word[:200]) for word in words)
    # Bare sums are taken for such only at the foot.
    return bool(_LABEL.fullmatch(first[:200])) or (is_last and not any(required))
