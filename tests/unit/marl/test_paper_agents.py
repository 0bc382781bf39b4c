"""The shipped agents in the paper's game, with no guard."""

import numpy as np
import pytest

from slotwise.marl.board import Board, paper_board
from slotwise.marl.game import Game
from slotwise.marl.guard import guard
from slotwise.marl.observations import feature_names
from slotwise.marl.protocol import play
from slotwise.marl.rules import BACK, STAY, TURN_RULES, Rules
from slotwise.marl.scores import table_scores
from slotwise.marl.weights import shipped


@pytest.mark.parametrize("seed", [1, 2])
def test_they_seldom_overbook_and_treat_the_severe_as_soon_as_can_be(seed):
    weights, rng = shipped("paper"), np.random.default_rng(seed)
    game = Game(paper_board(rng, 3000), weights.rules, rng)
    play(game, weights.agents)

    scores = table_scores(game.board, game.day)
    best = table_scores(game.board, guard(game.board, np.zeros_like(game.day)))
    assert scores["overbooked"] <= 0.02
    assert scores["v_p"] <= 0.005
    assert scores["awt_severe"] <= best["awt_severe"] + 0.005


def test_they_play_by_the_papers_rules_and_differ_only_in_what_they_see_and_seek():
    assert vars(shipped("paper").rules) == vars(Rules()) | {"observation": "turn", "reward": "turn"}


def test_everyone_is_blamed_when_the_game_ends_before_the_last_agent_has_arrived():
    day = np.array([[0, 0, 0, 1, 1, 2, 2, 3, 3, 4, 5, 1]])
    target = np.array([[3, 2, 2, 2, 1, 1, 1]])
    board = Board(target, np.zeros_like(day), day, np.ones_like(day), np.zeros_like(day, bool))
    game = Game(board, TURN_RULES, np.random.default_rng(0))
    seen = dict(zip(feature_names(TURN_RULES, 7), game.observe().features[0, -1], strict=True))
    assert (seen["turn_is_back"], seen["would_end_early"]) == (1, 1)

    outcome = game.step(np.array([[STAY] * 11 + [BACK]]))

    assert outcome.terminated[0]
    assert outcome.reward[0].tolist() == pytest.approx([-1] * 11 + [-0.96])
