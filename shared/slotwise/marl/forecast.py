"""What a place would cost the patients who have yet to be listed.

They are treated heaviest first. So for each weight, those of at least that weight form a queue
that lighter ones do not affect, and their weighted wait is a sum over these queues. Taking a place
makes a queue one longer, from that day until the first on which it would have had room to spare.
"""

import numpy as np

from slotwise.marl.protocol import Floats, Ints

# A patient who may come counts for less than one who is here and weighs as much. Otherwise each
# would defer to the next, and the place would go to a lighter case in the end.
_EQUAL_OR_LIGHTER = 0.5


def sample_arrivals(
    rng: np.random.Generator, cases: Floats, size: Floats | Ints, futures: int, days: int
) -> Floats:
    """`Board.arrivals`, from the daily number and the typical size, each [game, category].

    Nobody who has yet to be listed can be treated on the first day.
    """
    rate = cases[:, None, :, None] * (np.arange(days) > 0)
    count = rng.poisson(rate, (len(cases), futures, *rate.shape[2:]))
    return np.asarray(count * size[:, None, :, None], np.float32)


def delay_to_others(
    room: Floats, arrivals: Floats, weights: Ints, weight: Ints, size: Ints
) -> Floats:
    """[day, game, agent]: the weighted days that later arrivals lose if the agent takes the day.

    `room` has that shape too. `weights` is by category, and the rest is [game, agent].
    """
    levels = np.unique(weights)
    at_least = (weights >= levels[:, None]).astype(np.float32)
    coming = (at_least @ arrivals).transpose(3, 1, 2, 0)[..., None]
    # [day, future, level, game, agent]: the queue at the end of each day, or minus the spare room.
    queue = np.subtract(coming, room[:, None, None], dtype=np.float32, order="C")
    for day in range(1, len(room)):
        queue[day] += np.maximum(queue[day - 1], 0)

    days_longer = np.clip(queue / np.maximum(size, 1).astype(np.float32) + 1, 0, 1)
    for day in reversed(range(len(room) - 1)):
        days_longer[day] *= 1 + days_longer[day + 1]

    level = levels[:, None, None]
    counts = np.where((level > levels[0]) & (level <= weight), _EQUAL_OR_LIGHTER, 1)
    counts = counts * np.diff(level, axis=0, prepend=0)
    cases = size / np.maximum(size.sum(axis=1) / np.maximum((size > 0).sum(axis=1), 1), 1)[:, None]
    delay: Floats = (days_longer.mean(axis=1) * counts).sum(axis=1) * cases
    return delay
