import datetime as dt

import pytest

from slotwise.booking.rehearsal import Rehearsal
from slotwise.domain.records import Block
from slotwise.domain.settings import ListSettings
from slotwise.domain.timetables import Timetable, WeeklyBlocks
from slotwise.forecasting import waste
from slotwise.forecasting.forecast import work_out
from slotwise.forecasting.question import Question
from slotwise.forecasting.records import Records
from slotwise.forecasting.study import study
from slotwise.forecasting.timetable import blocks_until
from slotwise.lab.desk import MemoryDesk
from slotwise.lab.hospital.world import Hospital, Shape
from slotwise.lab.simulation import Simulation
from slotwise.messages import hospital
from slotwise.planning.planner import create_planner
from tests.support.forecasting import cases, on, records, weekly


def a_week(found):
    return 7 * study(found, Question()).model.referrals.daily.sum()


def test_a_backlog_gives_its_rate_although_its_older_part_is_thinned_out():
    old = [
        case.model_copy(update={"listed": on(-41 - 2 * n)}) for n, case in enumerate(cases(40, "o"))
    ]
    assert a_week(records([*cases(160, a_day=4), *old], [])) == pytest.approx(28, rel=0.05)


def test_a_backlog_from_an_old_export_is_not_taken_for_a_month_with_no_referrals():
    waiting = cases(160, a_day=4)
    old = [c.model_copy(update={"listed": c.listed - dt.timedelta(30)}) for c in waiting]
    assert a_week(records(old, [])) == pytest.approx(28, rel=0.05)


def test_with_no_listing_dates_there_is_a_warning_and_a_wide_range_until_the_rate_is_given():
    undated = records(cases(200), weekly(9, cases=20))
    guess = work_out(study(undated, Question(until=on(63))))
    given = work_out(study(undated, Question(until=on(63), referrals=10)))
    assert "too little history" in guess.warning
    assert given.warning is None
    wide, narrow = guess.weeks[-1].waiting, given.weeks[-1].waiting
    assert wide.p90 - wide.p10 > 2.5 * (narrow.p90 - narrow.p10)


def test_a_rate_that_rests_on_fewer_cases_gives_a_wider_range():
    def width(count):
        last = work_out(study(records(cases(count, a_day=3), []), Question(until=on(63)))).weeks[-1]
        return last.waiting.p90 - last.waiting.p10

    assert width(30) > 1.7 * width(300)


def lived(days, news):
    """A list with no theatres, after each day's `news`."""
    settings = ListSettings()
    rehearsal = Rehearsal.start(settings, settings.instant(on(0)))
    for day in range(days + 1):
        for event in (hospital.ClockTicked(now=settings.instant(on(day))), *news(day)):
            assert rehearsal.apply(event).refusal is None
    return Records.of(rehearsal.horizon)


def listed(day, count, **fields):
    return [hospital.CaseListed(case_id=f"{day}-{n}", urgency=1, **fields) for n in range(count)]


def test_those_who_left_still_count_as_referrals_and_give_the_rate_of_removal():
    def news(day):
        return listed(day, 2 if day else 100) + [hospital.CaseWithdrawn(case_id=f"{day}-0")] * (
            day > 0
        )

    found = lived(40, news)
    assert a_week(found) == pytest.approx(14, rel=0.05)
    assert study(found, Question()).model.habits.removed.mean == pytest.approx(1 / 120, rel=0.05)


def test_a_bulk_load_is_no_part_of_the_rate():
    found = lived(40, lambda day: listed(day, {0: 100, 20: 60}.get(day, 2)))
    assert a_week(found) == pytest.approx(14, rel=0.05)


def test_a_backlog_that_is_loaded_late_is_read_as_one():
    backlog = [
        hospital.CaseListed(**dict(c) | {"listed": c.listed + dt.timedelta(30)})
        for c in cases(240, a_day=4)
    ]
    found = lived(30, lambda day: backlog * (day == 30))
    assert found.loaded_on == on(30)
    assert a_week(found) == pytest.approx(28, rel=0.05)


