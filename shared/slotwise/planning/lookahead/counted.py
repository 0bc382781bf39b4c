"""Planning where nothing binds but the number of cases in each block: exact, and incremental."""

from collections import Counter
from collections.abc import Collection, Sequence
from typing import NamedTuple

import numpy as np

from slotwise.domain import rules
from slotwise.domain.entry import Entry, Placement
from slotwise.planning.lookahead.forecast import Placeholder
from slotwise.planning.lookahead.prices import Prices
from slotwise.planning.lookahead.restraint import worth_asking_before
from slotwise.planning.lookahead.transport import ABSENT, Indexes, Transport
from slotwise.planning.lookahead.turns import precedence
from slotwise.planning.objective import Costs

_ALWAYS_REPAIRED = 60


class _Claims(NamedTuple):
    # The column of a case that may move, where it is now; otherwise ABSENT.
    home: int
    fixed: list[int]


def _common_tail(one: Sequence[Placeholder], other: Sequence[Placeholder]) -> int:
    pairs = enumerate(zip(reversed(one), reversed(other), strict=False))
    return next((count for count, (a, b) in pairs if a != b), min(len(one), len(other)))


class CountedPlan:
    """The optimal block for every case and placeholder, kept up to date as they change.

    A case that may move is an item of the flow. Every other booking or offer is only a claim on
    its block, and stands in the flow as a filler: an item that can be nowhere else.
    """

    def __init__(self, prices: Prices, expected: Sequence[Placeholder]) -> None:
        self._prices, self._schedule = prices, prices.schedule
        self._expected = list(expected)
        self._claims: dict[str, _Claims] = {}
        # By column: the claims that are fixed, and the movable cases that are there now.
        self._fixed: Counter[int] = Counter()
        self._residents: Counter[int] = Counter()
        entries = sorted(self._schedule.entries.values(), key=lambda entry: entry.case.turn)
        movable = [entry for entry in entries if self._claim(entry).home != ABSENT]
        # A block that is somehow over its limit keeps its cases, and takes no more.
        self._limits = [max(b.limit, self._residents[at]) for at, b in enumerate(prices.blocks)]

        rows = [self._row(entry) for entry in movable] + [prices.expected_row(p) for p in expected]
        self._expected_slots = list(range(len(movable), len(rows)))
        self._fillers: list[list[int]] = []
        for column in range(prices.nowhere):
            count = self._fillers_wanted(column)
            self._fillers.append(list(range(len(rows), len(rows) + count)))
            rows += [self._filler(column)] * count
        endless = np.iinfo(np.int32).max
        self._flow = Transport(
            np.array([*self._limits, endless]),
            np.array([*(block.aim for block in prices.blocks), endless]),
            prices.objective.penalties.case_over_target,
            np.array(rows).reshape(len(rows), prices.nowhere + 1),
        )
        self._slots: dict[str, int] = {}
        self._case_ids: dict[int, str] = {}
        self._homes = np.full(len(rows), ABSENT)
        self._turns = np.full(len(rows), np.inf)
        for slot, entry in enumerate(movable):
            self._note(slot, entry)

    def repair(self, changed: Collection[str], expected: Sequence[Placeholder]) -> bool:
        """Bring the plan up to date. False if it is better made afresh, and must not be used."""
        # Within a day, only the placeholders for that day's own arrivals usually change.
        kept = _common_tail(self._expected, expected)
        gone, come = len(self._expected) - kept, expected[: len(expected) - kept]
        if len(changed) + gone + len(come) > _ALWAYS_REPAIRED + len(self._claims) // 20:
            return False

        # All that is out of date goes before anything is added, so the flow stays feasible.
        touched: set[int] = set()
        arriving = [e for case_id in sorted(changed) if (e := self._renew(case_id, touched))]
        touched -= {ABSENT, self._prices.nowhere}
        if any(self._residents[column] > self._limits[column] for column in touched):
            return False
        for column in sorted(touched):
            while len(self._fillers[column]) > self._fillers_wanted(column):
                self._flow.remove(self._fillers[column].pop())
        for column in sorted(touched):
            while len(self._fillers[column]) < self._fillers_wanted(column):
                self._fillers[column].append(self._add(self._filler(column)))
        for entry in arriving:
            self._note(self._add(self._row(entry)), entry)
        for slot in self._expected_slots[:gone]:
            self._flow.remove(slot)
        self._expected_slots[:gone] = [self._add(self._prices.expected_row(p)) for p in come]
        self._expected = list(expected)
        return True

    def places(self) -> dict[str, Placement]:
        self._take_turns()
        moved = sorted(self._moved().tolist(), key=lambda slot: self._turns[slot])
        columns = self._flow.bin_of[moved].tolist()
        blocks = {column: self._prices.blocks[column] for column in columns}
        made = {at: Placement(block_id=b.block_id, date=b.date) for at, b in blocks.items()}
        return {self._case_ids[slot]: made[at] for slot, at in zip(moved, columns, strict=True)}

    def held(self) -> dict[str, int]:
        counts = Counter(self._flow.bin_of[self._expected_slots].tolist())
        blocks = self._prices.blocks
        return {blocks[at].block_id: n for at, n in sorted(counts.items()) if at < len(blocks)}

    def _claim(self, entry: Entry) -> _Claims:
        """Of a booking and an offer, only the offer can move."""
        nowhere = self._prices.nowhere
        # A booking beyond the horizon stays there by taking no place within it.
        places = [held.place for held in (entry.offer, entry.booking) if held]
        columns = [self._prices.column.get(place.block_id, nowhere) for place in places]
        home = ABSENT
        if rules.cannot_move(self._schedule, entry) is None:
            home = columns.pop(0) if columns else nowhere
        claims = self._claims[entry.case_id] = _Claims(home, columns)
        self._residents[home] += 1
        self._fixed.update(columns)
        return claims

    def _renew(self, case_id: str, touched: set[int]) -> Entry | None:
        """Take the case's old state out of the flow. Returns its entry if that must be added."""
        if old := self._claims.pop(case_id, None):
            self._residents[old.home] -= 1
            self._fixed.subtract(old.fixed)
            touched.update([old.home, *old.fixed])
        entry = self._schedule.entries.get(case_id)
        new = self._claim(entry) if entry else _Claims(ABSENT, [])
        touched.update([new.home, *new.fixed])
        movable = entry if new.home != ABSENT else None
        if (slot := self._slots.pop(case_id, None)) is None:
            return movable
        self._homes[slot] = ABSENT
        if movable and self._flow.tighten(slot, self._row(movable)):
            self._note(slot, movable)
            return None
        # The usual change: a case has been offered the very place that the flow had it in.
        here = int(self._flow.bin_of[slot])
        if here in new.fixed and here != self._prices.nowhere:
            self._flow.tighten(slot, self._filler(here))
            self._fillers[here].append(slot)
        else:
            self._flow.remove(slot)
        return movable

    def _fillers_wanted(self, column: int) -> int:
        """While a swap is on offer, its blocks have more claims than places."""
        return min(self._fixed[column], self._limits[column] - self._residents[column])

    def _filler(self, column: int) -> Costs:
        row = np.full(self._prices.nowhere + 1, np.inf)
        row[column] = 0
        return row

    def _row(self, entry: Entry) -> Costs:
        row = self._prices.row(entry)
        if entry.place:
            row[self._prices.days >= worth_asking_before(self._schedule, (entry,))] = np.inf
            row[self._claims[entry.case_id].home] = self._prices.staying(entry)
        return row

    def _add(self, row: Costs) -> int:
        slot = self._flow.add(row)
        if more := len(self._flow.bin_of) - len(self._homes):
            self._homes = np.append(self._homes, np.full(more, ABSENT))
            self._turns = np.append(self._turns, np.full(more, np.inf))
        return slot

    def _note(self, slot: int, entry: Entry) -> None:
        self._slots[entry.case_id], self._case_ids[slot] = slot, entry.case_id
        self._homes[slot] = self._claims[entry.case_id].home
        self._turns[slot] = precedence(self._schedule, entry)

    def _moved(self) -> Indexes:
        return np.flatnonzero((self._homes != ABSENT) & (self._homes != self._flow.bin_of))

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
