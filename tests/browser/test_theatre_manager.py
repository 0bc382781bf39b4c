"""A theatre manager records leave, extends a timetable, and holds the planning meeting."""

from playwright.sync_api import expect

from tests.support.browser import assert_accessible, button, expect_toast, link, question
from tests.support.console import full_morning
from tests.support.server import block, case, day, event


def test_leave_is_previewed_shown_and_removed_and_a_timetable_is_extended(server, console):
    ward = full_morning(server, timezone="Europe/London")
    page = console(ward, "/closures")
    dialog = page.locator("dialog[open]")
    for offset in (20, 2):
        button(page, "Add leave or a closure").click()
        dialog.get_by_label("First day").fill(day(offset))
        dialog.get_by_label("Last day").fill(day(offset + 1))
        dialog.get_by_label("Surgeon").select_option("Hip team")
        button(dialog, "Save").click()
        if offset == 20:
            expect_toast(page, "The closure is saved")
    button(question(page), "Make the change").click()
    expect_toast(page, "3 patients must be told")
    page.locator("#holidays tr", has_text="Good Friday").get_by_role("button").click()
    expect_toast(page, "Everything is closed on")
    assert len(ward.get("/closures")["closures"]) == 3
    link(page, "Board").click()
    link(page, "Hip team is away").first.click()
    button(page, "Remove").first.click()
    expect_toast(page, "The closure is removed")

    weekly = {"room": "T2", "cases": 2, "date": day(1), "until": day(8)}
    first, _ = server.http.post(f"{ward.path}/blocks", json=weekly).json()["block_ids"]
    ward.given(event("block.cancelled", block_id=first))
    link(page, "Timetables").click()
    assert_accessible(page)
    link(page, "T2: Tue").click()
    button(page, "Extend or end").click()
    dialog.get_by_label("Repeat until").fill(day(15))
    button(dialog, "Save").click()
    expect_toast(page, "last date is saved")
    button(page, "Change from a date on").click()
    dialog.get_by_label("Date", exact=True).fill(day(10))
    dialog.get_by_label("Most cases").fill("5")
    assert_accessible(page)
    button(dialog, "Save").click()
    expect_toast(page, "The timetable is saved")
    own = {b["date"]: b["cases"] for b in ward.get("/blocks")["blocks"] if b["room"] == "T2"}
    assert own == {day(8): 2, day(15): 5}


def test_a_meeting_hands_a_block_over_and_orders_approves_and_locks_its_list(server, console):
    ward = server.new_list(approval="manual")
    morning = {"room": "T1", "start": "08:00", "minutes": 120}
    ward.given(
        block(2, surgeon="Hip team", **morning),
        block(3, surgeon="Knee team", **morning),
        *(case(case_id, minutes=60, surgeon="Hip team") for case_id in "abcd"),
    )
    page = console(ward)
    expect(page.locator(".block").first).to_contain_text("120 min drafted")
    expect(page.locator(".figures li", has_text="Off target")).to_contain_text("50%")
    link(page, "Meeting").click()
    expect(page.locator(".meeting")).to_contain_text("100% drafted")
    assert_accessible(page)
    button(page, "Hand to Hip team").click()
    expect_toast(page, "The block is now for Hip team")

    link(page, "Review 2 proposed lists").click()
    button(page, "Reorder").click()
    dialog = page.locator("dialog[open]")
    dialog.get_by_label("a, Hip team").fill("3")
    assert_accessible(page)
    button(dialog, "Approve in this order").click()
    expect_toast(page, "The order is saved")
    assert [ward.case(case_id)["offer"]["start"] for case_id in "ba"] == ["08:00", "09:00"]
    button(page, "Lock").click()
    button(dialog, "Lock").click()
    expect_toast(page, "The list is locked")
    link(page, "Next proposed list").click()
    button(page, "Approve this list").click()
    expect_toast(page, "The list is approved")
    loads = [each["load"] for each in ward.get("/meeting")["blocks"]]
    assert [(load["offered"], load["is_locked"]) for load in loads] == [(120, True), (120, False)]

    far = {"add": [{"block_id": "far", "date": day(300), "cases": 1}]}
    (note,) = server.http.post(f"{ward.path}/what-if", json=far).json()["notes"]
    assert "beyond the horizon" in note
