"""Saves a run so that it can go on exactly where it stopped."""

import json
from dataclasses import asdict
from pathlib import Path
from typing import Any

import torch

from slotwise.domain.errors import InputError
from slotwise.marl.training.trainer import Trainer
from slotwise.marl.weights import FORMAT, read_tensors, write_tensors

_MOMENTS = ("step", "exp_avg", "exp_avg_sq")


def save_checkpoint(trainer: Trainer, path: Path) -> None:
    tensors = trainer.networks.tensors()
    for name, parameter in trainer.networks.named_parameters():
        for moment, value in trainer.optimiser.state[parameter].items():
            tensors[f"adam.{moment}.{name}"] = value.numpy()
    write_tensors(path, tensors, {"format": FORMAT, "run": _run(trainer), "curves": trainer.curves})


def resume(trainer: Trainer, path: Path) -> None:
    tensors, record = read_tensors(path)
    if "run" not in record:
        raise InputError(f"{path} is not a checkpoint")
    if differing := [
        key for key, value in _run(trainer).items() if record["run"].get(key) != value
    ]:
        raise InputError(f"{path} is from a run that differs in: {', '.join(differing)}")
    networks = trainer.networks
    networks.load_state_dict({name: torch.tensor(tensors[name]) for name in networks.state_dict()})
    trainer.curves = record["curves"]
    if trainer.curves:
        for name, parameter in networks.named_parameters():
            trainer.optimiser.state[parameter] = {
                moment: torch.tensor(tensors[f"adam.{moment}.{name}"]) for moment in _MOMENTS
            }


def _run(trainer: Trainer) -> Any:
    recipe = trainer.recipe
    run = {"name": recipe.name, "seed": trainer.seed, **recipe.settings, **asdict(recipe.training)}
    return json.loads(json.dumps(run))
