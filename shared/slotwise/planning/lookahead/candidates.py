"""Chooses the cases that a search should touch. All others stay as they are."""

from collections.abc import Hashable, Iterable, Iterator

import numpy as np

from slotwise.domain import rules
from slotwise.domain.records import Block
from slotwise.planning.lookahead.prices import Prices
from slotwise.planning.lookahead.restraint import worth_asking_before
from slotwise.planning.lookahead.search.layout import Job
from slotwise.planning.objective import GRAIN, Costs
from slotwise.planning.sketch import Chain, Sketch, keep_bookings


def job_of(prices: Prices, chain: Chain) -> Job:
    """A chain that has a place is offered only one that is earlier and pays for the move."""
    schedule, objective = prices.schedule, prices.objective
    costs = np.sum([prices.by_day(entry) for entry in chain], axis=0)
    staying = sum(objective.cost(entry, entry.place) for entry in chain)
    if placed := tuple(entry for entry in chain if entry.place):
        costs[max(0, worth_asking_before(schedule, placed)) :] = np.inf
        staying -= GRAIN
    weight = sum(schedule.settings.weight(entry.case) for entry in chain)
    return Job([entry.case for entry in chain], costs, staying, weight, takes_turns=not placed)


def cheapest_first(sketch: Sketch, chain: Chain, costs: Costs) -> list[Block]:
    """The blocks that may have room for the chain, on days whose cost is finite."""
    columns = sketch.columns_for(chain)
    own = costs[sketch.room.days[columns]]
    order = np.argsort(own, kind="stable")[: np.isfinite(own).sum()]
    return [sketch.room.blocks[column] for column in columns[order]]


def join_linked(prices: Prices, sketch: Sketch, chains: Iterable[Chain]) -> None:
    """Place waiting cases whose chain is partly booked: beside the booking, or else all anew."""
    schedule = sketch.schedule
    for chain in chains:
        if any(entry.place for entry in chain) and not all(entry.place for entry in chain):
            own = [schedule.blocks[b.place.block_id]] if (b := chain[0].booking) else []
            costs = np.sum([prices.by_day(entry) for entry in chain], axis=0)
            if sketch.place_first(chain, own + cheapest_first(sketch, chain, costs)):
                keep_bookings(sketch, chain)


def choose(prices: Prices, sketch: Sketch, chains: Iterable[Chain]) -> Iterator[tuple[Chain, Job]]:
    """Those that could gain by a block that has room for them."""
    schedule, room = sketch.schedule, sketch.room
    soonest: dict[Hashable, int] = {}

    def first_day_with_room(chain: Chain) -> int:
        match, minutes = key = room.match(chain[0].case), chain[0].case.minutes or 0
        if key not in soonest:
            has_room = sketch.ledger.has_room
            days = (room.days[c] for c in match.columns if has_room(room.blocks[c], 1, minutes))
            soonest[key] = int(next(days, len(room.dates)))
        return soonest[key]

    for chain in chains:
        if (day := first_day_with_room(chain)) == len(room.dates):
            continue
        if any(entry.place for entry in chain) and not (
            _is_in_one_run(prices, chain) and day < worth_asking_before(schedule, chain)
        ):
            continue
        if not any(rules.cannot_move(schedule, entry) for entry in chain):
            job = job_of(prices, chain)
            if job.costs.min() <= job.staying:
                yield chain, job


def _is_in_one_run(prices: Prices, chain: Chain) -> bool:
    places = [entry.place for entry in chain]
    if not all(place and place.block_id in prices.column for place in places):
        return False
    return all(
        place and rules.follows(prices.schedule, leader.case, ahead, place)
        for leader, ahead, place in zip(chain, places, places[1:], strict=False)
    )
