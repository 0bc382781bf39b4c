"""An exact min-cost flow of unit items into bins, which stays optimal as items come and go.

There are many items and few bins, so the residual graph is kept over bins alone: the arc from one
bin to another is the cheapest item to move between them. Adding or removing an item then takes
one shortest path in that small graph.
"""

import numpy as np
from numpy.typing import NDArray

from slotwise.planning.objective import GRAIN, Costs

Indexes = NDArray[np.intp]

ABSENT = -1
# Below this, adding items one by one is quicker than loading OR-Tools.
_BULK_ITEMS = 120


class Transport:
    """A bin takes `limits` items, and charges `surcharge` for each one above `targets`.

    An item is a row of costs by bin, infinite where it may not go. The caller keeps the problem
    feasible. Items are known by their slot, which is used again after they are removed.
    """

    def __init__(self, limits: Indexes, targets: Indexes, surcharge: float, rows: Costs) -> None:
        self._limits, self._targets, self._surcharge = limits, targets, surcharge
        bins = len(limits)
        self.costs = rows.copy()
        self.bin_of: Indexes = np.full(len(rows), ABSENT, dtype=np.intp)
        self._loads = np.zeros(bins, dtype=np.intp)
        self._arcs = np.full((bins, bins), np.inf)
        self._stale: set[int] = set()
        self._spare: list[int] = []
        if len(rows) < _BULK_ITEMS:
            # Those with least choice go first, which keeps the paths short.
            for slot in np.argsort(np.isfinite(rows).sum(axis=1), kind="stable"):
                self._insert(int(slot))
        else:
            self.bin_of = _solve_in_bulk(limits, targets, surcharge, rows)
            self._loads = np.bincount(self.bin_of, minlength=bins)
            self._stale.update(range(bins))

    def add(self, row: Costs) -> int:
        if not self._spare:
            used, more = len(self.bin_of), max(16, len(self.bin_of) // 4)
            self.costs = np.vstack([self.costs, np.full((more, len(row)), np.inf)])
            self.bin_of = np.concatenate([self.bin_of, np.full(more, ABSENT)])
            self._spare = list(range(used + more - 1, used - 1, -1))
        slot = self._spare.pop()
        self.costs[slot] = row
        self._insert(slot)
        return slot

    def remove(self, slot: int) -> None:
        gap = int(self.bin_of[slot])
        self._move(slot, ABSENT)
        self._spare.append(slot)
        # The gap is either left, or filled by a chain of moves that shortens some other bin.
        loads = self._loads + (np.arange(len(self._loads)) == gap)
        saving = np.where(loads > self._targets, -self._surcharge, 0.0)
        _, source = _relax(self._current_arcs().T, np.where(loads > 0, saving, np.inf))
        moves = []
        while (origin := int(source[gap])) != ABSENT:
            moves.append((self._cheapest(origin, gap), gap))
            gap = origin
        for mover, target in moves:
            self._move(mover, target)

    def tighten(self, slot: int, row: Costs) -> bool:
        """Replace an item's costs if that cannot make any move of it more attractive."""
        here, old = self.bin_of[slot], self.costs[slot]
        if row[here] == np.inf or (row - row[here] < old - old[here]).any():
            return False
        self.costs[slot] = row
        self._stale.add(int(here))
        return True

    def swap(self, one: int, other: int) -> None:
        """Exchange two items' bins. It must cost nothing, or the flow is no longer optimal."""
        bins = int(self.bin_of[one]), int(self.bin_of[other])
        self._move(one, bins[1])
        self._move(other, bins[0])

    def _insert(self, slot: int) -> None:
        price = np.where(self._loads >= self._targets, self._surcharge, 0.0)
        price[self._loads >= self._limits] = np.inf
        price, onward = _relax(self._current_arcs(), price)
        total = self.costs[slot] + price
        # Of equally cheap bins, one that displaces nobody.
        cheapest = np.flatnonzero(total == total.min())
        here = int(cheapest[np.argmax(onward[cheapest] == ABSENT)])
        if total[here] == np.inf:
            raise ValueError("no bin can take this item")
        moves = [(slot, here)]
        while (target := int(onward[here])) != ABSENT:
            moves.append((self._cheapest(here, target), target))
            here = target
        for mover, target in moves:
            self._move(mover, target)

    def _move(self, slot: int, target: int) -> None:
        for here, change in ((int(self.bin_of[slot]), -1), (target, 1)):
            if here != ABSENT:
                self._loads[here] += change
                self._stale.add(here)
        self.bin_of[slot] = target

    def _cheapest(self, origin: int, target: int) -> int:
        members = (self.bin_of == origin).nonzero()[0]
        return int(members[(self.costs[members, target] - self.costs[members, origin]).argmin()])

    def _current_arcs(self) -> Costs:
        for here in self._stale:
            rows = self.costs[self.bin_of == here]
            self._arcs[here] = (rows - rows[:, here, None]).min(axis=0, initial=np.inf)
        self._stale.clear()
        return self._arcs


def _relax(arcs: Costs, price: Costs) -> tuple[Costs, Indexes]:
    """Bellman-Ford: each bin's cheapest way along arcs to pay some bin's price, and its first arc.

    An optimal flow has no negative cycle, so this ends.
    """
    onward = np.full(len(price), ABSENT, dtype=np.intp)
    improved = np.isfinite(price).nonzero()[0]
    while len(improved):
        via = arcs[:, improved] + price[improved]
        best = via.min(axis=1)
        better = (best < price).nonzero()[0]
        onward[better] = improved[via[better].argmin(axis=1)]
        price[better] = best[better]
        improved = better
    return price, onward


def _solve_in_bulk(limits: Indexes, targets: Indexes, surcharge: float, rows: Costs) -> Indexes:
    from ortools.graph.python.min_cost_flow import SimpleMinCostFlow

    # Items with the same costs are one node, which shrinks a long list many times over.
    kinds: dict[bytes, list[int]] = {}
    rows = rows - rows.min(axis=1, keepdims=True)
    for slot, row in enumerate(rows):
        kinds.setdefault(row.tobytes(), []).append(slot)
    distinct = rows[[slots[0] for slots in kinds.values()]]
    supplies = np.array([len(slots) for slots in kinds.values()])
    tails, heads = np.isfinite(distinct).nonzero()
    bins = len(kinds) + np.arange(len(limits))
    sink = len(kinds) + len(limits)
    limits, targets = np.minimum(limits, len(rows)), np.minimum(targets, len(rows))

    flow = SimpleMinCostFlow()
    arcs = flow.add_arcs_with_capacity_and_unit_cost(
        tails, bins[heads], supplies[tails], (distinct[tails, heads] / GRAIN).astype(np.int64)
    )
    for room, price in ((targets, 0), (limits - targets, int(surcharge / GRAIN))):
        flow.add_arcs_with_capacity_and_unit_cost(
            bins, np.full_like(bins, sink), room, np.full_like(bins, price)
        )
    flow.set_nodes_supplies(np.append(np.arange(len(kinds)), sink), np.append(supplies, -len(rows)))
    if flow.solve() != flow.OPTIMAL:
        raise ValueError("the bins cannot take these items")
    bin_of = np.empty(len(rows), dtype=np.intp)
    bin_of[np.concatenate(list(kinds.values()))] = np.repeat(heads, flow.flows(arcs))
    return bin_of
