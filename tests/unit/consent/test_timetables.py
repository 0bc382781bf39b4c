"""A repeating timetable is one thing, and never brings back what somebody cancelled."""

from slotwise.domain.metrics import measure
from slotwise.domain.revisions import revision_of
from slotwise.domain.timetables import Timetable
from slotwise.messages import hospital
from slotwise.messages.theatre_time import TimetableAdded, TimetableChanged, TimetableExtended
from tests.support.theatre import PATEL, accept, given, start
from tests.support.ward import block, case, day

MORNING = {"room": "T1", "start": "08:00", "minutes": 240, "surgeon": PATEL}


def tuesdays(until=15, **fields):
    return TimetableAdded(date=day(1), until=day(until), **MORNING | fields)


def by_day(run, field="minutes"):
    blocks = run.schedule.blocks.values()
    return {(block.date - day(0)).days: getattr(block, field) for block in blocks}


def on(run, offset):
    return run.schedule.blocks_on(day(offset))[0]


def own_id(run):
    (timetable_id,) = run.horizon.timetables
    return timetable_id


def test_only_setting_a_cancelled_block_on_purpose_brings_it_back():
    run = start(tuesdays())
    holiday = on(run, 8)
    given(run, hospital.BlockCancelled(block_id=holiday.block_id))
    assert "stay so: 1" in given(run, tuesdays(22))
    given(run, TimetableExtended(timetable_id=own_id(run), until=day(29)))
    given(run, TimetableChanged(timetable_id=own_id(run), date=day(1), **MORNING))
    stale = hospital.BlockSet(**dict(holiday), expected_revision=revision_of(holiday))
    assert run.apply(stale).refusal
    assert sorted(by_day(run)) == [1, 15, 22, 29]
    assert run.horizon.is_cancelled(holiday.model_copy(update={"block_id": "from a file"}))
    given(run, hospital.BlockSet(**dict(holiday)))
    assert on(run, 8) == holiday
    assert not run.horizon.cancelled


def test_a_change_holds_from_its_date_and_keeps_bookings_and_single_changes():
    run = start(tuesdays(22), case("a", minutes=60, earliest=day(8)))
    accept(run, "a")
    given(run, hospital.BlockSet(**dict(on(run, 15)) | {"surgeon": "Knee team"}))
    longer = MORNING | {"minutes": 300}
    given(run, TimetableChanged(timetable_id=own_id(run), date=day(5), **longer))
    assert by_day(run) == {1: 240, 8: 300, 15: 300, 22: 300}
    assert by_day(run, "surgeon")[15] == "Knee team"
    assert run.schedule.entries["a"].booked_on == day(8)


def test_a_timetable_can_move_to_another_weekday_and_be_ended():
    run = start(tuesdays(29))
    given(run, TimetableChanged(timetable_id=own_id(run), date=day(7), weekdays=["wed"], **MORNING))
    assert sorted(by_day(run)) == [1, 9, 16, 23]
    given(run, TimetableExtended(timetable_id=own_id(run), until=day(10)))
    assert sorted(by_day(run)) == [1, 9]


def test_a_fortnightly_timetable_keeps_its_weeks_when_it_is_extended():
    run = start(tuesdays(17, every_weeks=2))
    given(run, TimetableExtended(timetable_id=own_id(run), until=day(45)))
    assert sorted(by_day(run)) == [1, 15, 29, 43]


def test_a_moved_blocks_slot_can_be_used_again_but_is_not_refilled_unasked():
    run = start(tuesdays(8))
    given(run, hospital.BlockSet(**dict(on(run, 8)) | {"date": day(9)}), tuesdays(15))
    assert sorted(by_day(run)) == [1, 9, 15]
    given(run, TimetableAdded(date=day(8), **MORNING | {"surgeon": "Knee team"}))
    assert by_day(run, "surgeon") == {1: PATEL, 8: "Knee team", 9: PATEL, 15: PATEL}


def test_an_overlap_is_warned_of_and_is_not_counted_as_room():
    run = start(block(2, **MORNING))
    assert given(run, block(2, block_id="pm", **MORNING | {"start": "12:00"})) is None
    late = block(2, block_id="pm", **MORNING | {"start": "10:00", "room": "T2"})
    assert f"both have surgeon {PATEL}" in given(run, late)
    given(run, *(case(name, minutes=120) for name in "abcd"))
    assert (len(run.schedule.offered), measure(run.schedule).v_p) == (3, 0)


def test_a_timetable_that_was_ended_before_it_began_can_be_stored_and_read():
    run = start(tuesdays())
    given(run, TimetableExtended(timetable_id=own_id(run), until=day(0)))
    (timetable,) = run.horizon.timetables.values()
    assert not run.schedule.blocks
    assert Timetable.model_validate_json(timetable.model_dump_json()) == timetable
