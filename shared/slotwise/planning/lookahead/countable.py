"""Says when the exact flow can serve: only where nothing binds but blocks' counts of cases."""

from collections import Counter
from collections.abc import Hashable, Iterable

import numpy as np

from slotwise.domain.records import Case
from slotwise.domain.rulebook.capacities import BLOCK_CASES, BLOCK_MINUTES
from slotwise.domain.rulebook.shapes import Timeline, one_at_a_time
from slotwise.planning.lookahead.prices import Prices
from slotwise.planning.room import UNLIMITED

# The cost table's cells, at 8 bytes each. A larger list is left to the search.
_MOST_CELLS = 20_000_000

_Line = tuple[Timeline, str]


class Countable:
    def __init__(self, prices: Prices) -> None:
        self._schedule, self._room = prices.schedule, prices.room
        self._columns = prices.nowhere + 1
        self._counted = all(b.unit == "cases" and b.cases is not None for b in prices.blocks)
        self._has_starts = any(block.start is not None for block in prices.blocks)
        self._misfits: set[str] = set()
        self._counts_alone: dict[Hashable, bool] = {}
        # The lines that each case takes for a whole block, and how many cases take each.
        self._lines: dict[str, list[_Line]] = {}
        self._takers: Counter[_Line] = Counter()
        self._shared_lines = 0
        self.update(self._schedule.entries)

    def update(self, case_ids: Iterable[str]) -> None:
        for case_id in case_ids if self._counted else ():
            self._misfits.discard(case_id)
            self._take(self._lines.pop(case_id, []), -1)
            if entry := self._schedule.entries.get(case_id):
                if lines := self._whole_block_lines(entry.case):
                    self._lines[case_id] = lines
                    self._take(lines, 1)
                is_limited = any(timeline.limit is not one_at_a_time for timeline, _ in lines)
                if entry.leader or is_limited or not self._only_counts(entry.case):
                    self._misfits.add(case_id)

    def holds(self, expected: int) -> bool:
        rows = len(self._schedule.entries) + expected + self._columns
        is_counted = self._counted and not self._misfits and not self._shared_lines
        return is_counted and rows * self._columns <= _MOST_CELLS

    def _take(self, lines: list[_Line], count: int) -> None:
        for line in lines:
            self._shared_lines -= self._takers[line] > 1
            self._takers[line] += count
            self._shared_lines += self._takers[line] > 1

    def _whole_block_lines(self, case: Case) -> list[_Line]:
        room = self._room
        return [
            (timeline, line)
            for timeline in room.rules.timelines.all
            if timeline.or_whole_block
            for column in room.match(case).columns[:1]
            for line in timeline.lines(room.blocks[column], *timeline.of_case(case))
        ]

    def _only_counts(self, case: Case) -> bool:
        """Whether it could keep another case out only by filling a block's count of cases."""
        room, match = self._room, self._room.match(case)
        key = match, room.rules.capacity_key(case)
        if key not in self._counts_alone:
            counts = np.array([room.blocks[column].cases for column in match.columns])
            self._counts_alone[key] = not (self._has_starts and case.minutes) and all(
                quota is BLOCK_CASES
                or not amount
                # With turnover, even cases of unknown length use up a block's minutes.
                or (
                    quota is BLOCK_MINUTES
                    and not case.minutes
                    and (room.limits_of(pools[:, 0]) >= amount * counts).all()
                )
                # A limit that nobody fits only bars its blocks.
                or np.isin(room.limits_of(pools), (-1, 0, UNLIMITED)).all()
                for quota, amount, pools in room.claims(case)
            )
        return self._counts_alone[key]
