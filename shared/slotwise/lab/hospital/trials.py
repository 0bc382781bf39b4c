"""Puts the clerk and the planners through the same hospitals, and says which targets are met."""

import time
from collections.abc import Sequence
from typing import NamedTuple

from slotwise.domain.settings import PlannerName
from slotwise.lab.comparison import Track
from slotwise.lab.desk import MemoryDesk
from slotwise.lab.hospital.clerk import Clerk
from slotwise.lab.hospital.scores import MEASURES, Scorer, Scores
from slotwise.lab.hospital.world import Hospital
from slotwise.lab.measures import Estimate, estimate
from slotwise.lab.parallel import run_all, step
from slotwise.lab.simulation import Simulation
from slotwise.planning.planner import Planner, create_planner

CLERK = "clerk"

# By desk, each seed's scores.
Results = dict[str, list[Scores]]


class Trial(NamedTuple):
    world: Hospital
    # None for the clerk.
    planner: PlannerName | None


def score(world: Hospital, planner: Planner | None = None) -> Scores:
    """One run, by the real handlers with this planner, or else by the clerk."""
    started = time.process_time()
    desk = MemoryDesk(world, planner) if planner else Clerk(world)
    scorer = Scorer(world, desk)
    simulation = Simulation(world, scorer)
    for today in world.days():
        simulation.day(today)
        if planner:
            step()
    planned = desk if isinstance(desk, MemoryDesk) else None
    return scorer.scores() | {
        "seconds": time.process_time() - started,
        "planning_seconds": planned.planning_seconds if planned else None,
        "overruled": 100 * planned.overruled / max(1, planned.moves) if planned else None,
    }


def _run(trial: Trial) -> Scores:
    return score(trial.world, trial.planner and create_planner(trial.planner))


def compare(
    worlds: Sequence[Hospital], planners: Sequence[PlannerName], jobs: int, track: Track
) -> Results:
    """Progress is in the days that the planners have lived through."""
    desks = [None, *planners]
    show = track(len(planners) * sum(world.shape.days for world in worlds))
    scored = run_all(_run, [Trial(world, desk) for world in worlds for desk in desks], jobs, show)
    return {desk or CLERK: scored[index :: len(desks)] for index, desk in enumerate(desks)}


def values(runs: Sequence[Scores], key: str) -> list[float]:
    return [value for scores in runs if (value := scores[key]) is not None]


def summarise(results: Results) -> dict[str, dict[str, Estimate | None]]:
    return {
        name: {m.key: estimate(found) if (found := values(runs, m.key)) else None for m in MEASURES}
        for name, runs in results.items()
    }


def verdicts(results: Results) -> dict[str, dict[str, bool | None]]:
    """By planner and measure, whether the mean meets its target. None where there is no mean."""
    summary = summarise(results)
    clerk = summary.pop(CLERK)
    return {
        name: {
            key: target.is_met(own.mean, other.mean)
            if (own := row[key]) and (other := clerk[key])
            else None
            for key, _, _, target in MEASURES
            if target
        }
        for name, row in summary.items()
    }
