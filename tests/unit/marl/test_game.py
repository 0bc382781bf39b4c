from dataclasses import replace

import numpy as np
import pytest

from slotwise.domain.records import Case
from slotwise.domain.settings import ListSettings
from slotwise.marl import health
from slotwise.marl.board import Board, paper_board
from slotwise.marl.game import Game
from slotwise.marl.observations import feature_names
from slotwise.marl.position import Position
from slotwise.marl.recipes.general import random_list
from slotwise.marl.recipes.rolling import rolling_list
from slotwise.marl.rewards import levy_density
from slotwise.marl.rules import BACK, FORWARD, LIST_RULES, SCALE_FREE_RULES, STAY, Rules

ROUTINE = Case(case_id="routine", urgency=1).category
SEVERE = Case(case_id="severe", urgency=3, complexity=1, completeness=0).category
STEADY = Rules(mutation_rate=0)


def board_of(days, categories=None, target=(1,) * 7, **fields):
    day = np.array([days])
    category = np.array([categories or [ROUTINE] * len(days)])
    board = Board(np.array([target]), category, day, np.ones_like(day), np.zeros(day.shape, bool))
    return replace(board, **{name: np.array([value]) for name, value in fields.items()})


def game_of(board, rules=STEADY):
    return Game(board, rules, np.random.default_rng(0))


def step(game, *actions):
    return game.step(np.array([actions]))


def test_the_tables_of_health_agree_with_the_domain():
    for category in range(health.CATEGORIES):
        case = Case(
            case_id="c",
            urgency=int(health.URGENCY[category]),
            complexity=int(health.COMPLEXITY[category]),
            completeness=int(health.COMPLETENESS[category]),
        )
        assert case.category == category
        for priority in health.WEIGHT:
            settings = ListSettings(priority=priority)
            assert health.WEIGHT[priority][category] == settings.weight(case)
            assert health.SEVERE[priority][category] == settings.is_severe(case)


def test_moves_wrap_round_the_horizon():
    game = game_of(board_of([0, 6, 3, 3]))
    step(game, BACK, FORWARD, STAY, FORWARD)
    assert game.day.tolist() == [[6, 0, 3, 4]]


def test_an_agent_steps_over_days_that_it_cannot_use():
    usable = [[False, True, False, False, True, True, False]] * 2
    game = game_of(board_of([1, 1], usable=usable))
    step(game, FORWARD, BACK)
    assert game.day.tolist() == [[4, 5]]


def test_a_frozen_agent_keeps_its_day_against_anyone():
    board = board_of([0, 1], [ROUTINE, SEVERE], frozen=[True, False])
    game = game_of(board, LIST_RULES)
    outcome = step(game, FORWARD, BACK)
    assert game.day.tolist() == [[0, 0]]
    assert outcome.reward[0, 0] == 0
    assert outcome.reward[0, 1] < 0


@pytest.mark.parametrize(
    ("window", "loads"),
    [(3, [1, 0, -1, -1, -1, -1, 2]), (5, [1, 0, 0, -1, -1, 0, 2]), (7, [1, 0, 0, 1, 0, 0, 2])],
)
def test_the_papers_observation_hides_days_outside_the_window(window, loads):
    game = game_of(board_of([0, 6, 6, 3], [SEVERE] * 4), Rules(window=window))
    assert game.observe().features[0, 0].tolist() == [3, 0, 1, 0, *loads]


def test_a_lower_alpha_gives_heavier_tails():
    assert levy_density(2.0, 3) == pytest.approx([0.282, 0.220, 0.104], abs=5e-4)
    assert levy_density(1.0, 5) == pytest.approx([1 / np.pi / (1 + d * d) for d in range(5)])


def test_the_papers_reward_follows_its_equations():
    # Day 3 is one over its target, and day 4 is one under.
    board = board_of([3, 3, 4, 0], [SEVERE, ROUTINE, ROUTINE, ROUTINE], (1, 0, 0, 1, 2, 0, 0))
    at_0, at_1, _, at_3 = levy_density(2.0, 4)
    near, far = -(at_0 + at_1) * 1.05 * 0.5, -2 * at_3 * 0.05 * 0.5
    midway = [near - 0.1 - 0.2 * 2, near - 0.1, near + 0.5, far]

    goes_on = step(game_of(replace(board, day=np.array([[3, 3, 4, 1]]))), STAY, STAY, STAY, BACK)
    ends = step(game_of(board), *[STAY] * 4)

    assert goes_on.reward[0] == pytest.approx(midway, abs=1e-6)
    assert ends.reward[0] == pytest.approx(np.subtract(midway, [0.5, 0.5, 0.5, 0]), abs=1e-6)


@pytest.mark.parametrize(("staying", "ends"), [(8, False), (9, True)])
def test_a_game_ends_when_more_than_four_fifths_stay(staying, ends):
    outcome = step(game_of(board_of([0] * 10)), *[STAY] * staying, *[BACK] * (10 - staying))
    assert (outcome.terminated[0], outcome.truncated[0]) == (ends, False)


