"""Chooses the cases that a search should touch. All others stay as they are."""

from typing import NamedTuple

import numpy as np

from slotwise.domain import rules
from slotwise.domain.vocabulary import Rule
from slotwise.planning.lookahead.prices import Prices
from slotwise.planning.objective import Costs
from slotwise.planning.sketch import Chain, Sketch, chains_of

# A list this short is searched whole.
_FEW = 12
_MOST_GAINERS = 60


class Candidate(NamedTuple):
    chain: Chain
    # The cost of a new place in each block, and of the one that it has, or of none.
    row: Costs
    staying: float


def candidate(prices: Prices, chain: Chain) -> Candidate:
    if len(chain) == 1:
        row, staying = prices.known(chain[0])
    else:
        rows, costs = zip(*(prices.known(entry) for entry in chain), strict=True)
        row, staying = np.sum(rows, axis=0), sum(costs)
    return Candidate(chain, row, staying)


def join_linked(prices: Prices, sketch: Sketch) -> None:
    """Place waiting cases whose chain is partly booked: beside the booking, or else all anew."""
    schedule = sketch.schedule
    linked = (c for c in schedule.waiting if schedule.is_linked(schedule.entries[c]))
    for chain in chains_of(schedule, linked):
        if any(entry.place for entry in chain):
            own = [schedule.blocks[b.place.block_id]] if (b := chain[0].booking) else []
            sketch.place_first(chain, own + prices.cheapest_first(candidate(prices, chain).row))


def choose(prices: Prices, sketch: Sketch) -> list[Candidate]:
    """The waiting, the escalated, and the bookings that would gain most by free room."""
    schedule = sketch.schedule
    waiting, placed = [], []
    for chain in chains_of(schedule, schedule.entries):
        if any(rules.cannot_move(schedule, entry) for entry in chain):
            continue
        places = [entry.place for entry in chain]
        if not any(places):
            waiting.append(candidate(prices, chain))
        elif _is_in_one_run(prices, chain):
            placed.append(candidate(prices, chain))
    if len(placed) + len(waiting) <= _FEW or not placed:
        return waiting + placed

    room = _Room(prices, sketch)
    escalated = [one for one in placed if any(entry.wants_earlier for entry in one.chain)]
    chosen = {one.chain[0].case_id: one for one in waiting + escalated}
    for one in _gainers(room, placed):
        chosen.setdefault(one.chain[0].case_id, one)
    return list(chosen.values())


def _is_in_one_run(prices: Prices, chain: Chain) -> bool:
    places = [entry.place for entry in chain]
    if not all(place and place.block_id in prices.column for place in places):
        return False
    return all(
        place and rules.follows(prices.schedule, leader.case, ahead, place)
        for leader, ahead, place in zip(chain, places, places[1:], strict=False)
    )


class _Room:
    """Finds the cheapest block that has room now. Cases that are alike share the answers."""

    def __init__(self, prices: Prices, sketch: Sketch) -> None:
        self._prices, self._sketch = prices, sketch
        self._fits: dict[tuple[tuple[int | None, str | None], ...], dict[int, bool]] = {}
        self._closed: dict[tuple[tuple[int | None, str | None], ...], Costs] = {}
        full = [not sketch.ledger.has_room(block, minutes=0) for block in prices.blocks]
        self._full = np.where([*full, True], np.inf, 0.0)

    def best_cost(self, one: Candidate) -> float:
        """Never more than the cost of staying."""
        cases = [entry.case for entry in one.chain]
        key = tuple((case.minutes, case.surgeon) for case in cases)
        if key not in self._closed:
            self._closed[key], self._fits[key] = self._full.copy(), {}
        closed, fits = self._closed[key], self._fits[key]
        row = one.row + closed
        while row[column := int(row.argmin())] < one.staying:
            if column not in fits:
                fit = self._sketch.ledger.fit(cases, self._prices.blocks[column])
                fits[column] = not isinstance(fit, Rule)
            if fits[column]:
                return float(row[column])
            row[column] = closed[column] = np.inf
        return one.staying


def _gainers(room: _Room, placed: list[Candidate]) -> list[Candidate]:
    gains = [(one.staying - room.best_cost(one), one) for one in placed]
    ranked = sorted((pair for pair in gains if pair[0] > 0), key=lambda pair: -pair[0])
    return [one for _, one in ranked[:_MOST_GAINERS]]
