"""Beds, equipment, readiness, notice and the catalogue, through the real handlers."""

import datetime as dt
from itertools import combinations
from random import Random

import pytest
from pydantic import ValidationError

from slotwise.booking.rehearsal import Rehearsal
from slotwise.domain.records import Case, Resource
from slotwise.domain.resources import Calendar
from slotwise.domain.settings import ListSettings
from slotwise.domain.vocabulary import Cause, Rule
from slotwise.messages import hospital
from tests.support.invariants import check_needs
from tests.support.ward import START, Ward, block, case, day

every_planner = pytest.mark.parametrize("planner", ["fifo", "mappo", "lookahead"])


def resource(name, capacity, first=None, last=None):
    days = {"from": first and day(first), "to": last and day(last)}
    return hospital.ResourceSet(resource=name, capacity=capacity, **days)


def room(name, offset=2, start="08:00", minutes=120):
    return block(offset, block_id=name, room=name, start=start, minutes=minutes)


def listing(*events, **settings):
    run = Rehearsal.start(ListSettings(**{"planner": "fifo"} | settings), START)
    for event in events:
        assert run.apply(event).refusal is None
    return run


def booked(run):
    return {key for key, entry in run.schedule.entries.items() if entry.booking}


def starts(run):
    local = run.schedule.settings.local
    places = {key: entry.place for key, entry in run.schedule.entries.items()}
    return {key: f"{local(at.start_minute):%d %H:%M}" for key, at in places.items() if at}


@every_planner
def test_one_robot_is_never_in_two_rooms_at_once(planner):
    cases = [case(c, minutes=60, needs=["robot"]) for c in "abc"]
    run = listing(resource("robot", 1), room("A"), room("B"), *cases, planner=planner)
    run.plan()
    assert sorted(starts(run).values()) == ["06 08:00", "06 09:00"]
    (left,) = run.schedule.waiting
    assert run.schedule.entries[left].unplaced.text == "there is no robot free on 6 January"


@every_planner
def test_blocks_without_times_each_take_a_robot_of_their_own(planner):
    blocks = [block(2, block_id=name, cases=2) for name in "AB"]
    cases = [case(c, needs=["robot"]) for c in "abcd"]
    run = listing(resource("robot", 1), *blocks, *cases, planner=planner)
    run.plan()
    assert len(run.schedule.offered) == 2
    assert len({run.schedule.entries[c].place.block_id for c in run.schedule.offered}) == 1


@every_planner
def test_a_patients_two_operations_do_not_overlap(planner):
    cases = [case(c, minutes=60, patient="p") for c in "ab"]
    run = listing(room("A", minutes=60), room("B"), *cases, planner=planner)
    run.plan()
    assert sorted(starts(run).values()) == ["06 08:00", "06 09:00"]


def test_two_records_that_become_one_patient_are_moved_apart():
    cases = [case(c, minutes=60, patient=c, booked_block=c.upper()) for c in "ab"]
    run = listing(room("A"), room("B"), *cases, hospital.PatientMerged(patient="b", into="a"))
    assert sorted(starts(run).values()) == ["06 08:00", "06 09:00"]


@every_planner
def test_the_rules_use_the_operations_own_date(planner):
    night = room("N", start="23:00", minutes=240)
    first = case("first", minutes=90, booked_block="N")
    away, back = (case(c, minutes=60, unavailable=[day(n)]) for c, n in (("away", 3), ("back", 2)))
    run = listing(night, first, away, back, planner=planner)
    run.plan()
    assert starts(run) == {"first": "06 23:00", "back": "07 00:30"}
    assert run.schedule.entries["back"].place.date == day(3)
    assert run.schedule.entries["away"].unplaced is not None


def test_an_operation_past_midnight_is_told_its_own_date_and_is_not_done_before_it():
    with Ward() as ward:
        ward.open(room("N", start="23:00", minutes=240), case("a", minutes=90, booked_block="N"))
        ward.given(case("b", minutes=60))
        assert "Thursday 7 January 2027 at 00:30" in ward.explain("b", "patient").text
        ward.accept("b")
        ward.given(hospital.ClockTicked(now=START + dt.timedelta(days=2, hours=16, minutes=5)))
        assert set(ward.entries()) == {"a", "b"}, "the first is still on the table"
        ward.given(hospital.ClockTicked(now=START + dt.timedelta(days=2, hours=16, minutes=30)))
        assert set(ward.entries()) == {"b"}


