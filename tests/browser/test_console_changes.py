"""No date is lost unseen: a preview before, a task after, and a truthful confirmation."""

import pytest
from playwright.sync_api import expect

from tests.support.browser import (
    PHONE,
    assert_accessible,
    button,
    expect_toast,
    link,
    question,
    row,
)
from tests.support.console import full_morning, swap
from tests.support.server import block, case, day, event


@pytest.fixture
def booked(server):
    return full_morning(server)


def starts(waiting_list):
    return {id: c["booking"]["start"] for id, c in waiting_list.cases().items() if c["booking"]}


def test_a_longer_case_shows_who_moves_and_each_then_waits_to_be_told(console, booked):
    page = console(booked, "/cases/a")
    button(page, "Change the details").click()
    page.locator("#edit-minutes").fill("90")
    before = starts(booked)
    button(page.locator("#edit"), "Save").click()
    expect(question(page)).to_contain_text("1 patient would lose their date")
    affected = question(page).get_by_role("rowheader").all_text_contents()
    page.set_viewport_size(PHONE)
    assert_accessible(page)
    button(question(page), "Go back").click()
    expect(page.locator("#edit-minutes")).to_have_value("90")
    assert starts(booked) == before

    button(page.locator("#edit"), "Save").click()
    button(question(page), "Make the change").click()
    expect_toast(page, "must be told")
    after = starts(booked)
    assert {id for id in before if before[id] != after.get(id)} == set(affected)
    (loser,) = before.keys() - after.keys()
    link(page, "See whom to tell").click()
    expect(row(page, loser).locator("[data-label=Had]")).to_contain_text("Wed 6 Jan")
    button(page, f"No answer from {loser}").click()
    expect(row(page, loser)).to_contain_text("1 call with no answer")
    button(page, f"Mark as told {loser}").click()
    expect_toast(page, f"{loser} is marked as told")
    assert {task["case_id"] for task in booked.get("/to-tell")["cases"]} == {*affected} - {loser}


def test_a_block_asks_again_if_the_list_changed_and_keeps_a_colleagues_edit(console, booked):
    booked.given(event("case.withdrawn", case_id="c"))
    page = console(booked, "/blocks/b2")
    button(page, "Change").click()
    page.locator("#edit-start").fill("13:00")
    button(page.locator("#edit"), "Save").click()
    expect(row(question(page), "b")).to_contain_text("14:00")
    booked.given(block(2, room="T1", start="08:30", minutes=200), case("late", minutes=60))
    booked.accept("late")
    button(question(page), "Make the change").click()
    expect(question(page)).to_contain_text("New or different: late")
    assert starts(booked)["a"] == "08:30"
    button(question(page), "Make the change").click()
    expect_toast(page, "went from 180 to 200")
    assert starts(booked) == {"a": "13:00", "b": "14:00", "late": "15:00"}
    assert booked.get("/blocks")["blocks"][0]["minutes"] == 200


def test_settings_and_a_surgeons_day_show_who_first(console, booked):
    page, before = console(booked, "/settings"), starts(booked)
    page.get_by_label("Minutes between cases").fill("20")
    button(page, "Save settings").click()
    expect(row(question(page), "c")).to_contain_text("No date")
    page.keyboard.press("Escape")
    expect_toast(page, "Nothing was changed")

    link(page, "Blocks").click()
    button(page, "Limit a surgeon’s day").click()
    for name, value in {"surgeon": "Hip team", "date": day(2), "minutes": "0"}.items():
        page.locator(f"#surgeon-day-{name}").fill(value)
    button(page, "Save limit").click()
    expect(question(page)).to_contain_text("3 patients would lose their date")
    assert starts(booked) == before


def test_an_import_shows_who_first(console, booked):
    page, before = console(booked, "/files"), starts(booked)
    file = {
        "name": "c.csv",
        "mimeType": "text/csv",
        "buffer": b"case_id,urgency,minutes\nc,routine,90",
    }
    page.get_by_label("Cases", exact=True).set_input_files(file)
    button(page, "Preview").click()
    expect(page.locator("#preview")).to_contain_text("1 patient would lose their date")
    assert starts(booked) == before
    button(page.locator("#preview"), "Import").click()
    expect(page.locator("#preview")).to_contain_text("1 patient must be told")


def test_a_form_does_not_overwrite_what_a_colleague_saved_while_it_was_open(console, booked):
    page = console(booked, "/cases/a")
    dialog = page.locator("#health")
    button(page, "Record a change of health").click()
    dialog.get_by_label("Soon").check()
    booked.given(event("case.changed", case_id="a", urgency=3))
    button(dialog, "Save").click()
    expect(dialog.get_by_role("alert")).to_contain_text("went from Routine to Urgent")
    assert booked.case("a")["urgency"] == 3
    button(dialog, "Save").click()
    expect_toast(page, "The change is recorded")
    assert booked.case("a")["urgency"] == 2

    page.goto(f"/console/lists/{booked.id}/blocks/b2")
    button(page, "Change").click()
    booked.given(event("block.cancelled", block_id="b2"))
    button(page.locator("#edit"), "Save").click()
    expect(page.locator("#edit").get_by_role("alert")).to_contain_text("has been removed")
    assert "b2" not in [each["block_id"] for each in booked.get("/blocks")["blocks"]]


def test_a_lost_reply_is_found_out_or_said_to_be_unknown_and_never_counts_twice(server, console):
    waiting_list = server.new_list()
    waiting_list.given(block(2, cases=2), case("a"), case("b"))
    page = console(waiting_list, "/queue/phone")

    def lose_reply(route):
        route.fetch()
        route.abort()

    page.route("**/events?wait=true*", lose_reply, times=1)
    button(page, "Accept Wed 6 Jan for a").click()
    expect_toast(page, "a is now booked for Wed 6 Jan")

    page.route("**/events?wait=true*", lose_reply, times=3)
    button(page, "No answer from b").click()
    expect_toast(page, "It is not known whether this was saved")
    button(page, "Send it again").click()
    expect_toast(page, "The call is recorded")
    expect(row(page, "b")).to_contain_text("1 call with no answer")


def test_a_swap_is_shown_and_decided_whole_on_the_urgent_patients_page(server, console):
    waiting_list = swap(server)
    page = console(waiting_list, "/cases/urgent")
    expect(page.locator("#standing .partners")).to_contain_text("routine")
    expect(page.locator("#standing .partners")).to_contain_text("25 days later")
    button(page, "Approve both").click()
    expect_toast(page, "Approved Wed 6 Jan for urgent and Sun 31 Jan for routine")
    expect(page.locator("#standing .partners")).to_contain_text("has not answered")
    assert waiting_list.dates("offer") == {"urgent": day(2), "routine": day(27)}


def test_an_approval_says_how_many_offers_really_went_out(server, console):
    waiting_list = server.new_list(approval="manual")
    waiting_list.given(block(1), block(2, cases=2), block(3, cases=2), *map(case, "abc"))
    page = console(waiting_list, "/queue/drafts")
    button(page, "Pause").click()
    waiting_list.given(event("block.cancelled", block_id="b2"))
    button(page, "Approve all 3").click()
    expect_toast(page, "Only 1 of the 3 offers went out")
    assert waiting_list.dates("offer") == {"a": day(1)}
