"""A live list in minutes: what it keeps for severe cases, and how it books a crowded team."""

from random import Random

import pytest

from slotwise.domain.vocabulary import Rule
from slotwise.messages import hospital
from slotwise.planning.drafting import make_draft
from slotwise.planning.lookahead import create, evidence
from slotwise.planning.planner import Problem
from slotwise.planning.reasons import Reasons
from slotwise.planning.sketch import Sketch
from tests.support.clinic import Clinic, answer_some_and_worsen_one, random_case
from tests.support.invariants import check_schedule
from tests.support.lists import day


def test_a_backlogs_listing_dates_keep_room_for_urgent_cases_from_the_first_day():
    clinic = Clinic().backlog(160, 12, minutes=45).plan().answer().plan()
    assert clinic.held["a23"] >= 180
    assert "a25" not in clinic.held
    urgent = clinic.list(3, minutes=180, earliest=day(21))
    assert clinic.plan().day_of(urgent) == 23
    assert clinic.schedule.entries[urgent].offer.partners == ()


def test_room_is_kept_by_the_surgeon_whose_patients_are_urgent():
    clinic = Clinic("ab").backlog(150, 0, surgeon="b", minutes=30).backlog(150, 0, minutes=30)
    for number in range(56):
        clinic.list(3, -1 - number, minutes=30)
    clinic.plan()
    assert clinic.held["a23"] + clinic.held["a25"] > 1.4 * clinic.held["b23"]
    assert "b25" not in clinic.held


def test_no_room_is_kept_where_nobody_is_urgent_and_no_due_date_is_near():
    clinic = Clinic(target_days={}).backlog(urgent=0).plan()
    assert clinic.held == {}
    assert max(filter(None, map(clinic.day_of, clinic.schedule.entries))) == 39


@pytest.mark.parametrize(("routine", "urgent"), [(3, 2), (14, 5), (12, 8)])
def test_a_small_list_gives_all_its_cases_dates_at_once(routine, urgent):
    assert not Clinic().backlog(routine, urgent).plan().schedule.waiting


def test_a_crowded_team_books_a_little_beyond_the_notice_so_that_a_refusal_costs_days():
    clinic = Clinic().backlog().plan()
    assert max(filter(None, map(clinic.day_of, clinic.schedule.entries))) == 25
    offer = clinic.schedule.entries["c0"].offer
    clinic.run.apply(hospital.OfferDeclined(case_id="c0", offer_id=offer.offer_id))
    for number in range(8):
        clinic.tick(number).plan().answer()
    assert clinic.day_of("c0") <= 30


def test_room_that_is_only_far_ahead_is_not_said_to_be_held_for_urgent_patients():
    clinic = Clinic().backlog(urgent=0).plan()
    reasons = {clinic.schedule.entries[case_id].unplaced for case_id in clinic.schedule.waiting}
    assert reasons == {Rule.HELD_BACK}
    assert set(clinic.run.horizon.held.value.unopened) == {"a30", "a32", "a37", "a39"}
    urgent = clinic.list(3, earliest=day(26))
    assert clinic.plan().day_of(urgent) == 30


def test_released_room_goes_to_volunteers_and_then_to_booked_ones():
    clinic = Clinic().backlog(urgent=4)
    booked = clinic.list(short_notice=True, booked_block="a39")
    clinic.plan().answer().plan().answer()
    assert clinic.day_of(booked) == 2
    waiting = clinic.list(short_notice=True, earliest=day(9), unavailable=[f"{day(12)}/{day(60)}"])
    assert clinic.plan().day_of(waiting) is None
    assert clinic.schedule.entries[waiting].unplaced is Rule.HELD
    assert clinic.tick(7).plan().day_of(waiting) == 9


def test_a_volunteer_does_not_lose_their_turn_by_volunteering():
    clinic = Clinic().backlog()
    volunteer = clinic.list(1, -125, short_notice=True, earliest=day(21))
    assert clinic.plan().day_of(volunteer) == 23


def test_a_case_too_long_to_share_a_block_with_the_reserve_still_gets_its_turn():
    clinic = Clinic().backlog()
    for number in range(4, 85, 7):
        clinic.run.apply(hospital.BlockCancelled(block_id=f"a{number}"))
    long = clinic.list(1, -120, minutes=460)
    assert clinic.plan().day_of(long) in (23, 30)


@pytest.mark.parametrize(("fields", "on"), [({"listed": -12}, 23), ({"due": day(16)}, 16)])
def test_beside_a_reserve_somebody_gives_way_for_a_clinicians_date_and_not_for_a_few_days(
    fields, on
):
    clinic = Clinic().backlog(urgent=4)
    for _ in range(4):
        clinic.list(booked_block="a16", minutes=105)
    clinic.plan().answer().plan().answer()
    urgent = clinic.list(3, earliest=day(16), unavailable=[day(18).isoformat()], **fields)
    assert clinic.plan().day_of(urgent) == on


def test_answer_times_and_refusals_by_notice_are_learnt():
    clinic = Clinic(min_notice_days=1, notice_days={})
    for _ in range(40):
        clinic.list(minutes=20, earliest=day(30))
    clinic.plan().tick(3).answer()
    for _ in range(40):
        clinic.list(minutes=5)
    clinic.plan().answer(hospital.OfferDeclined).tick(4)
    answers = evidence.answers(clinic.schedule)
    assert answers.days_open == pytest.approx(1.5, abs=0.1)
    assert answers.taken_by_band[0] < 0.2 < 0.8 < answers.taken_by_band[-1]


@pytest.mark.parametrize("seed", range(4))
def test_plans_are_complete_legal_and_the_same_however_they_were_reached(seed):
    random = Random(seed)
    shapes = [{}, {"target": 300}, {"start": "22:00"}, {"cases": 3}, {"start": None}]
    clinic = Clinic(
        "ab",
        lambda: (
            {"minutes": random.choice([240, 480])} | random.choice(shapes[:1] + shapes[2:])
            if random.random() < 0.8
            else {"minutes": 480} | shapes[1]
        ),
        horizon_days=28,
        notice_days={"1": 14, "2": 7},
    )
    run, schedule = clinic.run, clinic.schedule
    for name, capacity in (("robot", 1), ("ward", 3), ("icu", 1)):
        run.apply(hospital.ResourceSet(resource=name, capacity=capacity))
    for _ in range((25, 70)[seed % 2]):
        random_case(clinic, random, -random.randint(1, 100))
    for step in range(24):
        fresh = make_draft(create(), Problem(schedule))
        clinic.plan()
        for group in fresh.groups:
            assert all(schedule.entries[move.case_id].place == move.to for move in group), step
            heads = {schedule.chain(move.case_id)[0].case_id for move in group}
            is_severe = any(schedule.entries[move.case_id].case.urgency == 3 for move in group)
            assert len(heads) <= (4 if is_severe else 1)
        assert clinic.held == fresh.held
        check_schedule(schedule, random)
        reasons = Reasons(Sketch(schedule), clinic.held)
        for entry in (schedule.entries[case_id] for case_id in schedule.waiting):
            reason = reasons.unplaced(entry)
            assert reason.is_hard or (reason is Rule.HELD and entry.case.urgency < 3), step

        answer_some_and_worsen_one(run, random)
        random_case(clinic, random)
        if step % 3 == 2:
            clinic.tick(step // 3 + 1)
    assert run.horizon.replanning.value.dropped_moves == 0
