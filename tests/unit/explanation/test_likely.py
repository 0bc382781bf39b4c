import pytest

from benchmarks.questions import ranges_given
from slotwise.booking.rehearsal import Rehearsal
from slotwise.domain.closures import Closure
from slotwise.domain.settings import ListSettings
from slotwise.domain.vocabulary import Rule
from slotwise.explaining.likely import likely_date
from slotwise.lab.hospital.world import Hospital, Shape
from slotwise.messages.theatre_time import ClosureSet
from tests.support.ward import START, block, case, day


def imported(*events, planner="lookahead"):
    rehearsal = Rehearsal.start(ListSettings(planner=planner, horizon_days=14), START)
    for event in events:
        assert not rehearsal.apply(event).refusal
    rehearsal.plan()
    return rehearsal.schedule


def weekly(weeks, **fields):
    return [block(2 + 7 * week, cases=2, **fields) for week in range(weeks)]


def backlog(count, **fields):
    return [case(f"c{number}", **fields) for number in range(count)]


def test_about_four_in_five_are_operated_on_within_their_range():
    world = Hospital(5, Shape(surgeons=2, days=105, backlog_weeks=8))
    given = ranges_given(world, "lookahead", asked_on=(0, 20, 40))
    assert len(given) > 150
    # Two surgeons' luck is wide. The benchmark holds many to 75 to 85%.
    assert 0.68 <= sum(each.is_within for each in given) / len(given) <= 0.92


@pytest.mark.parametrize("planner", ["fifo", "mappo", "lookahead"])
def test_a_fresh_backlog_is_worked_through_at_the_usual_pace_beyond_the_last_block(planner):
    schedule = imported(*weekly(4), *backlog(18), planner=planner)
    near, far = likely_date(schedule, "c6"), likely_date(schedule, "c17")
    assert near.date < far.date
    # The eighteenth is in the ninth week.
    assert far.earliest <= day(2 + 7 * 8) <= far.latest <= day(110)
    assert (far.blocks_end, far.little_history) == (day(23), True)


def test_leave_and_the_patients_own_dates_away_put_the_range_back():
    cases = *backlog(6, surgeon="s"), case("away", surgeon="s", unavailable=[f"{day(1)}/{day(90)}"])
    leave = Closure(closure_id="leave", surgeon="s", **{"from": day(15), "to": day(60)})
    closed = ClosureSet(**leave.model_dump(by_alias=True))
    schedule = imported(*weekly(4, surgeon="s"), closed, *cases)
    assert likely_date(schedule, "c5").earliest > day(60)
    assert likely_date(schedule, "away").earliest > day(90)


def test_another_surgeons_backlog_delays_nobody():
    own = *weekly(9, surgeon="s"), *backlog(8, surgeon="s")
    others = [block(3, surgeon="t"), *(case(f"t{n}", surgeon="t") for n in range(9))]
    assert likely_date(imported(*own, *others), "c7") == likely_date(imported(*own), "c7")


def test_a_booking_is_its_own_range_and_an_offer_begins_one():
    schedule = imported(*weekly(9), case("booked", booked_block="b9"), case("offered"))
    booked, offered = likely_date(schedule, "booked"), likely_date(schedule, "offered")
    assert (booked.basis, booked.earliest, booked.latest) == ("booked", day(9), day(9))
    assert (offered.basis, offered.earliest, offered.date) == ("offered", day(2), day(2))
    assert offered.latest > day(2)


@pytest.mark.parametrize(
    ("fields", "rule"),
    [
        ({"ready": False}, Rule.NOT_READY),
        ({"surgeon": "nobody"}, Rule.SURGEON),
        ({"minutes": 600}, Rule.TOO_LONG),
        ({"needs": ["icu:2d"]}, Rule.NO_BED),
    ],
)
def test_no_date_is_given_where_none_can_be_known(fields, rule):
    schedule = imported(*weekly(4, surgeon="s", minutes=240), case("a", **fields))
    likely = likely_date(schedule, "a")
    assert (likely.basis, likely.date, likely.blocked_by.code) == ("unknown", None, rule)


def test_a_list_with_no_blocks_has_no_likely_dates():
    assert likely_date(imported(case("a")), "a").blocked_by is Rule.NO_BLOCK
