"""Urgent cases that have no date in time, and gaps that are coming up, through the API."""

import pytest

from tests.support.server import block, case, day, event


def full_horizon(server, planner, *later):
    """Each of two days is booked with two routine cases, and then an urgent one needs a day."""
    waiting_list = server.new_list(planner=planner, horizon_days=5)
    blocks = [block(n, minutes=240, start="08:00", room="T1") for n in (2, 3, *later)]
    booked = [case(f"r{n}", minutes=120, booked_block=f"b{2 + n // 2}") for n in range(4)]
    waiting_list.given(*blocks, *booked)
    waiting_list.given(case("urgent", 3, minutes=200, due=day(7)))
    return waiting_list


def givers(way):
    return {each["case_id"]: each["to"] and each["to"]["date"] for each in way["givers"]}


@pytest.mark.parametrize("planner", ["fifo", "mappo", "lookahead"])
def test_an_urgent_case_that_is_shut_out_is_flagged_with_who_could_give_way(server, planner):
    waiting_list = full_horizon(server, planner)
    assert waiting_list.get("/cases/urgent")["late"]
    (urgent,) = waiting_list.get("/urgent")["cases"]
    assert [(way["place"]["date"], givers(way)) for way in urgent["ways"]] == [
        (day(2), {"r0": None, "r1": None}),
        (day(3), {"r2": None, "r3": None}),
    ]


@pytest.mark.parametrize("planner", ["mappo", "lookahead"])
def test_when_nobody_agrees_a_coordinator_can_still_make_the_moves(server, planner):
    waiting_list = full_horizon(server, planner, 20)
    assert waiting_list.get("/urgent")["total"] == 0
    for _ in range(2):
        waiting_list.decline(waiting_list.get("/cases/urgent")["offer"]["partners"][0])
    way = waiting_list.get("/urgent")["cases"][0]["ways"][0]
    assert any(each["spared"] for each in way["givers"])
    assert all(each["to"] for each in way["givers"] if not each["spared"])
    move = {"block_id": "b20", "reason": "clinical_need"}
    waiting_list.given(*(event("booking.overridden", case_id=c, **move) for c in givers(way)))
    assert waiting_list.get("/cases/urgent")["offer"]["date"] == way["place"]["date"]
    assert waiting_list.get("/urgent")["total"] == 0


def test_only_a_less_urgent_patient_whose_place_would_do_could_give_way(server):
    waiting_list = server.new_list(planner="fifo", horizon_days=5)
    waiting_list.given(
        block(2, minutes=390),
        block(20, minutes=240),
        case("pinned", minutes=120, booked_block="b2", pinned=True),
        case("as-urgent", 3, minutes=120, booked_block="b2"),
        case("long", minutes=120, booked_block="b2"),
        case("short", minutes=30, booked_block="b2"),
        case("urgent", 3, minutes=100),
        case("unfit", 3, minutes=100, ready=False),
    )
    (urgent,) = waiting_list.get("/urgent")["cases"]
    assert [givers(way) for way in urgent["ways"]] == [{"long": day(20)}]


def test_a_gap_names_volunteers_first_and_only_those_who_could_be_offered_it(server):
    waiting_list = server.new_list(planner="fifo", approval="manual", notice_days={"1": 10})
    keen = {"minutes": 60, "short_notice": True}
    waiting_list.given(
        block(3, minutes=90, surgeon="s"),
        block(20, minutes=480),
        case("soon", 2, minutes=60),
        case("needs-notice", minutes=60, listed=day(-90)),
        case("volunteer", listed=day(-5), **keen),
        case("booked", listed=day(-9), booked_block="b20", **keen),
        case("away", unavailable=[day(3)], **keen),
        case("elsewhere", surgeon="t", **keen),
        case("too-long", minutes=120, short_notice=True),
    )
    (gap,) = waiting_list.get("/gaps")["gaps"]
    assert (gap["block"]["block_id"], gap["free"]) == ("b3", 90)
    assert [(each["case_id"], each["days_sooner"]) for each in gap["cases"]] == [
        ("booked", 17),
        ("volunteer", None),
        ("soon", None),
    ]
