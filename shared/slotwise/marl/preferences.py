"""What an operator prefers, as the penalty p_d of the paper's section 6.1."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np

from slotwise.domain.history import Edit
from slotwise.marl.game import Game
from slotwise.marl.health import URGENCY
from slotwise.marl.position import Position
from slotwise.marl.protocol import Floats, Ints, Outcome, View

# The last day of each band of notice but the longest.
_NOTICE_BANDS = np.array([1, 6])
_TRAITS = 7 + len(_NOTICE_BANDS) + 1
# How strongly the fit is drawn towards having no preference, so that a few edits change little.
_RIDGE = 4.0
_FIT_STEPS = 12
# What a place that the coordinator is sure to change costs, in days at weight 1.
_DISLIKED_DAYS = 40
_OVER_TARGET = 2


class Preference(Protocol):
    def discrepancy(self, position: Position) -> Floats:
        """[game, agent], from 0 to 1. Its mean is the schedule's distance from the preference."""

    def penalty(self, position: Position) -> Floats:
        """The same in the units of `place_cost`."""

    def record(self) -> dict[str, Any]:
        """What is stored with the tuned weights."""


class TargetPreference:
    """The board's targets are the preference. The distance is the share of patients over them."""

    def discrepancy(self, position: Position) -> Floats:
        excess = np.maximum(position.loads - position.board.target, 0)
        return np.take_along_axis(excess / np.maximum(position.loads, 1), position.day, axis=1)

    def penalty(self, position: Position) -> Floats:
        return _OVER_TARGET * self.discrepancy(position)

    def record(self) -> dict[str, Any]:
        return {"from": "targets"}


@dataclass(frozen=True)
class EditPreference:
    """The weekdays and lengths of notice that a coordinator moves cases away from."""

    # [urgency - 1, weekday, band of notice]: 0 for the best liked, towards 1 for a sure edit.
    dislike: Floats
    edits: int

    @classmethod
    def fit(cls, edits: Sequence[Edit]) -> "EditPreference":
        """A Bradley-Terry model, in which each edit says that one date beat another."""
        contrasts = np.array([_contrast(edit) for edit in edits])
        scores = np.zeros(contrasts.shape[1])
        for _ in range(_FIT_STEPS):
            explained = 1 / (1 + np.exp(-contrasts @ scores))
            slope = contrasts.T @ (1 - explained) - _RIDGE * scores
            curvature = (contrasts.T * (explained * (1 - explained))) @ contrasts
            scores += np.linalg.solve(curvature + _RIDGE * np.eye(len(scores)), slope)

        common, *by_urgency = scores.reshape(-1, _TRAITS)
        traits = common + np.array(by_urgency)
        score = traits[:, :7, None] + traits[:, None, 7:]
        # Against the typical date, so that one favourite does not make all the others bad.
        typical = np.median(score, axis=1).min(axis=1)[:, None, None]
        return cls(np.tanh(np.maximum(score - typical, 0) / 2), len(edits))

    @classmethod
    def recorded_in(cls, settings: Mapping[str, Any]) -> "EditPreference | None":
        """That of tuned weights, if they were tuned to edits."""
        with suppress(KeyError, TypeError, ValueError):
            record = settings["preference"]
            dislike = np.array(record["dislike"], float).reshape(3, 7, len(_NOTICE_BANDS) + 1)
            return cls(np.nan_to_num(dislike).clip(0, 1), record["edits"])
        return None

    def days_against(self, category: int, weekday: int, days_ahead: int) -> float:
        """What such a date costs, in days at weight 1."""
        dislike = self.dislike[URGENCY[category] - 1, weekday, _band(days_ahead - 1)]
        return float(_DISLIKED_DAYS * dislike)

    def discrepancy(self, position: Position) -> Floats:
        board, day = position.board, position.day
        weekday = (day if board.weekday is None else day + board.weekday[:, None]) % 7
        dislike = self.dislike[URGENCY[position.category] - 1, weekday, _band(day)]
        placed: Floats = dislike * (day < board.days - board.open_ended)
        return placed

    def penalty(self, position: Position) -> Floats:
        return self.discrepancy(position) * _DISLIKED_DAYS / (position.weight * position.board.days)

    def record(self) -> dict[str, Any]:
        return {"from": "edits", "edits": self.edits, "dislike": self.dislike.round(3).tolist()}


def _band(day: Ints | int) -> Ints:
    return np.asarray(np.searchsorted(_NOTICE_BANDS, day))


def _contrast(edit: Edit) -> Floats:
    """The traits of the proposed date less those of the chosen, for all cases and by urgency."""
    traits = np.zeros(_TRAITS)
    traits[edit.proposed.weekday()] = 1
    if edit.chosen is None:
        traits[:7] -= 1 / 7
    else:
        traits[edit.chosen.weekday()] -= 1
        traits[7 + _band((edit.proposed - edit.on).days - 1)] += 1
        traits[7 + _band((edit.chosen - edit.on).days - 1)] -= 1
    applies = np.arange(4) == URGENCY[edit.category]
    applies[0] = True
    return np.outer(applies, traits).ravel()


class PreferenceGame:
    """A game whose reward is the weighted sum of its own and of the fall in p_d."""

    def __init__(self, game: Game, preference: Preference, share: float) -> None:
        self._game, self._preference, self._share = game, preference, share
        self._penalty = preference.penalty(game.position)

    def observe(self) -> View:
        return self._game.observe()

    def step(self, actions: Ints) -> Outcome:
        outcome = self._game.step(actions)
        before, self._penalty = self._penalty, self._preference.penalty(self._game.position)
        reward = (1 - self._share) * outcome.reward + self._share * (before - self._penalty)
        return outcome._replace(reward=reward)
