"""The game's rules, for a batch of boards at once. The PettingZoo environment is a batch of one."""

import numpy as np

from slotwise.marl.board import Board
from slotwise.marl.health import WORSENED
from slotwise.marl.observations import observation
from slotwise.marl.position import Position
from slotwise.marl.protocol import Bools, Floats, Ints, Outcome, View
from slotwise.marl.rewards import (
    OwnReward,
    move_cost,
    own_reward,
    paper_reward,
    place_cost,
    turn_reward,
)
from slotwise.marl.rules import STAY, Rules

_STEP_OF_ACTION = np.array([1, -1, 0])


class Game:
    """Each agent bids for a day, and at every step all move their bids by one day or stay."""

    def __init__(
        self, board: Board, rules: Rules, rng: np.random.Generator, reward: OwnReward | None = None
    ) -> None:
        """`reward` takes the place of the rules' own."""
        self.board = board
        self._own_reward = reward
        self.rules = rules
        self.position = Position(board, rules.window)
        self.steps = 0
        self.finished: Bools = np.asarray(board.frozen.all(axis=1))
        self._max_steps = rules.max_steps or board.days
        # One draw for each patient, so that the chance depends on the day bid for, and not on
        # how many steps the game takes.
        self._resilience = rng.random(board.day.shape) if rules.mutation_rate else None
        self._cost = place_cost(self.position) if rules.reward == "scale-free" else None
        self._turn = self.position.turn() if rules.reward == "turn" else None

    @property
    def day(self) -> Ints:
        """[game, agent]: the present bids."""
        return self.position.day

    @property
    def active(self) -> Bools:
        return ~(self.board.frozen | self.finished[:, None])

    def observe(self) -> View:
        return View(observation(self.position, self.rules), self.position.category, self.active)

    def step(self, actions: Ints) -> Outcome:
        active, was = self.active, self.day
        self.position.move(_STEP_OF_ACTION[np.where(active, actions, STAY)])
        self._mutate(active)
        self.steps += 1

        # Frozen agents do not count: with most of a list settled, the rest would get one step.
        players = active.sum(axis=1)
        staying = (active & (actions == STAY)).sum(axis=1)
        settled = self.rules.ends_game(staying, players)
        terminated = settled & ~self.finished
        truncated = ~settled & (self.steps >= self._max_steps)
        self.finished = self.finished | terminated | truncated
        reward = self._reward(actions, was, terminated | truncated) * active
        return Outcome(reward.astype(np.float32), terminated, truncated)

    def _mutate(self, active: Bools) -> None:
        if self._resilience is not None:
            days_into_second_half = self.day - (self.board.days - 1) // 2
            worse = active & (self._resilience < self.rules.mutation_rate * days_into_second_half)
            self.position.change_health(
                np.where(worse, WORSENED[self.board.category], self.position.category)
            )

    def _reward(self, actions: Ints, was: Ints, last_step: Bools) -> Floats:
        if self._own_reward:
            return own_reward(self._own_reward, self.position, actions != STAY, last_step)
        if self._turn is not None:
            seen, self._turn = self._turn, self.position.turn()
            return turn_reward(self.position, was, seen, last_step)
        if self._cost is None:
            return paper_reward(self.position, self.rules, last_step)
        before, self._cost = self._cost, place_cost(self.position)
        reward: Floats = before - self._cost - move_cost(self.board) * (actions != STAY)
        return reward
