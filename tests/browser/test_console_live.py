"""The page follows the list, and never changes under a person's hands."""

import pytest
from playwright.sync_api import expect

from tests.support.browser import button, expect_toast, link
from tests.support.server import block, case, day, event


@pytest.fixture
def offered(server):
    waiting_list = server.new_list()
    waiting_list.given(block(2, cases=5), block(3, cases=5), case("a"), case("b"), case("c"))
    return waiting_list


def test_the_board_follows_the_list_and_arrow_keys_cross_it(console, offered):
    page = console(offered)
    first, second = link(page, "Block b2"), link(page, "Block b3")
    first.focus()
    offered.accept("a")
    expect(first).to_contain_text("1 booked · 2 offered")
    page.keyboard.press("ArrowRight")
    expect(second).to_be_focused()


def test_an_update_keeps_the_focus_and_a_half_filled_form(console, offered):
    page = console(offered, "/cases")
    page.get_by_label("Status").select_option("booked")
    page.get_by_label("Search", exact=True).press_sequentially("half a wo")
    offered.given(case("d", surgeon="new to the filters"))
    expect(page.get_by_role("row", name="new to the filters")).to_be_visible()
    page.keyboard.type("rd")
    expect(page.get_by_label("Search", exact=True)).to_have_value("half a word")
    expect(page.get_by_label("Status")).to_have_value("booked")


def test_a_focused_button_never_comes_to_answer_for_another_patient(console, offered):
    page = console(offered, "/queue/phone")
    accept = button(page, "Accept Wed 6 Jan for b")
    accept.focus()
    offered.given(case("urgent", 3), offered.answer("a", "accepted"))
    expect(link(page, "urgent")).to_be_visible()
    expect(accept).to_be_focused()

    offered.decline("b")
    expect(page.locator("[data-gone]")).to_contain_text("Wed 6 Jan")
    page.keyboard.press("Enter")
    expect_toast(page, "Not done")
    assert offered.dates("booking") == {"a": day(2)}


def test_rows_hold_still_under_the_pointer_and_a_double_click_answers_once(console, offered):
    page = console(offered, "/queue/phone")
    button(page, "Accept Wed 6 Jan for a").hover()
    offered.given(event("case.withdrawn", case_id="c"))
    expect(page.locator("#live-state")).to_have_text("Updates waiting")
    expect(page.get_by_role("row")).to_have_count(4)

    page.mouse.down()
    page.mouse.up()
    expect_toast(page, "a accepted")
    page.mouse.down(click_count=2)
    page.mouse.up(click_count=2)
    expect(page.locator("form[aria-busy]")).to_have_count(0)
    assert offered.dates("booking") == {"a": day(2)}


def test_a_form_sends_only_what_was_changed_so_a_colleagues_change_stands(console, offered):
    page = console(offered, "/cases/a")
    button(page, "Record a change of health").click()
    page.get_by_role("dialog").get_by_label("Complex").check()
    offered.given(event("case.changed", case_id="a", urgency=3))
    button(page, "Save and plan again").click()
    expect_toast(page, "The change is recorded")
    record = offered.case("a")["case"]
    assert (record["urgency"], record["complexity"]) == (3, 1)


def test_a_page_that_cannot_be_kept_current_says_so_and_recovers(console, offered):
    page = console(offered)
    page.context.set_offline(True)
    expect(page.get_by_text("Slotwise is not answering")).to_be_visible()
    page.context.set_offline(False)
    expect(page.locator("#live-state")).to_have_text("Live")
    page.context.clear_cookies()
    expect(page.get_by_text("You have been signed out")).to_be_visible()
