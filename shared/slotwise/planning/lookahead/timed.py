"""Plans a list that the flow cannot serve, by a search for the least sum of the objective."""

from collections import Counter
from collections.abc import Iterable, Sequence

from slotwise.domain import rules
from slotwise.domain.records import Block
from slotwise.domain.vocabulary import Rule
from slotwise.planning.lookahead import candidates
from slotwise.planning.lookahead.forecast import Placeholder
from slotwise.planning.lookahead.prices import Prices
from slotwise.planning.lookahead.search.layout import Job
from slotwise.planning.lookahead.search.searcher import Searcher, Seat
from slotwise.planning.lookahead.turns import precedence
from slotwise.planning.planner import Plan
from slotwise.planning.sketch import Chain, Sketch, chains_of, is_held, keep_bookings, used


class TimedPlan:
    """Keep it for as long as the prices hold.

    A booking stays taken while its patient is asked to move, so no move depends on another.
    """

    def __init__(self, prices: Prices) -> None:
        self._prices, self._schedule, self._room = prices, prices.schedule, prices.room
        self._searcher = Searcher(prices.room, prices.objective)
        # The patients expected by the last plan, and the block that it held for each.
        self._expected: Sequence[Placeholder] | None = None
        self._held_in: dict[int, Block] = {}
        # Seats that the ledger has refused. Without endings, any is a fault of the search.
        self.refused = 0

    def plan(
        self, expected: Sequence[Placeholder], seed: int, reach: frozenset[str] | None = None
    ) -> Plan:
        prices, schedule = self._prices, self._schedule
        if expected != self._expected:
            self._expected, self._held_in, reach = expected, {}, None
        sketch = Sketch(schedule, self._room)
        chains = chains_of(schedule, schedule.entries if reach is None else reach)
        chains.sort(key=lambda chain: precedence(schedule, chain[0]))
        candidates.join_linked(prices, sketch, chains)
        chosen = list(candidates.choose(prices, sketch, chains))
        guests = self._free_expected(expected, None if reach is None else chains)

        jobs = [job for _, job in chosen] + [self._expected_job(expected[at]) for at in guests]
        new = sum(
            any(entry.wants_earlier or not (entry.place or entry.unplaced) for entry in chain)
            for chain, _ in chosen
        )
        seats = self._searcher.seats(sketch, jobs, new=new, seed=seed, held=self._held(sketch))
        for at, seat in zip(guests, seats[len(chosen) :], strict=True):
            if seat:
                self._held_in[at] = seat.block
        left = [
            (chain, job)
            for (chain, job), seat in zip(chosen, seats, strict=False)
            if not (seat and self._seat(sketch, chain, seat))
        ]
        self._fill_gaps(sketch, left)
        return Plan(sketch.places, held=self._held(sketch))

    def _free_expected(
        self, expected: Sequence[Placeholder], chains: Iterable[Chain] | None
    ) -> list[int]:
        """The expected patients who compete with these chains. The others keep their blocks."""
        room, freed = self._room, list(range(len(expected)))
        if chains is not None and expected:
            lanes = {room.match(entry.case) for chain in chains for entry in chain}
            columns = sorted({column for lane in lanes for column in lane.columns.tolist()})
            own = [room.match(self._prices.expected_case(one)) for one in expected]
            meets = {lane: lane.takes[columns].any() for lane in set(own)}
            freed = [at for at in freed if meets[own[at]]]
        for at in freed:
            self._held_in.pop(at, None)
        return freed

    def _expected_job(self, placeholder: Placeholder) -> Job:
        case = self._prices.expected_case(placeholder)
        costs = self._prices.expected_by_day(placeholder)
        return Job([case], costs, costs[-1], placeholder.weight, takes_turns=False, is_real=False)

    def _held(self, sketch: Sketch) -> dict[str, int]:
        wanted: Counter[str] = Counter()
        for at, block in self._held_in.items():
            minutes = self._expected[at].minutes if self._expected else 0
            wanted[block.block_id] += 1 if block.unit == "cases" else minutes
        blocks = [self._schedule.blocks[block_id] for block_id in sorted(wanted)]
        free = {block.block_id: block.limit - used(sketch.ledger, block) for block in blocks}
        return {b: amount for b in free if (amount := min(wanted[b], free[b])) > 0}

    def _seat(self, sketch: Sketch, chain: Chain, seat: Seat) -> bool:
        """The ledger checks every place."""
        # The search does not see endings, under which a list should have no gaps.
        start = None if sketch.ledger.rules.endings.all else seat.start_minute
        places = sketch.ledger.fit(
            [entry.case for entry in chain],
            seat.block,
            start,
            bars=lambda at, date: rules.cannot_offer(self._schedule, chain[at], date),
        )
        if isinstance(places, Rule):
            self.refused += 1
            return False
        sketch.place(chain, places)
        keep_bookings(sketch, chain)
        return True

    def _fill_gaps(self, sketch: Sketch, left: Iterable[tuple[Chain, Job]]) -> None:
        """For the places that the search does not see.

        It never lets a chain straddle midnight, nor a patient have what their own booking takes,
        and its expected patients take more than the blocks that are held for them.
        """
        held, ledger = self._held(sketch), sketch.ledger
        for chain, job in left:
            if not (held or self.refused or len(chain) > 1 or chain[0].place):
                continue
            costs = job.costs.copy()
            costs[costs > job.staying] = float("inf")
            blocks = (
                block
                for block in candidates.cheapest_first(sketch, chain, costs)
                if not is_held(ledger, block, job.cases, held.get(block.block_id, 0))
                and not (chain[0].place and self._goes_over_target(sketch, block, job))
            )
            if sketch.place_first(chain, blocks):
                keep_bookings(sketch, chain)

    @staticmethod
    def _goes_over_target(sketch: Sketch, block: Block, job: Job) -> bool:
        return used(sketch.ledger, block) + sum(map(block.size_of, job.cases)) > block.aim
