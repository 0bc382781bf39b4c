"""What trained agents are measured against: FIFO, the optimum, and agents that know nothing."""

from collections.abc import Mapping

import numpy as np

from slotwise.marl.agents import Agents
from slotwise.marl.board import Board
from slotwise.marl.experiments.measures import GROUP
from slotwise.marl.health import K
from slotwise.marl.protocol import Floats, Ints, Policy, View
from slotwise.marl.variants.pairs import Pairs, best_over_pairs
from slotwise.marl.weights import WeightSet


def fifo(board: Board) -> Ints:
    """First listed, first free place."""
    return _day_of_turn(board.target, np.broadcast_to(np.arange(board.agents), board.day.shape))


def optimum(board: Board) -> Ints:
    """The least sum of k × day within the targets, which is also the least wait for the severe.

    Everyone takes one place and can come on any day, so going in order of k is exact.
    """
    turn = np.argsort(-K[board.category], axis=1, kind="stable").argsort(axis=1)
    return _day_of_turn(board.target, turn)


def fifo_with_pairs(pairs: Pairs) -> Ints:
    """Each in order of listing gets the first day that still leaves a plan for all the rest."""
    board = pairs.board
    # A day for one patient outweighs any wait of all who were listed later.
    weight = board.days ** np.arange(board.agents, dtype=np.int64)[::-1]
    return _least_wait(pairs, np.broadcast_to(weight, board.day.shape))


def optimum_with_pairs(pairs: Pairs) -> Ints:
    """The least sum of k × day that keeps every target and pair."""
    return _least_wait(pairs, K[pairs.board.category])


def random_agents(weights: WeightSet, rng: np.random.Generator) -> Policy:
    """Agents that pick any of these weights' actions, all equally likely."""
    actions = weights.tensors["actor.category_bias"].shape[1]
    return lambda view: rng.integers(actions, size=view.active.shape)


def untrained_agents(weights: WeightSet, games: int, rng: np.random.Generator) -> Policy:
    """The same actors before training. One draw may be lucky, so each group has its own."""
    draws = {first: Agents(_fresh_actors(weights.tensors, rng)) for first in range(0, games, GROUP)}

    def act(view: View) -> Ints:
        return np.concatenate(
            [
                agents(View._make(part[first : first + GROUP] for part in view))
                for first, agents in draws.items()
            ]
        )

    return act


def _fresh_actors(tensors: Mapping[str, Floats], rng: np.random.Generator) -> dict[str, Floats]:
    return {
        name: rng.standard_normal(tensor.shape, np.float32) / tensor.shape[-1] ** 0.5
        if name.endswith(".weight")
        else np.zeros_like(tensor)
        for name, tensor in tensors.items()
        if name.startswith("actor.")
    }


def _least_wait(pairs: Pairs, weight: Ints) -> Ints:
    # Once the pairs have their days, the best that the others can do is to go in order of weight.
    turn = np.lexsort((-weight, pairs.linked)).argsort(axis=1)

    def plan(first_days: Ints, room: Ints) -> tuple[Ints, Ints]:
        day = pairs.placed(_day_of_turn(room, turn), first_days)
        return day, (weight * day).sum(axis=1)

    return best_over_pairs(pairs, plan)


def _day_of_turn(room: Ints, turn: Ints) -> Ints:
    """[game, agent]: the day of each one's place, if places go in turn from the first day on."""
    day: Ints = (room.cumsum(axis=1)[:, None] <= turn[..., None]).sum(axis=-1)
    return day
