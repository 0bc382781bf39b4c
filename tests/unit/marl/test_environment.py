import doctest
import subprocess
import sys
from pathlib import Path

import pytest
from pettingzoo.test import parallel_api_test, parallel_seed_test

from slotwise.domain.errors import InputError
from slotwise.marl import load_agents, parallel_env
from slotwise.marl.weights import SHIPPED

pytestmark = pytest.mark.filterwarnings("error")

SETTINGS = [
    {},
    {"observation": "scale-free", "reward": "scale-free"},
    {"observation": "turn", "reward": "turn", "patients": 15, "target": [4, 0, 3, 3]},
    {"case_mix": {(3, 0, 1): 1}, "reward": lambda step: -step.day},
    {"patients": 30, "target": [4, 0, 6, 5, 5, 5, 5, 0, 2], "window": 7, "alpha": 1.6},
    {"patients": 1, "target": [1], "window": 3},
]


def days_of(infos):
    return {agent: info["day"] for agent, info in infos.items()}


@pytest.mark.parametrize("settings", SETTINGS)
def test_pettingzoos_own_tests_pass(settings):
    parallel_api_test(parallel_env(**settings), num_cycles=20)
    parallel_seed_test(lambda: parallel_env(**settings), num_cycles=20)


@pytest.mark.parametrize("settings", SETTINGS)
def test_observations_and_the_state_stay_in_their_spaces(settings):
    env = parallel_env(**settings)
    env.reset(seed=0)
    while env.agents:
        observations, *_ = env.step(dict.fromkeys(env.agents, 0))
        assert all(env.observation_space(a).contains(seen) for a, seen in observations.items())
        assert env.state_space.contains(env.state())


def test_the_default_is_the_papers_game():
    env = parallel_env(render_mode="ansi")
    observations, _ = env.reset(seed=0)
    assert [seen.shape for seen in observations.values()] == [(11,)] * 12
    assert [line.split("/")[1][0] for line in env.render().splitlines()] == list("3222111")


def test_those_who_accepted_keep_their_day_and_the_others_play_again():
    env = parallel_env()
    _, infos = env.reset(seed=0)
    accepted = env.agents[:9]
    env.reset(options={"frozen": accepted})
    assert env.agents == env.possible_agents[9:]
    env.step(dict.fromkeys(env.agents, 0))
    assert env.game.day[0, :9].tolist() == [days_of(infos)[agent] for agent in accepted]


def test_a_shift_brings_every_bid_a_day_nearer():
    env = parallel_env()
    before = days_of(env.reset(seed=0)[1])
    after = days_of(env.reset(options={"shift": 2})[1])
    assert after == {agent: day - 1 for agent, day in before.items() if day > 0}
    assert len(after) < len(before)


@pytest.mark.parametrize(
    "settings",
    [{"window": 4}, {"alpha": 0}, {"alpha": 2.1}, {"patients": 0}, {"target": []}, {"reward": "x"}],
)
def test_a_bad_setting_is_named(settings):
    with pytest.raises(InputError, match=next(iter(settings))):
        parallel_env(**settings)


@pytest.mark.parametrize("actions", [{"agent_0": 3}, {"agent_0": -1}, {"nobody": 0}])
def test_a_bad_action_is_refused(actions):
    env = parallel_env()
    env.reset()
    with pytest.raises(InputError, match="no such agent or action"):
        env.step(actions)


@pytest.mark.parametrize("places", [-1, 1.5, "2", None])
def test_a_new_day_needs_a_whole_number_of_places(places):
    env = parallel_env()
    env.reset()
    with pytest.raises(InputError, match="shift"):
        env.reset(options={"shift": places})


@pytest.mark.parametrize("options", [{"frozn": []}, {"shift": 1, "frozn": []}])
def test_an_unknown_option_is_named_and_the_game_is_left_as_it_was(options):
    env = parallel_env()
    env.reset(seed=0)
    game = env.game
    with pytest.raises(InputError, match="no such option: 'frozn'"):
        env.reset(seed=1, options=options)
    assert env.game is game


def test_only_pettingzoos_own_dummy_option_is_let_through():
    with pytest.raises(InputError, match="no such option: 'options'"):
        parallel_env().reset(options={"options": {"shift": 1}})


@pytest.mark.parametrize(
    "mix", [{}, [1], {(4, 0, 0): 1}, {3: 1}, {(1, 0, 0): -1}, {(1, 0, 0): 0}, {(1, 0, 0): "a"}]
)
def test_a_bad_case_mix_is_named(mix):
    with pytest.raises(InputError, match="case_mix"):
        parallel_env(case_mix=mix)


def test_patients_are_drawn_in_the_shares_of_the_case_mix():
    env = parallel_env(patients=1000, case_mix={(3, 0, 1): 3, (1, 1, 0): 1})
    kinds = [tuple(seen[:3]) for seen in env.reset(seed=0)[0].values()]
    assert set(kinds) == {(3, 0, 1), (1, 1, 0)}
    assert kinds.count((3, 0, 1)) == pytest.approx(750, abs=50)


@pytest.mark.parametrize("value", [None, [1, 2], float("nan"), "much"])
def test_a_reward_that_is_not_a_number_for_each_agent_is_refused(value):
    env = parallel_env(reward=lambda _: value)
    env.reset()
    with pytest.raises(InputError, match="each of 12 agents"):
        env.step({})


def test_agents_load_from_a_file_and_say_when_the_game_is_not_theirs():
    agents = load_agents(SHIPPED / "paper.safetensors")
    assert agents.label == load_agents().label
    with pytest.raises(InputError, match=r"parallel_env\(\*\*agents.settings\)"):
        agents(*parallel_env().reset())
    with pytest.raises(InputError, match=r"cannot play|does not record"):
        load_agents("grid")


def test_the_researchers_examples_print_what_the_manual_shows():
    page = Path(__file__).parents[3] / "docs/paper.md"
    failed, tried = doctest.testfile(str(page), module_relative=False, encoding="utf-8")
    assert (failed, tried > 10) == (0, True)


def test_planning_loads_no_heavy_library():
    code = (
        "import sys, slotwise.marl, slotwise.planning.mappo;"
        "print(*{'torch', 'scipy', 'pettingzoo', 'gymnasium', 'matplotlib'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).split() == []
