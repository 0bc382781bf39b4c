"""Fine-tune the agents to new targets or to a coordinator's edits, or undo that.

Tuned weights are promoted only if they do better on held-out games. A policy service that has the
same SLOTWISE_WEIGHTS_DIR takes them up at its next plan.
"""

import argparse
import json
import sys
from dataclasses import replace
from pathlib import Path
from typing import Any

from pydantic import BaseModel, ValidationError

from slotwise.cli import faults
from slotwise.domain.errors import InputError, describe
from slotwise.domain.history import Edit
from slotwise.marl import tuning
from slotwise.marl.extra import require_torch
from slotwise.marl.library import DIRECTORY_VARIABLE, Library
from slotwise.marl.recipe import Recipe, check_seed

_SETS = ("paper", *tuning.LIST_SETS)
_MAX_EDITS_BYTES = 16 << 20
_DEFAULT_DIRECTORY = Path("out/promoted")


class _Edits(BaseModel):
    edits: list[Edit]


def add_arguments(parser: argparse.ArgumentParser) -> None:
    task = parser.add_mutually_exclusive_group()
    task.add_argument(
        "--targets", type=int, nargs="+", metavar="N", help="new daily places in the paper's game"
    )
    task.add_argument(
        "--edits", type=Path, metavar="FILE", help="from GET /v1/lists/{list}/edits (- for input)"
    )
    task.add_argument("--undo", choices=_SETS, help="go back to the weights before the last tuning")
    add = parser.add_argument
    add("--only", choices=tuning.LIST_SETS, help="the one set to tune to edits (default: both)")
    add(
        "--dir",
        type=Path,
        help=f"promoted weights (default: {DIRECTORY_VARIABLE}, or else {_DEFAULT_DIRECTORY})",
    )
    add("--seed", type=int, default=0, help="(default: 0)")
    add("--iterations", type=int, help="batches to learn from (default: 100)")


def run(args: argparse.Namespace) -> int:
    served = Library.from_environment().directory
    library = Library(args.dir or served or _DEFAULT_DIRECTORY)
    if args.undo:
        print(json.dumps({args.undo: {"in_force": library.go_back(args.undo).label}}, indent=2))
        return 0

    require_torch()
    check_seed(args.seed)
    if args.only and not args.edits:
        raise InputError("--only goes with --edits")
    if args.targets:
        recipes = [tuning.for_targets(library.get("paper"), args.targets)]
    elif args.edits:
        edits, names = _read_edits(args.edits), [args.only] if args.only else tuning.LIST_SETS
        recipes = [tuning.for_edits(library.get(name), edits) for name in names]
    else:
        raise InputError("say what to tune to: --targets N N... or --edits FILE")

    reports = {recipe.name: _tune(recipe, library, args) for recipe in recipes}
    print(json.dumps(reports, indent=2))
    if library.directory != served and any(report["promoted"] for report in reports.values()):
        print(f"To plan with them, set {DIRECTORY_VARIABLE}={library.directory}", file=sys.stderr)
    return 0


def _tune(recipe: Recipe, library: Library, args: argparse.Namespace) -> dict[str, Any]:
    from slotwise.marl.training.reports import run_with_progress
    from slotwise.marl.training.trainer import Trainer

    if args.iterations is not None:
        recipe = replace(recipe, training=replace(recipe.training, iterations=args.iterations))
    present = library.get(recipe.name)
    trainer = Trainer(recipe, args.seed, start=present.tensors)
    for _ in run_with_progress(trainer, f"Tuning {recipe.name}"):
        pass
    before, tuned = recipe.score(present.agents), trainer.weights()
    if promoted := tuning.is_better(tuned.scores, before):
        library.promote(tuned)
    return {
        "before": before,
        "after": tuned.scores,
        "cpu_seconds": round(trainer.cpu_seconds, 1),
        "promoted": promoted,
        "in_force": library.get(recipe.name).label,
    }


def _read_edits(path: Path) -> list[Edit]:
    with faults.reading(path), sys.stdin.buffer if str(path) == "-" else path.open("rb") as file:
        content = file.read(_MAX_EDITS_BYTES + 1)
    if len(content) > _MAX_EDITS_BYTES:
        raise InputError(f"{path} is larger than {_MAX_EDITS_BYTES >> 20} MB")
    try:
        # A shell on Windows saves a download as UTF-16, or with a byte-order mark.
        return _Edits.model_validate(json.loads(content)).edits
    except ValidationError as error:
        raise InputError(f"{path}: {describe(error)}") from None
    except (ValueError, RecursionError):
        raise InputError(f"{path} is not JSON text") from None
