"""Sets an experiment up for a set of weights, and runs it over any number of episodes."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from slotwise.domain.errors import InputError
from slotwise.marl.board import PAPER_TARGET
from slotwise.marl.experiments import rescheduling
from slotwise.marl.experiments.contests import Contest, GridContest, LinkedContest, PaperContest
from slotwise.marl.experiments.measures import GROUP, Results, Tally, estimate, joined
from slotwise.marl.recipe import Recipe
from slotwise.marl.recipes import paper
from slotwise.marl.rules import Rules
from slotwise.marl.variants import grid, linked
from slotwise.marl.variants.pairs import PAIRS
from slotwise.marl.weights import WeightSet

# A batch holds about this many agents, which bounds memory whatever the number of episodes.
_BATCH_AGENTS = 12_000


@dataclass(frozen=True)
class Experiment:
    description: str
    patients: int
    deal: Callable[[np.random.Generator, int], Contest]

    def contest(self, seed: int, games: int = 1, batch: int = 0) -> Contest:
        """By default the zero-shot episode. Training never draws from these streams."""
        stream = np.random.SeedSequence(seed, spawn_key=[batch])
        return self.deal(np.random.default_rng(stream), games)

    def run(
        self, seed: int, episodes: int, progress: Callable[[int], object] = lambda _: None
    ) -> Results:
        """`progress` is told how many more episodes are done."""
        size = GROUP * max(1, _BATCH_AGENTS // (GROUP * self.patients))
        batches: list[dict[str, Tally]] = []
        for batch, first in enumerate(range(0, episodes, size)):
            games = min(size, episodes - first)
            batches.append(self.contest(seed, games, batch).run())
            progress(games)
        return estimate({name: joined([each[name] for each in batches]) for name in batches[0]})


def table_one(weights: WeightSet, target: Sequence[int] | None = None) -> Experiment:
    """The paper's experiment, by default with the targets that the weights were trained for."""
    target = checked_target(weights, target)
    return Experiment(describe(target), sum(target), partial(PaperContest, weights, target=target))


def successive_rescheduling(
    weights: WeightSet,
    target: Sequence[int] | None = None,
    patients: int = rescheduling.PATIENTS,
    declining: tuple[float, float] = rescheduling.DECLINING,
) -> Experiment:
    """The targets keep their shape, and are scaled to the number of patients."""
    low, high = declining
    if not 0 <= low <= high < 1:
        raise InputError("the chances of declining must be the lowest, then the highest, below 1")
    target = checked_target(weights, rescheduling.scaled(checked_target(weights, target), patients))
    return Experiment(
        f"{describe(target)}, each declining {low:.0%} to {high:.0%} of offers",
        patients,
        partial(rescheduling.ReschedulingContest, weights, target=target, declining=declining),
    )


def day_and_time(weights: WeightSet) -> Experiment:
    _check_fit(weights, grid.recipe(), "the grid game")
    return Experiment(
        f"{grid.PATIENTS} patients, {grid.DAYS} days of {grid.TIMES} times, "
        f"{grid.PLACES - grid.PATIENTS} of the places booked already",
        grid.PATIENTS,
        partial(GridContest, weights),
    )


def linked_patients(weights: WeightSet) -> Experiment:
    _check_fit(weights, linked.recipe(), "the game of linked patients")
    return Experiment(
        f"{describe(PAPER_TARGET)}, {PAIRS} pairs who must come on consecutive days",
        sum(PAPER_TARGET),
        partial(LinkedContest, weights),
    )


def checked_target(weights: WeightSet, target: Sequence[int] | None) -> tuple[int, ...]:
    """These targets, or the weights' own, once it is certain that the weights can play them."""
    if target is None:
        target = weights.settings.get("target", PAPER_TARGET)
    if not isinstance(target, list | tuple) or not all(type(places) is int for places in target):
        raise InputError(f"the targets of {weights.label} are not a list of whole numbers")
    recipe = paper.recipe(_rules(weights), target)
    _check_fit(weights, recipe, f"the paper's game over {len(target)} days")
    return tuple(target)


def describe(target: Sequence[int]) -> str:
    return f"{sum(target)} patients, targets {' '.join(map(str, target))}"


def _rules(weights: WeightSet) -> Rules:
    try:
        return weights.rules
    except (KeyError, TypeError) as error:
        raise InputError(f"{weights.label} does not record the rules of its game") from error


def _check_fit(weights: WeightSet, recipe: Recipe, game: str) -> None:
    has = (weights.agents.features, *weights.tensors["actor.category_bias"].shape)
    needs = (recipe.features, recipe.categories, recipe.actions)
    if has != needs:
        shape = "{} features, {} categories and {} actions".format
        raise InputError(
            f"{weights.label} cannot play {game}: it has {shape(*has)}, not {shape(*needs)}"
        )
