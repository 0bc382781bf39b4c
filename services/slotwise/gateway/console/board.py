"""Theatre time laid out by week, day and room, with its load against its target."""

import datetime as dt
from collections.abc import Iterable
from dataclasses import dataclass

from slotwise.booking.naming import known_names
from slotwise.domain import rules
from slotwise.domain.closures import Closure
from slotwise.domain.entry import Entry, Placement
from slotwise.domain.records import Block
from slotwise.domain.schedule import Schedule
from slotwise.gateway import views
from slotwise.gateway.console import wording
from slotwise.gateway.console.cases import CaseRow, case_row
from slotwise.gateway.loads import Load, Loads
from slotwise.runtime.horizon import Horizon

WEEKS_SHOWN = 5
# A hospital with many theatres sees fewer weeks at once, which keeps the page quick.
BLOCKS_SHOWN = 150

_WORKING_DAYS = 5
_OVERRIDE_CHOICES = 200


@dataclass(frozen=True)
class LoadedBlock:
    block: Block
    load: Load
    hours: str


@dataclass(frozen=True)
class Day:
    date: dt.date
    # One list for each of the week's rooms, so that a room keeps its row.
    rooms: list[list[LoadedBlock]]
    # By unit, as cases and minutes cannot be added up.
    totals: dict[str, tuple[int, int]]
    closures: list[Closure]


@dataclass(frozen=True)
class Week:
    monday: dt.date
    days: list[Day]


@dataclass(frozen=True)
class Board:
    weeks: list[Week]
    earlier: dt.date | None
    later: dt.date | None


def _hours(schedule: Schedule, block: Block) -> str:
    if block.start is None:
        return ""
    if not block.minutes or block.minutes >= 1440:
        return f"from {block.start:%H:%M}"
    settings = schedule.settings
    end = settings.local(settings.minute(block.date, block.start) + block.minutes)
    return f"{block.start:%H:%M}–{end:%H:%M}"


def loaded(horizon: Horizon, block: Block, loads: Loads | None = None) -> LoadedBlock:
    return LoadedBlock(block, (loads or Loads(horizon)).of(block), _hours(horizon.schedule, block))


def coming_blocks(schedule: Schedule, **wanted: str) -> list[Block]:
    """From today on and in order, where each field that is given and not empty matches."""
    blocks = [
        block
        for block in schedule.blocks.values()
        if block.date >= schedule.today
        and all(value in ("", getattr(block, field)) for field, value in wanted.items())
    ]
    return in_order(blocks)


def in_order(blocks: Iterable[Block]) -> list[Block]:
    return sorted(blocks, key=lambda b: (b.date, b.room or "", b.start or dt.time(), b.block_id))


def names(schedule: Schedule) -> dict[str, list[str]]:
    """The rooms, surgeons and specialties that the list knows, for filters and suggestions."""
    return {
        field: sorted({*known_names(schedule, field)}) for field in ("room", "surgeon", "specialty")
    }


def _monday(date: dt.date) -> dt.date:
    return date - dt.timedelta(days=date.weekday())


def lay_out(horizon: Horizon, loads: Loads, blocks: list[Block], first: dt.date | None) -> Board:
    """The weeks that have blocks, from the one that holds `first`."""
    by_week: dict[dt.date, list[Block]] = {}
    for block in blocks:
        by_week.setdefault(_monday(block.date), []).append(block)
    begins = _monday(first or horizon.schedule.today)
    before = [monday for monday in by_week if monday < begins]
    rest = [monday for monday in by_week if monday >= begins]
    shown = _fitting(rest, by_week)
    weekdays = sorted(
        {*range(_WORKING_DAYS), *(b.date.weekday() for monday in shown for b in by_week[monday])}
    )
    return Board(
        weeks=[_week(horizon, loads, monday, by_week[monday], weekdays) for monday in shown],
        earlier=min(_fitting(before[::-1], by_week), default=None),
        later=min(rest[len(shown) :], default=None),
    )


def _fitting(mondays: list[dt.date], by_week: dict[dt.date, list[Block]]) -> list[dt.date]:
    shown = mondays[:WEEKS_SHOWN]
    while len(shown) > 1 and sum(len(by_week[monday]) for monday in shown) > BLOCKS_SHOWN:
        shown.pop()
    return shown


def _week(
    horizon: Horizon, loads: Loads, monday: dt.date, blocks: list[Block], weekdays: list[int]
) -> Week:
    rooms = sorted({block.room or "" for block in blocks})
    days = []
    for weekday in weekdays:
        date = monday + dt.timedelta(days=weekday)
        by_room: dict[str, list[LoadedBlock]] = {room: [] for room in rooms}
        totals: dict[str, tuple[int, int]] = {}
        for item in (loaded(horizon, block, loads) for block in blocks if block.date == date):
            by_room[item.block.room or ""].append(item)
            used, target = totals.get(item.load.unit, (0, 0))
            totals[item.load.unit] = used + item.load.used, target + item.load.target
        days.append(Day(date, list(by_room.values()), totals, horizon.schedule.closures.on(date)))
    return Week(monday, days)


def blocks_with_room(schedule: Schedule, entry: Entry) -> dict[str, str]:
    """Where a coordinator could book this case: each block's id and label, the soonest first."""
    choices: dict[str, str] = {}
    for block in coming_blocks(schedule):
        place = rules.seat_override(schedule, schedule.ledger, entry, block.block_id, None)
        if isinstance(place, Placement):
            parts = (wording.day(block.date), wording.block_name(block), _hours(schedule, block))
            choices[block.block_id] = ", ".join(filter(None, parts))
            if len(choices) == _OVERRIDE_CHOICES:
                break
    return choices


@dataclass(frozen=True)
class Seat:
    row: CaseRow
    place: views.PlaceView
    is_offer: bool


def running_order(schedule: Schedule, block: Block) -> list[Seat]:
    """By start. Cases without one come last, a linked case directly behind its leader."""

    def turn(case_id: str) -> tuple[int, int]:
        chain = [entry.case_id for entry in schedule.chain(case_id)]
        return schedule.entries[chain[0]].case.serial, chain.index(case_id)

    holds = sorted(
        schedule.ledger.load(block.block_id).holds,
        key=lambda h: (h.place.start_minute is None, h.place.start_minute or 0, turn(h.case_id)),
    )
    return [
        Seat(
            case_row(schedule, schedule.entries[hold.case_id]),
            views.place_view(schedule, hold.place),
            hold.is_offer,
        )
        for hold in holds
    ]
