"""What the console's pages hold, on either runtime. tests/browser works them."""

import html
import re

import httpx
import pytest

from tests.support.access import client, new_token
from tests.support.console import COORDINATORS_PAGES, PAGES, busy_list
from tests.support.server import block, case, day, event


@pytest.fixture(scope="module")
def busy(server):
    return busy_list(server)


def fetch(waiting_list, path="", **options):
    return waiting_list.http.get(f"/console/lists/{waiting_list.id}{path}", **options)


def words(response):
    assert response.status_code == 200, response.text
    return " ".join(html.unescape(re.sub(r"<[^>]*>", "", response.text)).split())


def listed(waiting_list, path="/cases", **params):
    return re.findall(
        r'<th scope="row"><a [^>]*>([^<]*)', fetch(waiting_list, path, params=params).text
    )


def test_every_page_shows_its_part_of_the_list_and_names_stay_text(busy):
    for path, expected in (PAGES | COORDINATORS_PAGES).items():
        response = fetch(busy, path)
        assert expected in words(response), path
        assert "<img src=x" not in response.text, path


def test_a_viewer_is_shown_no_way_to_change_anything(server, busy):
    token = new_token(server, "viewer", [busy.id])["token"]
    viewer = {"headers": {"Authorization": f"Bearer {token}"}}
    controls = re.compile("data-event|data-opens")
    assert set(controls.findall(fetch(busy, "/cases/offered").text)) == {"data-event", "data-opens"}
    for path, expected in PAGES.items():
        response = fetch(busy, path, **viewer)
        assert expected in words(response), path
        assert not controls.search(response.text), path
    other = server.new_list()
    assert other.id not in server.http.get("/console/lists", **viewer).text
    assert server.http.get("/console", **viewer).headers["location"] == f"/console/lists/{busy.id}"


def test_a_stranger_is_sent_to_sign_in_and_then_back(server, busy):
    path = f"/console/lists/{busy.id}/cases/a%2Fb?x=1"
    response = client(server).get(path)
    location = httpx.URL(response.headers["location"])
    assert (location.path, location.params["next"]) == ("/sign-in", path)


@pytest.mark.parametrize(
    ("path", "status"),
    [
        ("/cases/none", 404),
        ("/blocks/none", 404),
        ("/days/9999-12-31", 422),
        ("?from=soon", 422),
        ("/cases?page=0", 422),
        ("/queue/none", 422),
    ],
)
def test_a_wrong_address_gets_a_page_that_says_so(busy, path, status):
    response = fetch(busy, path)
    assert response.status_code == status
    assert "Go to the start" in response.text


def test_a_poll_gets_no_body_until_the_page_has_changed(server):
    waiting_list = server.new_list()
    known = {"If-None-Match": fetch(waiting_list).headers["etag"]}
    assert fetch(waiting_list, headers=known).status_code == 304
    waiting_list.given(block(1))
    assert fetch(waiting_list, headers=known).status_code == 200


def test_the_board_counts_bookings_and_offers_against_the_target(server):
    waiting_list = server.new_list()
    waiting_list.given(block(1, cases=5, target=4), case("a", 3), case("b"), case("c"))
    waiting_list.accept("a")
    assert "Block b1 3 of 4 cases 1 booked · 2 offered 1 urgent" in words(fetch(waiting_list))


def test_the_board_counts_a_moving_case_once_and_a_case_in_review_as_undated(server):
    waiting_list = server.new_list(max_declines=1, planner="lookahead")
    waiting_list.given(block(3), block(4), case("a", 3), case("b"))
    waiting_list.accept("a")
    waiting_list.decline("b")
    waiting_list.given(block(1), event("case.changed", case_id="a", due=day(1)))
    assert waiting_list.dates("offer").keys() == {"a"}
    text = words(fetch(waiting_list))
    assert "Block b3 0 of 1 case 1 may move out" in text
    assert text.count("1 urgent") == 1
    assert "2 open cases, 1 with no date" in text
    assert listed(waiting_list, status="waiting") == ["b"]


def test_the_board_pages_through_every_week_that_has_a_block(server):
    waiting_list = server.new_list()
    offsets = [6, 7, 14, 21, 28, 35, 400]
    waiting_list.given(*map(block, offsets))
    first = fetch(waiting_list).text
    later = fetch(waiting_list, re.search(r'href="([^"]*)" rel="next"', first)[1]).text
    assert re.findall(r"Block b(\d+)", first + later) == list(map(str, offsets))


def test_at_risk_means_overdue_dated_too_late_or_due_soon_with_no_date(server):
    waiting_list = server.new_list()
    waiting_list.given(
        block(5, cases=2),
        case("late", due=day(4)),
        case("in-time", due=day(5)),
    )
    waiting_list.given(
        case("overdue", due=day(-1)), case("undated", due=day(28)), case("far-off", due=day(29))
    )
    assert listed(waiting_list, status="risk") == ["overdue", "late", "undated"]
    assert "Cases at risk3" in words(fetch(waiting_list))


def test_search_filters_sorts_and_pages(server):
    waiting_list = server.new_list()
    waiting_list.given(
        *(case(f"n{number}") for number in range(50)),
        case("Knee-1", 2, surgeon="Weiß"),
        case("Knee-2", 3, surgeon="Other"),
        case("Knee-3"),
        event("case.withdrawn", case_id="Knee-3"),
    )
    assert listed(waiting_list, q="knee", sort="urgency") == ["Knee-2", "Knee-1"]
    assert listed(waiting_list, q="WEISS knee", urgency="", status="") == ["Knee-1"]
    assert listed(waiting_list, status="closed") == ["Knee-3"]
    assert listed(waiting_list, sort="listed", page=99) == ["Knee-1", "Knee-2"]
    found = fetch(waiting_list, "/find", params={"q": " Knee-3 "})
    assert found.headers["location"].endswith("/cases/Knee-3")


def test_the_theatre_list_runs_past_midnight_in_order_and_keeps_offers_apart(server):
    waiting_list = server.new_list(timezone="America/New_York")
    waiting_list.given(block(6, start="22:00", minutes=240))
    for case_id in "zay":
        waiting_list.given(case(case_id, minutes=80))
    waiting_list.accept("z", "a")
    text = words(fetch(waiting_list, f"/days/{day(6)}"))
    assert re.search(r"22:00–02:00.* 1\. z 22:00 .* 2\. a 23:20 .*not booked: y at 00:40", text)
