"""The game behind PettingZoo's parallel API."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from numbers import Real
from typing import Any, ClassVar

import numpy as np
from gymnasium import spaces
from pettingzoo import ParallelEnv

from slotwise.domain.errors import InputError
from slotwise.marl import health
from slotwise.marl.board import PAPER_PATIENTS, PAPER_TARGET, Board, paper_board
from slotwise.marl.game import Game
from slotwise.marl.observations import UNSEEN, feature_names
from slotwise.marl.protocol import Floats
from slotwise.marl.rules import ACTIONS, STAY, Rules

Observations = dict[str, Floats]
Infos = dict[str, dict[str, int]]
# By urgency, completeness and complexity.
CaseMix = Mapping[tuple[int, int, int], float]

_OPTIONS = ("board", "frozen", "shift")
# PettingZoo's own API tests pass this, to see that `reset` takes options at all.
_PETTINGZOOS_PROBE = {"options": 1}


def _chances(case_mix: CaseMix) -> Floats:
    traits = np.stack([health.URGENCY, health.COMPLETENESS, health.COMPLEXITY], axis=1)
    shares = dict.fromkeys(map(tuple, traits.tolist()), 0.0)
    if not isinstance(case_mix, Mapping):
        raise InputError("case_mix must give a share for each (urgency, completeness, complexity)")
    for kind, share in case_mix.items():
        if kind not in shares:
            raise InputError(
                f"case_mix: {kind!r} is not (urgency 1-3, completeness 0-1, complexity 0-1)"
            )
        if not (isinstance(share, Real) and 0 <= float(share) < np.inf):
            raise InputError(f"case_mix: the share of {kind!r} must be a number, 0 or more")
        shares[kind] = float(share)
    if not (total := sum(shares.values())):
        raise InputError("case_mix must have a share above 0")
    return np.array([share / total for share in shares.values()])


def _is_places(value: object) -> bool:
    return isinstance(value, Real) and float(value).is_integer() and float(value) >= 0


class SchedulingEnv(ParallelEnv):  # type: ignore[misc]
    """Patients `agent_0`, `agent_1`... bid for days. Actions are 0 forward, 1 back and 2 stay.

    Besides `patients`, the daily `target` and the `case_mix`, every field of
    `slotwise.marl.rules.Rules` is a setting. `reward` may also be a function of a
    `slotwise.marl.rewards.Step`. `reset` takes the options

    - `board`: a `Board` of one game, to be played in place of a random one;
    - `frozen`: the agents who accepted their day. They keep it, and the others start again;
    - `shift`: the target of a new last day. The horizon moves on, and day 0's patients leave.
    """

    metadata: ClassVar[dict[str, Any]] = {"name": "slotwise_v0", "render_modes": ["ansi"]}

    def __init__(
        self,
        patients: int = PAPER_PATIENTS,
        target: Sequence[int] = PAPER_TARGET,
        render_mode: str | None = None,
        *,
        case_mix: CaseMix | None = None,
        **rules: Any,
    ) -> None:
        if patients < 1:
            raise InputError("patients must be at least 1")
        if len(target) == 0 or not all(map(_is_places, target)):
            raise InputError("target must give a whole number of places, 0 or more, for each day")
        if render_mode not in (None, "ansi"):
            raise InputError("render_mode must be 'ansi' or None")
        self._reward = rules.pop("reward") if callable(rules.get("reward")) else None
        self._case_mix = None if case_mix is None else _chances(case_mix)
        self.rules = Rules(**rules)
        self.target = tuple(int(places) for places in target)
        self.render_mode = render_mode
        self.possible_agents = [f"agent_{seat}" for seat in range(patients)]
        self.agents: list[str] = []
        self._seats = {agent: seat for seat, agent in enumerate(self.possible_agents)}
        self._rng = np.random.default_rng()
        self._game: Game | None = None

        shape = (len(feature_names(self.rules, len(target))),)
        high = max(patients, len(target), 3) if self.rules.observation == "paper" else 1
        self.observation_spaces = {agent: spaces.Box(UNSEEN, high, shape) for agent in self._seats}
        self.action_spaces = {agent: spaces.Discrete(len(ACTIONS)) for agent in self._seats}
        self.state_space = spaces.Box(
            0, high if high > 1 else np.inf, (4 * patients + len(target),)
        )

    @property
    def game(self) -> Game:
        if self._game is None:
            raise RuntimeError("call reset() first")
        return self._game

    def observation_space(self, agent: str) -> spaces.Box:
        return self.observation_spaces[agent]

    def action_space(self, agent: str) -> "spaces.Discrete[np.int64]":
        return self.action_spaces[agent]

    def reset(
        self, seed: int | None = None, options: Mapping[str, Any] | None = None
    ) -> tuple[Observations, Infos]:
        unknown = [name for name in options or () if name not in _OPTIONS]
        if unknown and options != _PETTINGZOOS_PROBE:
            raise InputError(f"no such option: {unknown[0]!r}; there are {', '.join(_OPTIONS)}")
        if seed is not None:
            self._rng = np.random.default_rng(seed)
        board = self._board(options or {})
        self._game = Game(board, self.rules, self._rng, self._reward)
        self.agents = [agent for agent, seat in self._seats.items() if not board.frozen[0, seat]]
        return self._observations(), self._infos()

    def step(
        self, actions: Mapping[str, int]
    ) -> tuple[Observations, dict[str, float], dict[str, bool], dict[str, bool], Infos]:
        """An agent that is given no action stays."""
        chosen = np.full(self.game.day.shape, STAY)
        for agent, action in actions.items():
            if agent not in self._seats or action not in range(len(ACTIONS)):
                raise InputError(f"no such agent or action: {agent!r}, {action!r}")
            chosen[0, self._seats[agent]] = action
        outcome = self.game.step(chosen)
        result = (
            self._observations(),
            {agent: float(outcome.reward[0, self._seats[agent]]) for agent in self.agents},
            dict.fromkeys(self.agents, bool(outcome.terminated[0])),
            dict.fromkeys(self.agents, bool(outcome.truncated[0])),
            self._infos(),
        )
        if self.game.finished[0]:
            self.agents = []
        return result

    def state(self) -> Floats:
        """Every agent's urgency, completeness, complexity and day, then every day's load."""
        position = self.game.position
        category = position.category[0]
        traits = (health.URGENCY, health.COMPLETENESS, health.COMPLEXITY)
        agents = np.stack([*(trait[category] for trait in traits), position.day[0]], axis=1)
        return np.concatenate([agents.ravel(), position.loads[0]], dtype=np.float32)

    def render(self) -> str | None:
        """One line for each day: its load, its target, and each bidder's number and k."""
        if self.render_mode is None:
            return None
        board, position = self.game.board, self.game.position
        k = health.K[position.category[0]]
        lines = []
        for day in range(board.days):
            seats = np.flatnonzero((position.day[0] == day) & (board.size[0] > 0))
            bidders = "".join(f" {seat}(k={k[seat]})" for seat in seats)
            lines.append(f"day {day}: {position.loads[0, day]}/{board.target[0, day]}{bidders}")
        return "\n".join(lines)

    def _board(self, options: Mapping[str, Any]) -> Board:
        patients = len(self._seats)
        if "board" in options:
            board: Board = options["board"]
            if (board.games, board.agents, board.days) != (1, patients, len(self.target)):
                raise InputError(
                    f"board must be one game of {patients} over {len(self.target)} days"
                )
            return board
        if "frozen" not in options and "shift" not in options:
            return paper_board(self._rng, 1, patients, self.target, self._case_mix)

        if not _is_places(options.get("shift", 0)):
            raise InputError("shift must be a whole number of places, 0 or more")
        board = replace(self.game.board, day=self.game.day, category=self.game.position.category)
        if "frozen" in options:
            if unknown := set(options["frozen"]) - set(self._seats):
                raise InputError(f"no such agents: {sorted(unknown)}")
            accepted = np.array([[agent in options["frozen"] for agent in self._seats]])
            board = board.rescheduled(board.day, accepted, self._rng)
        return board.shifted(board.day, options["shift"]) if "shift" in options else board

    def _observations(self) -> Observations:
        features = np.ascontiguousarray(self.game.observe().features[0])
        return {agent: features[self._seats[agent]] for agent in self.agents}

    def _infos(self) -> Infos:
        day, category = self.game.day[0].tolist(), self.game.position.category[0].tolist()
        return {
            agent: {"day": day[self._seats[agent]], "category": category[self._seats[agent]]}
            for agent in self.agents
        }
