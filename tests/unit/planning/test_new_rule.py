"""A hard rule is one declaration. These are known to the tests alone."""

import pytest

from slotwise.domain.rulebook.shapes import DateGate, Quota, Timeline
from slotwise.domain.vocabulary import Rule, Wording
from slotwise.messages import hospital
from tests.support.ward import Ward, block, case, day

PLANNERS = ["fifo", "mappo", "lookahead"]


def declaring(shape, code, text, **how):
    """A code is defined once in a process, so each use has its own."""

    @pytest.fixture
    def declared(request):
        own = f"{code}_{'_'.join(str(v).lower() for v in request.node.callspec.params.values())}"
        rule = shape(own, Wording(text, "asking the duty manager", "we had no cover"), **how)
        yield rule.rule
        rule.withdraw()

    return declared


one_complex_case_a_day = declaring(
    Quota,
    "complex_day",
    "another complex case has the day",
    reads=("complexity",),
    pools=lambda block, date, complexity: [("complex", date)] * complexity,
    limit=lambda schedule, pool: 1,
)
no_complex_cases_on_wednesdays = declaring(
    DateGate,
    "complex_wednesday",
    "complex cases are not done on Wednesdays",
    reads=("complexity",),
    bars=lambda schedule, date, complexity: complexity and date.weekday() == 2,
    binds_override=False,
)
one_complex_case_at_a_time = declaring(
    Timeline,
    "complex_hour",
    "another complex case is under way",
    reads=("complexity",),
    lines=lambda block, complexity: ["complex"] * complexity,
)


@pytest.mark.parametrize("planner", PLANNERS)
@pytest.mark.parametrize("unit", ["cases", "minutes"])
def test_a_new_quota_is_kept_filled_and_explained(one_complex_case_a_day, planner, unit):
    limit = {"cases": 4} if unit == "cases" else {"minutes": 480, "start": "08:00"}
    cases = [case(f"c{n}", complexity=1, minutes=60) for n in range(5)]
    with Ward() as ward:
        ward.open(*(block(n, **limit) for n in range(1, 5)), *cases, planner=planner)
        entries = ward.entries().values()
        assert sorted(e.place.date for e in entries if e.place) == [day(n) for n in range(1, 5)]
        (left,) = [entry for entry in entries if not entry.place]
        assert left.unplaced is one_complex_case_a_day
        said = ward.explain(left.case_id).text
        assert "another complex case has the day" in said
        assert "asking the duty manager" in said
        assert "we had no cover" in ward.explain(left.case_id, "patient").text
        ward.given(hospital.BookingOverridden(case_id=left.case_id, block_id="b1", reason="other"))
        assert not ward.entries()[left.case_id].booking


@pytest.mark.parametrize("planner", PLANNERS)
def test_a_new_gate_is_kept_and_may_leave_a_person_free(no_complex_cases_on_wednesdays, planner):
    with Ward() as ward:
        ward.open(block(2, cases=4), case("hard", complexity=1), case("easy"), planner=planner)
        assert ward.entries()["easy"].offer
        assert ward.entries()["hard"].unplaced is no_complex_cases_on_wednesdays
        ward.given(hospital.BookingOverridden(case_id="hard", block_id="b2", reason="other"))
        assert ward.entries()["hard"].booking


@pytest.mark.parametrize("planner", PLANNERS)
def test_a_new_timeline_is_kept_and_repaired(one_complex_case_at_a_time, planner):
    rooms = [block(2, block_id=room, room=room, minutes=120, start="08:00") for room in "AB"]
    with Ward() as ward:
        ward.open(*rooms, *(case(c, complexity=1, minutes=60) for c in "abc"), planner=planner)
        entries = ward.entries().values()
        assert len({entry.place.start_minute for entry in entries if entry.place}) == 2
        assert [e.unplaced for e in entries if not e.place] == [one_complex_case_at_a_time]

        ward.given(case("d", minutes=60))
        ward.accept("d")
        ward.given(hospital.CaseChanged(case_id="d", complexity=1))
        assert not ward.entries()["d"].booking


def test_two_rules_cannot_share_a_code():
    with pytest.raises(TypeError, match="two rules are called full"):
        Rule.define("full", Rule.FULL.stage, Wording("", ""))
