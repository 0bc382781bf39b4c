import numpy as np
import pytest

from slotwise.marl.board import Board, paper_board
from slotwise.marl.experiments.baselines import fifo, optimum
from slotwise.marl.experiments.measures import estimate, joined, tally
from slotwise.marl.scores import table_scores

K_OF_1, K_OF_6 = 0, 9


def one_game(target, category):
    zeros = np.zeros((1, len(category)), int)
    return Board(np.array([target]), np.array([category]), zeros, zeros + 1, zeros > 0)


def measured(board, day):
    return estimate({"any": tally(board, np.array(day))})["any"]


def test_the_measures_of_a_small_schedule_follow_the_papers_equations():
    row = measured(one_game([2, 2], [K_OF_6, K_OF_1, K_OF_1, K_OF_1]), [[1, 0, 0, 0]])

    assert {name: each.value for name, each in row.items()} == pytest.approx(
        {
            "kl": 0.75 * np.log2(1.5) + 0.25 * np.log2(0.5),
            "v_p": 0.5,
            "v_p_episode": 0.5,
            "awt_severe": 1,
            "awt_other": 0,
            "weighted_wait": 6 / 9,
            "overbooked": 1,
        }
    )


@pytest.mark.parametrize("target", [(3, 2, 2, 2, 1, 1, 1), (4, 0, 3, 0, 5)])
def test_evaluation_and_training_score_a_schedule_alike(target):
    board = paper_board(np.random.default_rng(1), 333, 12, target)

    row = measured(board, board.day)

    for name, value in table_scores(board, board.day).items():
        assert row[name].value == pytest.approx(value)


def test_errors_that_cancel_between_episodes_still_show():
    board = one_game([1, 1], [K_OF_1, K_OF_1])
    both = joined([tally(board, np.array([[day, day]])) for day in (0, 1)])

    row = estimate({"any": both})["any"]

    assert (row["v_p"].value, row["v_p_episode"].value, row["overbooked"].value) == (0, 1, 1)


def test_the_severe_wait_is_missing_and_not_zero_when_nobody_is_severe():
    assert measured(one_game([1, 1], [K_OF_1, K_OF_1]), [[0, 1]])["awt_severe"].value is None


def test_a_few_episodes_get_no_interval():
    board = paper_board(np.random.default_rng(0), 50)

    assert measured(board, board.day)["awt_other"].margin is None


def test_intervals_hold_the_true_wait_about_nineteen_times_in_twenty():
    rng, true_wait = np.random.default_rng(2), 27 / 12
    boards = (paper_board(rng, 200) for _ in range(300))

    waits = [measured(board, fifo(board))["awt_severe"] for board in boards]

    assert 0.91 < np.mean([abs(value - true_wait) <= margin for value, margin in waits]) < 0.99


def test_differences_between_planners_are_paired():
    board = paper_board(np.random.default_rng(3), 400)
    best = tally(board, optimum(board))

    results = estimate({"fifo": tally(board, fifo(board)), "optimum": best, "twin": best})

    assert results["twin"]["awt_severe"].margin > 0
    assert results["twin"]["gap_severe"] == (0, 0)
    assert results["twin"]["rise_other"].value == pytest.approx(
        results["twin"]["awt_other"].value - results["fifo"]["awt_other"].value
    )


def test_a_day_with_no_target_counts_only_as_overbooking():
    board = paper_board(np.random.default_rng(0), 1, patients=5, target=[2, 0, 2])
    scores = table_scores(board, np.array([[0, 0, 1, 2, 2]]))
    assert (scores["kl"], scores["v_p"], scores["overbooked"]) == (0, 0, 1)
