"""Which column holds which field."""

import re
import unicodedata
from collections.abc import Sequence
from difflib import get_close_matches
from functools import cache

from slotwise.messages.mappings import FIELDS, Kind, TableMapping

_SURGEON = "consultant, operating surgeon, primary surgeon, lead surgeon, surgeon id, surgeon name"
_SPECIALTY = "speciality, service, surgical specialty, specialty name, treatment function"
_ROOM = "theatre, theater, or, or suite, or room, operating room, operating theatre, room id"
_BLOCK = "block, session, session id, block no, block number, theatre session, theatre list"
_ALIASES: dict[Kind, dict[str, str]] = {
    "cases": {
        "case_id": "case, id, case no, case number, case ref, case reference, ref, reference, "
        "encounter id, episode id, pathway id, waiting list id, waitlist id, order id, referral id",
        "urgency": "priority, category, cat, clinical priority, clinical urgency, priority code, "
        "urgency category, clinical urgency category, priority category, urgency level, "
        "priority level, p code, surgical priority",
        "complexity": "complex",
        "completeness": "records complete, record complete",
        "listed": "date listed, listed date, listed on, listing date, date added, added, added on, "
        "date on list, decision to admit, decision to admit date, dta, dta date, date of listing",
        "earliest": "earliest date, not before, ready from, ready for surgery, ready for care date",
        "due": "due date, due by, deadline, target date, breach date, treat by, latest date",
        "minutes": "duration, mins, min, length, booked time, estimated duration, est duration, "
        "expected duration, procedure duration, surgery duration, estimated minutes, case length, "
        "operating time, procedure time, estimated time, hours",
        "surgeon": _SURGEON,
        "specialty": _SPECIALTY,
        "unavailable": "unavailability, unavailable dates, dates unavailable, not available",
        "preferred": "preferred days, preferred day, preferred weekdays",
        "after": "follows, after case",
        "booked_block": f"{_BLOCK}, block id, booked session",
        "booked_start": "booked start time, scheduled start, planned start",
        "booked_date": "tci, tci date, surgery date, date of surgery, operation date, "
        "scheduled date",
        "booked_room": f"room, {_ROOM}",
        "pinned": "pin, locked, do not move",
        "patient": "patient id, patient no, patient number, mrn, hospital number, hospital no, urn",
    },
    "blocks": {
        "block_id": f"id, {_BLOCK}",
        "date": "day, block date, session date, list date",
        "room": _ROOM,
        "start": "start time, starts, from, begin, session start",
        "end": "end time, ends, to, until, finish, finish time, session end",
        "minutes": "duration, mins, min, length, available minutes, session length, hours",
        "cases": "max cases, case limit, slots, places, number of cases",
        "target": "target cases, target minutes",
        "surgeon": _SURGEON,
        "specialty": _SPECIALTY,
    },
    "surgeons": {
        "surgeon": f"id, name, {_SURGEON}",
        "date": "day",
        "minutes": "duration, mins, min, max minutes, available minutes, limit, hours",
    },
}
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
def _known(kind: Kind) -> dict[str, tuple[str, int]]:
    """By heading: its field, and a rank by which the lowest of several headings wins."""
    known = {
        key(alias): (field, 2 if alias in ("id", "day", "name") else 1)
        for field, aliases in _ALIASES[kind].items()
        for alias in aliases.split(", ")
    }
    return known | {key(field): (field, 0) for field in FIELDS[kind]}


def _recognise(kind: Kind, heading: str) -> tuple[str, int] | None:
    if len(heading) > 100:
        return None
    known, plain = _known(kind), key(_REMARK.sub("", heading))
    found = known.get(key(heading)) or known.get(plain)
    if found is None:
        found = known.get(_UNIT.sub("", plain))
        return found if found and found[0] == "minutes" else None
    return None if found[0] == "minutes" and _OTHER_UNIT.search(heading) else found


def match(kind: Kind, headings: Sequence[str], mapping: TableMapping) -> dict[str, list[int]]:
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
