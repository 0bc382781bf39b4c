"""Lays one search out as the kernel's arrays."""

from collections import Counter
from collections.abc import Hashable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from slotwise.domain.records import NOMINAL_MINUTES, Case
from slotwise.domain.rulebook.shapes import Timeline, one_at_a_time
from slotwise.planning.lookahead.search.kernel import state
from slotwise.planning.lookahead.search.kernel.state import NONE, WHOLE_BLOCK
from slotwise.planning.lookahead.search.pools import Kind, Pools
from slotwise.planning.lookahead.search.records import Records, by_field, records
from slotwise.planning.lookahead.search.tables import Line, Table, Tables, lines_in_any_block
from slotwise.planning.objective import Costs, Objective
from slotwise.planning.room import Indexes
from slotwise.planning.sketch import Sketch

# A job is placed first if one of its first few dates is its last before a cost like a missed one.
_FEW_DATES = 3


class Job(NamedTuple):
    """Cases that are placed as one, back to back. Usually there is just one."""

    cases: Sequence[Case]
    # By day from today, the cost of a new place. It is infinite where none may be given.
    costs: Costs
    # The cost of keeping the place that it has, or of having none.
    staying: float
    # About what a day's wait costs it.
    weight: float
    # Whether ties between it and a later job go its way, and with an earlier job against it.
    takes_turns: bool = True
    # A patient who is only expected takes room, but no start time.
    is_real: bool = True


class _Term(NamedTuple):
    table: Table
    kind: Kind
    amount: int
    offset: int = 0
    length: int = 0
    units: int = 0
    is_shared_in_block: bool = False


