"""What an agent wants: the paper's reward (its equations 7 to 9), ours, or a researcher's."""

from collections.abc import Callable
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from slotwise.domain.errors import InputError
from slotwise.marl.board import Board
from slotwise.marl.health import SEVERE, URGENCY, K
from slotwise.marl.position import Position
from slotwise.marl.protocol import Bools, Floats, Ints
from slotwise.marl.rules import Rules

_BASIC_REWARD = 1.0
_HORIZON_SHARE = 0.05  # β₁
_DISCREPANCY_SHARE = 0.5  # β₂
_UNDER_FILLED = 0.5
_OVER_FILLED = -0.1
_SEVERE_PER_DAY = -0.2
_LAST_STEP_PER_PLACE = -0.5


@lru_cache(maxsize=32)
def levy_density(alpha: float, distances: int) -> Floats:
    """The symmetric Lévy-stable density at 0, 1, 2... Tabulated, as SciPy integrates each value."""
    from scipy.stats import levy_stable

    return np.asarray(levy_stable.pdf(np.arange(distances), alpha, 0.0))


def paper_reward(position: Position, rules: Rules, last_step: Bools) -> Floats:
    board, day = position.board, position.day
    apart = np.abs(np.arange(board.days)[:, None] - np.arange(board.days))
    apart = np.minimum(apart, board.days - apart)
    density = levy_density(rules.alpha, board.days // 2 + 1)[apart]
    weights = density * ((apart <= rules.window // 2) + _HORIZON_SHARE)

    excess = position.loads - board.target
    by_day = (
        -(np.abs(excess) @ weights) * _DISCREPANCY_SHARE * _BASIC_REWARD
        + _UNDER_FILLED * (excess < 0)
        + _OVER_FILLED * (excess > 0)
        + _LAST_STEP_PER_PLACE * np.abs(excess) * last_step[:, None]
    )
    severe = SEVERE[board.priority][position.category]
    reward: Floats = np.take_along_axis(by_day, day, axis=1) + _SEVERE_PER_DAY * (day - 1) * severe
    return reward


# Our costs are in horizons of waiting. Those given in days are scaled to that.
_MOVE_DAYS = 0.14  # without it agents never settle, as each fills the place that another just left
_CROWDED_DAYS = 0.7
_OUT_OF_TURN = 0.7
_DISPLACED = 0.3


def move_cost(board: Board) -> float:
    return _MOVE_DAYS / board.days


def place_cost(position: Position) -> Floats:
    """What it would cost each agent if the game ended now. Our reward is the fall in this cost.

    Waiting for the whole horizon costs 1, and a place that the agent cannot keep costs more.
    """
    board, shape = position.board, position.day.shape
    by_rank, by_all = (room[position.own_slot].reshape(shape) for room in position.room)
    displaced: Bools = by_rank < 0
    if board.open_ended:
        day = np.where(displaced, board.days - 1, position.day)
        days = position.days_lost(day.ravel()).reshape(shape)
        return days / board.days + _DISPLACED * displaced

    # Where everyone can use every day, a place that those of higher rank will need is as good as
    # lost already. Charging for it now stops agents from chasing places that are only just free.
    in_turn = position.room_in_turn()[1].reshape(shape) if board.usable is None else by_rank
    days = position.days_waited(position.day.ravel()).reshape(shape) + _CROWDED_DAYS * (by_all < 0)
    cost: Floats = days / board.days + _OUT_OF_TURN * (in_turn < 0) + _DISPLACED * displaced
    return cost


_PER_STEP_NEARER = 0.05
_PER_MOVE = 0.01
# Beyond this the game is far from settled, and more blame would only drown the other terms.
_MOST_OVERBOOKED = 6


def turn_reward(position: Position, was: Ints, turn: Ints, last_step: Bools) -> Floats:
    """A little for each step from `was` towards the `turn` that the agent saw.

    When the game ends, every agent loses 1 for each patient who is overbooked.
    """
    nearer = np.abs(position.steps(was, turn)) - np.abs(position.steps(position.day, turn))
    blame = np.minimum(position.overbooked, _MOST_OVERBOOKED) * last_step
    reward: Floats = _PER_STEP_NEARER * nearer - _PER_MOVE * (position.day != was) - blame[:, None]
    return reward


class Step(NamedTuple):
    """Where a step has left the agents. Each array has one value for each of them."""

    day: Ints
    urgency: Ints
    k: Ints
    # Of the agent's own day.
    load: Ints
    target: Ints
    moved: Bools
    is_last: Bools


OwnReward = Callable[[Step], ArrayLike]


def own_reward(reward: OwnReward, position: Position, moved: Bools, last_step: Bools) -> Floats:
    day, category = position.day, position.category
    load, target = (np.take_along_axis(a, day, 1) for a in (position.loads, position.board.target))
    is_last = np.broadcast_to(last_step[:, None], day.shape)
    arrays = day, URGENCY[category], K[category], load, target, moved, is_last
    given = reward(Step._make(array.flatten() for array in arrays))
    try:
        values = np.broadcast_to(np.asarray(given, float), day.size)
    except (TypeError, ValueError):
        values = np.array(np.nan)
    if not np.isfinite(values).all():
        raise InputError(
            f"reward must give one finite number, or one for each of {day.size} agents"
        )
    return values.reshape(day.shape)
