from itertools import pairwise

import numpy as np
import pytest

from slotwise.marl.experiments.measures import estimate
from slotwise.marl.experiments.rescheduling import scaled
from slotwise.marl.experiments.setups import successive_rescheduling
from slotwise.marl.weights import shipped


@pytest.fixture(scope="module")
def weights():
    return shipped("paper")


@pytest.mark.parametrize("guarded", [False, True])
def test_whoever_accepts_a_day_keeps_it_and_the_rest_are_asked_until_they_do(weights, guarded):
    contest = successive_rescheduling(weights).contest(seed=0, games=4)

    rounds = list(contest.rounds(contest.rivals()["random"], guarded))

    assert not rounds[0].settled.any()
    for number, (before, after) in enumerate(pairwise(rounds), 1):
        assert (after.settled == (contest.accepts_in_round <= number)).all()
        assert (after.day == before.day)[after.settled].all()
    assert (rounds[1].day != rounds[0].day).any()
    assert len(rounds) == contest.accepts_in_round.max()


def test_behind_the_guard_no_round_offers_more_places_than_there_are(weights):
    contest = successive_rescheduling(weights).contest(seed=1, games=4)

    for each in contest.rounds(contest.rivals()["random"], guarded=True):
        assert (contest.board.loads(each.day) == contest.board.target).all()


def test_half_decline_at_first_and_the_reluctant_are_left_for_later_rounds(weights):
    accepts = successive_rescheduling(weights).contest(seed=2, games=1000).accepts_in_round

    assert np.mean(accepts > 1) == pytest.approx(0.5, abs=0.005)
    # The mean square of a chance that is uniform from 0.3 to 0.7.
    assert np.mean(accepts > 2) == pytest.approx(0.25 + 0.4**2 / 12, abs=0.005)


def test_a_hundred_patients_keep_the_targets_and_the_severe_wait_a_third_of_fifos(weights):
    contest = successive_rescheduling(weights).contest(seed=3, games=40)

    alone, guarded = contest.alone_and_guarded(weights.agents)

    results = estimate({"fifo": contest.tally(contest.fifo()), "alone": alone, "guarded": guarded})
    for planner in ("alone", "guarded"):
        assert results[planner]["v_p"].value < 0.05
        assert results[planner]["awt_severe"].value < results["fifo"]["awt_severe"].value / 3


def test_targets_keep_their_shape_for_any_number_of_patients():
    assert scaled((3, 2, 2, 2, 1, 1, 1), 100) == (25, 17, 17, 17, 8, 8, 8)
    for patients in range(1, 200):
        target = scaled((3, 0, 2, 2), patients)
        assert sum(target) == patients
        assert np.abs(target - np.array((3, 0, 2, 2)) * patients / 7).max() < 1
