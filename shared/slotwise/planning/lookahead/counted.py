"""Planning where nothing binds but the number of cases in each block: exact, and incremental."""

from collections import Counter
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from slotwise.domain import rules
from slotwise.domain.entry import Entry, Placement
from slotwise.domain.schedule import Schedule
from slotwise.planning.lookahead.forecast import Placeholder
from slotwise.planning.lookahead.prices import Prices
from slotwise.planning.lookahead.transport import ABSENT, Transport
from slotwise.planning.lookahead.turns import precedence
from slotwise.planning.objective import Costs

# The cost table's cells, at 8 bytes each. A larger list is left to the search.
_MOST_CELLS = 20_000_000


class _Item(NamedTuple):
    row: Costs
    # The bin that the schedule has it in.
    home: int


class Countable:
    """Says whether a list's only shared limits are its blocks' case counts."""

    def __init__(self, prices: Prices) -> None:
        self._schedule = schedule = prices.schedule
        self._columns = prices.nowhere + 1
        dates = {block.date for block in prices.blocks}
        self._counted = all(b.unit == "cases" and b.cases is not None for b in prices.blocks)
        self._minutes_bind = any(
            block.minutes is not None or block.start is not None for block in prices.blocks
        ) or any(limit and date in dates for (_, date), limit in schedule.surgeon_minutes.items())
        # With turnover, even cases of unknown length use up a block's minutes.
        turnover = schedule.settings.turnover_minutes
        self._counted &= all(
            block.minutes is None or turnover * ((block.cases or 0) - 1) <= block.minutes
            for block in prices.blocks
        )
        self._misfits: set[str] = set()
        self.update(schedule.entries)

    def update(self, case_ids: Iterable[str]) -> None:
        for case_id in case_ids:
            entry = self._schedule.entries.get(case_id)
            if entry and (entry.leader or (self._minutes_bind and entry.case.minutes)):
                self._misfits.add(case_id)
            else:
                self._misfits.discard(case_id)

    def holds(self, expected: int) -> bool:
        rows = len(self._schedule.entries) + expected + self._columns
        return self._counted and not self._misfits and rows * self._columns <= _MOST_CELLS


