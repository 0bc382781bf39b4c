"""Planning with minutes, surgeons, start times or linked cases: a search under a work limit."""

from collections import Counter
from collections.abc import Hashable, Sequence
from heapq import nsmallest

import numpy as np

from slotwise.domain import rules
from slotwise.domain.records import NOMINAL_MINUTES, Case
from slotwise.domain.vocabulary import Rule
from slotwise.planning.lookahead import candidates
from slotwise.planning.lookahead.candidates import Candidate
from slotwise.planning.lookahead.forecast import Placeholder
from slotwise.planning.lookahead.prices import Prices
from slotwise.planning.lookahead.search import NO_DATE, Job, Option, Search
from slotwise.planning.lookahead.supply import Supply, shape_of
from slotwise.planning.lookahead.timetable import Seat, Shape
from slotwise.planning.lookahead.turns import precedence
from slotwise.planning.objective import Costs
from slotwise.planning.sketch import Sketch, used

# The work limit, in moves. It grows with the cases that have not been planned before.
_MOST_MOVES = 250_000
_MOVES_PER_NEW_PAIR = 150
_MOVES_PER_OLD_CASE = 12
# A short list is annealed several times over, as one long run can stay in one valley.
_MOVES_PER_CASE_AND_ROUND = 600
_MOST_SWAPS_TRIED = 20


