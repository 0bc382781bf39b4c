"""The read-only questions, through the API."""

import pytest

from tests.support.server import block, case, day, event


@pytest.fixture
def booked(server):
    """One place a day for six days. `a`, `b` and `c` are booked on days 1, 2 and 3."""
    waiting_list = server.new_list()
    waiting_list.given(*map(block, range(1, 7)), case("a"), case("b"), case("c", 3, due=day(4)))
    waiting_list.accept("a", "b", "c")
    return waiting_list


def what_if(waiting_list, **question):
    return waiting_list.http.post(f"{waiting_list.path}/what-if", json=question)


def test_the_best_dates_are_the_free_ones_that_cost_least(booked):
    booked.given(event("case.withdrawn", case_id="a"))
    dates = booked.get("/cases/c/best-dates", limit=3)["dates"]
    assert [(option["place"]["date"], option["late"]) for option in dates] == [
        (day(1), False),
        (day(4), False),
        (day(5), True),
    ]
    assert dates[0]["costs"] == {"wait": 9, "move": 2.5}


def test_a_case_with_an_open_offer_is_told_its_other_dates_in_order_of_preference(booked):
    booked.given(case("2027/7", preferred=["sun"]))
    dates = booked.get("/cases/2027%2F7/best-dates")["dates"]
    assert [(d["place"]["date"], d["preferred"]) for d in dates] == [
        (day(6), True),
        (day(5), False),
    ]


def test_a_pinned_case_has_no_other_dates_and_is_told_why(booked):
    booked.given(event("case.changed", case_id="b", pinned=True))
    answer = booked.get("/cases/b/best-dates")
    assert (answer["dates"], answer["blocked"]) == ([], "pinned")


def test_a_freed_place_is_best_for_whoever_gains_most(booked):
    assert booked.get("/blocks/b1/best-cases")["cases"] == []
    booked.given(event("case.withdrawn", case_id="a"))
    cases = booked.get("/blocks/b1/best-cases")["cases"]
    assert [(option["case_id"], option["days_sooner"]) for option in cases] == [("c", 2), ("b", 1)]


@pytest.mark.parametrize("planner", ["fifo", "lookahead"])
def test_a_what_if_foretells_a_cancellation_and_changes_nothing(booked, planner):
    assert booked.http.put(booked.path, json={"planner": planner}).status_code == 200
    before = booked.cases()
    answer = what_if(booked, cancel=["b2"]).json()
    assert booked.cases() == before
    assert answer["after"]["weighted_wait"] == answer["before"]["weighted_wait"] + 2

    booked.given(event("block.cancelled", block_id="b2"))
    foretold = {change["case_id"]: change["after"]["date"] for change in answer["changes"]}
    assert foretold == booked.dates("offer") == {"b": day(4)}


def test_a_what_if_shows_who_an_added_block_would_give_a_date(server):
    waiting_list = server.new_list()
    waiting_list.given(case("a"))
    extra = {"block_id": "extra", "date": day(2), "cases": 1, "room": "Tübingen"}
    answer = what_if(waiting_list, add=[extra]).json()
    (change,) = answer["changes"]
    assert (change["before"], change["after"]["room"]) == (None, "Tübingen")
    assert (answer["before"]["unplaced"], answer["after"]["unplaced"]) == (1, 0)


def test_a_question_about_something_unknown_or_malformed_is_refused_with_its_cause(booked):
    for path in ("/cases/nobody/best-dates", "/blocks/nowhere/best-cases"):
        assert booked.http.get(booked.path + path).status_code == 404
    assert booked.http.get(f"{booked.path}/cases/a/best-dates?limit=0").status_code == 422
    assert what_if(booked, cancel=["nowhere"]).status_code == 404
    assert what_if(booked, add=[block(1)["data"]]).status_code == 409
    assert "`cancel`" in what_if(booked).json()["detail"]
