"""Leave and closures keep every planner away, and take back what they cover."""

import pytest

from slotwise.booking.preview import Preview
from slotwise.domain.metrics import measure
from slotwise.domain.vocabulary import Cause, Rule
from slotwise.messages import hospital
from slotwise.messages.theatre_time import ClosureRemoved, SurgeonRemoved
from tests.support.theatre import PATEL, accept, closure, given, places, start
from tests.support.ward import Ward, block, case, day

PLANNERS = ["fifo", "lookahead", "mappo"]


@pytest.mark.parametrize("planner", PLANNERS)
@pytest.mark.parametrize("hours", [{}, {"start": "08:00", "minutes": 120}])
@pytest.mark.parametrize("scope", [{}, {"room": "T1"}, {"surgeon": "mr a patel"}])
def test_no_planner_offers_a_closed_date_until_it_opens_again(planner, hours, scope):
    patient = case("a", 3, surgeon=PATEL, minutes=60 if hours else None)
    blocks = [block(offset, room="T1", **hours) for offset in (2, 3)]
    run = start(*blocks, closure(2, 3, **scope), patient, planner=planner)
    assert (places(run), run.schedule.entries["a"].unplaced) == ({"a": None}, Rule.CLOSED)
    given(run, ClosureRemoved(closure_id="c"))
    assert places(run)["a"] in ("b2", "b3")


def test_leave_takes_only_that_surgeons_cases_from_a_shared_block():
    run = start(block(2, cases=2), case("a", surgeon=PATEL), case("b", surgeon="Knee team"))
    accept(run, "a", "b")
    preview = Preview(run.horizon)
    preview.apply(leave := closure(1, 5, surgeon=PATEL))
    assert [(each.case_id, each.after) for each in preview.affected()] == [("a", None)]
    assert given(run, leave) is None
    assert places(run) == {"a": None, "b": "b2"}
    assert {c: task.cause for c, task in run.horizon.tasks.items()} == {"a": Cause.CLOSED}
    by_hand = hospital.BookingOverridden(case_id="a", block_id="b2", reason="other")
    assert "on leave" in str(run.apply(by_hand).refusal)


def test_an_operation_past_midnight_goes_by_its_own_date():
    night = block(2, start="22:00", minutes=240)
    run = start(night, case("a", minutes=120), case("b", minutes=120))
    accept(run, "a", "b")
    given(run, closure(3))
    assert places(run) == {"a": "b2", "b": None}


def test_a_block_with_no_end_does_not_open_at_midnight_on_a_closed_day():
    run = start(block(2, start="08:00", cases=3), closure(2), case("a", minutes=60))
    assert places(run) == {"a": None}


def test_a_closed_block_is_not_off_target():
    run = start(block(2), block(3), closure(3), case("a"))
    assert measure(run.schedule).v_p == 0


def test_a_closure_that_reaches_nobody_says_so():
    run = start(block(2, surgeon=PATEL))
    assert "reaches nobody" in given(run, closure(2, surgeon="Mr Patell"))
    assert given(run, closure(2, surgeon="MR A. PATEL")) is None
    assert run.horizon.closures["c"].surgeon == PATEL


def test_a_closure_can_be_undone_and_is_explained_through_the_services():
    with Ward() as ward:
        ward.open(block(2), case("a")).accept("a")
        ward.given(closure(2))
        assert "leave" in ward.explain("a").text
        ward.given(hospital.EventUndone(event_id=f"e{ward.sent}"))
        assert ward.entries()["a"].booked_on == day(2)


def test_a_surgeons_day_reaches_them_however_it_is_written_and_can_be_deleted():
    def day_off(surgeon):
        return hospital.SurgeonSet(surgeon=surgeon, date=day(2), minutes=0)

    run = start(block(2), case("a", surgeon=PATEL), day_off("mr a patel"))
    assert (places(run), run.schedule.surgeon_minutes) == ({"a": None}, {(PATEL, day(2)): 0})
    given(run, removal := SurgeonRemoved(surgeon=PATEL, date=day(2)))
    assert places(run) == {"a": "b2"}
    assert run.apply(removal).refusal
    assert "reaches nobody" in given(run, day_off("Mr Patell"))
