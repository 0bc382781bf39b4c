import pytest

from slotwise.marl.recipe import recipe_named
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


@pytest.mark.parametrize("name", ["grid", "linked"])
def test_the_further_games_agents_still_earn_the_scores_that_they_record(name):
    weights = shipped(name)

    assert recipe_named(name).score(weights.agents) == pytest.approx(weights.scores, abs=0.005)
