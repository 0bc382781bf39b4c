"""Outcomes on the day's list, and putting a mistake right."""

from playwright.sync_api import expect

from tests.support.browser import button, expect_toast, link, question, row
from tests.support.console import full_morning
from tests.support.server import block, case, day, event, override


def test_outcomes_are_recorded_on_the_days_list_and_what_is_left_is_a_task(server, console):
    waiting_list = full_morning(server, outcomes="recorded")
    waiting_list.tick(2, "12:00")
    page = console(waiting_list, f"/days/{day(2)}")
    page.get_by_label("Minutes that a took").fill("75")
    page.get_by_role("button", name="Done a", exact=True).click()
    expect(row(page, "1. a")).to_contain_text("Done in 75 min")
    expect(row(page, "1. a")).to_contain_text("08:30")
    button(page, "Not done… b").click()
    button(page, "There was no bed").click()
    expect_toast(page, "b is now offered")
    expect(row(page, "2. b")).to_contain_text("Not done There was no bed")

    waiting_list.tick(3)
    page.goto(f"/console/lists/{waiting_list.id}/queue/outcomes")
    expect(page.get_by_role("rowheader")).to_have_count(1)
    page.get_by_role("button", name="Done c", exact=True).click()
    expect(page.get_by_text("No outcome is awaited")).to_be_visible()
    assert waiting_list.case("a")["actual_minutes"] == 75


def test_an_assumed_completion_is_corrected_the_next_morning_with_the_wait_kept(server, console):
    waiting_list = full_morning(server)
    before = waiting_list.case("b")
    waiting_list.tick(3)
    page = console(waiting_list)
    link(page, "Past theatre lists").click()
    expect(row(page, "2. b")).to_contain_text("Assumed done")
    button(page, "Not done… b").click()
    button(page, "The patient did not attend").click()
    expect(row(page, "2. b")).to_contain_text("did not attend")
    after = waiting_list.case("b")
    assert (after["status"], after["listed"]) == ("offered", before["listed"])


def test_an_answer_on_the_wrong_row_is_undone_and_a_place_that_has_gone_is_admitted(
    server, console
):
    waiting_list = server.new_list()
    waiting_list.given(block(2), case("a"), case("b"))
    page = console(waiting_list, "/queue/phone")
    for answer in ("Decline", "Accept"):
        button(page, f"{answer} Wed 6 Jan for a").click()
        button(page.locator("#toast"), "Undo").click()
        expect_toast(page, "Undone. a is now offered Wed 6 Jan")
        assert (waiting_list.dates("offer"), waiting_list.dates("booking")) == ({"a": day(2)}, {})

    button(page, "Decline Wed 6 Jan for a").click()
    expect_toast(page, "a declined")
    waiting_list.given(override("b", "b2"))
    button(page.locator("#toast"), "Undo").click()
    expect_toast(page, "has gone")
    expect_toast(page, "a now has no date")


def test_a_withdrawal_has_a_reason_and_is_undone_from_the_history(server, console):
    waiting_list = full_morning(server)
    before = waiting_list.case("a")
    page = console(waiting_list, "/cases/a")
    button(page, "Mark as completed").click()
    expect(page.locator("#complete")).to_contain_text("6 January 2027, which is still to come")
    page.keyboard.press("Escape")
    button(page, "Withdraw from the list").click()
    page.get_by_label("Treated elsewhere").check()
    button(page.locator("#withdraw"), "Withdraw").click()
    expect(page.locator("#standing")).to_contain_text("Treated elsewhere")
    button(page.locator("#history"), "Undo").first.click()
    expect_toast(page, "Undone. a is now booked for Wed 6 Jan at 08:30")
    assert waiting_list.case("a")["booking"] == before["booking"]


def test_adding_a_closed_id_reinstates_it_and_a_declined_date_can_be_released(server, console):
    waiting_list = server.new_list()
    waiting_list.given(case("a", 2, listed=day(-72)), event("case.withdrawn", case_id="a"))
    page = console(waiting_list, "/cases")
    button(page, "Add a case").click()
    page.get_by_label("Case id").fill("a")
    page.get_by_role("dialog").get_by_label("Soon").check()
    button(page, "Add case").click()
    expect(question(page)).to_contain_text("was due on Fri 22 Jan")
    button(question(page), "Reinstate it").click()
    expect_toast(page, "The case is reinstated")
    assert waiting_list.case("a")["due"] == day(18)

    waiting_list.given(block(2))
    waiting_list.decline("a")
    page.reload()
    button(page, "Release Wed 6 Jan").click()
    expect_toast(page, "a is now offered Wed 6 Jan")
