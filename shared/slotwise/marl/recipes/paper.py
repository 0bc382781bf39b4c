"""Agents for the paper's game: twelve patients, seven days, and Table 1's targets."""

from collections.abc import Sequence
from dataclasses import asdict, replace
from typing import Any

import numpy as np

from slotwise.domain.errors import InputError
from slotwise.marl.agents import Agents
from slotwise.marl.board import PAPER_PATIENTS, PAPER_TARGET, Board, paper_board
from slotwise.marl.game import Game
from slotwise.marl.guard import guard
from slotwise.marl.observations import feature_names
from slotwise.marl.position import Position
from slotwise.marl.protocol import play
from slotwise.marl.recipe import Hyperparameters, Recipe
from slotwise.marl.rules import ACTIONS, SCALE_FREE_RULES, TURN_RULES, Rules
from slotwise.marl.scores import table_scores

HELD_OUT_SEED = 2024
_MAX_DAYS = 60
_MAX_PATIENTS = 1000
_BATCH = 256
_HELD_OUT_GAMES = 10_000
# In half of the games, this share of the agents begin on the day of their turn.
_SETTLED_SHARE = 0.85
_TRAINING = Hyperparameters(iterations=300)
# The blame for overbooking comes at the end and is everyone's already.
_TURN_TRAINING = Hyperparameters(iterations=120, team_share=0.2, entropy_bonus=0.05, discount=0.97)


def rules_with(**given: Any) -> Rules:
    """Those of the shipped agents. With another style, what is not named is scale-free."""
    is_turn = all(given.get(name, "turn") == "turn" for name in ("observation", "reward"))
    return replace(TURN_RULES if is_turn else SCALE_FREE_RULES, **given)


def deal_paper(rng: np.random.Generator, target: Sequence[int]) -> Board:
    games = _fewer_if_larger(_BATCH, target)
    # Weeks start on any day, so that the agents cannot tell the day by its weekday.
    board = paper_board(rng, games, sum(target), target)
    return replace(board, weekday=rng.integers(7, size=games))


def deal_for(rules: Rules, rng: np.random.Generator, target: Sequence[int]) -> Board:
    board = deal_paper(rng, target)
    if rules.reward != "turn":
        return board
    # Only a game that is nearly settled can end too early, and by chance such games are rare.
    is_late = rng.random((board.games, 1)) < 0.5
    has_arrived = is_late & (rng.random(board.day.shape) < _SETTLED_SHARE)
    return replace(board, day=np.where(has_arrived, Position(board, 3).turn(), board.day))


def _fewer_if_larger(games: int, target: Sequence[int]) -> int:
    """As many games as take about the time of so many of the paper's."""
    size = sum(target) * len(target) / (PAPER_PATIENTS * len(PAPER_TARGET))
    return max(4, round(games / max(1, size)))


def recipe(rules: Rules = TURN_RULES, target: Sequence[int] = PAPER_TARGET) -> Recipe:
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
        lambda rng, _: Game(deal_for(rules, rng, target), rules, rng),
        score,
        features=len(feature_names(rules, len(target))),
        actions=len(ACTIONS),
        training=_TURN_TRAINING if rules.reward == "turn" else _TRAINING,
        settings={"rules": asdict(rules), "target": list(target)},
    )
