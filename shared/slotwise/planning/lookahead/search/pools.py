"""The pools of one search: their numbers, and what the sketch leaves of each."""

from collections.abc import Mapping
from enum import Enum, auto
from typing import Any

import numpy as np

from slotwise.domain.records import Block
from slotwise.planning.lookahead.search.kernel import state
from slotwise.planning.lookahead.search.kernel.state import NONE
from slotwise.planning.lookahead.search.records import Records, by_field, records
from slotwise.planning.lookahead.search.tables import Table, Tables
from slotwise.planning.objective import Objective
from slotwise.planning.room import UNLIMITED, Indexes
from slotwise.planning.sketch import Sketch, used


class Kind(Enum):
    """What a table numbers."""

    QUOTA = auto()
    BLOCK = auto()
    LINE = auto()


class Pools:
    """They are numbered: none, quotas, blocks, blocks' targets, and then each line's days."""

    def __init__(self, tables: Tables, sketch: Sketch, kinds: Mapping[Table, Kind]) -> None:
        self._tables, self._room, self._sketch = tables, tables.room, sketch
        self._quotas, self._columns, self._lines = (
            np.unique(np.concatenate([[0], *(t.numbers for t in kinds if kinds[t] is kind)]))[1:]
            for kind in Kind
        )
        self._blocks = [self._room.blocks[column - 1] for column in self._columns.tolist()]
        self._first_block = 1 + len(self._quotas)
        self._first_cell = self._first_block + 2 * len(self._blocks)
        self._days = len(self._room.dates) + 2 * tables.overhang

    def in_table(self, table: Table, kind: Kind) -> Indexes:
        if kind is Kind.LINE:
            pools = self._cell(table.numbers, table.lane.day_of_row)
        elif kind is Kind.BLOCK:
            pools = self._first_block + np.searchsorted(self._columns, table.numbers)
        else:
            pools = 1 + np.searchsorted(self._quotas, table.numbers)
        return np.where(table.numbers, pools, 0)

    def records(self, outsiders: Records, held: Mapping[str, int]) -> Records:
        tables, overhang = self._tables, self._tables.overhang
        limits = np.zeros((len(self._lines), self._days), np.int64)
        for at, number in enumerate(self._lines.tolist()):
            limits[at, overhang : self._days - overhang] = tables.limits(number)
        free: list[Any] = [
            [UNLIMITED],
            self._sketch.free.of(self._quotas),
            [self._unheld(block, held.get(block.block_id, 0)) for block in self._blocks],
            [block.aim - used(self._sketch.ledger, block) for block in self._blocks],
            (limits * np.pad(tables.open_minutes, overhang)).ravel(),
        ]
        count = self._first_cell + limits.size
        pools = records(state.Pool, count, free=np.concatenate(free), head=NONE)
        np.subtract.at(pools["free"], outsiders["pool"], outsiders["amount"])
        cells = pools[self._first_cell :]
        cells["at_once"], cells["free"] = limits.ravel(), cells["free"].clip(0)
        return pools

    def outsiders(self) -> Records:
        """The terms of those outside the search who are on its lines."""
        room, tables, rows = self._room, self._tables, []
        for line in self._lines.tolist():
            timeline, name = tables.lines[line - 1]
            for hold in self._sketch.ledger.on_line(timeline, name, *tables.span):
                (names, begin, end), place = hold.spans[timeline], hold.place
                day, column = room.day(place.date), room.column.get(place.block_id, NONE)
                is_counted = column != NONE and place.start_minute is not None
                units, shared = names.count(name), timeline.or_whole_block
                amount = is_counted * units * (end - begin)
                if 0 <= day + tables.overhang < self._days:
                    rows.append((line, day, begin, end, units, shared, column, amount))
        values = by_field("line day begin end units is_shared_in_block column amount", rows)
        cells = self._cell(values.pop("line", []), np.array(values.pop("day", []), np.intp))
        return records(state.Term, len(rows), job=NONE, length=1, pool=cells, **values)

    def slots(self, objective: Objective) -> Records:
        """Only those of the jobs' lanes are right."""
        slots, rates = self._tables.slots.copy(), np.zeros(len(self._room.blocks))
        rates[self._columns - 1] = [
            objective.target_rate(block) * (block.aim < block.limit) for block in self._blocks
        ]
        slots["rate"] = rates[slots["column"]]
        slots["pool"] = self._first_block + np.searchsorted(self._columns, slots["column"] + 1)
        slots["target"] = slots["pool"] + len(self._blocks)
        return slots

    def _cell(self, line: Any, day: Any) -> Any:
        at = np.searchsorted(self._lines, line)
        return self._first_cell + at * self._days + day + self._tables.overhang

    def _unheld(self, block: Block, held: int) -> int:
        if not held:
            return UNLIMITED
        ledger, turnover = self._sketch.ledger, self._sketch.schedule.settings.turnover_minutes
        turnovers = len(ledger.load(block.block_id).holds) - 1 if block.unit == "minutes" else 0
        return block.limit - used(ledger, block) - turnovers * turnover - held
