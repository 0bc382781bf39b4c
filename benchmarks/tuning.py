"""Tries other constants for `lookahead` in simulated hospitals of several shapes.

Each change is judged by how far every measure stays inside its target, so that the constants that
leave the most room in the worst place can be chosen. The seeds are not those of the benchmark.
"""

import argparse
from collections.abc import Iterator, Sequence
from dataclasses import asdict, replace
from statistics import fmean
from typing import NamedTuple

from slotwise.lab.hospital.scores import MEASURES, Scores
from slotwise.lab.hospital.trials import score, values
from slotwise.lab.hospital.world import Hospital, Shape
from slotwise.lab.parallel import run_all
from slotwise.planning.lookahead import Lookahead
from slotwise.planning.lookahead.tuning import Tuning

_FIRST_SEED = 1000
SHAPES = {
    "usual": Shape(),
    "few-urgent": Shape(urgent=0.05),
    "many-urgent": Shape(urgent=0.3),
    "few-volunteers": Shape(volunteers=0.05),
    "many-volunteers": Shape(volunteers=0.4),
    "refusals": Shape(declines=0.25),
    "slow": Shape(answered_by=(0.1, 0.3, 0.55, 0.8)),
    "short": Shape(lengths=((20, 30, 40, 55), (25, 35, 50, 80))),
    "long": Shape(lengths=((60, 120, 180, 240), (90, 120, 150, 200), (40, 75, 110, 300))),
    "busy": Shape(load=0.95),
    "light": Shape(load=0.65, backlog_weeks=5),
}
# In the other shapes it is enough to match the clerk on these.
_MATCHED = ("used", "urgent", "overdue")


class Trial(NamedTuple):
    shape: str
    seed: int
    # None for the clerk.
    tuning: Tuning | None


def _run(trial: Trial) -> Scores:
    planner = Lookahead(tuning=trial.tuning) if trial.tuning else None
    return score(Hospital(trial.seed, SHAPES[trial.shape]), planner)


def margins(shape: str, ours: Sequence[Scores], clerk: Sequence[Scores]) -> dict[str, float]:
    """By measure, in its own unit. A negative margin is a missed target."""
    found = {}
    for key, _, _, target in MEASURES:
        if target and (own := values(ours, key)) and (other := values(clerk, key)):
            is_matched = shape != "usual" and key in _MATCHED
            over = fmean(own) - (fmean(other) if is_matched else target.bound(fmean(other)))
            found[key] = over if target.is_least else -over
    return found


def candidates(changes: Sequence[str]) -> Iterator[tuple[str, Tuning]]:
    """Today's constants, and then each change by itself: `name=1.5` or `one=1,other=2`."""
    yield "as shipped", Tuning()
    kinds = {name: type(value) for name, value in asdict(Tuning()).items()}
    for change in changes:
        pairs = [pair.partition("=")[::2] for pair in change.split(",")]
        if unknown := [name for name, _ in pairs if name not in kinds]:
            raise ValueError(f"{unknown[0]} is not one of: {', '.join(kinds)}")
        yield change, replace(Tuning(), **{name: kinds[name](value) for name, value in pairs})


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("changes", nargs="*", metavar="NAME=VALUE[,NAME=VALUE]")
    parser.add_argument("--shapes", nargs="+", choices=SHAPES, default=list(SHAPES))
    parser.add_argument("--seeds", type=int, default=10)
    parser.add_argument("--jobs", type=int, default=1)
    args = parser.parse_args()
    try:
        tunings = dict(candidates(args.changes))
    except ValueError as error:
        parser.error(str(error))

    def run(shape: str, tuning: Tuning | None) -> list[Scores]:
        trials = [Trial(shape, _FIRST_SEED + n, tuning) for n in range(args.seeds)]
        return run_all(_run, trials, args.jobs, lambda _: None)

    print("Each figure is the room left inside the target.")
    for shape in args.shapes:
        clerk = run(shape, None)
        for name, tuning in tunings.items():
            found = margins(shape, run(shape, tuning), clerk)
            cells = (f"{key} {margin:+.2f}" for key, margin in found.items())
            print(shape, name, *cells, sep="\t", flush=True)


if __name__ == "__main__":
    main()