@every_planner
def test_an_open_offer_holds_its_bed_and_the_reason_names_it(planner):
    cases = [case(c, needs=["icu:1d", "ward:2d+1"]) for c in "ab"]
    given = resource("icu", 2), resource("ward", 1), block(7, cases=5), block(8, cases=5)
    with Ward() as ward:
        ward.open(*given, *cases, planner=planner)
        assert ward.entries()["a"].offer
        assert "there is no ward bed on 12 January" in ward.explain("b").text


@pytest.mark.parametrize("closing", ["by hand", "by date", "erased"])
def test_a_stay_outlives_its_case_and_then_ends(closing):
    blocks = [block(n, cases=5) for n in range(1, 8)]
    with Ward() as ward:
        ward.open(resource("ward", 1), *blocks, case("a", needs=["ward:4d"], booked_block="b1"))
        ward.given(hospital.ClockTicked(now=START + dt.timedelta(days=1 + (closing == "by date"))))
        if closing != "by date":
            ward.given(hospital.CaseCompleted(case_id="a"))
        if closing == "erased":
            ward.given(hospital.CaseErased(case_id="a"))
        ward.given(case("b", needs=["ward:1d"]))
        assert ward.entries()["b"].offer.place.date == day(5)
        ward.given(hospital.ClockTicked(now=START + dt.timedelta(days=5)))
        assert not [key for key in ward.records("consent") if key.startswith("stay/")]


def test_a_withdrawn_patient_leaves_the_bed_free():
    first = case("a", needs=["ward:4d"], booked_block="b1")
    run = listing(resource("ward", 1), block(1, cases=2), first)
    run.apply(hospital.CaseWithdrawn(case_id="a"))
    assert not run.apply(case("b", needs=["ward:1d"], booked_block="b1")).refusal


def stay(case_id, offset, days, urgency=1):
    return case(case_id, urgency, needs=[f"ward:{days}d"], booked_block=f"b{offset}")


def ward_of(capacity, *cases):
    return listing(resource("ward", capacity), *(block(n, cases=9) for n in range(1, 9)), *cases)


def test_when_a_bed_goes_one_long_stay_gives_way_and_not_three_short_ones():
    run = ward_of(2, stay("long", 2, 3), *(stay(f"s{n}", n, 1) for n in (2, 3, 4)))
    run.apply(resource("ward", 1))
    assert booked(run) == {"s2", "s3", "s4"}
    assert run.schedule.entries["long"].cause is Cause.RESOURCE_CHANGED


def test_when_a_bed_goes_the_urgent_keep_theirs_and_then_the_first_listed():
    run = ward_of(3, stay("first", 2, 1), stay("last", 2, 1), stay("urgent", 2, 3, urgency=3))
    run.apply(resource("ward", 2, 2, 4))
    assert booked(run) == {"first", "urgent"}


def test_when_a_bed_goes_an_offer_gives_way_before_a_booking():
    run = ward_of(2, stay("booked", 1, 1), case("offered", 3, needs=["ward:1d"]))
    run.plan()
    run.apply(resource("ward", 1, 1, 1))
    assert (booked(run), run.schedule.offered) == ({"booked"}, set())


@pytest.mark.parametrize("seed", range(20))
def test_when_beds_go_no_fewer_patients_could_have_given_way(seed):
    random = Random(seed)
    run = ward_of(9, *(stay(f"c{n}", random.randint(1, 6), random.randint(1, 4)) for n in range(8)))
    before = dict(run.schedule.entries)
    run.apply(resource("ward", random.randint(0, 2), random.randint(1, 3), random.randint(4, 9)))

    def would_hold(kept):
        try:
            check_needs(run.schedule, {key: before[key].place for key in kept})
        except AssertionError:
            return False
        return True

    assert would_hold(booked(run))
    assert not any(map(would_hold, combinations(before, len(booked(run)) + 1)))


def test_when_a_robot_goes_a_booking_keeps_its_date_at_another_time():
    cases = [case(c, minutes=60, needs=["robot"], booked_block=c.upper()) for c in "ab"]
    run = listing(resource("robot", 2), room("A"), room("B"), *cases, resource("robot", 1))
    assert starts(run) == {"a": "06 08:00", "b": "06 09:00"}


@every_planner
def test_a_patient_who_is_not_ready_has_no_date_until_they_are(planner):
    cases = case("a", booked_block="b2"), case("b", booked_block="b2"), case("c", ready=False)
    run = listing(block(2, cases=3), *cases, planner=planner)
    run.apply(hospital.CaseChanged(case_id="a", ready=False))
    run.plan()
    entries = run.schedule.entries
    assert (booked(run), run.schedule.offered) == ({"b"}, set())
    assert entries["a"].unplaced is entries["c"].unplaced is Rule.NOT_READY
    run.apply(hospital.CaseChanged(case_id="c", ready=True))
    run.plan()
    assert run.schedule.offered == {"c"}


