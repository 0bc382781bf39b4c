"""Train a set of agents with MAPPO.

Writes NAME.safetensors and its learning curves into the output directory, and prints the scores.
With --list or --cases, the `hospital` agents go on learning on teams like that list's own.
"""

import argparse
import json
from dataclasses import replace
from pathlib import Path

from slotwise.cli import operating, own_list
from slotwise.domain.errors import InputError
from slotwise.marl.board import PAPER_TARGET
from slotwise.marl.extra import require_torch
from slotwise.marl.recipe import MODULES, Recipe, check_seed, recipe_named
from slotwise.marl.recipes import hospital, paper
from slotwise.marl.rules import STYLES
from slotwise.marl.weights import SUFFIX

_CHECKPOINT_EVERY = 20
_RULES = ("observation", "reward", "window", "alpha")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "name", nargs="?", choices=MODULES, help="the set (default: paper, or hospital for a list)"
    )
    parser.add_argument("--seed", type=int, default=0, help="(default: 0)")
    parser.add_argument("--iterations", type=int, help="batches to learn from (default: the set's)")
    parser.add_argument(
        "--out",
        type=Path,
        default=Path("out/weights"),
        metavar="DIR",
        help="(default: out/weights)",
    )
    parser.add_argument("--resume", action="store_true", help="go on from the checkpoint in DIR")
    game = parser.add_argument_group("the paper's game")
    usual = "(default: turn, or scale-free if the other is not turn)"
    game.add_argument("--observation", choices=STYLES, help=usual)
    game.add_argument("--reward", choices=STYLES, help=usual)
    game.add_argument("--window", type=int, choices=(3, 5, 7), help="days in view (default: 5)")
    game.add_argument("--alpha", type=float, help="of the paper's reward (default: 2)")
    game.add_argument(
        "--targets",
        type=int,
        nargs="+",
        metavar="N",
        help="places each day (default: 3 2 2 2 1 1 1)",
    )
    own_list.add_arguments(parser)


@operating.operator_command
def run(args: argparse.Namespace) -> int:
    require_torch()
    check_seed(args.seed)
    is_own = own_list.is_asked_for(args)
    args.name = args.name or (hospital.NAME if is_own else "paper")
    if is_own and args.name != hospital.NAME:
        raise InputError(f"only {hospital.NAME!r} can be fitted to a list, not {args.name!r}")
    own = own_list.OwnList(args) if is_own else None
    recipe = _recipe(args, own)

    from slotwise.marl.training.checkpoints import resume, save_checkpoint
    from slotwise.marl.training.reports import run_with_progress, write_curves
    from slotwise.marl.training.trainer import Trainer

    trainer = Trainer(recipe, args.seed, start=own.present.tensors if own else None)
    checkpoint = args.out / f"{recipe.name}.checkpoint"
    if args.resume:
        if not checkpoint.exists():
            raise InputError(f"{args.out} has no unfinished run of {recipe.name} to resume")
        resume(trainer, checkpoint)
    # Saving now finds an unwritable directory before the work, not after it.
    save_checkpoint(trainer, checkpoint)
    for done in run_with_progress(trainer, f"Training {recipe.name}"):
        if done % _CHECKPOINT_EVERY == 0:
            save_checkpoint(trainer, checkpoint)

    weights, path = trainer.weights(), args.out / f"{recipe.name}{SUFFIX}"
    weights.save(path)
    write_curves(trainer.curves, path.with_suffix(".csv"), path.with_suffix(".png"))
    checkpoint.unlink()
    seconds = round(trainer.cpu_seconds, 1)
    summary = {"weights": str(path), "label": weights.label, "seed": args.seed}
    summary |= {"cpu_seconds": seconds, "scores": weights.scores}
    print(json.dumps(summary | (own.offer(weights) if own else {}), indent=2))
    return 0


def _recipe(args: argparse.Namespace, own: own_list.OwnList | None) -> Recipe:
    rules = {name: value for name in _RULES if (value := getattr(args, name)) is not None}
    if args.name == "paper":
        target = args.targets or PAPER_TARGET
        recipe = paper.recipe(paper.rules_with(**rules), target)
    elif rules or args.targets:
        raise InputError(f"the options of the paper's game do not apply to {args.name!r}")
    elif own:
        recipe = hospital.fitted(own.mix, own.present)
    else:
        recipe = recipe_named(args.name)
    if args.iterations is None:
        return recipe
    return replace(recipe, training=replace(recipe.training, iterations=args.iterations))
