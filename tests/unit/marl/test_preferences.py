import numpy as np
import pytest

from slotwise.domain.history import Edit
from slotwise.marl.board import Board
from slotwise.marl.game import Game
from slotwise.marl.preferences import EditPreference, PreferenceGame
from slotwise.marl.rules import FORWARD, LIST_RULES
from slotwise.marl.tuning import is_better
from tests.support.lists import day

FRIDAY = 4


def moves(count, proposed, chosen):
    return [
        Edit(
            on=day(0),
            category=number % 12,
            proposed=day(proposed(number)),
            chosen=chosen and day(chosen(number)),
        )
        for number in range(count)
    ]


@pytest.mark.parametrize("chosen", [lambda number: 8 + number % 4, None])
def test_dates_that_are_always_changed_are_disliked(chosen):
    dislike = EditPreference.fit(moves(60, lambda _: 12, chosen)).dislike
    assert dislike[:, FRIDAY].min() > 0.6
    assert dislike[:, :FRIDAY].max() < 0.1


def test_putting_cases_back_a_week_shows_a_dislike_of_short_notice():
    dislike = EditPreference.fit(moves(60, lambda n: 1 + n % 2, lambda n: 8 + n % 2)).dislike
    assert dislike[..., 0].min() > 0.6
    assert dislike[..., 2].max() < 0.1


def test_one_edit_counts_for_little_and_edits_that_cancel_out_for_nothing():
    one = moves(1, lambda _: 12, lambda _: 11)
    assert 0 < EditPreference.fit(one).dislike.max() < 0.15
    assert EditPreference.fit(one + moves(1, lambda _: 11, lambda _: 12)).dislike.max() == 0


def test_leaving_a_disliked_day_is_rewarded_although_it_means_waiting():
    preference = EditPreference.fit(moves(60, lambda _: 12, lambda number: 8 + number % 4))
    one = np.ones((1, 1), int)
    board = Board(np.ones((1, 7), int), one, FRIDAY * one, one, np.zeros((1, 1), bool))

    def reward(share):
        game = PreferenceGame(Game(board, LIST_RULES, np.random.default_rng(0)), preference, share)
        return game.step(FORWARD * one).reward[0, 0]

    assert reward(share=0) < 0 < reward(share=0.5)


def test_weights_that_please_only_by_making_patients_wait_are_not_better():
    present = {"distance": 0.2, "cost": 0.5}
    assert is_better({"distance": 0.1, "cost": 0.4}, present)
    assert not is_better({"distance": 0.0, "cost": 0.6}, present)
    assert not is_better(present, present)
