"""What the window and α change.

Both shape training, so their effect on a schedule shows only in agents trained with them. Agents
that are merely evaluated again move as they did, and only their reward changes.
"""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from slotwise.domain.errors import InputError
from slotwise.marl.experiments.contests import PaperContest
from slotwise.marl.experiments.measures import Estimate, Tally
from slotwise.marl.experiments.setups import Experiment, checked_target, describe
from slotwise.marl.rewards import paper_reward
from slotwise.marl.rules import Rules
from slotwise.marl.weights import WeightSet

WINDOWS = (3, 5, 7)
ALPHAS = (2.0, 1.5, 1.0)


class Row(NamedTuple):
    rules: Rules
    measures: dict[str, Estimate]

    @property
    def name(self) -> str:
        rules = self.rules
        styles = "/".join(dict.fromkeys([rules.observation, rules.reward]))
        alpha = f" alpha={rules.alpha:g}" if rules.reward == "paper" else ""
        return f"{styles} w={rules.window}{alpha}"


def retrained(
    sets: Sequence[WeightSet],
    target: Sequence[int] | None,
    seed: int,
    episodes: int,
    progress: Callable[[int], object] = lambda _: None,
) -> dict[str, Row]:
    """A row for each set of weights, under the rules that it was trained with."""
    targets = {checked_target(weights, target) for weights in sets}
    if len(targets) > 1:
        raise InputError(
            "these weights were trained for different targets; name one with --targets"
        )
    shared_target = targets.pop()
    rows: dict[str, Row] = {}
    for number, weights in enumerate(sets, 1):
        (row,) = _rows(weights, [weights.rules], shared_target, seed, episodes, progress)
        rows[f"{row.name} #{number}" if row.name in rows else row.name] = row
    return rows


def re_evaluated(
    weights: WeightSet,
    target: Sequence[int] | None,
    seed: int,
    episodes: int,
    progress: Callable[[int], object] = lambda _: None,
) -> dict[str, Row]:
    """The same play in every row, priced by the paper's reward with each window and α."""
    target = checked_target(weights, target)
    settings = [Rules(window=window, alpha=alpha) for window in WINDOWS for alpha in ALPHAS]
    return {row.name: row for row in _rows(weights, settings, target, seed, episodes, progress)}


def _rows(
    weights: WeightSet,
    settings: Sequence[Rules],
    target: Sequence[int],
    seed: int,
    episodes: int,
    progress: Callable[[int], object],
) -> list[Row]:
    def deal(rng: np.random.Generator, games: int) -> _PricedContest:
        return _PricedContest(weights, rng, games, target, settings)

    results = Experiment(describe(target), sum(target), deal).run(seed, episodes, progress)
    return [Row(*each) for each in zip(settings, results.values(), strict=True)]


class _PricedContest(PaperContest):
    """The agents alone, and what the paper's reward pays for their play under each setting."""

    def __init__(
        self,
        weights: WeightSet,
        rng: np.random.Generator,
        games: int,
        target: Sequence[int],
        settings: Sequence[Rules],
    ) -> None:
        super().__init__(weights, rng, games, target)
        self._settings = settings

    def run(self) -> dict[str, Tally]:
        game = self.new_game()
        earned = np.zeros((len(self._settings), self.board.games))
        while (view := game.observe()).active.any():
            outcome = game.step(self.weights.agents(view))
            last_step = outcome.terminated | outcome.truncated
            for total, rules in zip(earned, self._settings, strict=True):
                total += (paper_reward(game.position, rules, last_step) * view.active).mean(axis=1)
        alone, guarded = self.tally(game.day), self.tally(self.guard(game.day))
        alone.means["awt_severe_guarded"] = guarded.means["awt_severe"]
        return {str(row): alone.with_means(paper_reward=total) for row, total in enumerate(earned)}