@every_planner
def test_notice_follows_urgency_unless_the_patient_takes_short_notice(planner):
    cases = case("routine"), case("willing", short_notice=True), case("soon", 2), case("urgent", 3)
    blocks = [block(n, cases=9) for n in range(1, 12)]
    settings = {"min_notice_days": 2, "notice_days": {"1": 10, "3": 3}, "planner": planner}
    run = listing(*blocks, *cases, **settings)
    run.plan()
    dates = [
        entry.place.date for entry in map(run.schedule.entries.get, (c.case_id for c in cases))
    ]
    assert dates == [day(10), day(2), day(2), day(3)]


@pytest.mark.parametrize("change", [{"notice_days": {"1": 29}}, {"horizon_days": 13}])
def test_a_notice_longer_than_the_horizon_is_refused_by_name(change):
    run = listing(notice_days={"1": 14})
    refusal = run.apply(hospital.ListConfigured(**change)).refusal
    assert "notice_days for urgency 1" in str(refusal)
    assert run.schedule.settings == ListSettings(planner="fifo", notice_days={"1": 14})


def test_a_case_with_an_unknown_resource_is_listed_and_told_its_name():
    run = listing(resource("ward", 1), block(2))
    remark = run.apply(case("a", needs=["Wrad:2d"])).remark
    assert "the resource Wrad is unknown (is it ward?)" in remark
    run.plan()
    assert "Wrad" in run.schedule.entries["a"].unplaced.text


@pytest.mark.parametrize("need", ["ward:3", "ward:0d", "ward:3d+", "two words", ":1d", "ward:366d"])
def test_a_malformed_need_is_named(need):
    with pytest.raises(ValidationError) as raised:
        Case(case_id="a", urgency=1, needs=[need])
    assert need in raised.value.errors()[0]["msg"]


@pytest.mark.parametrize("seed", range(10))
def test_the_latest_record_that_covers_a_date_decides(seed):
    random, calendar, expected = Random(seed), Calendar(resource="r"), dict.fromkeys(range(22), 0)
    for _ in range(12):
        first, last = sorted(random.sample(range(1, 21), 2))
        first, last = (random.choice([end, end, end, None]) for end in (first, last))
        record = Resource(**resource("r", random.randint(0, 2), first, last).model_dump())
        calendar = calendar.with_record(record)
        expected |= dict.fromkeys(range(first or 0, (last or 21) + 1), record.capacity)
        assert {n: calendar.capacity(day(n)) for n in expected} == expected


def hip(**fields):
    usual = {"procedure": "W37", "name": "Hip replacement", "minutes": 120, "needs": ["ward:3d"]}
    return hospital.ProcedureSet(**usual | fields)


def usual(run, case_id):
    listed = run.schedule.entries[case_id].case
    return listed.minutes, [str(need) for need in listed.needs]


def test_a_case_need_only_name_its_procedure():
    run = listing(
        case("before", procedure="w37"),
        hip(),
        case("named", procedure="hip  Replacement"),
        case("own", procedure="W37", minutes=150, needs=["none"]),
    )
    assert usual(run, "before") == usual(run, "named") == (120, ["ward:3d"])
    run.apply(hospital.CaseSet(case_id="named", urgency=1, minutes=120, needs=[]))
    run.apply(hip(minutes=100, needs=["ward:2d"]))
    assert usual(run, "before") == usual(run, "named") == (100, ["ward:2d"])
    assert usual(run, "own") == (150, ["none"])


def test_another_procedure_does_not_keep_the_usual_values_of_the_first():
    run = listing(hip(), hip(procedure="C75", name=None, minutes=20, needs=[]))
    run.apply(case("a", procedure="W37"))
    run.apply(hospital.CaseChanged(case_id="a", procedure="C75", minutes=120))
    assert usual(run, "a") == (20, [])


@every_planner
def test_a_block_that_moves_is_offered_to_its_own_patients_first(planner):
    own = [case(c, minutes=60, booked_block="A") for c in "ab"]
    run = listing(room("A", 9), *own, case("urgent", 3, minutes=60), planner=planner)
    run.apply(hospital.ListConfigured(notice_days={"1": 21}))
    run.apply(room("A", 10))
    run.plan()
    assert starts(run) == {"a": "14 08:00", "b": "14 09:00"}
