"""Adding blocks by a weekly pattern."""

import pytest

from tests.support.server import day

WEEKLY = {"room": "T1", "start": "08:30", "cases": 2, "date": day(2), "until": day(31)}


def add(ward, **fields):
    return ward.http.post(f"{ward.path}/blocks", json=WEEKLY | fields)


def dates(ward):
    return [each["date"] for each in ward.get("/blocks")["blocks"]]


def test_blocks_fall_on_the_chosen_weekdays_of_every_nth_week(ward):
    add(ward, weekdays=["mon", "thu"], every_weeks=2)
    assert dates(ward) == [day(3), day(14), day(17), day(28), day(31)]


def test_asking_again_adds_only_what_is_missing(ward):
    add(ward, until=day(9))
    answer = add(ward).json()
    assert (answer["added"], answer["existing"]) == (3, 2)


def test_a_pattern_never_replaces_a_block(ward):
    add(ward, date=day(9), until=None, cases=8)
    assert add(ward).status_code == 409
    assert dates(ward) == [day(9)]


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({"until": day(1)}, "before the first"),
        ({"until": day(900)}, "at most 730 days"),
        ({"until": day(3), "weekdays": ["sun"]}, "none of the chosen weekdays"),
        ({"cases": None}, "needs `minutes`, `cases` or both"),
        ({"block_id": "a\nb"}, "control characters"),
        ({"date": day(-7)}, "has passed"),
    ],
)
def test_a_wrong_pattern_is_refused_with_its_cause(ward, fields, cause):
    assert cause in add(ward, **fields).json()["detail"]
