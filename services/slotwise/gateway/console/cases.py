"""Cases as the console's tables show them, which are at risk, and searching among them."""

import datetime as dt
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, Literal

from pydantic import BaseModel, Field

from slotwise.domain.entry import ClosedCase, Entry, Status
from slotwise.domain.records import Block, ListedCase
from slotwise.domain.schedule import Schedule
from slotwise.gateway import views
from slotwise.gateway.console import needs
from slotwise.gateway.console.paging import Slice, slice_of
from slotwise.planning.giving_way import is_shut_out
from slotwise.runtime.horizon import Horizon

Risk = Literal["overdue", "late", "undated"]
CASES_PER_PAGE = 50


def risk_of(entry: Entry, today: dt.date, last_date: dt.date) -> Risk | None:
    """A date that is only offered does not rescue a booking that is too late."""
    due = entry.due
    if entry.status == "awaiting_outcome":
        return None
    if due < today:
        return "overdue"
    if held := entry.booking or entry.offer:
        return "late" if held.place.date > due else None
    return "undated" if due <= last_date or is_shut_out(entry) else None


def at_risk(schedule: Schedule) -> list[Entry]:
    today, last_date = schedule.today, schedule.last_date
    return [entry for entry in schedule.entries.values() if risk_of(entry, today, last_date)]


@dataclass(frozen=True)
class CaseRow:
    case: ListedCase
    status: str
    due: dt.date
    booking: views.BookingView | None = None
    offer: views.OfferView | None = None
    risk: Risk | None = None
    reason: str | None = None
    # Null once the case is closed.
    entry: Entry | None = None
    closed: ClosedCase | None = None
    # The cases whose offers commit together with this one's.
    partners: tuple["CaseRow", ...] = ()


def case_row(schedule: Schedule, record: Entry | ClosedCase) -> CaseRow:
    if isinstance(record, ClosedCase):
        booking = views.booking_view(schedule, record.booking) if record.booking else None
        status = "assumed" if record.is_assumed else record.outcome
        return CaseRow(record.case, status, record.case.due, booking, closed=record)
    partners = (schedule.entries[id] for id in record.offer.partners) if record.offer else ()
    rows = tuple(_open_row(schedule, partner) for partner in partners if partner.offer)
    return replace(_open_row(schedule, record), partners=rows)


def _open_row(schedule: Schedule, entry: Entry) -> CaseRow:
    view = views.case_view(schedule, entry)
    risk = risk_of(entry, schedule.today, schedule.last_date)
    return CaseRow(
        entry.case, view.status, view.due, view.booking, view.offer, risk, view.reason, entry
    )


def undated(schedule: Schedule) -> list[Entry]:
    """Those in review too: they have no date either."""
    return [entry for entry in schedule.entries.values() if entry.place is None]


class Search(BaseModel):
    """An empty value, as a form sends it, is no filter."""

    q: str = Field("", max_length=200)
    status: Status | Literal["", "risk", "pinned", "closed"] = ""
    urgency: Literal["", "1", "2", "3"] = ""
    surgeon: str = ""
    specialty: str = ""
    sort: Literal["due", "listed", "urgency", "date", "case"] = "due"
    page: int = Field(1, ge=1)

    @property
    def narrows(self) -> bool:
        return any((self.q, self.status, self.urgency, self.surgeon, self.specialty))

    def matches(self, case: ListedCase, words: list[str]) -> bool:
        if words:
            text = f"{case.case_id} {case.surgeon or ''} {case.specialty or ''}"
            text = f"{text} {case.procedure or ''}".casefold()
            if not all(word in text for word in words):
                return False
        return (
            self.urgency in ("", str(case.urgency))
            and self.surgeon in ("", case.surgeon)
            and self.specialty in ("", case.specialty)
        )


def _date(record: Entry | ClosedCase) -> dt.date:
    held = record.booking or (record.offer if isinstance(record, Entry) else None)
    return held.place.date if held else dt.date.max


def _due(record: Entry | ClosedCase) -> dt.date:
    return record.due if isinstance(record, Entry) else record.case.due


_ORDERS: dict[str, Callable[[Entry | ClosedCase], Any]] = {
    "due": _due,
    "listed": lambda record: record.case.listed,
    "urgency": lambda record: (-record.case.urgency, _due(record)),
    "date": _date,
    "case": lambda record: record.case.case_id.casefold(),
}


def _with_status(horizon: Horizon, status: str) -> list[Entry | ClosedCase]:
    entries = horizon.schedule.entries.values()
    match status:
        case "":
            return [*entries]
        case "closed":
            return [*horizon.closed.values()]
        case "waiting":
            return [*undated(horizon.schedule)]
        case "risk":
            return [*at_risk(horizon.schedule)]
        case "pinned":
            return [entry for entry in entries if entry.case.pinned]
        case "offered":
            return [entry for entry in entries if entry.offer]
    return [entry for entry in entries if entry.status == status]


def find(horizon: Horizon, search: Search) -> Slice[CaseRow]:
    words, order = search.q.casefold().split(), _ORDERS[search.sort]
    found = [r for r in _with_status(horizon, search.status) if search.matches(r.case, words)]
    found.sort(key=lambda record: (order(record), record.case.serial))
    return slice_of(found, search.page, CASES_PER_PAGE, lambda r: case_row(horizon.schedule, r))


def names(horizon: Horizon) -> dict[str, list[str]]:
    """By field, the values that the list knows, for filters and suggestions."""
    schedule = horizon.schedule
    records: list[Block | ListedCase] = [
        *schedule.blocks.values(),
        *(entry.case for entry in schedule.entries.values()),
    ]
    return needs.suggestions(horizon) | {
        "surgeon": sorted({record.surgeon for record in records if record.surgeon}),
        "specialty": sorted({record.specialty for record in records if record.specialty}),
    }
