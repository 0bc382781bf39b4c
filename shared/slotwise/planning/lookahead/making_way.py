"""The one step that postpones: a severe case takes a lighter booking's place, if that pays.

The solvers only ever move a booking earlier. So nobody is postponed for a patient who is merely
expected, nor for one who is not severe.
"""

from collections.abc import Iterator, Sequence
from itertools import islice

import numpy as np

from slotwise.domain import rules
from slotwise.domain.entry import Entry, Placement
from slotwise.domain.records import Block
from slotwise.domain.vocabulary import Rule
from slotwise.planning.lookahead.prices import Prices
from slotwise.planning.planner import Plan
from slotwise.planning.sketch import Chain, Sketch, chains_of, used

# The work limit of one plan. Whoever it leaves out is tried when the list next changes.
_MOST_TRIALS = 400
_MOST_ALTERNATIVES = 4
_MOST_POSTPONED_FOR_ONE = 3
# Taking held room keeps a patient of about this weight waiting until the horizon's end.
_HELD_WEIGHT = 2


def make_way(prices: Prices, plan: Plan) -> None:
    schedule = prices.schedule
    settings = schedule.settings
    if settings.max_postponements == 0 or len(schedule.waiting) == len(schedule.entries):
        return
    needy = schedule.waiting | schedule.escalated
    severe = (case_id for case_id in needy if settings.is_severe(schedule.entries[case_id].case))
    step = _Step(prices, plan)
    for chain in sorted(chains_of(schedule, severe), key=step.weight, reverse=True):
        if step.trials >= _MOST_TRIALS:
            break
        if not any(rules.cannot_move(schedule, entry) for entry in chain):
            step.help(chain)
    plan.places = step.places


