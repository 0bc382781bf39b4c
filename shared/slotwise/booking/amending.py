"""What a reported change makes of a case's record, for the register and for consent alike."""

import datetime as dt
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

from slotwise.domain import health
from slotwise.domain.catalogue import Catalogue
from slotwise.domain.errors import Rejected
from slotwise.domain.records import MAX_LINKED_CASES, ListedCase
from slotwise.domain.settings import ListSettings
from slotwise.domain.values import MAX_UNAVAILABLE_SPANS, merge_spans
from slotwise.messages import hospital

Change = hospital.CaseSet | hospital.CaseChanged | hospital.CaseUnavailable
LISTED_ALREADY = "this case is listed already; send case.changed to change it"


class Amended(NamedTuple):
    case: ListedCase
    # Whether the event asks for the booking in `case.booked_block`, or only repeats it.
    books: bool


def amend(
    before: ListedCase,
    event: Change,
    settings: ListSettings,
    today: dt.date,
    catalogue: Catalogue,
    edition: int,
) -> Amended:
    changes = _changes(before, event)
    if changes.get("booked_block", before.booked_block) != before.booked_block:
        changes = {"booked_start": None, **changes}
    case = health.amend(before, changes, settings, today, catalogue, keeps_rises=edition >= 2)
    # A file imported again repeats a booking that may since have been moved, with consent.
    repeats = isinstance(event, hospital.CaseSet) and (
        (case.booked_block, case.booked_start) == (before.booked_block, before.booked_start)
    )
    return Amended(case, bool(changes.get("booked_block")) and not repeats)


def _changes(before: ListedCase, event: Change) -> dict[str, Any]:
    if not isinstance(event, hospital.CaseUnavailable):
        return {name: value for name, value in event.given().items() if name != "expected_revision"}
    spans = merge_spans(before.unavailable + event.dates)
    if len(spans) > MAX_UNAVAILABLE_SPANS:
        raise Rejected(f"a case has at most {MAX_UNAVAILABLE_SPANS} unavailable ranges")
    return {"unavailable": spans}


def link_fault(
    case_id: str, leader: str, leader_of: Callable[[str], str | None], followers: Mapping[str, str]
) -> str | None:
    """Why the case may not follow this leader."""
    if followers.get(leader, case_id) != case_id:
        return "another case already follows the case in `after`"
    length = 1
    ahead: str | None = leader
    # Bounded, as a register that is behind consent may hold a ring for a moment.
    while ahead and length <= MAX_LINKED_CASES:
        if ahead == case_id:
            return "`after` would make the case follow itself"
        length += 1
        ahead = leader_of(ahead)
    behind: str | None = case_id
    while (behind := followers.get(behind or "")) and length <= MAX_LINKED_CASES:
        length += 1
    if length > MAX_LINKED_CASES:
        return f"at most {MAX_LINKED_CASES} cases can be linked in a row"
    return None
