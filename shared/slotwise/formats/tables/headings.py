"""Which column holds which field."""

import re
import unicodedata
from collections.abc import Sequence
from difflib import get_close_matches
from functools import cache

from slotwise.domain.values import Holds
from slotwise.messages.mappings import COLUMNS, Readable, TableMapping

_VAGUE = ("id", "day", "name")
_REMARK = re.compile(r"\(.*?\)|\[.*?\]")
_UNIT = re.compile(r"(in)?(minutes|mins|min|hours|hrs)$")
_HOURS = re.compile(r"(hours?|hrs?)\W*$|[(\[_ ]h[)\]]?$", re.IGNORECASE)
_OTHER_UNIT = re.compile(r"[(\[](in )?(days?|nights?|weeks?|s|secs?|seconds)[)\]]", re.IGNORECASE)


def key(text: str) -> str:
    """Text without its case, accents, spaces and punctuation."""
    text = unicodedata.normalize("NFKD", text.replace("#", "no")).casefold()
    return "".join(filter(str.isalnum, text))


def counts_hours(heading: str) -> bool:
    return bool(_HOURS.search(heading))


@cache
def _known(kind: Readable) -> dict[str, tuple[str, int]]:
    """By heading: its field, and a rank by which the lowest of several headings wins."""
    known = {
        key(alias): (name, 1 + place if name == "procedure" else 1 + (key(alias) in _VAGUE))
        for name, field in COLUMNS[kind].items()
        # A procedure's code and its description are no rivals: either will do.
        for place, alias in enumerate(field.headings.split(", "))
        if alias
    }
    return known | {key(field): (field, 0) for field in COLUMNS[kind]}


def _recognise(kind: Readable, heading: str) -> tuple[str, int] | None:
    if len(heading) > 100:
        return None
    known, plain = _known(kind), key(_REMARK.sub("", heading))
    exact = known.get(key(heading)) or known.get(plain)
    found = exact or known.get(_UNIT.sub("", plain))
    if found and COLUMNS[kind][found[0]].holds is Holds.MINUTES:
        return None if exact and _OTHER_UNIT.search(heading) else found
    return exact


def match(kind: Readable, headings: Sequence[str], mapping: TableMapping) -> dict[str, list[int]]:
    """Each field's column. Where it has several, the headings alone cannot decide."""
    found: dict[str, list[int]] = {}
    for field, wanted in mapping.columns.items():
        if wanted:
            columns = [i for i, heading in enumerate(headings) if heading == wanted] or [
                i for i, heading in enumerate(headings) if heading and key(heading) == key(wanted)
            ]
            if columns:
                found[field] = columns
    taken = {column for columns in found.values() for column in columns}
    ranks: dict[str, int] = {}
    for column, heading in enumerate(headings):
        if heading and column not in taken and (known := _recognise(kind, heading)):
            field, rank = known
            if field not in mapping.columns and rank <= ranks.get(field, rank):
                found[field] = [*found[field], column] if ranks.get(field) == rank else [column]
                ranks[field] = rank
    return found


def resembles(heading: str, fields: Sequence[str]) -> str | None:
    """The field of which this heading may be a misspelling."""
    return next(iter(get_close_matches(key(heading[:100]), fields, n=1, cutoff=0.8)), None)
