"""In the long run, the simulation gives what queueing theory does for the same queue."""

from dataclasses import replace

import numpy as np
import pytest

from slotwise.forecasting.counts import count
from slotwise.forecasting.future import live
from slotwise.forecasting.model import Share
from tests.support.forecasting import cases, flawless, records, weekly

FUTURES = 40


def steady_state(model):
    """The list's size on each day of the second year, in each future."""
    days, owners = range(300, model.days), [np.array([3])]
    futures = (live(model, n, (n + 0.5) / FUTURES) for n in range(FUTURES))
    return np.array([count(fates, days, (), owners)[3, 0] for fates in futures])


def every_day(places):
    return [block for weekday in range(7) for block in weekly(4, weekday, cases=places)]


def test_one_place_a_day_queues_as_m_d_1_does():
    load = 0.8
    model = flawless(records(cases(1), every_day(1)), 104, referrals=7 * load).model
    sizes = steady_state(model)
    pollaczek_khinchine = load + load**2 / (2 * (1 - load))
    assert sizes.mean() == pytest.approx(pollaczek_khinchine, rel=0.1)
    assert (sizes == 0).mean() == pytest.approx(1 - load, abs=0.03)


def test_with_no_theatres_removals_alone_level_the_list_as_in_m_m_infinity():
    model = flawless(records(cases(1), []), 104, referrals=14).model
    sizes = steady_state(replace(model, habits=replace(model.habits, removed=Share(4e5, 2e7))))
    assert sizes.mean() == pytest.approx(2 / 0.02, rel=0.02)
    assert sizes.var() == pytest.approx(sizes.mean(), rel=0.2)


def test_with_ample_room_the_size_is_the_rate_times_the_notice_as_littles_law_says():
    found = records(cases(1), every_day(50), {"min_notice_days": 20, "planner": "fifo"})
    sizes = steady_state(flawless(found, 104, referrals=14).model)
    # Booking takes a twentieth longer than the notice.
    assert sizes.mean() == pytest.approx(2 * 21, rel=0.02)
