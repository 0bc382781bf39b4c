"""Plays one board, and keeps what each agent believed, intended and got."""

import datetime as dt
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from slotwise.domain.decision import Trace, TraceStep
from slotwise.marl.board import Board
from slotwise.marl.game import Game
from slotwise.marl.observations import feature_names
from slotwise.marl.protocol import View
from slotwise.marl.rules import ACTIONS, STAY
from slotwise.marl.weights import WeightSet

# A draft carries a trace for every move, so each keeps only the steps that led up to the bid.
TRACE_STEPS = 6
_DECIMALS = 3


class Episode:
    def __init__(self, board: Board, weights: WeightSet, rng: np.random.Generator) -> None:
        # An agent may have to cross the whole horizon after waiting for others to do so.
        rules = replace(weights.rules, mutation_rate=0, stay_share=1, max_steps=2 * board.days)
        game = Game(board, rules, rng)
        views, days, actions, rewards = [], [], [], []
        # The agents are deterministic, so once a position comes round again it will for ever.
        visited: set[bytes] = set()
        while not game.finished[0] and (position := game.day.tobytes()) not in visited:
            visited.add(position)
            views.append(game.observe())
            days.append(game.day[0])
            actions.append(weights.agents(views[-1]))
            rewards.append(game.step(actions[-1]).reward)

        self.bids: list[int] = game.day[0].tolist()
        self._belief_names = feature_names(rules, board.days)
        # From here on, steps take the place of games along the first axis.
        self._seen = View(*(np.concatenate(field) for field in zip(*views, strict=True)))
        self._days, self._actions = np.array(days), np.concatenate(actions)
        self._rewards = np.concatenate(rewards)
        self._probabilities = weights.agents.probabilities(self._seen)
        self._values = weights.agents.values(self._seen)

    def trace(self, seat: int, dates: Sequence[dt.date]) -> Trace:
        """Ends with the step at which the agent settled, after which it only stayed."""
        moves = np.flatnonzero(self._actions[:, seat] != STAY)
        end = min(len(self._actions), moves[-1] + 2 if moves.size else 1)
        kept = (slice(max(0, end - TRACE_STEPS), end), seat)
        beliefs, probabilities, rewards, values = (
            numbers[kept].astype(float).round(_DECIMALS).tolist()
            for numbers in (self._seen.features, self._probabilities, self._rewards, self._values)
        )
        steps = tuple(
            TraceStep(
                date=dates[day],
                beliefs=beliefs[step],
                probabilities=probabilities[step],
                action=action,
                reward=rewards[step],
                value=values[step],
            )
            for step, (day, action) in enumerate(
                zip(self._days[kept].tolist(), self._actions[kept].tolist(), strict=True)
            )
        )
        return Trace(
            category=int(self._seen.category[0, seat]),
            belief_names=self._belief_names,
            action_names=ACTIONS,
            steps=steps,
            steps_omitted=int(end) - len(steps),
        )
