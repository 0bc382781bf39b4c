import subprocess
import sys

import pytest
from pettingzoo.test import parallel_api_test, parallel_seed_test

from slotwise.domain.errors import InputError
from slotwise.marl import parallel_env

pytestmark = pytest.mark.filterwarnings("error")

SETTINGS = [
    {},
    {"observation": "scale-free", "reward": "scale-free"},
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


def test_planning_loads_no_heavy_library():
    code = (
        "import sys, slotwise.marl, slotwise.planning.mappo;"
        "print(*{'torch', 'scipy', 'pettingzoo', 'gymnasium', 'matplotlib'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).split() == []
