"""What the agents are rewarded for."""

from dataclasses import dataclass

import numpy as np

from slotwise.marl.protocol import Floats

_USUAL_SEVERE_SHARE, _MOST_SEVERE_FACTOR = 0.14, 1.25


@dataclass(frozen=True)
class Reward:
    """The price of one of each, in hours of idle theatre. A team's agents share the costs."""

    idle_hours: float = 1
    # Counted in full, turnover would favour long cases, and left out it would favour short ones.
    turnover_hours: float = 0.5
    # Where severe cases are 14% of the work. See `severe_day`.
    severe_days: float = 0.26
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
        """A team is judged by the mean wait. At one price, many severe cases would empty it."""
        factor = (_USUAL_SEVERE_SHARE / np.maximum(severe_share, 1e-6)) ** 1.5
        return self.severe_days * np.minimum(factor, _MOST_SEVERE_FACTOR)
