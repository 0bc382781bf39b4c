"""Teams like a list's own, to train on and to judge by."""

from typing import Literal

import numpy as np
from pydantic import Field

from slotwise.domain.values import Record
from slotwise.marl.hospital.teams import MOST_BACKLOG_WEEKS, MOST_LOAD, Team

MOST_TEAMS = 200
# A history of weeks gives each rate to about this share, and the list will drift.
_DOUBT = 0.15


class CaseMix(Record):
    """It holds rates, timetables and lengths, and nothing of any one patient."""

    format: Literal[1] = 1
    teams: tuple[Team, ...] = Field(min_length=1, max_length=MOST_TEAMS)

    def deal(self, rng: np.random.Generator) -> Team:
        team = self.teams[rng.integers(len(self.teams))]
        limits = {
            "load": MOST_LOAD,
            "backlog_weeks": MOST_BACKLOG_WEEKS,
            "urgent": 1 - team.soon,
            "volunteers": 1,
            "declines": 1,
        }
        return team.model_copy(
            update={
                name: min(getattr(team, name) * rng.lognormal(0, _DOUBT), most)
                for name, most in limits.items()
            }
        )
