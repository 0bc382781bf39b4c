"""Puts every planner through the same worlds, and sums up the seeds."""

import datetime as dt
from collections.abc import Callable, Sequence
from dataclasses import replace
from statistics import fmean
from typing import NamedTuple, get_args

from slotwise.domain.settings import PlannerName
from slotwise.lab.desk import MemoryDesk
from slotwise.lab.hindsight import hindsight
from slotwise.lab.measures import Estimate, Measures, estimate, measure, measure_run
from slotwise.lab.parallel import run_all, step
from slotwise.lab.reserve import FixedReserve
from slotwise.lab.simulation import Simulation
from slotwise.lab.world import World
from slotwise.planning.planner import create_planner

HINDSIGHT = "hindsight"
RESERVE = FixedReserve.name
PLANNERS: tuple[PlannerName, ...] = get_args(PlannerName)
CONTENDERS = (PLANNERS[0], RESERVE, *PLANNERS[1:])

# By contender, each seed's measures.
Results = dict[str, list[Measures]]


class Column(NamedTuple):
    key: str
    title: str
    decimals: int
    # For a ratio: the measure, and the contender whose value on the same seed divides it.
    of: tuple[str, str] | None = None


COLUMNS = (
    Column("wait_to_hindsight", "Weighted wait ÷ hindsight", 3, ("weighted_wait", HINDSIGHT)),
    Column("severe_wait", "Severe wait, days", 2),
    Column("severe_wait_to_fifo", "Severe wait ÷ FIFO's", 3, ("severe_wait", "fifo")),
    Column("past_due_percent", "Past due, %", 1),
    Column("postponed_per_100", "Postponed per 100", 2),
    Column("places_used_percent", "Places used, %", 1),
    Column("offers_per_patient", "Offers per patient", 2),
    Column("longest_wait", "Longest wait, days", 0),
    Column("median_notice_days", "Median notice, days", 1),
    Column("unplaced_percent", "Never placed, %", 1),
    Column("weighted_wait", "Weighted wait", 1),
)


class Trial(NamedTuple):
    world: World
    contender: str
    reserve: FixedReserve


def _run(trial: Trial) -> Measures:
    world, contender, reserve = trial
    if contender == HINDSIGHT:
        return measure(world, hindsight(world))
    desk = MemoryDesk(world, create_planner(contender) if contender in PLANNERS else reserve)
    measures = measure_run(world, Simulation(world, desk).run())
    return replace(measures, planning_seconds=desk.planning_seconds)


# Given how many steps there will be, gives what to tell how many have been taken.
Track = Callable[[int], Callable[[int], object]]


def _run_as_one_step(trial: Trial) -> Measures:
    measures = _run(trial)
    step()
    return measures


def _run_all(trials: Sequence[Trial], jobs: int, track: Track) -> list[Measures]:
    return run_all(_run_as_one_step, trials, jobs, track(len(trials)))


def compare(
    worlds: Sequence[World],
    contenders: Sequence[str],
    reserve: FixedReserve,
    jobs: int,
    track: Track,
) -> Results:
    """FIFO and hindsight always run, as the ratios need them."""
    names = [*(name for name in CONTENDERS if name == "fifo" or name in contenders), HINDSIGHT]
    trials = [Trial(world, name, reserve) for world in worlds for name in names]
    measured = _run_all(trials, jobs, track)
    return {name: measured[index :: len(names)] for index, name in enumerate(names)}


def tune_reserve(worlds: Sequence[World], jobs: int, track: Track) -> FixedReserve:
    """The share, in eighths, and the cases that it is kept for, with the least weighted wait."""
    first = worlds[0]
    weights = sorted({first.settings.weight(patient.on(dt.date.max)) for patient in first.patients})
    reserves = [
        FixedReserve(eighths / 8, weight)
        for weight in weights[1:] or weights
        for eighths in range(1, 8)
    ]
    trials = [Trial(world, RESERVE, reserve) for reserve in reserves for world in worlds]
    waits = iter(measures.weighted_wait for measures in _run_all(trials, jobs, track))
    means = {reserve: fmean(next(waits) for _ in worlds) for reserve in reserves}
    return min(reserves, key=means.__getitem__)


def values(results: Results, name: str, column: Column) -> list[float]:
    """One for each seed on which it is defined."""
    measure_name, divisor = column.of or (column.key, None)
    own = [getattr(measures, measure_name) for measures in results[name]]
    if divisor is None:
        return [value for value in own if value is not None]
    others = [getattr(measures, measure_name) for measures in results[divisor]]
    return [a / b for a, b in zip(own, others, strict=True) if a is not None and b]


def summarise(results: Results) -> dict[str, dict[str, Estimate | None]]:
    return {
        name: {
            column.key: estimate(found) if (found := values(results, name, column)) else None
            for column in COLUMNS
        }
        for name in results
    }


def cell(value: Estimate | None, decimals: int) -> str:
    if value is None:
        return "–"
    margin = f" ± {value.margin:.{decimals}f}" if value.margin else ""
    return f"{value.mean:.{decimals}f}{margin}"


def caption(seeds: int) -> str:
    if seeds == 1:
        return "One seed, so there are no confidence intervals"
    return "Means over the seeds, with 95% confidence intervals"
