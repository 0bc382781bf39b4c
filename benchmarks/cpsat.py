"""The reference for fixed lists: one CP-SAT model of the whole list, derived from the rulebook."""

import datetime as dt
import time
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor, wait
from typing import NamedTuple

from ortools.sat.python import cp_model

from slotwise.domain import rules
from slotwise.domain.clockwork import window
from slotwise.domain.entry import Entry, Placement
from slotwise.domain.errors import InputError
from slotwise.domain.holds import Hold
from slotwise.domain.records import Block
from slotwise.domain.rulebook.shapes import Quota, Timeline
from slotwise.domain.schedule import Schedule
from slotwise.domain.values import DAY
from slotwise.planning.sketch import Sketch

# No list here gains this many weighted days by missing a due date, so misses are minimised first.
_MISS = 10_000
_POLL_SECONDS = 0.05

_Line = tuple[Timeline, str]


class Score(NamedTuple):
    missed: int
    weighted_wait: int


def score_case(schedule: Schedule, entry: Entry, date: dt.date | None) -> Score:
    """Days count from `earliest`. An unplaced case counts as placed the day after the horizon."""
    date = date or schedule.last_date + DAY
    ready = max(entry.case.earliest or schedule.today, schedule.today + DAY)
    days = max(0, (date - ready).days)
    return Score(int(date > entry.due), schedule.settings.weight(entry.case) * days)


def score(schedule: Schedule, places: Mapping[str, Placement]) -> Score:
    scores = [
        score_case(schedule, entry, place.date if (place := places.get(case_id)) else None)
        for case_id, entry in schedule.entries.items()
    ]
    return Score(sum(s.missed for s in scores), sum(s.weighted_wait for s in scores))


class _Choice(NamedTuple):
    """One block on one date. `hold` is what the case takes there at its first start."""

    hold: Hold
    last_start: int | None
    is_hinted: bool
    taken: cp_model.IntVar


def _stretches(
    schedule: Schedule, entry: Entry, block: Block
) -> Iterator[tuple[Placement, int | None]]:
    """For each date of the block, the case's first place and its last start."""
    if not (entry.case.minutes and block.start is not None):
        yield Placement(block_id=block.block_id, date=block.date), None
        return
    opens, closes, midnights = window(block, schedule.settings.timezone)
    for days, (first, end) in enumerate(
        zip((opens, *midnights), (*midnights, closes), strict=True)
    ):
        if first <= (last := min(end - 1, closes - entry.case.minutes)):
            date = block.date + days * DAY
            yield Placement(block_id=block.block_id, date=date, start_minute=first), last


