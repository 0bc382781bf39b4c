"""Who is likely to be listed in the days to come, going by the list's own history."""

import datetime as dt
from dataclasses import dataclass

import numpy as np

from slotwise.domain.schedule import Schedule
from slotwise.marl.forecast import sample_arrivals
from slotwise.marl.protocol import Floats

_REMEMBERED_DAYS = 56
# With less than this, a single import would pass for a steady stream.
_LEAST_DAYS = 3
_LEAST_CASES = 15
# Patients also get worse and turn dates down, so they need more room than their number says.
_MARGIN = 1.25
_FUTURES = 12


@dataclass(frozen=True)
class Inflow:
    """Daily means, by category."""

    cases: Floats
    minutes: Floats

    def sample(self, rng: np.random.Generator, days: int, turnover_minutes: int | None) -> Floats:
        """`Board.arrivals`: in minutes with this turnover, or in cases if there is none."""
        size = np.ones_like(self.cases)
        if turnover_minutes is not None:
            size = self.minutes / np.maximum(self.cases, 1e-9) + turnover_minutes
        return sample_arrivals(rng, self.cases[None], size[None], _FUTURES, days)


def inflow_of(schedule: Schedule) -> Inflow | None:
    """None unless the list has a steady stream of arrivals."""
    days = min(_REMEMBERED_DAYS, (schedule.today - schedule.created_on).days)
    dates = (schedule.today - dt.timedelta(days=ago) for ago in range(days))
    records = [day for date in dates if (day := schedule.history.get(date)) and any(day.arrivals)]
    if len(records) < _LEAST_DAYS:
        return None
    cases = np.array([day.arrivals for day in records], float)
    minutes = np.array([day.arrival_minutes for day in records], float)
    # Nor is a bulk import on a later day part of the stream.
    listed = cases.sum(axis=1)
    share = np.minimum(1, 4 * np.median(listed) / listed)
    if share @ listed < _LEAST_CASES:
        return None
    return Inflow(_MARGIN * share @ cases / days, _MARGIN * share @ minutes / days)
