"""No time from outside decides a list's clock, and one that is ahead can be set back."""

import datetime as dt

import pytest

from slotwise.messages import hospital
from slotwise.messages.envelope import CLOCK_SOURCE
from tests.support.ward import LIST, START, Ward, block, case, day, send

FUTURE, PAST = START.replace(year=2072), START.replace(year=2001)
GATEWAY = {"source": "/slotwise/gateway", "actor": "admin"}


@pytest.fixture
def ward():
    with Ward() as ward:
        yield ward


def given(ward, *events, **envelope):
    send(ward.runtime, *events, **envelope)
    ward.runtime.drain()


def create(ward, time, edition=1):
    """As a hospital's system does on Kafka, with a batch that it has yet to end."""
    events = (
        hospital.ListConfigured(planner="fifo"),
        block(2, cases=5),
        case("new", 3),
        case("old", listed=day(-10)),
        hospital.CaseChanged(case_id="old", urgency=3),
    )
    given(ward, *events, time=time, edition=edition, more=True)


def clock(ward):
    with ward.gateway.horizon(LIST) as horizon:
        return horizon.clock.value.now


def standing(ward):
    return {
        key: (entry.case.listed, entry.case.due, entry.offer and entry.offer.place.date)
        for key, entry in ward.entries().items()
    }


@pytest.mark.parametrize("edition", [1, 2])
@pytest.mark.parametrize("time", [FUTURE, PAST, START + dt.timedelta(hours=20)])
def test_the_first_tick_puts_right_the_time_that_created_a_list(ward, time, edition):
    create(ward, time, edition)
    given(ward, hospital.ClockTicked(now=START))
    assert clock(ward) == START
    assert standing(ward) == {"new": (day(0), day(30), day(2)), "old": (day(-10), day(30), day(2))}


def test_cases_keep_the_days_that_they_waited_for_a_gateway(ward):
    create(ward, START - dt.timedelta(days=3))
    given(ward, hospital.ClockTicked(now=START))
    assert (clock(ward), ward.entries()["new"].case.listed) == (START, day(-3))


def test_after_the_first_tick_nothing_from_outside_or_from_the_past_moves_the_clock(ward):
    create(ward, START)
    given(ward, hospital.ClockTicked(now=START), hospital.ClockTicked(now=PAST))
    for source in ("/pas", CLOCK_SOURCE):
        ticks = hospital.ClockTicked(now=FUTURE), hospital.ClockCorrected(now=PAST)
        given(ward, *ticks, source=source, time=PAST, edition=1)
    given(ward, hospital.ListConfigured(), time=FUTURE, edition=1)
    given(ward, hospital.ClockCorrected(now=PAST), **GATEWAY)
    assert clock(ward) == START


def test_under_a_manual_clock_a_list_keeps_its_creators_time(ward):
    create(ward, FUTURE)
    given(ward, hospital.ClockTicked(now=START), actor="admin")
    assert clock(ward) == FUTURE


def test_an_admin_sets_back_a_list_that_the_first_release_left_ahead(ward):
    create(ward, FUTURE)
    given(ward, block(0, date=FUTURE.date() + dt.timedelta(days=2)), edition=1)
    given(ward, hospital.ClockTicked(now=START), edition=1)
    given(ward, hospital.ClockTicked(now=START))
    assert clock(ward) == FUTURE
    assert [each.offer.place.date.year for each in ward.entries().values() if each.offer] == [2072]

    given(ward, hospital.ClockCorrected(), **GATEWAY)
    assert standing(ward) == {"new": (day(0), day(30), day(2)), "old": (day(-10), day(30), day(2))}
    given(ward, hospital.ClockTicked(now=START + dt.timedelta(days=2)))
    assert not any(entry.offer for entry in ward.entries().values()), "and offers expire again"
