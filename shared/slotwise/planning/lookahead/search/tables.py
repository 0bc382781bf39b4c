"""The rulebook as the search reads it: for each thing that a case takes, a pool in each row.

A row is a slot: one block on one date. Cases that are alike share their tables, and all of this
holds for as long as the room does.
"""

import datetime as dt
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, cast

import numpy as np

from slotwise.domain.records import Block, Case
from slotwise.domain.rulebook.shapes import Quota, Timeline, Values
from slotwise.domain.values import DAY, DAY_MINUTES
from slotwise.planning.lookahead.search.kernel.state import Slot
from slotwise.planning.lookahead.search.records import dtype_of
from slotwise.planning.room import NO_POOL, Indexes, Match, Room

Line = tuple[Timeline, str]
# A change of the clocks can move the end of a block by this much.
_CLOCK_CHANGE_MINUTES = 60


@dataclass(frozen=True, eq=False)
class Lane:
    """The slots that some jobs could have, in order of date."""

    slots: Indexes
    columns: Indexes
    # The dates that it has, as days from today, and the rows from and until which each runs.
    days: Indexes
    rows: Indexes
    ends: Indexes
    day_of_row: Indexes
    # Whether its jobs have start times in each row.
    is_timed: Any


@dataclass(frozen=True, eq=False)
class Table:
    """For each row of a lane, a pool of the room or a line, or else `NO_POOL`."""

    numbers: Indexes
    lane: Lane
    # Whether the date alone decides it.
    is_daily: bool


class OnLine(NamedTuple):
    table: Table
    units: int
    is_whole_block: bool


class _UnknownBlock:
    def __getattr__(self, name: str) -> None:
        raise LookupError(name)


def _table(numbers: Indexes, lane: Lane) -> Table:
    on_first_row = np.repeat(numbers[lane.rows], lane.ends - lane.rows)
    return Table(numbers, lane, bool((numbers == on_first_row).all()))


def _tables(rows: Sequence[Sequence[int]], lane: Lane) -> list[Table]:
    return [
        _table(np.array([row[at] if at < len(row) else NO_POOL for row in rows], np.intp), lane)
        for at in range(max(map(len, rows), default=0))
    ]


def lines_in_any_block(timeline: Timeline, values: Values) -> Sequence[str] | None:
    """None if they depend on the block. Most do not, which saves asking for every one."""
    try:
        return timeline.lines(cast(Block, _UnknownBlock()), *values)
    except LookupError:
        return None


