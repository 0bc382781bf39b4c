"""Run the paper's experiments: the agents beside FIFO and the exact optimum.

Prints tables with 95% intervals, or JSON, and can write CSV and a picture. Needs no PyTorch.
"""

import argparse
import json
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from rich.console import Console
from rich.progress import Progress

from slotwise.cli import faults
from slotwise.domain.errors import InputError
from slotwise.marl.experiments import reports, rescheduling, setups, sweep
from slotwise.marl.experiments.measures import Results
from slotwise.marl.weights import WeightSet, load, shipped

if TYPE_CHECKING:
    from matplotlib.figure import Figure

# Each experiment's shipped weights, and its default number of episodes.
_EXPERIMENTS = {
    "table": ("paper", 10_000),
    "rescheduling": ("paper", 200),
    "grid": ("grid", 10_000),
    "linked": ("linked", 10_000),
    "sweep": ("paper", 10_000),
}
_APPLIES_TO = {
    "targets": ("table", "rescheduling", "sweep"),
    "patients": ("rescheduling",),
    "declining": ("rescheduling",),
}
_LIMITS = {"episodes": (1, 100_000), "seed": (0, 2**63 - 1), "patients": (1, 1000)}
_MOST_DECLINING = 0.95
_KEY = (
    "agents: alone. mappo: the same behind the guard. Waits are in days, and severe is k > 3.\n"
    "Overbooked and moved are patients an episode."
)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "experiment",
        nargs="?",
        default="table",
        choices=_EXPERIMENTS,
        help="Table 1 (the default), rounds of offers, day and time, linked patients, "
        "or a sweep of window and alpha",
    )
    parser.add_argument(
        "--weights",
        type=Path,
        nargs="+",
        metavar="FILE",
        help="from `slotwise train` or `tune`; a sweep takes several (default: the shipped set)",
    )
    parser.add_argument("--episodes", type=int, help="(default: 10000, and 200 of rescheduling)")
    parser.add_argument("--seed", type=int, default=0, help="(default: 0)")
    parser.add_argument(
        "--targets",
        type=int,
        nargs="+",
        metavar="N",
        help="places each day (default: those that the weights were trained for)",
    )
    parser.add_argument("--json", action="store_true", help="print Table 1's measures as JSON")
    parser.add_argument(
        "--out", type=Path, metavar="DIR", help="write every measure as CSV, and a picture"
    )
    rounds = parser.add_argument_group("rescheduling")
    rounds.add_argument("--patients", type=int, help="the targets are scaled to it (default: 100)")
    rounds.add_argument(
        "--declining",
        type=float,
        nargs=2,
        metavar=("LOW", "HIGH"),
        help="the range of patients' chances of declining an offer (default: 0.3 0.7)",
    )


def run(args: argparse.Namespace) -> int:
    _check(args)
    name, default_episodes = _EXPERIMENTS[args.experiment]
    sets = [load(path) for path in args.weights] if args.weights else [shipped(name)]
    episodes = args.episodes or default_episodes
    if args.out:
        faults.make_directory(args.out)
    if args.experiment == "sweep":
        _sweep(args, sets, episodes)
    else:
        _compare(args, sets[0], episodes)
    return 0


def _check(args: argparse.Namespace) -> None:
    for option, experiments in _APPLIES_TO.items():
        if getattr(args, option) is not None and args.experiment not in experiments:
            raise InputError(f"--{option} does not apply to {args.experiment!r}")
    for option, (low, high) in _LIMITS.items():
        if (value := getattr(args, option)) is not None and not low <= value <= high:
            raise InputError(f"--{option} must be from {low:,} to {high:,}")
    if args.declining and not 0 <= args.declining[0] <= args.declining[1] <= _MOST_DECLINING:
        raise InputError(f"--declining takes two chances from 0 to {_MOST_DECLINING}, lower first")
    if args.experiment != "sweep" and len(args.weights or ()) > 1:
        raise InputError("only a sweep takes more than one file of --weights")


