"""The Python API does what its page shows."""

import doctest
from datetime import date
from pathlib import Path

import pytest

from slotwise import api

ROOT = Path(__file__).parents[3]
TODAY = date(2027, 1, 3)
BLOCKS = [api.Block(block_id=f"b{day}", date=date(2027, 1, day), cases=1) for day in (4, 5)]


def test_the_pages_examples_print_what_it_shows(monkeypatch):
    monkeypatch.chdir(ROOT)
    failed, tried = doctest.testfile(
        "docs/python.md", module_relative=False, optionflags=doctest.ELLIPSIS, encoding="utf-8"
    )
    assert tried
    assert not failed


def test_the_page_names_everything_that_is_exported():
    page = (ROOT / "docs/python.md").read_text(encoding="utf-8").lower()
    assert [name for name in api.__all__ if name.lower() not in page] == []


@pytest.mark.parametrize("planner", ["fifo", "mappo", "lookahead"])
def test_a_kept_booking_a_new_date_and_the_lack_of_one_are_each_explained(planner):
    cases = [
        api.Case(case_id="kept", urgency=3, booked_block="b4", pinned=True),
        api.Case(case_id="clash", urgency=3, booked_block="b4"),
        api.Case(case_id="left", urgency=1),
    ]
    plan = api.plan(api.make_list(cases, BLOCKS), today=TODAY, planner=planner)
    assert "keeps its booking for 2027-01-04" in plan.explain("kept")
    assert "planned for 2027-01-05 in block b5 (the booking in b4 is not" in plan.explain("clash")
    assert "Why not earlier" in plan.explain("clash")
    assert "has no date" in plan.explain("left")
    assert "still waiting because" in plan.explain("left")
    assert [note.split(":")[0] for note in plan.notes] == ["case clash"]
    with pytest.raises(api.InputError, match="no case other"):
        plan.explain("other")


def test_two_cases_with_one_id_are_refused_so_that_neither_is_lost():
    cases = [api.Case(case_id="a", urgency=urgency) for urgency in (1, 3)]
    with pytest.raises(api.InputError, match="more than one case a"):
        api.make_list(cases, BLOCKS)
