"""A live list as tables and appointments. The tables can be edited and imported again."""

from slotwise.domain.entry import Booking, Entry, Offer
from slotwise.domain.records import Block, SurgeonDay
from slotwise.domain.schedule import Schedule
from slotwise.domain.values import format_span
from slotwise.formats.appointments import Appointment, appointment_of
from slotwise.formats.exports.spreadsheets import Cell
from slotwise.messages.mappings import Kind

Grid = tuple[list[str], list[list[Cell]]]

_PLAIN = (
    "urgency", "complexity", "completeness", "listed", "earliest", "due", "minutes", "surgeon",
    "specialty", "after",
)  # fmt: skip
# An offer has columns of its own, so that importing the file cannot turn it into a booking.
_PLACES = [
    f"{kind}_{part}"
    for kind in ("booked", "offered")
    for part in ("date", "block", "room", "start")
]


def _appointment(schedule: Schedule, entry: Entry, held: Booking | Offer) -> Appointment:
    block, booked = schedule.blocks.get(held.place.block_id), isinstance(held, Booking)
    return appointment_of(schedule.settings, entry.case, held.place, block, booked=booked)


def _in_turn(schedule: Schedule) -> list[Entry]:
    return sorted(schedule.entries.values(), key=lambda entry: entry.case.turn)


def appointments(schedule: Schedule) -> list[Appointment]:
    return [
        _appointment(schedule, entry, held)
        for entry in _in_turn(schedule)
        for held in (entry.booking, entry.offer)
        if held
    ]


def _case_row(schedule: Schedule, entry: Entry) -> list[Cell]:
    case = entry.case
    row: list[Cell] = [case.case_id, entry.status]
    for held in (entry.booking, entry.offer):
        if held:
            at = _appointment(schedule, entry, held)
            row += [at.date, at.block_id, at.room, at.start.time() if at.start else None]
        else:
            row += [None] * 4
    return [
        *row,
        *(getattr(case, name) for name in _PLAIN),
        " ".join(map(format_span, case.unavailable)) or None,
        " ".join(case.preferred) or None,
        "yes" if case.pinned else None,
        entry.unplaced.text if entry.unplaced and not entry.place else None,
    ]


def grid(schedule: Schedule, kind: Kind) -> Grid:
    if kind == "cases":
        last = ("unavailable", "preferred", "pinned", "reason")
        rows = [_case_row(schedule, entry) for entry in _in_turn(schedule)]
        return ["case_id", "status", *_PLACES, *_PLAIN, *last], rows
    if kind == "blocks":
        blocks = sorted(schedule.blocks.values(), key=lambda block: (block.date, block.block_id))
        return list(Block.model_fields), [[value for _, value in block] for block in blocks]
    days = sorted(schedule.surgeon_minutes.items())
    return list(SurgeonDay.model_fields), [[*key, minutes] for key, minutes in days]
