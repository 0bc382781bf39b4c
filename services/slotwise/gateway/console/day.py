"""One date's theatre lists: who is still to be operated on, and what became of the others."""

import datetime as dt
from collections import defaultdict
from dataclasses import dataclass

from slotwise.booking.visits import visits_on
from slotwise.domain.entry import Entry
from slotwise.domain.outcomes import Spot, Visit
from slotwise.domain.records import ListedCase
from slotwise.gateway.console import board
from slotwise.gateway.loads import Loads
from slotwise.runtime.horizon import Horizon


@dataclass(frozen=True)
class Line:
    """An open booking has an `entry`, and one that is over a `visit`."""

    case: ListedCase
    place: Spot
    entry: Entry | None = None
    visit: Visit | None = None

    @property
    def needs_outcome(self) -> bool:
        return self.visit is None or self.visit.outcome == "assumed"


@dataclass(frozen=True)
class TheatreList:
    block_id: str
    room: str | None
    # Null once the block has gone.
    item: board.LoadedBlock | None
    lines: list[Line]
    offers: list[board.Seat]


def _in_order(lines: list[Line]) -> list[Line]:
    """By start. Cases without one come last, a linked case directly behind its leader."""
    cases = {line.case.case_id: line.case for line in lines}

    def turn(line: Line) -> tuple[float, int, int]:
        first, behind = line.case, 0
        while first.after in cases and behind < len(cases):
            first, behind = cases[first.after], behind + 1
        start = line.place.starts_at
        return start.timestamp() if start else float("inf"), first.serial, behind

    return sorted(lines, key=turn)


def theatre_lists(horizon: Horizon, date: dt.date) -> list[TheatreList]:
    schedule, loads = horizon.schedule, Loads(horizon)
    lines: dict[str, list[Line]] = defaultdict(list)
    for visit in visits_on(horizon, date):
        lines[visit.spot.block_id].append(Line(visit.case, visit.spot, visit=visit))
    for entry in schedule.entries.values():
        # An operation that starts past midnight is on its block's list.
        if entry.booking and 0 <= (entry.booking.place.date - date).days <= 1:
            place = entry.booking.place
            spot = Spot.of(schedule.settings, schedule.blocks.get(place.block_id), place)
            if spot.date == date:
                lines[spot.block_id].append(Line(entry.case, spot, entry))
    lists = [
        TheatreList(
            block.block_id,
            block.room,
            board.loaded(horizon, block, loads),
            _in_order(lines.pop(block.block_id, [])),
            [seat for seat in board.running_order(schedule, block) if seat.is_offer],
        )
        for block in board.in_order(schedule.blocks_on(date))
    ]
    gone = sorted(lines.items())
    return lists + [TheatreList(id, it[0].place.room, None, _in_order(it), []) for id, it in gone]
