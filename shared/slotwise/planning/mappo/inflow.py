"""Who is likely to be listed in the days to come, going by the list's own history."""

import datetime as dt
from dataclasses import dataclass

import numpy as np

from slotwise.domain.records import CATEGORIES
from slotwise.domain.schedule import Schedule
from slotwise.marl.protocol import Floats

_REMEMBERED_DAYS = 56
# With less than this, a single import would pass for a steady stream.
_LEAST_DAYS = 3
_LEAST_CASES = 15
# A new list is taken for a standing one if it brings this many cases, and days of work.
_BACKLOG_CASES = 40
_BACKLOG_DAYS = 7


@dataclass(frozen=True)
class Inflow:
    """Daily means, by category."""

    cases: Floats
    minutes: Floats


def inflow_of(schedule: Schedule) -> Inflow | None:
    """None unless the list has a steady stream of arrivals, or is new and plainly will have."""
    return _observed(schedule) or _presumed(schedule)


def _observed(schedule: Schedule) -> Inflow | None:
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
    return Inflow(share @ cases / days, share @ minutes / days)


def _presumed(schedule: Schedule) -> Inflow | None:
    """As many as the theatres can treat, and like the backlog, until there is a history.

    Booking a whole backlog into the first free days would shut out urgent patients for weeks.
    Only a list with theatre time for a further horizon is presumed to go on receiving them.
    """
    days = schedule.settings.horizon_days
    far_off = schedule.last_date + dt.timedelta(days=days)
    if (
        (schedule.today - schedule.created_on).days > _LEAST_DAYS
        or len(schedule.entries) < _BACKLOG_CASES
        or not any(block.date >= far_off for block in schedule.blocks.values())
    ):
        return None
    backlog = [entry.case for entry in schedule.entries.values()]
    categories = [case.category for case in backlog]
    cases = np.bincount(categories, minlength=CATEGORIES)
    minutes = np.bincount(categories, [case.minutes or 0 for case in backlog], CATEGORIES)
    whole = {"cases": len(backlog), "minutes": minutes.sum() or np.inf}
    # The share of the backlog that the theatres get through in a day.
    daily = sum(block.aim / whole[block.unit] for block in schedule.horizon_blocks()) / days
    if not 0 < daily <= 1 / _BACKLOG_DAYS:
        return None
    return Inflow(daily * cases, daily * minutes)
