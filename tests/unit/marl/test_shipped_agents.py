from dataclasses import replace

import numpy as np
import pytest

from slotwise.marl.board import paper_board
from slotwise.marl.guard import UNPLACED, guard
from slotwise.marl.health import K
from slotwise.marl.recipe import recipe_named
from slotwise.marl.scores import table_scores
from slotwise.marl.weights import shipped


def test_the_general_agents_serve_12_patients_and_500():
    scores = recipe_named("general").score(shipped("general").agents)
    for patients in (12, 100, 500):
        assert scores[f"wait_ratio_{patients}"] < 1.02
        assert scores[f"displaced_{patients}"] < 0.06


def test_the_rolling_agents_spare_later_arrivals_and_still_earn_their_recorded_scores():
    weights = shipped("rolling")
    scores = recipe_named("rolling").score(weights.agents)
    assert min(scores.values()) > 5
    assert scores == pytest.approx(weights.scores, rel=0.02)


def test_the_guard_moves_only_as_many_as_are_overbooked():
    board = paper_board(np.random.default_rng(0), 500)
    guarded = guard(board, board.day)
    overbooked = np.maximum(board.loads(board.day) - board.target, 0).sum(axis=1)
    assert (board.loads(guarded) == board.target).all()
    assert ((guarded != board.day).sum(axis=1) == overbooked).all()


def test_the_guard_leaves_out_the_lightest_when_there_is_no_room():
    board = paper_board(np.random.default_rng(0), 1, patients=3, target=[1, 1])
    lightest, middling, heaviest = (int(np.argmax(k == K)) for k in (1, 3, 6))
    board = replace(board, category=np.array([[lightest, heaviest, middling]]))
    assert guard(board, np.zeros((1, 3), int)).tolist() == [[UNPLACED, 0, 1]]


def test_a_day_with_no_target_counts_only_as_overbooking():
    board = paper_board(np.random.default_rng(0), 1, patients=5, target=[2, 0, 2])
    scores = table_scores(board, np.array([[0, 0, 1, 2, 2]]))
    assert (scores["kl"], scores["v_p"], scores["overbooked"]) == (0, 0, 1)
