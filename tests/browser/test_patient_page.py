"""A patient answers an offer in Chromium."""

import pytest
from playwright.sync_api import expect

from tests.support.access import link_to, offer_an_earlier_date, offer_linked_cases
from tests.support.browser import assert_accessible, press, tab_to
from tests.support.server import block, case, day, until


@pytest.fixture
def offered(server):
    waiting_list = server.new_list(offer_hours=5)
    theatres = (block(offset, start="08:30", minutes=240) for offset in (2, 3, 4))
    waiting_list.given(*theatres, case("a", minutes=60))
    return waiting_list


def heading(page):
    return page.get_by_role("heading", level=1)


def test_a_patient_accepts_on_a_phone_without_javascript_and_saves_the_date(offered, new_page):
    page = new_page(phone=True, java_script_enabled=False)
    page.goto(link_to(offered, "a"))
    accept = page.get_by_role("button", name="Accept this date")
    assert (
        accept.bounding_box()["y"] + accept.bounding_box()["height"] < page.viewport_size["height"]
    )

    accept.click()

    expect(heading(page)).to_have_text("Your operation is booked")
    assert offered.dates("booking") == {"a": day(2)}
    with page.expect_download() as download:
        page.get_by_role("link", name="Add to your calendar").click()
    assert "DTSTART:20270106T083000Z" in download.value.path().read_text()


def test_a_patient_accepts_by_keyboard_alone(offered, new_page):
    page = new_page()
    page.goto(link_to(offered, "a"))
    press(page, page.get_by_role("button", name="Accept this date"))
    expect(heading(page)).to_have_text("Your operation is booked")


def test_a_patient_declines_and_gives_a_date_that_does_not_suit_by_keyboard(offered, new_page):
    page = new_page()
    page.goto(link_to(offered, "a"))
    press(page, page.get_by_role("link", name="I cannot make this date"))
    first_day = page.get_by_label("First day").first
    tab_to(page, first_day)
    # The order of a date field's parts follows the browser's language, not the page's.
    page.keyboard.type("01072027")
    if first_day.input_value() != day(3):
        first_day.blur()
        first_day.focus()
        page.keyboard.type("07012027")
    press(page, page.get_by_role("button", name="Turn down this date"))

    expect(heading(page)).to_have_text("You have turned down this date")
    assert until(lambda: offered.dates("offer")) == {"a": day(4)}


def every_state(server, offered, page):
    """Brings the page to each state in turn, and names it."""
    link = link_to(offered, "a")
    page.goto(link)
    yield "We can offer you a date"
    page.goto(f"{link}/decline")
    yield "Turn down Wednesday 6 January 2027"
    page.get_by_label("Last day").first.fill(day(3))
    page.get_by_role("button").click()
    expect(page.get_by_role("alert")).to_contain_text("Enter the first day")
    yield "Turn down"
    offered.tick(0, "13:00")
    until(lambda: "has passed" in page.goto(link).text())
    yield "The time to answer has passed"
    page.goto(link[:-1])
    yield "This link does not work"
    page.goto(link_to(offer_an_earlier_date(server), "worse"))
    yield "We can offer you a different date"
    page.get_by_role("button").click()
    yield "Your operation is booked"
    page.goto(link_to(offer_linked_cases(server), "first"))
    page.get_by_role("button").click()
    yield "not confirmed yet"
    page.goto("/sign-in")
    yield "Sign in"
    page.get_by_role("button").click()
    expect(page.get_by_role("alert")).to_contain_text("Enter your access token")
    yield "Sign in"


@pytest.mark.parametrize("width", [320, 1360])
def test_every_state_is_accessible_and_fits_the_screen(server, offered, new_page, width):
    page = new_page()
    page.set_viewport_size({"width": width, "height": 800})
    for title in every_state(server, offered, page):
        expect(heading(page)).to_contain_text(title)
        assert_accessible(page)
        assert page.evaluate("document.documentElement.scrollWidth") <= width, title
