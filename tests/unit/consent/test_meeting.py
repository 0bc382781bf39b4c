"""A meeting can hand a block over, put its list in order, and lock it."""

import pytest

from slotwise.booking.preview import Preview
from slotwise.domain.vocabulary import Rule
from slotwise.messages import hospital
from slotwise.messages.theatre_time import BlockHandedOver, BlockLocked, BlockOrdered, BlockUnlocked
from tests.support.theatre import PATEL, accept, closure, given, places, start
from tests.support.ward import block, case, day


def starts(run):
    settings = run.schedule.settings
    return {
        case_id: f"{settings.local(entry.place.start_minute):%H:%M}"
        for case_id, entry in run.schedule.entries.items()
    }


@pytest.mark.parametrize("planner", ["fifo", "lookahead", "mappo"])
@pytest.mark.parametrize("hours", [{"cases": 2}, {"start": "08:00", "minutes": 120}])
def test_a_locked_list_is_not_replanned(planner, hours):
    minutes = 60 if "minutes" in hours else None
    booked = case("booked", minutes=minutes, booked_block="b3")
    run = start(block(3, **hours), booked, BlockLocked(block_id="b3"), planner=planner)
    given(run, case("urgent", 3, minutes=minutes, due=day(3)))
    assert run.schedule.entries["urgent"].unplaced is Rule.LOCKED
    given(run, block(2, **hours), hospital.CaseChanged(case_id="booked", urgency=3))
    assert places(run) == {"booked": "b3", "urgent": "b2"}


def test_a_lock_leaves_open_offers_and_a_persons_booking_alone():
    run = start(block(2, cases=3), case("a", minutes=30))
    given(run, BlockLocked(block_id="b2"), hospital.CaseChanged(case_id="a", minutes=40))
    given(run, case("b", booked_block="b2"), case("c"))
    assert places(run) == {"a": "b2", "b": "b2", "c": None}
    given(run, BlockUnlocked(block_id="b2"))
    assert places(run)["c"] == "b2"


def test_a_new_order_retimes_bookings_and_offers_and_says_whom_to_tell():
    cases = (case(name, minutes=minutes) for name, minutes in zip("abc", (30, 60, 90), strict=True))
    run = start(block(2, start="08:00", minutes=200), *cases, turnover_minutes=10)
    accept(run, "a", "b")
    assert "each case" in str(run.apply(BlockOrdered(block_id="b2", case_ids=["b", "a"])).refusal)
    order = BlockOrdered(block_id="b2", case_ids=["a", "b", "c"], positions=[2, 3, 1])
    given(run, BlockLocked(block_id="b2"), order)
    assert starts(run) == {"c": "08:00", "a": "09:40", "b": "10:20"}
    assert (sorted(run.horizon.tasks), run.schedule.offered) == (["a", "b"], {"c"})


def test_a_proposed_list_is_approved_in_the_order_given():
    cases = case("a", minutes=30), case("b", minutes=60)
    run = start(block(2, start="08:00", minutes=90), *cases, approval="manual")
    given(run, BlockOrdered(block_id="b2", case_ids=["b", "a"], approve=True))
    assert starts(run) == {"b": "08:00", "a": "09:00"}


def test_a_block_is_handed_over_in_one_step_with_its_preview():
    hip, knee = (
        {"surgeon": PATEL, "specialty": "hips"},
        {"surgeon": "Knee team", "specialty": "knees"},
    )
    run = start(block(2, **hip), case("a", **hip), case("b", **knee))
    accept(run, "a")
    assert "no case or block" in str(run.apply(BlockHandedOver(block_id="b2", surgeon="X")).refusal)
    handing = BlockHandedOver(block_id="b2", surgeon="knee team")
    preview = Preview(run.horizon)
    preview.apply(handing)
    assert [change.case_id for change in preview.affected()] == ["a"]
    given(run, closure(2, surgeon=PATEL), handing)
    assert places(run) == {"a": None, "b": "b2"}
    assert "leave" in str(run.apply(BlockHandedOver(block_id="b2", surgeon=PATEL)).refusal)


@pytest.mark.parametrize("treat_in_turn", [True, False])
def test_a_busy_list_is_planned_around_leave_and_locks(treat_in_turn):
    blocks = [block(offset, start="08:00", minutes=240) for offset in range(2, 8)]
    surgeons = [PATEL, "Knee team"]
    cases = [case(f"c{n}", 2, minutes=60, surgeon=surgeons[n % 2]) for n in range(30)]
    run = start(planner="lookahead", treat_in_turn=treat_in_turn)
    fixed = case("fixed", minutes=60, booked_block="b7")
    rules = closure(2, 4, surgeon=PATEL), closure(5, closure_id="all"), BlockLocked(block_id="b7")
    given(run, *blocks, fixed, *rules, *cases)
    found = places(run)
    assert {found[f"c{n}"] for n in range(0, 30, 2)} <= {"b6", None}
    assert (run.schedule.cases_in("b5"), run.schedule.cases_in("b7")) == ([], ["fixed"])
    assert run.schedule.cases_in("b2")