def test_a_rate_that_has_clearly_changed_is_followed():
    found = lived(70, lambda day: listed(day, 1 if day < 42 else 4))
    assert a_week(found) == pytest.approx(28, rel=0.07)


def presumed(found, last, **options):
    dated, _ = blocks_until(found, on(last), **{"repeat": True} | options)
    return [
        ((each.date - on(0)).days, each.block.surgeon)
        for each in dated
        if each.date != each.block.date
    ]


def test_single_blocks_repeat_their_last_weeks_unless_told_not_to():
    fortnightly = weekly(6, 2, cases=1, surgeon="B")[::2]
    found = records([], [*weekly(5, cases=1, surgeon="A"), *fortnightly])
    assert presumed(found, 59) == [(36, "A"), (43, "A"), (44, "B"), (50, "A"), (57, "A"), (58, "B")]
    assert presumed(found, 59, repeat=False) == []


def test_a_cancelled_block_a_one_off_and_a_stray_date_leave_the_pattern_as_it_is():
    blocks = weekly(6, cases=1, surgeon="A")
    lost, stray = blocks.pop(3), Block(block_id="s", date=on(201), cases=1, surgeon="A")
    found = records([], [*blocks, stray, Block(block_id="o", date=on(33), cases=1, surgeon="L")])
    found.cancelled = [lost]
    assert presumed(found, 64) == [(43, "A"), (50, "A"), (57, "A"), (64, "A")]


def test_a_surgeon_whose_blocks_end_long_before_the_rest_has_left_and_that_is_said():
    staying = [block for name in "AB" for block in weekly(12, cases=1, surgeon=name)]
    found = records([], [*staying, *weekly(4, cases=1, surgeon="C")])
    assert presumed(found, 90) == [(85, "A"), (85, "B")]
    assert f"C on {on(22)}" in blocks_until(found, on(90), repeat=True)[1][-1]


def test_a_timetable_goes_on_by_its_own_cycle_and_one_that_was_replaced_does_not():
    repeats = [
        WeeklyBlocks(block_id="old", date=on(1), until=on(22), cases=1, surgeon="A"),
        WeeklyBlocks(
            block_id="new", date=on(23), until=on(44), every_weeks=3, cases=1, surgeon="A"
        ),
    ]
    found = records([], [block for each in repeats for block in each.blocks()])
    found.timetables = [
        Timetable(timetable_id=each.block_id, repeat=each.settled(), blocks=each.blocks())
        for each in repeats
    ]
    assert presumed(found, 90) == [(65, "A"), (86, "A")]


def test_theatres_that_stood_empty_beside_a_queue_are_not_expected_to_be_full():
    def news(day):
        blocks = [hospital.BlockSet(**dict(each)) for each in weekly(9, cases=20)]
        return [] if day else [*blocks, *listed(0, 100)]

    assert waste.learn(study(lived(30, news), Question()).past)[0] > 0.9


@pytest.mark.parametrize("load", [0.6, 1.3])
def test_the_simulated_hospital_goes_as_forecast(load):
    """It is told the referrals, as one run's luck in those would hide any other error."""
    world = Hospital(1, Shape(surgeons=2, days=64, load=load))
    desk = MemoryDesk(world, create_planner("lookahead"))
    simulation = Simulation(world, desk)
    referred = sum(patient.arrives > on(21) for patient in world.patients)
    question = Question(until=on(63), referrals=referred / 6)
    for today in world.days():
        simulation.day(today)
        if today == on(21):
            found = work_out(study(Records.of(desk.rehearsal.horizon), question))
    now, then = found.weeks[0].waiting.p50, found.weeks[-1].waiting
    assert then.p50 == pytest.approx(len(simulation.entries), rel=0.1)
    assert (then.p50 > now) == (load > 1) == (found.extra_minutes_per_week > 0)
