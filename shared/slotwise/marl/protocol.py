"""What the trainer and the actors need of a game. Arrays are indexed [game, agent, ...]."""

from typing import Any, NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

Bools = NDArray[np.bool_]
Ints = NDArray[np.signedinteger[Any]]
Floats = NDArray[np.floating[Any]]


class View(NamedTuple):
    """What the agents see before they act."""

    features: Floats  # [game, agent, feature], float32
    category: Ints  # which actor plays each agent
    active: Bools  # false for frozen agents, and for everyone in a finished game


class Outcome(NamedTuple):
    """What one step led to. A game's flag is true on the one step that ends it."""

    reward: Floats  # [game, agent]
    terminated: Bools  # [game]: the agents have settled, and nothing follows
    truncated: Bools  # [game]: time ran out, so the trainer bootstraps from the critic


class BatchedGame(Protocol):
    """Many games in step. They are played until nobody is active, and never reset."""

    def observe(self) -> View:
        """A fresh view. A finished game keeps showing its last state."""

    def step(self, actions: Ints) -> Outcome:
        """Apply every active agent's action at once, and ignore the others'."""


class Policy(Protocol):
    def __call__(self, view: View, /) -> Ints:
        """One action for each agent."""


def play(game: BatchedGame, policy: Policy) -> None:
    """Play every game of the batch to its end."""
    while (view := game.observe()).active.any():
        game.step(policy(view))
