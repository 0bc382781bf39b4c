from dataclasses import replace

import numpy as np
import pytest

from slotwise.marl.board import Board, paper_board
from slotwise.marl.rules import BACK, FORWARD, STAY
from slotwise.marl.variants import grid
from slotwise.marl.variants.linked import COPY, LinkedGame
from slotwise.marl.variants.pairs import Pairs, paired_board


def place(day, time):
    return day * grid.TIMES + time


def maze(*bids, walls=()):
    target = np.ones((1, grid.PLACES), int)
    target[0, [place(*wall) for wall in walls]] = 0
    day = np.array([[place(*bid) for bid in bids]])
    return grid.GridGame(Board(target, day * 0, day, np.ones_like(day), day < 0))


@pytest.mark.parametrize(
    ("start", "action", "end"),
    [
        ((3, 1), grid.NEXT_DAY, (4, 1)),
        ((3, 1), grid.PREVIOUS_DAY, (2, 1)),
        ((3, 1), grid.LATER, (3, 2)),
        ((3, 1), grid.EARLIER, (3, 0)),
        ((3, 1), grid.STAY, (3, 1)),
        ((0, 2), grid.PREVIOUS_DAY, (6, 2)),
        ((3, 3), grid.LATER, (3, 0)),
    ],
)
def test_five_actions_move_a_bid_round_the_days_and_times(start, action, end):
    game = maze(start)

    game.step(np.array([[action]]))

    assert game.day.item() == place(*end)


def test_a_booked_place_is_a_wall():
    game = maze((3, 1), walls=[(4, 1)])

    outcome = game.step(np.array([[grid.NEXT_DAY]]))

    assert game.day.item() == place(3, 1)
    assert outcome.reward.item() < 0


def test_an_agent_sees_other_bids_only_within_three_by_three():
    def seen(other):
        return maze((3, 1), divmod(other, grid.TIMES)).observe().features[0, 0]

    far_away = seen(place(6, 3))

    noticed = {other for other in range(grid.PLACES) if (seen(other) != far_away).any()}
    assert noticed == {place(day, time) for day in (2, 3, 4) for time in (0, 1, 2)}


def test_a_grid_game_ends_when_all_stay_and_then_nobody_moves():
    game = maze((3, 1), (5, 2))

    assert not game.step(np.array([[grid.STAY, grid.LATER]])).terminated.item()
    assert game.step(np.array([[grid.STAY, grid.STAY]])).terminated.item()
    after = game.step(np.array([[grid.LATER, grid.LATER]]))

    assert game.day.tolist() == [[place(3, 1), place(5, 3)]]
    assert not any(part.any() for part in after)


def test_restless_agents_run_out_of_time_and_never_enter_a_wall():
    rng = np.random.default_rng(0)
    game = grid.GridGame(grid.grid_board(rng, 30))

    for _ in range(grid.RULES.max_steps):
        assert game.observe().active.all()
        outcome = game.step(rng.integers(len(grid.ACTIONS), size=game.day.shape))
        assert np.take_along_axis(game.board.target, game.day, axis=1).all()

    assert outcome.truncated.all()
    assert not game.observe().active.any()


def pair_and_single():
    board = paper_board(np.random.default_rng(0), 1, 3)
    return LinkedGame(Pairs(replace(board, day=np.array([[2, 3, 5]])), np.array([[0]])))


@pytest.mark.parametrize(
    ("actions", "days"),
    [
        ((BACK, COPY, STAY), [1, 2, 5]),
        ((COPY, FORWARD, STAY), [3, 4, 5]),
        ((COPY, COPY, BACK), [2, 3, 4]),
        ((BACK, BACK, COPY), [1, 2, 5]),
    ],
    ids=["follower copies", "leader copies", "both copy", "nobody to copy"],
)
def test_a_copy_repeats_the_partners_move_and_is_otherwise_a_stay(actions, days):
    game = pair_and_single()

    game.step(np.array([actions]))

    assert game.day.tolist() == [days]


def test_parting_costs_both_of_a_pair():
    together, apart = pair_and_single(), pair_and_single()

    kept = together.step(np.array([[BACK, COPY, STAY]])).reward
    broken = apart.step(np.array([[BACK, STAY, STAY]])).reward

    assert (broken[0, :2] < np.minimum(kept[0, :2], 0)).all()


def test_the_first_day_does_not_follow_the_last():
    assert pair_and_single().pairs.broken(np.array([[6, 0, 3]])).item()


def test_pairs_are_dealt_apart_from_each_other_and_in_succession():
    pairs = paired_board(np.random.default_rng(0), 500)

    assert (pairs.linked.sum(axis=1) == 4).all()
    assert not pairs.broken(pairs.board.day).any()
    assert set(pairs.leaders.ravel()) == set(range(11))
