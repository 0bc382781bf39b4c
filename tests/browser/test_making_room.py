"""A coordinator makes room for an urgent case, and fills a gap."""

from playwright.sync_api import expect

from tests.support.browser import PHONE, assert_accessible, button, expect_toast
from tests.support.server import block, case


def book_by_hand(page, opener):
    assert_accessible(page)
    page.set_viewport_size(PHONE)
    assert page.evaluate("document.documentElement.scrollWidth") <= PHONE["width"]
    button(page, opener).click()
    dialog = page.get_by_role("dialog")
    dialog.get_by_role("radio").first.check()
    button(dialog, "Book").click()
    button(page, "Make the change").click()


def test_a_coordinator_moves_whoever_could_give_way_to_an_urgent_case(server, console):
    waiting_list = server.new_list(planner="fifo", horizon_days=5)
    waiting_list.given(block(2), block(20), case("routine", booked_block="b2"), case("sick", 3))
    page = console(waiting_list, "/queue/urgent")
    book_by_hand(page, "Move… routine")
    expect_toast(page, "The case is booked")
    assert waiting_list.case("routine")["booking"]["block_id"] == "b20"


def test_a_coordinator_fills_a_gap_with_a_booked_volunteer(server, console):
    waiting_list = server.new_list(planner="fifo")
    waiting_list.given(block(2), block(20), case("keen", booked_block="b20", short_notice=True))
    page = console(waiting_list, "/gaps")
    book_by_hand(page, "Book… keen")
    expect(page.get_by_role("heading", name="No gaps to fill")).to_be_visible()
    assert waiting_list.case("keen")["booking"]["block_id"] == "b2"
