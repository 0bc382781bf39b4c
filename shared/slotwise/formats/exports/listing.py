"""A live list as tables and appointments. The tables can be edited and imported again."""

from collections.abc import Iterable
from typing import Any, Literal

from slotwise.domain.entry import Booking, ClosedCase, Entry, Offer
from slotwise.domain.fields import Column, columns_of
from slotwise.domain.records import Case
from slotwise.domain.schedule import Schedule
from slotwise.formats.appointments import Appointment, appointment_of
from slotwise.formats.exports.spreadsheets import Cell
from slotwise.messages.mappings import TABLES, Kind, LiveList

Grid = tuple[list[str], list[list[Cell]]]

Export = Kind | Literal["closed"]

LEFT_OUT: dict[Export, str] = {
    "cases": "closed cases, hospital numbers, history, declined dates and the settings. Offers are "
    "shown, but importing the file does not make them again",
    "closed": "open cases, erased cases, hospital numbers, and all but the last 20,000 to close",
    "blocks": "cancelled blocks, past blocks that the list has let go, and who is booked in each",
    "surgeons": "days that have no limit",
    "resources": "what is in use on each day",
    "procedures": "procedures that cases name but the catalogue lacks",
    "closures": "those that ended over 35 days ago, and cancelled blocks",
}
# An offer has columns of its own, so that importing the file cannot turn it into a booking.
_PLACES = {
    kind: [f"{kind}_{part}" for part in ("date", "block", "room", "start")]
    for kind in ("booked", "offered")
}
# Programs may read these by position, so any other field comes after them.
_CASES_BEGIN = (
    "case_id", "status", *_PLACES["booked"], *_PLACES["offered"], "urgency", "complexity",
    "completeness", "listed", "earliest", "due", "minutes", "surgeon", "specialty", "after",
    "unavailable", "preferred", "pinned", "reason",
)  # fmt: skip


def _appointment(schedule: Schedule, entry: Entry, held: Booking | Offer) -> Appointment:
    block, booked = schedule.blocks.get(held.place.block_id), isinstance(held, Booking)
    return appointment_of(schedule.settings, entry.case, held.place, block, booked=booked)


def appointments(schedule: Schedule) -> list[Appointment]:
    return [
        _appointment(schedule, entry, held)
        for entry in sorted(schedule.entries.values(), key=lambda entry: entry.case.turn)
        for held in (entry.booking, entry.offer)
        if held
    ]


def _standing(schedule: Schedule, entry: Entry) -> dict[str, Cell]:
    reason = entry.unplaced.text if entry.unplaced and not entry.place else None
    cells: dict[str, Cell] = {"status": entry.status, "reason": reason}
    for names, held in zip(_PLACES.values(), (entry.booking, entry.offer), strict=True):
        at = _appointment(schedule, entry, held) if held else None
        place = (at.date, at.block_id, at.room, at.start and at.start.time()) if at else [None] * 4
        cells.update(zip(names, place, strict=True))
    return cells


def _cell(field: Column, value: Any) -> Any:
    if isinstance(value, bool):
        # An empty cell is read as the default.
        return "yes" if value else None if field.default is False else "no"
    return " ".join(value) or None if isinstance(value, tuple) else value


def grid(live: LiveList, kind: Kind) -> Grid:
    schedule = live.schedule
    fields = [f for f in columns_of(TABLES[kind].record).values() if "export" not in f.omit]
    first = _CASES_BEGIN if kind == "cases" else ()
    headings, rows = list(dict.fromkeys((*first, *(field.name for field in fields)))), []
    for record in TABLES[kind].held(live):
        values = record.model_dump(by_alias=True)
        cells = {field.name: _cell(field, values[field.name]) for field in fields}
        if kind == "cases":
            cells |= _standing(schedule, schedule.entries[values["case_id"]])
        rows.append([cells[heading] for heading in headings])
    return headings, rows


def closed_grid(cases: Iterable[ClosedCase]) -> Grid:
    """The last to close first. Its status keeps a row from being listed if it is imported."""
    fields = [f for f in columns_of(Case).values() if "export" not in f.omit]
    fields = [f for f in fields if f.name != "case_id" and not f.name.startswith("booked_")]
    headings = ["case_id", "status", "closed_on", "assumed", "reason", "last_booked_for"]
    headings += ["actual_minutes", *(field.name for field in fields)]
    rows: list[list[Cell]] = []
    for closed in sorted(cases, key=lambda each: (each.on, each.case.serial), reverse=True):
        values, booked = closed.case.as_given().model_dump(), closed.as_entry().booked_on
        ending: list[Cell] = [closed.outcome, closed.on, "yes" if closed.is_assumed else None]
        ending += [closed.reason, booked, closed.actual_minutes]
        rows.append([closed.case.case_id, *ending, *(_cell(f, values[f.name]) for f in fields)])
    return headings, rows