def _experiment(args: argparse.Namespace, weights: WeightSet) -> setups.Experiment:
    match args.experiment:
        case "grid":
            return setups.day_and_time(weights)
        case "linked":
            return setups.linked_patients(weights)
        case "rescheduling":
            low, high = args.declining or rescheduling.DECLINING
            patients = args.patients or rescheduling.PATIENTS
            return setups.successive_rescheduling(weights, args.targets, patients, (low, high))
    return setups.table_one(weights, args.targets)


def _compare(args: argparse.Namespace, weights: WeightSet, episodes: int) -> None:
    experiment = _experiment(args, weights)
    with _progress(episodes) as progress:
        results = experiment.run(args.seed, episodes, progress)

    if args.json:
        more = ["broken_pairs"] if args.experiment == "linked" else []
        print(json.dumps(reports.summary(results, *more), indent=2))
    else:
        console = _console()
        console.print(f"{experiment.description}\nWeights {weights.label}, seed {args.seed}\n")
        if episodes > 1:
            console.print("Zero-shot: one episode", style="bold")
            console.print(reports.table(experiment.run(args.seed, 1), *reports.TABLE_ONE))
        _print_results(results, episodes)
        console.print(_KEY)
    if args.out:
        from slotwise.marl.experiments.pictures import picture

        _write(args, results, picture(experiment.contest(args.seed)))


def _sweep(args: argparse.Namespace, sets: list[WeightSet], episodes: int) -> None:
    retrained = args.weights is not None
    with _progress(episodes * len(sets)) as progress:
        if retrained:
            rows = sweep.retrained(sets, args.targets, args.seed, episodes, progress)
        else:
            rows = sweep.re_evaluated(sets[0], args.targets, args.seed, episodes, progress)
    results = {name: row.measures for name, row in rows.items()}

    if args.json:
        summary = reports.summary(results, "paper_reward")
        print(
            json.dumps({n: {**row, "retrained": retrained} for n, row in summary.items()}, indent=2)
        )
    elif retrained:
        _console().print("Retrained: each row is one set of agents, alone, under its own rules.\n")
        _print_results(results, episodes)
    else:
        _console().print(
            f"Not retrained: {sets[0].label} makes the same moves in every row, and only the "
            "paper's reward for them changes. To see what training makes of each setting, give "
            "--weights the files from `slotwise train --reward paper --window W --alpha A`.",
            reports.table(results, "awt_severe", "v_p", "paper_reward"),
        )
    if args.out:
        from slotwise.marl.experiments.pictures import sweep_picture

        _write(args, results, sweep_picture(rows.values(), retrained))


def _print_results(results: Results, episodes: int) -> None:
    has_intervals = any(row["v_p"].margin is not None for row in results.values())
    intervals = "± is the 95% interval" if has_intervals else "too few for intervals"
    _console().print(f"Episodes: {episodes:,} ({intervals})", style="bold")
    _console().print(*reports.tables(results))


def _write(args: argparse.Namespace, results: Results, figure: "Figure") -> None:
    table, picture = (args.out / f"{args.experiment}{suffix}" for suffix in (".csv", ".png"))
    with faults.writing(args.out):
        reports.write_csv(results, table)
        figure.savefig(picture, dpi=100)
    _console(stderr=True).print(f"Wrote {table} and {picture}")


def _console(stderr: bool = False) -> Console:
    # A weights file chooses its own name, which must not be read as markup.
    return Console(stderr=stderr, markup=False, highlight=False, emoji=False)


@contextmanager
def _progress(episodes: int) -> Iterator[Callable[[int], None]]:
    console = Console(stderr=True)
    with Progress(console=console, transient=True, disable=not console.is_terminal) as progress:
        bar = progress.add_task("Playing", total=episodes)
        yield lambda done: progress.advance(bar, done)
