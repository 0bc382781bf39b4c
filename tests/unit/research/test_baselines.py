from itertools import product

import numpy as np
import pytest
from scipy.optimize import linear_sum_assignment

from slotwise.marl.board import paper_board
from slotwise.marl.experiments import baselines
from slotwise.marl.health import SEVERE, K
from slotwise.marl.variants.grid import grid_board
from slotwise.marl.variants.pairs import Pairs, guard_pairs


def test_fifo_fills_the_days_in_order_of_listing_and_skips_closed_ones():
    board = paper_board(np.random.default_rng(0), 1, 5, (2, 0, 1, 2))

    assert baselines.fifo(board).tolist() == [[0, 0, 2, 3, 3]]


@pytest.mark.parametrize("deal", [paper_board, grid_board])
@pytest.mark.parametrize("weight_of", [K, SEVERE["paper"]], ids=["by k", "severe alone"])
def test_no_assignment_beats_the_optimum(deal, weight_of):
    board = deal(np.random.default_rng(1), 50)

    days = baselines.optimum(board)

    assert (board.loads(days) == board.target).all()
    for day, target, weight in zip(days, board.target, weight_of[board.category], strict=True):
        cost = np.outer(weight, np.repeat(np.arange(board.days), target))
        assert weight @ day == cost[linear_sum_assignment(cost)].sum()


@pytest.fixture(params=[(0, 2), (0, 4), (1, 3), (2, 4)], ids=str)
def small(request):
    """Six patients with two pairs, and every plan that keeps the rules, in order."""
    target, leaders, games = (2, 1, 2, 1), np.array(request.param), 25
    board = paper_board(np.random.default_rng(request.param), games, 6, target)
    plans = np.array(
        [plan for plan in product(range(4), repeat=6) if tuple(map(plan.count, range(4))) == target]
    )
    plans = plans[(plans[:, leaders + 1] == plans[:, leaders] + 1).all(axis=1)]
    return Pairs(board, np.tile(leaders, (games, 1))), plans


def test_the_optimum_with_pairs_is_the_best_of_all_plans(small):
    pairs, plans = small

    for day, k in zip(baselines.optimum_with_pairs(pairs), K[pairs.board.category], strict=True):
        assert day.tolist() in plans.tolist()
        assert day @ k == (plans @ k).min()


def test_fifo_with_pairs_serves_whoever_was_listed_first(small):
    pairs, plans = small

    assert (baselines.fifo_with_pairs(pairs) == plans[0]).all()


def test_the_guard_for_pairs_makes_the_fewest_moves(small):
    pairs, plans = small

    for bid, day in zip(pairs.board.day, guard_pairs(pairs, pairs.board.day), strict=True):
        assert day.tolist() in plans.tolist()
        assert (day != bid).sum() == (plans != bid).sum(axis=1).min()
