import pytest

from slotwise.domain.closures import Closure
from slotwise.domain.errors import InputError
from slotwise.domain.records import Block, Resource, SurgeonDay
from slotwise.forecasting.forecast import work_out
from slotwise.forecasting.question import Question
from slotwise.forecasting.study import study
from tests.support.forecasting import cases, forecast, middles, on, records, weekly

NOBODY = {"referrals": 0}


def by_name(series):
    return {each.name: middles(each.weeks) for each in series}


def test_a_list_in_cases_drains_by_its_places_and_the_rest_fall_due_and_pass_each_band():
    waiting = [case.model_copy(update={"listed": on(-120), "due": on(10)}) for case in cases(20)]
    found = forecast(records(waiting, weekly(5, cases=6)), 4, bands=(18, 19), **NOBODY)
    assert [week.date for week in found.weeks] == [on(7 * n) for n in range(5)]
    assert middles(found.weeks) == [20, 14, 8, 2, 0]
    assert middles(found.weeks, "overdue") == [0, 0, 8, 2, 0]
    assert middles(found.weeks, "over_18") == [0, 14, 8, 2, 0]
    assert middles(found.weeks, "over_19") == [0, 0, 8, 2, 0]


def test_each_surgeon_has_only_their_own_minutes_less_turnover_and_urgent_cases_go_first():
    waiting = [
        *cases(9, "a", minutes=60, surgeon="A", specialty="eyes"),
        *cases(3, "u", minutes=60, surgeon="A", specialty="eyes", urgency=3),
        *cases(2, "b", minutes=60, surgeon="B"),
    ]
    listed = records(waiting, weekly(4, minutes=240, surgeon="A"), {"turnover_minutes": 15})
    found = forecast(listed, 2, **NOBODY)
    assert by_name(found.by_surgeon) == {"A": [12, 9, 6], "B": [2, 2, 2]}
    assert by_name(found.by_specialty) == {"eyes": [12, 9, 6], "(not named)": [2, 2, 2]}
    assert by_name(found.by_urgency) == {
        "Urgent": [3, 0, 0],
        "Soon": [0] * 3,
        "Routine": [11, 11, 8],
    }
    assert any("No block suits 2 cases" in each for each in found.assumptions)


LEAVE = {"closure_id": "x", "from": on(7), "to": on(13), "surgeon": "A"}


@pytest.mark.parametrize(
    ("fields", "block", "others", "expected"),
    [
        ({}, {"surgeon": "A"}, {"closures": [Closure(**LEAVE)]}, [12, 8, 8, 4]),
        ({}, {}, {"closures": [Closure(**LEAVE)]}, [12, 8, 8, 4]),
        ({}, {"cases": 3}, {}, [12, 9, 6, 3]),
        ({"earliest": on(9)}, {}, {}, [12, 12, 12, 8]),
        ({"unavailable": [f"{on(7)}/{on(9)}"]}, {}, {}, [12, 8, 8, 4]),
        ({"minutes": 300}, {}, {}, [12] * 4),
        ({"minutes": None}, {}, {}, [12] * 4),
        ({}, {}, {"settings": {"notice_days": {"1": 10}}}, [12, 12, 12, 8]),
        (
            {},
            {},
            {"surgeon_days": [SurgeonDay(surgeon="A", date=on(1), minutes=60)]},
            [12, 11, 7, 3],
        ),
        (
            {"needs": ["ward:8d"]},
            {},
            {"resources": [Resource(resource="ward", capacity=3)]},
            [12, 9, 9, 6],
        ),
        (
            {"needs": ["robot"]},
            {},
            {"resources": [Resource(resource="robot", capacity=0)]},
            [12] * 4,
        ),
    ],
)
def test_it_keeps_to_the_lists_rules(fields, block, others, expected):
    waiting = cases(12, **{"minutes": 60, "surgeon": "A"} | fields)
    listed = records(waiting, weekly(4, minutes=240, **block), **others)
    assert middles(forecast(listed, 3, **NOBODY).weeks) == expected