class Tables:
    def __init__(self, room: Room) -> None:
        self.room, self._settings = room, room.schedule.settings
        self.slots = np.sort(np.array(list(self._slots()), dtype_of(Slot)), order=["day", "column"])
        self.overhang = max(map(self._overhang, room.schedule.blocks.values()), default=0)
        self.open_minutes = self._open_minutes()
        # From when until when a job could be on a line.
        closes = max((window.closes for window in room.windows), default=0)
        opens = min((window.opens for window in room.windows), default=0)
        self.span = opens, closes + self._settings.turnover_minutes
        # Lines are numbered as they are met, from 1.
        self.lines: list[Line] = []
        self.line_numbers: dict[Line, int] = {}
        self._lanes: dict[Hashable, Lane] = {}
        self._of_quota: dict[Hashable, list[Table]] = {}
        self._of_timeline: dict[Hashable, list[OnLine]] = {}
        self._of_blocks: dict[Lane, list[Table | None]] = {}
        self._limits: dict[int, list[int]] = {}

    def lane(self, cases: Sequence[Case]) -> Lane:
        matches = [self.room.match(case) for case in cases]
        lengths = tuple(bool(case.minutes) for case in cases)
        key = *matches, lengths
        if (lane := self._lanes.get(key)) is None:
            lane = self._lanes[key] = self._new_lane(matches, lengths)
        return lane

    def of_quotas(self, case: Case, lane: Lane) -> Iterator[tuple[Table, int]]:
        """Each with the amount that the case takes."""
        room, claims = self.room, None
        for quota in room.rules.quotas.all:
            key = quota, lane, quota.of_case(case)
            if (tables := self._of_quota.get(key)) is None:
                claims = claims or {claim.quota: claim.pools for claim in room.claims(case)}
                tables = self._of_quota[key] = self._quota(quota, case, lane, claims.get(quota))
            amount = quota.amount_of(self._settings, case) if tables else 0
            for table in tables:
                yield table, amount

    def of_timeline(self, timeline: Timeline, case: Case, lane: Lane) -> list[OnLine]:
        key = timeline, lane, bool(case.minutes), timeline.of_case(case)
        if (found := self._of_timeline.get(key)) is None:
            found = self._of_timeline[key] = list(self._timeline(timeline, case, lane))
        return found

    def of_blocks(self, lane: Lane) -> list[Table | None]:
        """The columns, from 1: of the blocks that count minutes, and of those that count cases."""
        if lane not in self._of_blocks:
            counts_cases = self.slots["counts_cases"][lane.slots]
            self._of_blocks[lane] = [
                _table(np.where(chosen, lane.columns + 1, NO_POOL), lane) if chosen.any() else None
                for chosen in (~counts_cases, counts_cases)
            ]
        return self._of_blocks[lane]

    def limits(self, number: int) -> list[int]:
        """How many can be on the line at once, by day from today."""
        if number not in self._limits:
            (timeline, name), room = self.lines[number - 1], self.room
            self._limits[number] = [timeline.limit(room.schedule, name, on) for on in room.dates]
        return self._limits[number]

    def _slots(self) -> Iterator[tuple[Any, ...]]:
        room = self.room
        for column, (block, window) in enumerate(zip(room.blocks, room.windows, strict=True)):
            opens, closes, midnights = window
            stretches = zip((opens, *midnights), (*midnights, closes), strict=True)
            for day, (first, end) in enumerate(stretches, int(room.days[column])):
                if day < len(room.dates):
                    is_timed, counts = block.start is not None, block.unit == "cases"
                    yield column, day, first, end - 1, opens, closes, is_timed, 0, 0, 0.0, counts

    def _overhang(self, block: Block) -> int:
        if block.start is None:
            return 0
        closes = 60 * block.start.hour + block.start.minute + (block.minutes or DAY_MINUTES)
        return (closes + self._settings.turnover_minutes + _CLOCK_CHANGE_MINUTES) // DAY_MINUTES

    def _open_minutes(self) -> Indexes:
        """By day: for how long cases that start on it could keep one unit of a line busy."""
        minutes, until = np.zeros(len(self.room.dates), np.intp), [0] * len(self.room.dates)
        timed = self.slots[self.slots["is_timed"]]
        for day, first, closes in sorted(timed[["day", "first", "closes"]].tolist()):
            end = closes + self._settings.turnover_minutes
            minutes[day] += max(0, end - max(first, until[day]))
            until[day] = max(until[day], end)
        return minutes

    def _new_lane(self, matches: Sequence[Match], lengths: Sequence[bool]) -> Lane:
        columns = self.slots["column"]
        is_open = np.logical_and.reduce([match.takes[columns] for match in matches])
        if not all(lengths):
            # A case with no start time has its block's own date.
            is_open &= self.slots["first"] == self.slots["opens"]
        slots = np.flatnonzero(is_open)
        day_of_row = self.slots["day"][slots]
        days, rows, counts = np.unique(day_of_row, return_index=True, return_counts=True)
        is_timed = self.slots["is_timed"][slots]
        return Lane(slots, columns[slots], days, rows, rows + counts, day_of_row, is_timed)

    def _quota(self, quota: Quota, case: Case, lane: Lane, claimed: Indexes | None) -> list[Table]:
        room, rows = self.room, [list[int]() for _ in lane.slots]
        if claimed is not None:
            rows = claimed[np.searchsorted(room.match(case).columns, lane.columns)].tolist()
        # The room has only the pools that an overnight block draws on whatever the date.
        for row in np.flatnonzero(room.overnight[lane.columns]).tolist():
            date: dt.date = room.schedule.today + int(lane.day_of_row[row]) * DAY
            pools = quota.pools(room.blocks[lane.columns[row]], date, *quota.of_case(case))
            rows[row] = list(filter(None, (room.pool(quota, pool) for pool in pools)))
        return _tables(rows, lane)

    def _timeline(self, timeline: Timeline, case: Case, lane: Lane) -> Iterator[OnLine]:
        values = timeline.of_case(case)
        anywhere = lines_in_any_block(timeline, values)
        rows: dict[tuple[int, bool], list[list[int]]] = defaultdict(
            lambda: [[] for _ in lane.slots]
        )
        for row, column in enumerate(lane.columns.tolist()):
            is_whole = not (case.minutes and lane.is_timed[row])
            if timeline.or_whole_block or not is_whole:
                block = self.room.blocks[column]
                lines = timeline.lines(block, *values) if anywhere is None else anywhere
                for name, units in Counter(lines).items():
                    rows[units, is_whole][row].append(self._number((timeline, name)))
        for (units, is_whole), numbers in rows.items():
            yield from (OnLine(table, units, is_whole) for table in _tables(numbers, lane))

    def _number(self, line: Line) -> int:
        if line not in self.line_numbers:
            self.lines.append(line)
            self.line_numbers[line] = len(self.lines)
        return self.line_numbers[line]