class CountedPlan:
    """The optimal block for every case and placeholder, kept up to date as they change."""

    def __init__(self, prices: Prices, expected: Sequence[Placeholder]) -> None:
        self._prices = prices
        self._schedule: Schedule = prices.schedule
        self._slots: dict[str, list[int]] = {}
        self._expected = list(expected)
        # The case that a slot stands for, where a planner may move it.
        self._movable: dict[int, str] = {}
        items: list[_Item] = []
        entries = sorted(self._schedule.entries.values(), key=lambda entry: entry.case.turn)
        for entry in entries:
            own = self._items(entry)
            self._slots[entry.case_id] = list(range(len(items), len(items) + len(own)))
            items += own
        self._expected_slots = list(range(len(items), len(items) + len(expected)))
        rows = [item.row for item in items] + [prices.expected_row(p) for p in expected]

        # A block that is somehow over its limit keeps its cases, and takes no more.
        loads = [len(self._schedule.ledger.load(block.block_id).holds) for block in prices.blocks]
        endless = np.iinfo(np.int32).max
        self._flow = Transport(
            np.array([*map(max, loads, (block.limit for block in prices.blocks)), endless]),
            np.array([*(block.aim for block in prices.blocks), endless]),
            prices.objective.penalties.case_over_target,
            np.array(rows).reshape(len(rows), prices.nowhere + 1),
        )
        self._homes = np.full(len(rows), ABSENT)
        self._turns = np.full(len(rows), np.inf)
        for entry in entries:
            for slot in self._slots[entry.case_id]:
                self._note(slot, entry, items[slot])

    def is_worth_repairing(self, changed: int) -> bool:
        return changed <= 60 + len(self._slots) // 20

    def update(self, changed: Iterable[str], expected: Sequence[Placeholder]) -> None:
        """All that is out of date goes before anything is added, so the flow stays feasible."""
        additions = []
        for case_id in sorted(changed):
            entry = self._schedule.entries.get(case_id)
            slots = self._slots.pop(case_id, [])
            items = self._items(entry) if entry else []
            if entry and len(slots) == len(items) == 1 and self._flow.tighten(*slots, items[0].row):
                self._slots[case_id] = slots
                self._note(slots[0], entry, items[0])
                continue
            for slot in slots:
                self._drop(slot)
            additions += [(entry, item) for item in items if entry]
        for entry, item in additions:
            slot = self._flow.add(item.row)
            self._slots.setdefault(entry.case_id, []).append(slot)
            self._note(slot, entry, item)
        # Within a day, the only change is that today's placeholders, which come first, leave.
        while len(self._expected) > len(expected):
            self._expected.pop(0)
            self._drop(self._expected_slots.pop(0))

    def expects(self, expected: Sequence[Placeholder]) -> bool:
        gone = len(self._expected) - len(expected)
        return gone >= 0 and self._expected[gone:] == list(expected)

    def places(self) -> dict[str, Placement]:
        self._take_turns()
        moved = sorted(self._moved().tolist(), key=lambda slot: self._turns[slot])
        blocks = [self._prices.blocks[column] for column in self._flow.bin_of[moved]]
        places = {b.block_id: b for b in blocks}
        made = {key: Placement(block_id=key, date=block.date) for key, block in places.items()}
        return {self._movable[s]: made[b.block_id] for s, b in zip(moved, blocks, strict=True)}

    def held(self) -> dict[str, int]:
        counts = Counter(self._flow.bin_of[self._expected_slots].tolist())
        blocks = self._prices.blocks
        return {blocks[at].block_id: n for at, n in sorted(counts.items()) if at < len(blocks)}

    def _items(self, entry: Entry) -> list[_Item]:
        """One item for each place that the case takes up. Only the latest can move."""
        prices = self._prices
        places = [held.place for held in (entry.offer, entry.booking) if held]
        columns = [prices.column.get(place.block_id) for place in places]
        items = []
        if rules.cannot_move(self._schedule, entry) is None:
            if not places:
                return [_Item(prices.row(entry), prices.nowhere)]
            row, home = prices.row(entry), columns.pop(0)
            # A booking beyond the horizon stays there by taking no place within it.
            home = prices.nowhere if home is None else home
            row[home] = prices.staying(entry)
            items.append(_Item(row, home))
        for column in columns:
            if column is not None:
                row = np.full(prices.nowhere + 1, np.inf)
                row[column] = 0
                items.append(_Item(row, ABSENT))
        return items

    def _note(self, slot: int, entry: Entry, item: _Item) -> None:
        self._grow()
        self._homes[slot] = item.home
        self._turns[slot] = precedence(self._schedule, entry)
        self._movable[slot] = entry.case_id

    def _drop(self, slot: int) -> None:
        self._flow.remove(slot)
        self._homes[slot], self._turns[slot] = ABSENT, np.inf
        self._movable.pop(slot, None)

    def _grow(self) -> None:
        if more := len(self._flow.bin_of) - len(self._homes):
            self._homes = np.append(self._homes, np.full(more, ABSENT))
            self._turns = np.append(self._turns, np.full(more, np.inf))

    def _moved(self) -> np.ndarray[tuple[int, ...], np.dtype[np.intp]]:
        return ((self._homes != ABSENT) & (self._homes != self._flow.bin_of)).nonzero()[0]

    def _take_turns(self) -> None:
        """Give each new place to the longest-listed case that can have it at no cost."""
        flow, turns = self._flow, self._turns
        real = (self._homes != ABSENT).nonzero()[0]
        real = real[np.argsort(turns[real], kind="stable")]
        for here in np.unique(flow.bin_of[self._moved()]).tolist():
            bins = flow.bin_of[real]
            newcomers = real[(bins == here) & (self._homes[real] != here)]
            later = real[bins > here]
            if not len(later):
                continue
            bins = bins[bins > here]
            gains = flow.costs[later, bins] - flow.costs[later, here]
            later_turns = turns[later]
            for slot in newcomers[::-1].tolist():
                ahead = np.searchsorted(later_turns, turns[slot])
                losses = flow.costs[slot, bins[:ahead]] - flow.costs[slot, here]
                if len(equal := (losses == gains[:ahead]).nonzero()[0]):
                    flow.swap(slot, int(later[equal[0]]))
                    gains[equal[0]] = np.nan
