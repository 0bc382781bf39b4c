"""All that it takes to make a set of weights. This much can be read without PyTorch."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from importlib import import_module
from typing import Any

import numpy as np

from slotwise.domain.errors import InputError
from slotwise.domain.records import CATEGORIES
from slotwise.marl.agents import Agents
from slotwise.marl.hospital.game import Bidding, HospitalGame
from slotwise.marl.protocol import BatchedGame

# Each module has a function `recipe()`.
MODULES = {
    "paper": "slotwise.marl.recipes.paper",
    "general": "slotwise.marl.recipes.general",
    "rolling": "slotwise.marl.recipes.rolling",
    "hospital": "slotwise.marl.recipes.hospital",
    "grid": "slotwise.marl.variants.grid",
    "linked": "slotwise.marl.variants.linked",
}


@dataclass(frozen=True)
class Hyperparameters:
    iterations: int = 200  # each plays one batch of games and learns from it
    hidden: int = 64
    learning_rate: float = 3e-3  # falls linearly to nothing, as does the entropy bonus
    entropy_bonus: float = 0.02
    discount: float = 0.9
    gae_lambda: float = 0.7
    clip: float = 0.2
    epochs: int = 2
    minibatches: int = 6
    max_gradient_norm: float = 1.0
    team_share: float = 0.6  # the part of an agent's reward that is its game's mean

    def __post_init__(self) -> None:
        for name in ("iterations", "hidden", "epochs", "minibatches"):
            if getattr(self, name) < 1:
                raise InputError(f"{name} must be at least 1")


@dataclass(frozen=True)
class Recipe:
    name: str
    # Makes a fresh batch, whose numbers of games and agents may vary. It is given the agents as
    # they are so far, for games whose boards come of earlier play.
    deal: Callable[[np.random.Generator, Agents], BatchedGame | HospitalGame]
    # Measures agents on games that training never deals.
    score: Callable[[Agents], dict[str, float]]
    features: int
    actions: int
    categories: int = CATEGORIES
    training: Hyperparameters = field(default_factory=Hyperparameters)
    settings: Mapping[str, Any] = field(default_factory=dict)  # JSON, recorded with the weights
    # These are for the hospital game. Its agents may imitate a teacher in the first iterations.
    critic_features: int = 0
    teacher: Bidding | None = None
    lessons: int = 0


def check_seed(seed: int) -> None:
    if not 0 <= seed < 2**32:
        raise InputError(f"the seed must be a whole number from 0 to {2**32 - 1}")


def recipe_named(name: str) -> Recipe:
    if name not in MODULES:
        raise InputError(f"no weights are named {name!r}; there are {', '.join(MODULES)}")
    recipe: Recipe = import_module(MODULES[name]).recipe()
    return recipe