class _Step:
    def __init__(self, prices: Prices, plan: Plan) -> None:
        self._prices, self._schedule, self._objective = prices, prices.schedule, prices.objective
        self.places, self._held = plan.places, plan.held
        self.trials = 0
        self._sketch: Sketch | None = None
        self._booked: dict[str, list[Chain]] = {}
        self._open: list[Block] | None = None

    def weight(self, chain: Chain) -> int:
        return max(self._schedule.settings.weight(entry.case) for entry in chain)

    def help(self, chain: Chain) -> None:
        prices = self._prices
        planned = [self.places.get(entry.case_id, entry.place) for entry in chain]
        if not any(planned) and not self._open_blocks():
            return
        row = sum(prices.known(entry)[0] for entry in chain)
        gains = self._cost(chain) - np.asarray(row)[: prices.nowhere]
        worthwhile = (gains > self._objective.penalties.postponement).nonzero()[0]
        for column in worthwhile[np.argsort(-gains[worthwhile], kind="stable")].tolist():
            block = prices.blocks[column]
            if not (lighter := list(islice(self._in_the_way(chain, block), _MOST_ALTERNATIVES))):
                continue
            if not isinstance(self._drawn().fit(chain, block), Rule):
                # There is room, and the solver has kept it for someone more pressing.
                continue
            several = [lighter[:count] for count in range(2, _MOST_POSTPONED_FOR_ONE + 1)]
            for choices in ([[one] for one in lighter], several[: len(lighter) - 1]):
                tried = [found for some in choices if (found := self._try(chain, block, some))]
                if tried:
                    self._take(min(tried, key=lambda found: found[0])[1])
                    return
            if self.trials >= _MOST_TRIALS:
                return

    def _cost(self, chain: Chain) -> float:
        return sum(self._objective.cost(e, self.places.get(e.case_id, e.place)) for e in chain)

    def _in_the_way(self, chain: Chain, block: Block) -> Iterator[Chain]:
        """Bookings elsewhere that fill a limit which the case shares, then the block's own."""
        weight, ledger = self.weight(chain), self._schedule.ledger
        place = Placement(block_id=block.block_id, date=block.date)
        rivals = ledger.in_the_way(ledger.hold(chain[0].case, place, is_offer=True))
        elsewhere = {h.case_id for h in rivals if h.place.block_id != block.block_id}
        own = self._postponable([c for c in sorted(elsewhere) if c in self._schedule.entries])
        if block.block_id not in self._booked:
            self._booked[block.block_id] = self._postponable(
                self._schedule.cases_in(block.block_id)
            )
        for group in (own, self._booked[block.block_id]):
            for other in group:
                if self.weight(other) >= weight:
                    break
                if other[0].case_id not in self.places and (group is own or other not in own):
                    yield other

    def _postponable(self, case_ids: list[str]) -> list[Chain]:
        """Lightest first, and of equals the last listed."""
        schedule = self._schedule

        def may_be_asked(entry: Entry) -> bool:
            return (
                entry.booking is not None
                and entry.offer is None
                and not schedule.settings.is_severe(entry.case)
                and not rules.cannot_move(schedule, entry)
                and rules.may_postpone(schedule, entry)
            )

        chains = chains_of(schedule, (c for c in case_ids if may_be_asked(schedule.entries[c])))
        return sorted((c for c in reversed(chains) if all(map(may_be_asked, c))), key=self.weight)

    def _drawn(self) -> Sketch:
        if self._sketch is None:
            self._sketch = Sketch.of(self._schedule, self.places)
            self.places = self._sketch.places
        return self._sketch

    def _open_blocks(self) -> list[Block]:
        if self._open is None:
            self._open = self._drawn().open_blocks()
        return self._open

    def _try(
        self, chain: Chain, block: Block, lighter: Sequence[Chain]
    ) -> tuple[float, list[tuple[Chain, list[Placement]]]] | None:
        """The change in cost and the moves, if they are possible and lower it."""
        self.trials += 1
        sketch, blocks = self._drawn(), self._schedule.blocks
        given_up = [at for e in chain if (at := self.places.get(e.case_id, e.place))]
        open_blocks = self._open_blocks() + [blocks[at.block_id] for at in given_up[:1]]
        everyone = [chain, *lighter]
        change = -sum(map(self._cost, everyone))
        scarce = {b.block_id for b in open_blocks if self._is_all_held(b)}
        if given_up and self._held:
            # Where room is being held, the place given up would be held too.
            scarce.add(given_up[0].block_id)
        change -= sum(self._rent(blocks[at.block_id], scarce) for at in given_up[:1])
        with sketch.trial(everyone):
            if not sketch.place_first(chain, [block]):
                return None
            if len(lighter) > 1 and any(self._could_stay(other) for other in lighter):
                return None
            for other in lighter:
                taken = sketch.place_first(other, self._cheapest_first(other, open_blocks, scarce))
                if taken is None:
                    return None
                change += self._rent(taken, scarce)
            if not all(entry.case_id in self.places for member in everyone for entry in member):
                return None
            change += sum(map(self._cost, everyone))
            moves = [(member, [self.places[e.case_id] for e in member]) for member in everyone]
        return (change, moves) if change < 0 else None

    def _could_stay(self, chain: Chain) -> bool:
        homes = [entry.place for entry in chain if entry.place]
        block = self._schedule.blocks[homes[0].block_id]
        return self._drawn().fit(chain, block) == homes

    def _is_all_held(self, block: Block) -> bool:
        held = self._held.get(block.block_id, 0)
        return held > 0 and used(self._drawn().ledger, block) + held >= block.limit

    def _rent(self, block: Block, scarce: set[str]) -> float:
        days = self._objective.unplaced_day - self._objective.day(block.date)
        return _HELD_WEIGHT * days * (block.block_id in scarce)

    def _cheapest_first(self, chain: Chain, blocks: list[Block], scarce: set[str]) -> list[Block]:
        by_day = np.sum([self._objective.terms(entry) for entry in chain], axis=(0, 1))
        own = chain[0].place.block_id if chain[0].place else None
        others = [b for b in blocks if b.block_id != own and b.block_id in self._prices.column]
        return sorted(
            others, key=lambda b: by_day[self._objective.day(b.date)] + self._rent(b, scarce)
        )

    def _take(self, moves: list[tuple[Chain, list[Placement]]]) -> None:
        for chain, places in moves:
            self._drawn().place(chain, places)
        self._open = None
