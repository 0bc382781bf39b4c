"""The other dates that a patient may take."""

import pytest

from slotwise.booking.choosing import open_places
from slotwise.booking.rehearsal import Rehearsal
from slotwise.domain.settings import ListSettings
from slotwise.messages import hospital
from slotwise.messages.patients import DateChosen
from tests.support.ward import START, block, case, day


def ward_of(*events, **settings):
    ward = Rehearsal.start(ListSettings(**{"planner": "fifo"} | settings), START)
    given(ward, *events)
    return ward


def given(ward, *events, plan=True):
    assert [ward.apply(event).refusal for event in events] == [None] * len(events)
    if plan:
        ward.plan()


def choices(ward, case_id="a"):
    return [(place.date - day(0)).days for place in open_places(ward.horizon, case_id)]


def choose(ward, offset, case_id="a"):
    return ward.apply(DateChosen(case_id=case_id, date=day(offset)), "choice")


@pytest.mark.parametrize("planner", ["fifo", "lookahead", "mappo"])
def test_a_choice_is_a_booking_that_holds_one_place_and_is_left_alone(planner):
    ward = ward_of(*map(block, range(1, 20)), case("a"), planner=planner)
    *_, last = choices(ward)
    assert len(choices(ward)) == 3
    assert choose(ward, 19).refusal
    assert not choose(ward, last).refusal
    ward.plan()
    assert [hold.place.date for hold in ward.schedule.ledger.holds_of("a")] == [day(last)]
    assert (ward.schedule.entries["a"].status, dict(ward.horizon.tasks)) == ("booked", {})


def test_a_later_date_of_ones_own_choosing_is_no_postponement_and_can_be_undone():
    ward = ward_of(block(2), block(3), case("a", booked_block="b2"), max_postponements=0)
    assert not choose(ward, 3).refusal
    assert ward.schedule.entries["a"].postponements == 0
    given(ward, hospital.EventUndone(event_id="choice"))
    assert ward.schedule.entries["a"].booked_on == day(2)


def test_nobody_overtakes_a_patient_who_was_listed_first_or_is_more_urgent():
    booked = {"first": "b8", "a": "b9", "urgent": "b10"}
    cases = (case(n, 3 if n == "urgent" else 1, booked_block=b) for n, b in booked.items())
    ward = ward_of(planner="lookahead")
    given(ward, *map(block, (2, 8, 9, 10, 11)), *cases, plan=False)
    assert [choices(ward, name) for name in booked] == [[11], [11], [2, 11]]
    given(ward, hospital.CaseChanged(case_id="urgent", earliest=day(5)), plan=False)
    assert [choices(ward, name) for name in ("first", "a")] == [[2, 11], [11]]


def test_room_that_someone_ahead_is_waiting_for_is_not_open():
    ward = ward_of(block(2), case("first", earliest=day(3)), case("a"))
    given(ward, block(3), plan=False)
    assert (choices(ward), choices(ward, "first")) == ([], [])


def test_held_room_is_open_to_nobody():
    ward = ward_of(block(2, cases=2), block(3), block(4, cases=2), case("a"), case("urgent", 3))
    ward.horizon.held.update(by_block={"b3": 1, "b4": 1})
    assert (choices(ward), choices(ward, "urgent")) == ([4], [4])
    assert choose(ward, 3).refusal


def test_the_rules_the_target_and_the_due_date_all_bind():
    blocks = (block(1), block(3), block(4, surgeon="other"), block(5, target=0), block(6), block(9))
    own = case("a", surgeon="own", due=day(8), booked_block="b3")
    assert choices(ward_of(*blocks, own, min_notice_days=2)) == [6]


@pytest.mark.parametrize(
    ("fields", "settings"),
    [
        ({"pinned": True}, {}),
        ({}, {"frozen_days": 2}),
        ({}, {"choices": 0}),
        ({}, {"approval": "manual"}),
    ],
)
def test_a_date_that_the_hospital_keeps_in_its_hands_cannot_be_changed(fields, settings):
    assert (
        choices(ward_of(block(2), block(3), case("a", booked_block="b2", **fields), **settings))
        == []
    )


def test_room_that_waits_for_approval_is_not_open():
    events = (*map(block, (2, 3, 4)), case("a", booked_block="b2"), case("drafted"))
    assert choices(ward_of(*events, approval="manual", choices=3)) == [4]


def test_giving_days_away_uncovers_only_a_few_more_dates():
    ward, seen = ward_of(*map(block, range(1, 28)), case("a")), []
    while shown := choices(ward):
        seen += shown
        given(ward, hospital.CaseUnavailable(case_id="a", dates=[day(n) for n in shown]))
    assert seen == [2, 3, 4, 5, 6, 7]
