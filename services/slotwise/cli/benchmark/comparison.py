"""Puts every planner through the same scenarios, and sums up the seeds."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass, replace
from multiprocessing import get_context
from statistics import fmean
from typing import NamedTuple, get_args

from slotwise.cli.benchmark.clinic import live_through
from slotwise.cli.benchmark.hindsight import hindsight
from slotwise.cli.benchmark.measures import Estimate, Measures, estimate, measure, measure_run
from slotwise.cli.benchmark.reserve import FixedReserve
from slotwise.cli.benchmark.scenarios import Scenario
from slotwise.domain.settings import PlannerName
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


@dataclass(frozen=True)
class Trial:
    scenario: Scenario
    contender: str
    reserve: FixedReserve


def _run(trial: Trial) -> Measures:
    scenario = trial.scenario
    if trial.contender == HINDSIGHT:
        return measure(scenario, hindsight(scenario))
    for name in PLANNERS:
        if name == trial.contender:
            scenario = replace(
                scenario, settings=scenario.settings.model_copy(update={"planner": name})
            )
            return measure_run(scenario, live_through(scenario, create_planner(name)))
    return measure_run(scenario, live_through(scenario, trial.reserve))


Track = Callable[[Iterator[Measures], int], Iterable[Measures]]


def _run_all(trials: Sequence[Trial], jobs: int, track: Track) -> list[Measures]:
    if jobs == 1:
        return list(track(map(_run, trials), len(trials)))
    # Forking would copy the progress bar's thread in whatever state it is.
    pool = ProcessPoolExecutor(min(jobs, len(trials)), mp_context=get_context("spawn"))
    try:
        return list(track(pool.map(_run, trials), len(trials)))
    finally:
        pool.shutdown(cancel_futures=True)


def compare(
    scenarios: Sequence[Scenario],
    contenders: Sequence[str],
    reserve: FixedReserve,
    jobs: int,
    track: Track,
) -> Results:
    """FIFO and hindsight always run, as the ratios need them."""
    names = [*(name for name in CONTENDERS if name == "fifo" or name in contenders), HINDSIGHT]
    trials = [Trial(scenario, name, reserve) for scenario in scenarios for name in names]
    measured = _run_all(trials, jobs, track)
    return {name: measured[index :: len(names)] for index, name in enumerate(names)}


def tune_reserve(scenarios: Sequence[Scenario], jobs: int, track: Track) -> FixedReserve:
    """The share, in eighths, and the cases that it is kept for, with the least weighted wait."""
    first = scenarios[0]
    weights = sorted({first.settings.weight(patient.worse) for patient in first.patients})
    reserves = [
        FixedReserve(eighths / 8, weight)
        for weight in weights[1:] or weights
        for eighths in range(1, 8)
    ]
    trials = [Trial(scenario, RESERVE, reserve) for reserve in reserves for scenario in scenarios]
    waits = iter(measures.weighted_wait for measures in _run_all(trials, jobs, track))
    means = {reserve: fmean(next(waits) for _ in scenarios) for reserve in reserves}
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


def cell(value: Estimate | None, column: Column) -> str:
    if value is None:
        return "–"
    margin = f" ± {value.margin:.{column.decimals}f}" if value.margin else ""
    return f"{value.mean:.{column.decimals}f}{margin}"


def caption(results: Results) -> str:
    if len(results[HINDSIGHT]) == 1:
        return "One seed, so there are no confidence intervals"
    return "Means over the seeds, with 95% confidence intervals"