class Layout:
    """Whatever is on the sketch stays where it is, the jobs' own bookings included."""

    def __init__(
        self,
        tables: Tables,
        objective: Objective,
        sketch: Sketch,
        jobs: Sequence[Job],
        held: Mapping[str, int],
    ) -> None:
        self._tables, self._objective, self._sketch, self._jobs = tables, objective, sketch, jobs
        self._room, self._held = tables.room, held
        self._turnover = sketch.schedule.settings.turnover_minutes
        self.lanes = [tables.lane(job.cases) for job in jobs]
        # The timelines whose lines depend on the block, and how many take each line of the others.
        self._by_block: set[Timeline] = set()
        self._takers = self._count_takers()
        self._terms = [list(self._terms_of(number)) for number in range(len(jobs))]
        self._draws_twice: dict[tuple[Table, ...], bool] = {}

        kinds = {term.table: term.kind for terms in self._terms for term in terms}
        self._pools = Pools(tables, sketch, kinds)
        parts = {lane: lane.slots for lane in self.lanes}
        self._parts: dict[Any, Indexes] = parts | {
            t: self._pools.in_table(t, kinds[t]) for t in kinds
        }
        sizes = np.cumsum([0, *map(len, self._parts.values())]).tolist()
        self._at = dict(zip(self._parts, sizes, strict=False))

    def arrays(self, run: Mapping[str, float]) -> list[Records]:
        """In the order of `State`."""
        tiers, first, nowhere = self._tiers()
        jobs = self._job_records(first, nowhere)
        outsiders = self._pools.outsiders()
        own = [
            (number, self._at[term.table], *term[2:])
            for number, terms in enumerate(self._terms)
            for term in terms
        ]
        names = "job table amount offset length units is_shared_in_block"
        lists = np.zeros(4 * len(jobs), np.int64)
        lists[: len(jobs)] = self._greedy_order(jobs, tiers)
        terms = np.concatenate([records(state.Term, len(own), **by_field(names, own)), outsiders])
        sizes = {"jobs": len(jobs), "terms": len(terms), "overhang": self._tables.overhang}
        return [
            records(state.Run, 1, turnover=self._turnover, **sizes, **run),
            jobs,
            tiers,
            terms,
            self._pools.records(outsiders, self._held),
            self._pools.slots(self._objective),
            np.concatenate(list(self._parts.values()), dtype=np.int64),
            lists,
        ]

    def _count_takers(self) -> Counter[Line]:
        takers: Counter[Line] = Counter()
        for timeline in self._room.rules.timelines.all:
            kinds = Counter(timeline.of_case(case) for job in self._jobs for case in job.cases)
            for values, count in kinds.items():
                if (names := lines_in_any_block(timeline, values)) is None:
                    self._by_block.add(timeline)
                for name in names or ():
                    takers[timeline, name] += count
        return takers

    def _has_to_itself(self, timeline: Timeline, case: Case) -> bool:
        """Most patients have one operation, so most of their lines need no table."""
        if timeline.limit is not one_at_a_time or timeline in self._by_block:
            return False
        return not any(
            self._takers[timeline, name] > 1
            or self._sketch.ledger.on_line(timeline, name, *self._tables.span)
            for name in lines_in_any_block(timeline, timeline.of_case(case)) or ()
        )

    def _terms_of(self, number: int) -> Iterator[_Term]:
        job, lane, tables, offset = self._jobs[number], self.lanes[number], self._tables, 0
        for case in job.cases:
            for table, amount in tables.of_quotas(case, lane):
                yield _Term(table, Kind.QUOTA, amount)
            for timeline in self._room.rules.timelines.all:
                if self._has_to_itself(timeline, case):
                    continue
                minutes = (case.minutes or 0) + self._turnover * timeline.with_turnover
                for table, units, is_whole in tables.of_timeline(timeline, case, lane):
                    amount, length = (0, WHOLE_BLOCK) if is_whole else (units * minutes, minutes)
                    length *= job.is_real
                    yield _Term(
                        table, Kind.LINE, amount, offset, length, units, timeline.or_whole_block
                    )
            offset += case.minutes + self._turnover if case.minutes else 0
        minutes = sum((case.minutes or 0) + self._turnover for case in job.cases)
        for blocks, amount in zip(tables.of_blocks(lane), (minutes, len(job.cases)), strict=True):
            if blocks:
                yield _Term(blocks, Kind.BLOCK, amount)

    def _tiers(self) -> tuple[Records, Indexes, Indexes]:
        """With each job's first and last. Of equal costs, the earlier date goes first."""
        jobs, lanes = self._jobs, self.lanes
        staying, none = np.array([job.staying for job in jobs]), np.zeros(len(jobs), np.intp)
        numbers = np.arange(len(jobs))
        owner = np.append(np.repeat(numbers, [len(lane.days) for lane in lanes]), numbers)
        by_date = [job.costs[lane.days] for job, lane in zip(jobs, lanes, strict=True)]
        cost = np.concatenate([*by_date, staying])
        order = np.flatnonzero(cost <= staying[owner])
        order = order[np.lexsort((cost[order], owner[order]))]
        row = np.concatenate([*(lane.rows for lane in lanes), none])[order]
        end = np.concatenate([*(lane.ends for lane in lanes), none])[order]
        bounds = np.searchsorted(owner[order], np.arange(len(jobs) + 1))
        tiers = records(state.Tier, len(order), cost=cost[order], row=row, end=end)
        return tiers, bounds[:-1], bounds[1:] - 1

    def _job_records(self, tiers: Indexes, nowhere: Indexes) -> Records:
        rows, at, kinds = [], 0, dict[Hashable, int]()
        for job, lane, terms in zip(self._jobs, self.lanes, self._terms, strict=True):
            terms.sort(key=lambda term: not term.table.is_daily)
            daily, end = at + sum(term.table.is_daily for term in terms), at + len(terms)
            lengths = [case.minutes for case in job.cases if case.minutes]
            length = sum(lengths) + self._turnover * len(lengths[1:])
            lead = length - lengths[-1] if lengths else 0
            kind = kinds.setdefault(tuple(terms), len(kinds)) if job.takes_turns else NONE
            sizes = len(job.cases), sum(lengths), lead, length, job.weight, kind
            rows.append((self._at[lane], at, daily, end, self._shares_pools(terms), *sizes))
            at = end
        names = "slots terms block_terms end draws_twice cases minutes lead length weight kind"
        return records(state.Job, len(rows), tiers=tiers, nowhere=nowhere, **by_field(names, rows))

    def _shares_pools(self, terms: Sequence[_Term]) -> bool:
        key = tuple(term.table for term in terms)
        if key not in self._draws_twice:
            pools = np.sort([self._parts[table] for table in key], axis=0)
            self._draws_twice[key] = bool((pools[1:] * (pools[1:] == pools[:-1])).any())
        return self._draws_twice[key]

    def _greedy_order(self, jobs: Records, tiers: Records) -> Indexes:
        """Most weight for the room first, but cases that must be in time before all others."""
        slack = np.full(len(jobs), _FEW_DATES)
        for count in reversed(range(_FEW_DATES)):
            at = np.minimum(jobs["tiers"] + count, jobs["nowhere"])
            step = tiers["cost"][np.minimum(at + 1, jobs["nowhere"])] - tiers["cost"][at]
            slack[step >= self._objective.penalties.missed_due] = count
        size = np.where(jobs["minutes"], jobs["minutes"], jobs["cases"] * NOMINAL_MINUTES)
        return np.lexsort((-jobs["weight"] / size, slack))