def test_a_game_is_truncated_once_after_a_step_for_each_day():
    game = game_of(board_of([0]))
    assert [bool(step(game, FORWARD).truncated[0]) for _ in range(8)] == [*[False] * 6, True, False]
    assert game.day.tolist() == [[0]]


def test_the_chance_of_getting_worse_grows_by_five_points_a_day_in_the_second_half():
    rng = np.random.default_rng(0)
    board = paper_board(rng, 4000)
    game = Game(board, Rules(), rng)
    for action in (FORWARD, BACK, STAY):
        game.step(np.full(board.day.shape, action))
    rise = health.URGENCY[game.position.category] - health.URGENCY[board.category]
    could_rise = health.URGENCY[board.category] < 3
    latest_bid = np.maximum(board.day, (board.day + 1) % 7)
    chances = [rise[could_rise & (latest_bid == day)].mean() for day in range(1, 7)]
    assert chances == pytest.approx([0, 0, 0, 0.05, 0.10, 0.15], abs=0.015)
    assert set(rise.ravel()) == {0, 1}


def test_shifting_the_horizon_treats_the_first_days_patients():
    board = board_of([0, 1, 6], target=(3, 2, 2, 2, 1, 1, 1))
    shifted = board.shifted(board.day, 4)
    assert shifted.target.tolist() == [[2, 2, 2, 1, 1, 1, 4]]
    assert shifted.loads(shifted.day).tolist() == [[1, 0, 0, 0, 0, 1, 0]]


def test_room_by_rank_is_what_those_who_outrank_leave_of_every_allowance():
    rng = np.random.default_rng(1)
    board = random_list(rng, 6, 9, 7, "urgency")
    board = board.rescheduled(board.day, rng.random(board.day.shape) < 0.2, rng)
    position = Position(board, window=3)
    by_rank = position.room.by_rank[position.own_slot].reshape(board.day.shape)
    claim, (surgeons,) = position.claim(), board.quotas

    for game, agent in np.argwhere(~board.frozen & (board.day < board.days - 1)):
        day, group = board.day[game, agent], surgeons.group[game, agent]
        earlier = np.arange(board.agents) <= agent
        outranks = (claim[game] > claim[game, agent]) | (
            claim[game] == claim[game, agent]
        ) & earlier
        ahead = (outranks | board.frozen[game]) & (board.day[game] == day)
        fits = board.size[game, ahead].sum() <= (board.target - board.booked)[game, day]
        same_surgeon = surgeons.size[game, ahead & (surgeons.group[game] == group)]
        fits &= same_surgeon.sum() <= surgeons.room[game, group, day]
        assert (by_rank[game, agent] >= 0) == fits


def test_what_agents_see_is_the_same_in_cases_and_in_minutes():
    cases = paper_board(np.random.default_rng(0), 20)
    minutes = replace(cases, size=cases.size * 90, target=cases.target * 90)
    seen = [game_of(board, SCALE_FREE_RULES).observe().features for board in (cases, minutes)]
    assert seen[0] == pytest.approx(seen[1], abs=1e-6)


@pytest.mark.parametrize("deal", [random_list, rolling_list])
@pytest.mark.parametrize(("patients", "days"), [(1, 3), (12, 7), (500, 28)])
def test_what_agents_see_is_bounded_at_any_size(deal, patients, days):
    game = game_of(deal(np.random.default_rng(0), 2, patients, days, "urgency"), LIST_RULES)
    features = game.observe().features
    assert features.shape == (2, patients, len(feature_names(LIST_RULES, days)))
    assert np.abs(features).max() <= 1


def test_a_game_plays_the_same_alone_as_in_a_batch():
    rng = np.random.default_rng(0)
    board, rules = paper_board(rng, 5), replace(SCALE_FREE_RULES, mutation_rate=0)
    fields = ("target", "category", "day", "size", "frozen")
    batch = game_of(board, rules)
    alone = game_of(Board(*(getattr(board, name)[3:4] for name in fields)), rules)
    for actions in rng.integers(3, size=(7, 5, 12)):
        assert batch.step(actions).reward[3] == pytest.approx(alone.step(actions[3:4]).reward[0])
        assert batch.observe().features[3] == pytest.approx(alone.observe().features[0])


@pytest.mark.parametrize(("day", "weighted_days"), [(0, 0), (1, 6 * 2), (3, 0)])
def test_a_place_costs_what_later_arrivals_lose_by_it(day, weighted_days):
    # A patient with k = 6 will come for day 1. Day 2 is closed, so the next place is on day 3.
    arrivals = np.zeros((1, 1, health.CATEGORIES, 4), np.float32)
    arrivals[0, 0, SEVERE, 1] = 1
    board = replace(board_of([day], target=(1, 1, 0, 1, 0)), open_ended=True, arrivals=arrivals)
    assert Position(board, 3).days_lost(np.array([day])).tolist() == [day + weighted_days]
