"""What the agents are rewarded for."""

from dataclasses import dataclass

import numpy as np

from slotwise.marl.protocol import Floats

_MANY_SEVERE = 0.16


@dataclass(frozen=True)
class Reward:
    """The price of one of each, in hours of idle theatre. A team's agents share the costs."""

    idle_hours: float = 1
    # Counted in full, turnover would favour long cases, and left out it would favour short ones.
    turnover_hours: float = 0.5
    # Where severe cases are at most 16% of the work. See `severe_day`.
    severe_days: float = 0.265
    # These two are by weight, and by length as a share of the team's mean.
    overdue_days: float = 0.035
    waiting_days: float = 0.0005
    offers: float = 0.06
    # Of 21 days, or of 14 for a heavier case. Severe cases and volunteers need none.
    days_short_of_notice: float = 0.02
    # These two are charged to one call alone: by how much later the winner falls due than the
    # first in turn, and whether the guard had to step in.
    days_out_of_turn: float = 0.002
    overruled: float = 0.4

    def severe_day(self, severe_share: Floats) -> Floats:
        """At one price, a team with many severe cases would keep much of its time empty."""
        return self.severe_days * (_MANY_SEVERE / np.maximum(severe_share, _MANY_SEVERE)) ** 4
