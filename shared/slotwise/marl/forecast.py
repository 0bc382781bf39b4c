"""What a place would cost those who have no date, and the patients who have yet to be listed.

They are treated heaviest first. So for each weight, those of at least that weight form a queue
that lighter ones do not affect, and their weighted wait is a sum over these queues. Taking a place
makes a queue one longer, from that day until the first on which it would have had room to spare.
Waiting for a later plan does the same, but only to the queues up to the agent's own weight.
"""

from typing import NamedTuple

import numpy as np

from slotwise.marl.board import Board
from slotwise.marl.health import WEIGHT
from slotwise.marl.protocol import Bools, Floats, Ints

# A patient who may come counts for less than one who is here and weighs as much. Otherwise each
# would defer to the next, and the place would go to a lighter case in the end.
_EQUAL_OR_LIGHTER = 0.5
_ROUNDING = 1e-3
# Above 1, which is what each day of the way adds to the agent's own wait.
_SLOPE = 1.5


class Left(NamedTuple):
    """What those who outrank an agent leave to it. The first two are [day, game, agent]."""

    room: Floats
    # Whether it may use the day, and fits every allowance there.
    is_open: Bools
    # [game, agent]: what they took in all.
    taken: Floats


def sample_arrivals(
    rng: np.random.Generator,
    cases: Floats,
    size: Floats | Ints,
    futures: int,
    days: int,
    first_day: Ints | int = 1,
) -> Floats:
    """`Board.arrivals`, from the daily number and the typical size, each [game, category].

    Nobody who has yet to be listed can be treated before their category's `first_day`.
    """
    rate = cases[:, None, :, None] * (np.arange(days) >= np.reshape(first_day, (-1, 1)))
    count = rng.poisson(rate, (len(cases), futures, *rate.shape[2:]))
    return np.asarray(count * size[:, None, :, None], np.float32)


def delay_to_others(board: Board, arrivals: Floats, category: Ints, left: Left) -> Floats:
    """[day, game, agent]: the weighted days that others lose if the agent takes the day."""
    weight, days = WEIGHT[board.priority][category], np.arange(len(left.room))[:, None, None]
    claim = board.rivals.claim if board.rivals else WEIGHT[board.priority]
    levels, size = np.unique(claim), board.size
    at_least = (claim >= levels[:, None]).astype(np.float32)
    # What each queue adds to the weight of the one before, and how much of that the agent has.
    steps = np.diff(levels, prepend=0)[:, None, None]
    own_steps = np.clip(weight - levels[:, None, None] + steps, 0, steps)

    coming = (at_least @ arrivals).transpose(3, 1, 2, 0)[..., None]
    excess = np.subtract(coming, left.room[:, None, None], dtype=np.float32, order="C")
    if board.rivals:
        next_day = np.take_along_axis(board.rivals.next_day, category, 1)
        undated = (at_least @ board.rivals.undated.T)[..., None] - size * (own_steps > 0)
        undated = np.maximum(undated - left.taken, 0, dtype=np.float32)
        excess += ((days == next_day)[:, None] * undated)[:, None]
    longer = _days_longer(excess, size)
    cases = size / np.maximum(size.sum(axis=1) / np.maximum((size > 0).sum(axis=1), 1), 1)[:, None]
    to_heavier = (longer * (steps - own_steps)).sum(axis=1) * cases
    to_the_rest, in_lightest = (longer * own_steps).sum(axis=1), longer[:, 0] * own_steps[0]
    own_queues = in_lightest + _EQUAL_OR_LIGHTER * (to_the_rest - in_lightest)
    delay: Floats = to_heavier + own_queues * cases
    if not board.rivals:
        return delay

    # What is lost by passing over each day. It is nothing if another patient is sure to take it.
    by_passing = weight + np.diff(to_the_rest, axis=0, append=0)
    is_lost_by_waiting = days < next_day
    by_passing *= left.is_open | is_lost_by_waiting
    loss = to_heavier + by_passing.cumsum(axis=0) - by_passing
    loss -= (by_passing * is_lost_by_waiting).sum(axis=0)
    is_free = (board.due is None or board.due >= len(days)) & (board.home is None or board.home < 0)
    return np.where(is_free, weight * _days_to_go(left.is_open & (loss <= _ROUNDING)), delay)


def _days_to_go(is_spare: Bools) -> Floats:
    """The cost to an agent that is free to wait. It wants only a day that costs the list nothing.

    It sees only the days beside its own, so the others slope down to the next such day.
    """
    days = np.arange(len(is_spare))[:, None, None]
    next_spare = np.minimum.accumulate(np.where(is_spare, days, 2 * len(days))[::-1])[::-1]
    cost: Floats = _SLOPE * (next_spare - days)
    return cost


def _days_longer(queue: Floats, size: Ints) -> Floats:
    """[day, level, game, agent]: for how many days a queue is longer if the agent joins it then.

    `queue` is [day, future, level, game, agent]: each day's load beyond its room. It is changed.
    """
    for day in range(1, len(queue)):
        queue[day] += np.maximum(queue[day - 1], 0)
    longer = np.clip(queue / np.maximum(size, 1).astype(np.float32) + 1, 0, 1)
    for day in reversed(range(len(queue) - 1)):
        longer[day] *= 1 + longer[day + 1]
    expected: Floats = longer.mean(axis=1)
    return expected