class _Model:
    def __init__(self, schedule: Schedule, hint: Mapping[str, Placement]) -> None:
        self.schedule = schedule
        self.hint = hint
        self.model = cp_model.CpModel()
        self.choices: dict[str, list[_Choice]] = {}
        self.starts: dict[str, cp_model.IntVar] = {}
        self._on_line: dict[_Line, list[tuple[cp_model.IntervalVar, int]]] = defaultdict(list)

    def keep_gates(self) -> None:
        schedule, sketch, costs = self.schedule, Sketch(self.schedule), []
        for case_id, entry in sorted(schedule.entries.items()):
            hinted, unplaced = self.hint.get(case_id), score_case(schedule, entry, None)
            own = self.choices[case_id] = []
            for block in () if rules.cannot_move(schedule, entry) else sketch.blocks_for((entry,)):
                for place, last in _stretches(schedule, entry, block):
                    if rules.cannot_offer(schedule, entry, place.date):
                        continue
                    is_hinted = hinted is not None and (hinted.block_id, hinted.date) == (
                        place.block_id,
                        place.date,
                    )
                    taken = self.model.new_bool_var("")
                    self.model.add_hint(taken, is_hinted)
                    hold = schedule.ledger.hold(entry.case, place, is_offer=False)
                    own.append(_Choice(hold, last, is_hinted, taken))
                    missed, days = score_case(schedule, entry, place.date)
                    gain = _MISS * (missed - unplaced.missed) + days - unplaced.weighted_wait
                    costs.append(gain * taken)
            self.model.add_at_most_one(choice.taken for choice in own)
        self.model.minimize(sum(costs))

    def keep_quotas(self) -> None:
        drawn = defaultdict(list)
        for own in self.choices.values():
            for choice in own:
                for (quota, pool), amount in choice.hold.amounts.items():
                    if isinstance(quota, Quota):
                        drawn[quota, pool].append(amount * choice.taken)
        for (quota, pool), amounts in drawn.items():
            if (limit := quota.limit(self.schedule, pool)) is not None:
                self.model.add(sum(amounts) <= max(limit, 0))

    def keep_timelines(self) -> None:
        for case_id, own in self.choices.items():
            self._choose_start(case_id, [c for c in own if c.last_start is not None])
        self._claim_whole_blocks()
        settings = self.schedule.settings
        dates = [self.schedule.today + n * DAY for n in range(1, settings.horizon_days + 3)]
        for (timeline, line), uses in self._on_line.items():
            limits = [timeline.limit(self.schedule, line, date) for date in dates]
            for date, limit in zip(dates, limits, strict=True):
                if lacking := max(limits) - limit:
                    begin, end = (settings.minute(on, dt.time()) for on in (date, date + DAY))
                    closed = self.model.new_fixed_size_interval_var(begin, end - begin, "")
                    uses.append((closed, lacking))
            intervals, units = zip(*uses, strict=True)
            if max(limits) == max(units) == 1:
                self.model.add_no_overlap(intervals)
            else:
                self.model.add_cumulative(intervals, units, max(limits))

    def _choose_start(self, case_id: str, choices: list[_Choice]) -> None:
        """One start a case, on one clock for the whole horizon: far fewer intervals."""
        if not choices:
            return
        model, hinted = self.model, self.hint.get(case_id)
        spans = [[c.hold.place.start_minute or 0, c.last_start or 0] for c in choices]
        start = model.new_int_var_from_domain(cp_model.Domain.from_intervals(spans), "")
        self.starts[case_id] = start
        model.add_hint(start, (hinted and hinted.start_minute) or spans[0][0])
        uses = defaultdict(list)
        for (first, last), choice in zip(spans, choices, strict=True):
            model.add_linear_constraint(start, first, last).only_enforce_if(choice.taken)
            for timeline, span in choice.hold.spans.items():
                for line, units in Counter(span.lines).items():
                    uses[timeline, line, span.end - span.begin, units].append(choice)
        for (timeline, line, length, units), there in uses.items():
            present = model.new_bool_var("")
            model.add(present == sum(choice.taken for choice in there))
            model.add_hint(present, any(choice.is_hinted for choice in there))
            interval = model.new_optional_fixed_size_interval_var(start, length, present, "")
            self._on_line[timeline, line].append((interval, units))

    def _claim_whole_blocks(self) -> None:
        """A block takes its nth unit of a line if any of its cases with no start needs it."""
        claims = defaultdict(list)
        for choice in (c for own in self.choices.values() for c in own if c.last_start is None):
            block_id = choice.hold.place.block_id
            for timeline, (lines, begin, end) in choice.hold.spans.items():
                for line, units in Counter(lines).items():
                    for unit in range(units):
                        claims[timeline, line, begin, end, block_id, unit].append(choice.taken)
        for (timeline, line, begin, end, _, _), takers in claims.items():
            present = self.model.new_bool_var("")
            self.model.add_max_equality(present, takers)
            whole = self.model.new_optional_fixed_size_interval_var(begin, end - begin, present, "")
            self._on_line[timeline, line].append((whole, 1))


def _is_solved_within(solver: cp_model.CpSolver, model: cp_model.CpModel, seconds: float) -> bool:
    """CP-SAT's own limit is on the wall clock, which would cheat it on a busy machine."""
    deadline = time.process_time() + seconds
    with ThreadPoolExecutor(1) as pool:
        solving = pool.submit(solver.solve, model)
        while wait([solving], _POLL_SECONDS).not_done:
            if time.process_time() >= deadline:
                solver.stop_search()
    return solving.result() in (cp_model.OPTIMAL, cp_model.FEASIBLE)


def solve(
    schedule: Schedule, hint: Mapping[str, Placement], *, seconds: float, workers: int
) -> dict[str, Placement]:
    """The best plan found in so many CPU seconds, from a valid one as a hint."""
    if any(entry.leader or entry.booking for entry in schedule.entries.values()):
        raise InputError("the CP-SAT reference takes neither linked cases nor existing bookings")
    built = _Model(schedule, hint)
    built.keep_gates()
    built.keep_quotas()
    built.keep_timelines()
    solver = cp_model.CpSolver()
    solver.parameters.num_workers = workers
    # Probing would spend the whole limit in presolve on the largest lists.
    solver.parameters.cp_model_probing_level = 0
    solver.parameters.max_presolve_iterations = 1
    if not _is_solved_within(solver, built.model, seconds):
        return dict(hint)
    places = {
        case_id: choice.hold.place
        if choice.last_start is None
        else choice.hold.place.model_copy(
            update={"start_minute": solver.value(built.starts[case_id])}
        )
        for case_id, own in built.choices.items()
        for choice in own
        if solver.value(choice.taken)
    }
    if breach := rules.check_offers(schedule, schedule.ledger, places):
        raise RuntimeError(f"CP-SAT's plan breaks the rule {breach.rule} for {breach.case_id}")
    return places