def test_a_booking_keeps_its_date_and_its_room():
    waiting = [*cases(2, "late", booked_block="b-1-2"), *cases(5, urgency=3)]
    found = forecast(records(waiting, weekly(4, cases=2)), 4, add_blocks=["0.01"], **NOBODY)
    assert by_name(found.by_urgency)["Routine"] == [2, 2, 2, 0, 0]
    assert by_name(found.by_urgency)["Urgent"] == [5, 3, 1, 1, 0]


def test_the_extra_blocks_are_those_of_the_surgeon_who_falls_behind_and_no_more_than_needed():
    waiting = [*cases(60, "a", minutes=60, surgeon="A"), *cases(9, "b", minutes=60, surgeon="B")]
    blocks = [*weekly(10, minutes=240, surgeon="A"), *weekly(10, minutes=240, surgeon="B")]
    found = forecast(records(waiting, blocks), 10, target=["waiting:0"], **NOBODY)
    (extra,), (goal,) = found.target.extra, found.target.goals
    assert (goal.expected, goal.with_extra, found.target.reached) == (20, 0, True)
    assert (extra.surgeon, extra.block_minutes) == ("A", 240)
    assert extra.blocks in (5, 6)
    assert found.extra_minutes_per_week == round(extra.blocks * 240 / (64 / 7))
    assert found.target.binds_first == "theatre time"


def test_a_growing_list_in_cases_needs_its_growth_and_a_shrinking_one_nothing():
    listed = records(cases(100, a_day=1), weekly(8, cases=10))
    assert forecast(listed, 20, referrals=8).extra_minutes_per_week == 0
    (extra,) = forecast(listed, 20, referrals=20).target.extra
    assert extra.block_cases == 10
    assert 20 <= extra.blocks <= 22


def short_of_beds():
    beds = [Resource(resource="ward", capacity=4)]
    waiting = cases(100, minutes=60, needs=["ward:7d"], surgeon="A")
    return records(waiting, weekly(10, minutes=480, surgeon="A"), resources=beds)


def test_where_beds_bind_no_blocks_are_asked_for_and_the_beds_are_named():
    target = forecast(short_of_beds(), 10, target=["waiting:20"], **NOBODY).target
    assert (target.extra, target.reached) == ([], False)
    assert (target.binds_first, target.binds_next) == ("ward", "ward")
    assert [(each.name, each.fewer_waiting) for each in target.limits] == [
        ("ward", 10),
        ("theatre time", 0),
    ]


def test_scenarios_are_shown_singly_and_together():
    asked = {"add_blocks": ["a:1"], "add_resource": ["Ward:2"], "add_referrals": 100}
    found = forecast(short_of_beds(), 10, referrals=5, **asked)
    last = {each.name: each.weeks[-1].waiting.p50 for each in found.scenarios}
    assert found.weeks[-1].waiting.p50 == 110
    assert last == {
        "More blocks a week: 1 for a": 110,
        "Resources: Ward +2": 90,
        "Referrals: +100%": 160,
        "All of these": 140,
    }


@pytest.mark.parametrize(
    ("asked", "cause"),
    [
        ({"add_blocks": ["Z:1"]}, "no blocks are for a surgeon or specialty 'Z'"),
        ({"add_resource": ["icu:1"]}, "no case needs a resource called 'icu'"),
        ({"until": on(-1)}, "must be from today"),
        ({"until": on(732)}, "must be from today"),
        ({"until": on(700), "referrals": 10_000}, "at most 300,000 cases"),
    ],
)
def test_a_question_that_cannot_be_answered_is_refused_with_its_cause(asked, cause):
    with pytest.raises(InputError, match=cause):
        work_out(study(short_of_beds(), Question(**asked)))


@pytest.mark.parametrize("days", [0, 3, 30])
@pytest.mark.parametrize("waiting", [[], cases(2)])
@pytest.mark.parametrize("limit", [None, {"cases": 0}, {"minutes": 0}])
def test_a_list_with_next_to_nothing_in_it_stays_as_it_is(days, waiting, limit):
    blocks = [Block(block_id="b", date=on(1), **limit)] if limit else []
    found = work_out(study(records(waiting, blocks), Question(until=on(days), add_blocks=["1"])))
    assert middles(found.weeks) == [len(waiting)] * (1 + days // 7)
