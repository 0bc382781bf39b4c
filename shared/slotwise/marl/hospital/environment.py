"""The hospital game behind PettingZoo's parallel API."""

from collections.abc import Mapping, Sequence
from math import isfinite
from typing import Any, ClassVar

import numpy as np
from gymnasium import spaces
from pettingzoo import ParallelEnv

from slotwise.domain.errors import InputError
from slotwise.marl.hospital import scores
from slotwise.marl.hospital.bidding import CRITIC_BLOCKS, CRITIC_FEATURES, FEATURES
from slotwise.marl.hospital.game import HospitalGame, winners
from slotwise.marl.hospital.reward import Reward
from slotwise.marl.hospital.state import NEVER
from slotwise.marl.hospital.teams import Team, usual_hospital
from slotwise.marl.protocol import Floats

Observations = dict[str, Floats]
Infos = dict[str, dict[str, int]]

# Of observations and bids, either way.
BOUND = 1000
_OPTIONS = ("teams",)
# PettingZoo's own API tests pass this, to see that `reset` takes options at all.
_PETTINGZOOS_PROBE = {"options": 1}


class HospitalEnv(ParallelEnv):  # type: ignore[misc]
    """Each step calls one block of each team. An action is a bid, and 0 or less is to wait.

    The agents are the patients on the list, who join when they are listed and terminate when they
    are treated. Those who are not bidders in this call observe zeros, and their actions are
    ignored. `possible_agents` is drawn anew by `reset`, which takes the option `teams`.
    """

    metadata: ClassVar[dict[str, Any]] = {"name": "slotwise_hospital_v0", "render_modes": []}
    render_mode = None

    def __init__(
        self, teams: Sequence[Team] | None = None, days: int = 140, reward: Reward | None = None
    ) -> None:
        self._teams, self._days, self._reward = teams, days, reward
        self._rng = np.random.default_rng()
        self._observation_space = spaces.Box(-BOUND, BOUND, (len(FEATURES),))
        self._action_space = spaces.Box(-BOUND, BOUND, (1,))
        self.reset()

    def observation_space(self, agent: str) -> spaces.Box:
        return self._observation_space

    def action_space(self, agent: str) -> spaces.Box:
        return self._action_space

    def reset(
        self, seed: int | None = None, options: Mapping[str, Any] | None = None
    ) -> tuple[Observations, Infos]:
        unknown = [name for name in options or {} if name not in _OPTIONS]
        if unknown and options != _PETTINGZOOS_PROBE:
            raise InputError(f"reset has no option {unknown[0]!r}; it has {', '.join(_OPTIONS)}")
        if seed is not None:
            self._rng = np.random.default_rng(seed)
        teams = (options or {}).get("teams", self._teams)
        teams = usual_hospital(self._rng) if teams is None else teams
        if not (isinstance(teams, Sequence) and all(isinstance(team, Team) for team in teams)):
            raise InputError("teams must be a list of Team")
        self.game = game = HospitalGame(teams, self._rng, self._days, self._reward)
        self._who = {
            _name(team, case): (team, case)
            for team, count in enumerate(game.runs["cases"].tolist())
            for case in range(count)
        }
        self.possible_agents = list(self._who)
        self.state_space = spaces.Box(-BOUND, BOUND, (len(teams), CRITIC_BLOCKS, CRITIC_FEATURES))
        self._paid = np.zeros(len(teams))
        self.agents = self._listed()
        return self._shown(self.agents)

    def step(
        self, actions: Mapping[str, Any]
    ) -> tuple[Observations, dict[str, float], dict[str, bool], dict[str, bool], Infos]:
        """An agent that is given no action waits. A team's agents share its reward."""
        if unknown := actions.keys() - self._who.keys():
            raise InputError(f"no such agent: {min(map(repr, unknown))}")
        game = self.game
        bids = np.array([_bid(agent, actions.get(agent, 0)) for agent in self._bidders()])
        earned = game.step(winners(game.observe().by_seat(bids)))
        is_over = np.arange(game.days) < game.runs["today"][:, None]
        due = (game.daily_rewards() * is_over).sum(axis=1)
        earned, self._paid = earned + due - self._paid, due

        were, self.agents = self.agents, self._listed()
        everyone, live = list(dict.fromkeys(were + self.agents)), set(self.agents)
        observations, infos = self._shown(everyone)
        rewards = {agent: float(earned[self._who[agent][0]]) for agent in everyone}
        treated = {a: bool(game.cases["treated"][self._who[a]] != NEVER) for a in everyone}
        out_of_time = {agent: agent not in live and not treated[agent] for agent in everyone}
        return observations, rewards, treated, out_of_time, infos

    def state(self) -> Floats:
        """[team, block, feature]: what the central critic saw last evening."""
        runs = self.game.runs
        seen: Floats = self.game.evenings[np.arange(len(runs)), np.maximum(runs["today"] - 1, 0)]
        return seen

    def scores(self) -> dict[str, float]:
        """Of a finished game."""
        return scores.scores(self.game)

    def _listed(self) -> list[str]:
        runs, queues = self.game.runs, self.game.queues
        return [
            _name(team, case)
            for team in np.flatnonzero(runs["bidders"]).tolist()
            for case in queues[team, : runs["open_cases"][team]].tolist()
        ]

    def _bidders(self) -> list[str]:
        seated = self.game.observe().seated
        return list(map(_name, np.nonzero(seated)[0].tolist(), self.game.bidders[seated].tolist()))

    def _shown(self, agents: Sequence[str]) -> tuple[Observations, Infos]:
        game = self.game
        seen = dict(zip(self._bidders(), game.observe().features.copy(), strict=True))
        nothing, category = np.zeros(len(FEATURES), np.float32), game.cases["category"]
        today = game.runs["today"].tolist()
        called = game.blocks["day"][
            np.arange(len(today)), game.runs["at"] * (game.runs["bidders"] > 0)
        ]
        infos = {}
        for agent in agents:
            team, case = self._who[agent]
            infos[agent] = {"today": today[team], "category": int(category[team, case])}
            if agent in seen:
                infos[agent]["day"] = int(called[team])
        return {agent: seen.get(agent, nothing) for agent in agents}, infos


def _name(team: int, case: int) -> str:
    return f"team_{team}_patient_{case}"


def _bid(agent: str, action: Any) -> float:
    try:
        bid = float(np.asarray(action, float).item())
    except (TypeError, ValueError):
        bid = np.nan
    if not isfinite(bid):
        raise InputError(f"the bid of {agent} must be one finite number, not {action!r}")
    return bid