class TimedPlan:
    def __init__(self, prices: Prices, expected: Sequence[Placeholder], seed: int) -> None:
        self._prices, self._schedule = prices, prices.schedule
        self.sketch = Sketch(self._schedule, prices.room)
        candidates.join_linked(prices, self.sketch)
        self._candidates = sorted(
            candidates.choose(prices, self.sketch),
            key=lambda one: precedence(self._schedule, one.chain[0]),
        )
        ledger = self.sketch.ledger.copy()
        for one in self._candidates:
            for entry in one.chain:
                # A booking under an open offer stays taken.
                for hold in ledger.holds_of(entry.case_id):
                    if hold.place == entry.place:
                        ledger.remove(hold)
        self._supply = Supply(prices, ledger)
        self._options: dict[Hashable, list[Option]] = {}

        jobs = [self._job(one) for one in self._candidates]
        # A waiting case that fits nowhere has nothing to search.
        useful = [index for index, job in enumerate(jobs) if len(job.options) > 1]
        self._candidates = [self._candidates[index] for index in useful]
        jobs = [jobs[index] for index in useful] + [self._expected_job(p) for p in expected]
        self._search = Search(jobs, self._supply.amounts, self._supply.timetables, seed)
        self._search.run(self._order(jobs), *self._budget())
        self._take_turns()
        self._draw()
        self._fill_gaps()

    def held(self) -> dict[str, int]:
        """Placeholders have a pool but no block, so their room is spread over its free blocks."""
        search, blocks = self._search, self._prices.blocks
        wanted: Counter[int] = Counter()
        for job, choice in zip(search.jobs, search.chosen, strict=True):
            if not job.is_real and (column := job.options[choice].column) >= 0:
                wanted[column] += 1 if blocks[column].unit == "cases" else job.shape.longest
        held = {}
        for column, amount in sorted(wanted.items()):
            for theatre in self._supply.pool_of[column].theatres:
                block = blocks[theatre.column]
                if (share := min(amount, block.limit - used(self.sketch.ledger, block))) > 0:
                    held[block.block_id] = share
                    amount -= share
        return held

    def _options_of(self, cases: Sequence[Case], shape: Shape, row: Costs) -> list[Option]:
        """Cheapest first, and of equals the earliest. Cases that are alike share one list."""
        key = shape, tuple(case.surgeon for case in cases), row.tobytes()
        if (options := self._options.get(key)) is None:
            pools = self._supply.pools
            costs = self._by_pool(row)
            order = np.argsort(costs, kind="stable")[: np.isfinite(costs).sum()].tolist()
            found = (self._supply.option(cases, shape, pools[at], float(costs[at])) for at in order)
            options = self._options[key] = [option for option in found if option]
        return options

    def _by_pool(self, row: Costs) -> Costs:
        """A pool's blocks cost the same, but a long case may be barred from the shorter ones."""
        costs = np.full(len(self._supply.pools), np.inf)
        np.minimum.at(costs, self._supply.pool_indexes, row[: self._prices.nowhere])
        return costs

    def _job(self, one: Candidate) -> Job:
        settings = self._schedule.settings
        cases = [entry.case for entry in one.chain]
        shape = shape_of(cases, settings.turnover_minutes)
        home = Option(one.staying, ())
        if places := [place for entry in one.chain if (place := entry.place)]:
            start = next((p.start_minute for p in places if p.start_minute is not None), None)
            home = self._supply.staying(cases, shape, places[0], start, one.staying)
        weight = sum(settings.weight(case) for case in cases)
        return _with_home(shape, weight, self._options_of(cases, shape, one.row), home)

    def _expected_job(self, placeholder: Placeholder) -> Job:
        case, row = self._prices.expected_case(placeholder), self._prices.expected_row(placeholder)
        shape = shape_of([case], self._schedule.settings.turnover_minutes)
        options = [
            Option(option.cost, option.needs, option.soft, NO_DATE, column=option.column)
            for option in self._options_of([case], shape, row)
        ]
        job = _with_home(shape, placeholder.weight, options, Option(float(row[-1]), ()))
        job.is_real = False
        return job

    def _order(self, jobs: list[Job]) -> list[int]:
        """Most weight for the room first, but cases that must be in time before all others."""

        def rank(index: int) -> tuple[float, float, float]:
            job = jobs[index]
            size = job.shape.minutes if job.shape.longest else job.shape.cases * NOMINAL_MINUTES
            home = job.options[job.home]
            gain = home.cost - job.options[0].cost if home.fixed else np.inf
            return self._slack(index), -job.weight / size, -gain

        return sorted(range(len(jobs)), key=rank)

    def _slack(self, index: int) -> float:
        """How many options come before the first that misses a due date, where that is few."""
        job = self._search.jobs[index]
        step = self._prices.objective.penalties.missed_due
        for count, (ahead, behind) in enumerate(zip(job.options, job.options[1:4], strict=False)):
            if behind.cost - ahead.cost >= step:
                return count
        return np.inf

    def _budget(self) -> tuple[int, int]:
        """Moves in a round, and rounds."""
        chains = [one.chain for one in self._candidates]
        new = sum(
            any(e.wants_earlier or not (e.place or e.unplaced) for e in chain) for chain in chains
        )
        moves = _MOVES_PER_NEW_PAIR * new * min(len(chains), 3 * new) // 2
        moves = min(_MOST_MOVES, moves + _MOVES_PER_OLD_CASE * len(chains))
        if len(chains) <= 12:
            moves = max(moves, 40 * len(chains) ** 2)
        per_case = _MOVES_PER_CASE_AND_ROUND if len(chains) > 12 else 80
        rounds = max(1, moves // (per_case * max(1, len(chains))))
        return moves // rounds, rounds

    def _take_turns(self) -> None:
        """Swap waiting cases, at no cost, until none has a better date than one listed before."""
        search = self._search
        days = self._prices.days.tolist()
        equals: dict[float, list[int]] = {}
        alike: dict[Hashable, list[int]] = {}
        for index, one in enumerate(self._candidates):
            if not one.chain[0].place:
                job = search.jobs[index]
                alike.setdefault((job.weight, job.shape), []).append(index)
                equals.setdefault(job.weight, []).append(index)
        # Cases of one length can always swap, so they go last and leave no tie among them.
        for members in (*equals.values(), *alike.values()):
            choices = {
                index: {option.column: at for at, option in enumerate(search.jobs[index].options)}
                for index in members
            }
            columns = {i: search.jobs[i].options[search.chosen[i]].column for i in members}
            for position, senior in enumerate(members):
                mine = columns[senior]
                sooner = [j for j in members[position + 1 :] if days[columns[j]] < days[mine]]
                sooner = [j for j in sooner if columns[j] in choices[senior] and mine in choices[j]]
                for junior in nsmallest(_MOST_SWAPS_TRIED, sooner, key=lambda j: days[columns[j]]):
                    theirs = columns[junior]
                    if search.try_swap(
                        senior, junior, choices[senior][theirs], choices[junior][mine]
                    ):
                        columns[senior], columns[junior] = theirs, mine
                        break

    def _draw(self) -> None:
        """Put the result on the sketch, whose ledger checks every place."""
        search = self._search
        moves = [
            (one, search.seats[job.options[choice].date][index])
            for index, (one, job, choice) in enumerate(
                zip(self._candidates, search.jobs, search.chosen, strict=False)
            )
            if choice != job.home
        ]
        booked = [(one, seat) for one, seat in moves if one.chain[0].place]
        for one, _ in booked:
            self.sketch.lift(one.chain)
        if not all(self._seat(one, seat) for one, seat in booked):
            for one, _ in booked:
                self.sketch.restore(one.chain)
        # Two dates' timetables can clash only where a block crosses midnight.
        clashed = [
            one for one, seat in moves if not one.chain[0].place and not self._seat(one, seat)
        ]
        for one in clashed:
            self.sketch.place_first(one.chain, self._prices.cheapest_first(one.row))

    def _fill_gaps(self) -> None:
        """The search counts only theatre time, so a case that it left out may fit after all."""
        held = self.held()
        for one in self._candidates:
            if not (one.chain[0].place or one.chain[0].case_id in self.sketch.places):
                blocks = self._prices.cheapest_first(one.row)
                self.sketch.place_first(one.chain, (b for b in blocks if b.block_id not in held))

    def _seat(self, one: Candidate, seat: Seat) -> bool:
        block = self._prices.blocks[seat.theatre.column]
        cases = [entry.case for entry in one.chain]
        places = self.sketch.ledger.fit(
            cases,
            block,
            self._supply.start_minute(seat),
            bars=lambda at, date: rules.cannot_offer(self._schedule, one.chain[at], date),
        )
        if not isinstance(places, Rule):
            self.sketch.place(one.chain, places)
        return not isinstance(places, Rule)


def _with_home(shape: Shape, weight: float, options: list[Option], home: Option) -> Job:
    """Of equal costs, staying goes before moving, and a place before none."""
    stays = home.fixed is not None
    at = sum(
        option.cost < home.cost or (option.cost == home.cost and not stays) for option in options
    )
    # Only a booking ever needs an option that is worse than its home.
    return Job(shape, weight, [*options[:at], home, *(options[at:] if stays else ())], at)
