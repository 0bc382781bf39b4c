"""The reference for fixed lists: one CP-SAT model of the whole list, with the same hard rules."""

import datetime as dt
from collections import defaultdict
from collections.abc import Mapping
from typing import NamedTuple

from ortools.sat.python import cp_model

from slotwise.domain import rules
from slotwise.domain.entry import Entry, Placement
from slotwise.domain.errors import InputError
from slotwise.domain.records import Block
from slotwise.domain.schedule import Schedule
from slotwise.domain.values import DAY
from slotwise.domain.vocabulary import Rule

# No list here gains this many weighted days by missing a due date, so misses are minimised first.
_MISS = 10_000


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


class _Model:
    def __init__(self, schedule: Schedule, hint: Mapping[str, Placement]) -> None:
        self.schedule = schedule
        self.hint = hint
        self.model = cp_model.CpModel()
        self.chosen: dict[str, list[tuple[Block, cp_model.IntVar]]] = {}
        self.starts: dict[str, cp_model.IntVar] = {}

    def choose_blocks(self) -> None:
        schedule, model = self.schedule, self.model
        turnover = schedule.settings.turnover_minutes
        in_block = defaultdict(list)
        on_surgeon_day = defaultdict(list)
        costs = []
        for case_id, entry in sorted(schedule.entries.items()):
            case, hinted = entry.case, self.hint.get(case_id)
            unplaced = score_case(schedule, entry, None)
            self.chosen[case_id] = []
            for block in schedule.horizon_blocks():
                if rules.cannot_offer(schedule, entry, block.date) or isinstance(
                    rules.seat(schedule.ledger, case, block), Rule
                ):
                    continue
                there = model.new_bool_var("")
                model.add_hint(there, hinted is not None and hinted.block_id == block.block_id)
                self.chosen[case_id].append((block, there))
                in_block[block.block_id].append((case.minutes or 0, there))
                on_surgeon_day[case.surgeon or block.surgeon, block.date].append(
                    (case.minutes or 0, there)
                )
                missed, wait = score_case(schedule, entry, block.date)
                gain = _MISS * (missed - unplaced.missed) + wait - unplaced.weighted_wait
                costs.append(gain * there)
            model.add_at_most_one(there for _, there in self.chosen[case_id])
        for block_id, members in in_block.items():
            block = schedule.blocks[block_id]
            if block.cases is not None:
                model.add(sum(there for _, there in members) <= block.cases)
            if block.minutes is not None:
                used = sum((minutes + turnover) * there for minutes, there in members)
                model.add(used <= block.minutes + turnover)
        for (surgeon, date), members in on_surgeon_day.items():
            if (limit := schedule.surgeon_minutes.get((surgeon or "", date))) is not None:
                model.add(sum(minutes * there for minutes, there in members) <= limit)
        model.minimize(sum(costs))

    def choose_starts(self) -> None:
        """One start a case, on one time line for the whole horizon: far fewer intervals."""
        schedule, model = self.schedule, self.model
        settings = schedule.settings
        lines = defaultdict(list)
        for case_id, options in self.chosen.items():
            case = schedule.entries[case_id].case
            windows = [
                (settings.minute(block.date, block.start), block, there)
                for block, there in options
                if block.start is not None
            ]
            if not (minutes := case.minutes) or not windows:
                continue
            spans = [[at, at + (block.minutes or 1440) - minutes] for at, block, _ in windows]
            start = model.new_int_var_from_domain(cp_model.Domain.from_intervals(spans), "")
            self.starts[case_id] = start
            hinted = self.hint.get(case_id)
            model.add_hint(start, (hinted and hinted.start_minute) or spans[0][0])
            uses = defaultdict(list)
            for (first, last), (_, block, there) in zip(spans, windows, strict=True):
                model.add_linear_constraint(start, first, last).only_enforce_if(there)
                uses["room", block.room or block.block_id].append((block, there))
                if surgeon := case.surgeon or block.surgeon:
                    uses["surgeon", surgeon].append((block, there))
            for line, choices in uses.items():
                present = model.new_bool_var("")
                model.add(present == sum(there for _, there in choices))
                hinted_id = hinted.block_id if hinted else None
                model.add_hint(present, any(block.block_id == hinted_id for block, _ in choices))
                length = minutes + (settings.turnover_minutes if line[0] == "room" else 0)
                lines[line].append(
                    model.new_optional_fixed_size_interval_var(start, length, present, "")
                )
        for intervals in lines.values():
            model.add_no_overlap(intervals)


def solve(
    schedule: Schedule,
    hint: Mapping[str, Placement],
    *,
    seconds: float,
    workers: int,
    starts: bool = True,
) -> dict[str, Placement]:
    """The best plan found, from a valid one as a hint.

    Without `starts`, a surgeon may be in two rooms at once: an easier problem than the real one.
    """
    if any(entry.leader or entry.booking for entry in schedule.entries.values()):
        raise InputError("the CP-SAT reference takes neither linked cases nor existing bookings")
    built = _Model(schedule, hint)
    built.choose_blocks()
    if starts:
        built.choose_starts()
    solver = cp_model.CpSolver()
    solver.parameters.max_time_in_seconds = seconds
    solver.parameters.num_workers = workers
    # Probing would spend the whole limit in presolve on the largest lists.
    solver.parameters.cp_model_probing_level = 0
    solver.parameters.max_presolve_iterations = 1
    if solver.solve(built.model) not in (cp_model.OPTIMAL, cp_model.FEASIBLE):
        return dict(hint)
    return {
        case_id: Placement(
            block_id=block.block_id,
            date=block.date,
            start_minute=solver.value(built.starts[case_id])
            if case_id in built.starts and block.start is not None
            else None,
        )
        for case_id, options in built.chosen.items()
        for block, there in options
        if solver.value(there)
    }
