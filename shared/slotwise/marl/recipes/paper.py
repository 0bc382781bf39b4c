"""Agents for the paper's game: twelve patients, seven days, and Table 1's targets."""

from collections.abc import Sequence
from dataclasses import asdict, replace

import numpy as np

from slotwise.domain.errors import InputError
from slotwise.marl.agents import Agents
from slotwise.marl.board import PAPER_PATIENTS, PAPER_TARGET, Board, paper_board
from slotwise.marl.game import Game
from slotwise.marl.guard import guard
from slotwise.marl.observations import feature_names
from slotwise.marl.protocol import play
from slotwise.marl.recipe import Hyperparameters, Recipe
from slotwise.marl.rules import ACTIONS, SCALE_FREE_RULES, Rules
from slotwise.marl.scores import table_scores

HELD_OUT_SEED = 2024
_MAX_DAYS = 60
_MAX_PATIENTS = 1000
_BATCH = 256
_HELD_OUT_GAMES = 10_000


def deal_paper(rng: np.random.Generator, target: Sequence[int]) -> Board:
    games = _fewer_if_larger(_BATCH, target)
    # Weeks start on any day, so that the agents cannot tell the day by its weekday.
    board = paper_board(rng, games, sum(target), target)
    return replace(board, weekday=rng.integers(7, size=games))


def _fewer_if_larger(games: int, target: Sequence[int]) -> int:
    """As many games as take about the time of so many of the paper's."""
    size = sum(target) * len(target) / (PAPER_PATIENTS * len(PAPER_TARGET))
    return max(4, round(games / max(1, size)))


def recipe(rules: Rules = SCALE_FREE_RULES, target: Sequence[int] = PAPER_TARGET) -> Recipe:
    patients = sum(target)
    if not (2 <= len(target) <= _MAX_DAYS and min(target) >= 0 and 1 <= patients <= _MAX_PATIENTS):
        raise InputError(
            f"targets must cover 2 to {_MAX_DAYS} days, with none negative, "
            f"and add up to between 1 and {_MAX_PATIENTS} places"
        )

    def score(agents: Agents) -> dict[str, float]:
        rng = np.random.default_rng(HELD_OUT_SEED)
        games = _fewer_if_larger(_HELD_OUT_GAMES, target)
        game = Game(paper_board(rng, games, patients, target), rules, rng)
        play(game, agents)
        guarded = table_scores(game.board, guard(game.board, game.day))
        return {**table_scores(game.board, game.day), "awt_severe_guarded": guarded["awt_severe"]}

    return Recipe(
        "paper",
        lambda rng, _: Game(deal_paper(rng, target), rules, rng),
        score,
        features=len(feature_names(rules, len(target))),
        actions=len(ACTIONS),
        training=Hyperparameters(iterations=300),
        settings={"rules": asdict(rules), "target": list(target)},
    )
