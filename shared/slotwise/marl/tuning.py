"""The recipe that takes trained agents on towards a new preference."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from itertools import count

import numpy as np

from slotwise.domain.errors import InputError
from slotwise.domain.history import Edit
from slotwise.domain.records import CATEGORIES
from slotwise.marl.agents import Agents
from slotwise.marl.board import Board
from slotwise.marl.game import Game
from slotwise.marl.preferences import EditPreference, Preference, PreferenceGame, TargetPreference
from slotwise.marl.protocol import play
from slotwise.marl.recipe import Recipe, recipe_named
from slotwise.marl.recipes import general, paper, rolling
from slotwise.marl.rewards import place_cost
from slotwise.marl.weights import WeightSet

LIST_SETS = {"general": general.deal_list, "rolling": rolling.deal_rolling}

# p_d's share of the reward rises exponentially to this, so that the kept critic is never far out.
_FINAL_SHARE = 0.5
_SMOOTHING = 0.8
_HELD_OUT_BATCHES = 12
# Of the distance from targets, and as a share of the cost: differences within this are chance.
_NEGLIGIBLE = 0.005


def for_targets(start: WeightSet, target: Sequence[int]) -> Recipe:
    base = paper.recipe(start.rules, target)
    base = replace(base, training=replace(base.training, iterations=100, learning_rate=2e-3))
    recipe = _towards(
        TargetPreference(), start, base, partial(paper.deal_for, start.rules, target=target)
    )
    return replace(recipe, score=lambda agents: recipe.score(agents) | base.score(agents))


def for_edits(start: WeightSet, edits: Sequence[Edit]) -> Recipe:
    if not edits:
        raise InputError("there are no edits to learn from")
    if not all(0 <= edit.category < CATEGORIES for edit in edits):
        raise InputError(f"an edit's category must be from 0 to {CATEGORIES - 1}")
    base = recipe_named(start.name)
    # Trained agents never leave a day that fits, so they must be pushed to try it.
    base = replace(base, training=replace(base.training, iterations=100, entropy_bonus=0.1))
    return _towards(EditPreference.fit(edits), start, base, LIST_SETS[start.name])


def is_better(tuned: Mapping[str, float], present: Mapping[str, float]) -> bool:
    """Nearer to the preference, and not at a price in waiting that outweighs that.

    Targets may be met already. The tuned set then need only be as good, as it records them.
    """
    if "overbooked" in tuned and tuned["distance"] <= _NEGLIGIBLE:
        return tuned["cost"] < present["cost"] * (1 + _NEGLIGIBLE)
    return tuned["distance"] < present["distance"] and tuned["cost"] < present["cost"]


def _towards(
    preference: Preference,
    start: WeightSet,
    base: Recipe,
    deal_board: Callable[[np.random.Generator], Board],
) -> Recipe:
    batches = count(1)

    def deal(rng: np.random.Generator, _: Agents) -> PreferenceGame:
        share = _FINAL_SHARE * (1 - _SMOOTHING ** next(batches))
        return PreferenceGame(Game(deal_board(rng), start.rules, rng), preference, share)

    def score(agents: Agents) -> dict[str, float]:
        # Training's generators are seeded with pairs, so none of them deals these boards.
        rng = np.random.default_rng([paper.HELD_OUT_SEED, 0, 1])
        distances, costs = [], []
        for _ in range(_HELD_OUT_BATCHES):
            game = Game(deal_board(rng), start.rules, rng)
            play(game, agents)
            position = game.position
            distances.append(preference.discrepancy(position).mean())
            cost = place_cost(position) + preference.penalty(position)
            costs.append(np.average(cost, weights=position.weight))
        return {"distance": float(np.mean(distances)), "cost": float(np.mean(costs))}

    settings = {
        **base.settings,
        "rules": start.settings["rules"],
        "tuned_from": start.label,
        "preference": preference.record(),
    }
    return replace(base, deal=deal, score=score, settings=settings)
