"""A rule of thumb on the agents' own observations: their first teacher, and their baseline."""

from dataclasses import dataclass

import numpy as np

from slotwise.marl.hospital.bidding import FEATURES
from slotwise.marl.protocol import Floats, Ints

_COLUMN = {name: number for number, name in enumerate(FEATURES)}


@dataclass(frozen=True)
class Greedy:
    """Book in turn and leave few scraps, keep room in one block a week, and book not far ahead."""

    # The share kept is this many times that of severe cases, up to a limit, and until so many days
    # past their notice.
    reserve: float = 2.1
    most_kept: float = 0.35
    release_days: float = 1
    # How far past the longest notice it books.
    lead_days: float = 2
    # What a minute of scrap is worth, in days out of turn.
    scrap_days: float = 2
    # Volunteers are kept for late gaps, as if they were this many days out of turn.
    volunteer_days: float = 42

    def __call__(self, features: Floats, category: Ints) -> Floats:
        def seen(name: str) -> Floats:
            return features[:, _COLUMN[name]]

        is_early, is_booked = seen("past_usual_notice") >= 0, seen("booked") > 0
        days = 28 * seen("days_out_of_turn") + 30 * self.scrap_days * seen("scrap_left")
        days += self.volunteer_days * seen("volunteer") * is_early * (seen("in_time") > 0.9)
        days += 56 * is_booked - 14 * seen("length")
        keenness = np.maximum(16 - days / 10, 4 - days / 1000)

        # Shares of a week. Each of these is above 0 where it lets a case have the block.
        kept, before = (
            np.minimum(self.reserve * seen("severe_share") / 4, self.most_kept),
            seen("free_week_before") / 3,
        )
        is_spare = np.where(before > 0.6 * kept, 1, 60 * (before + seen("free_left") / 3 - kept))
        is_released = 6 * (self.release_days + 0.5 - 3 * seen("past_severe_notice"))
        is_near = 4 * (self.lead_days + 0.5 - 4 * seen("past_longest_notice"))
        allowed = np.minimum(np.maximum(is_spare, is_released), is_near)
        is_unwanted = is_booked & (is_early | (seen("volunteer") == 0))
        allowed[is_unwanted | (seen("short_of_good_notice") > 1.5)] = -8
        allowed[(seen("severe") > 0) | ((seen("crowding") <= -0.5) & ~is_booked)] = 1
        return np.where(allowed > 0, keenness, allowed).astype(np.float32)
