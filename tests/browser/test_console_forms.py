"""Signing in, setting a list up, and what a form does when the answer is no."""

import uuid

from playwright.sync_api import expect

from tests.support.browser import assert_accessible, button, expect_toast, link, sign_in
from tests.support.server import WaitingList, block, case, day


def test_an_admin_creates_a_list_its_weekly_blocks_and_its_first_case(server, new_page):
    taken = server.new_list(timezone="Asia/Tokyo")
    waiting_list = WaitingList(server.http, f"t-{uuid.uuid4().hex[:12]}")
    page = new_page(timezone_id="Europe/Berlin")
    dialog = page.get_by_role("dialog")
    page.goto("/console/lists")
    page.get_by_label("Access token").fill(server.token)
    button(page, "Sign in").click()
    page.wait_for_url("**/console/lists")

    button(page, "Create a list").click()
    dialog.get_by_label("Name").fill(taken.id)
    button(dialog, "Create list").click()
    expect(dialog.get_by_role("alert")).to_be_focused()
    assert taken.get("")["timezone"] == "Asia/Tokyo"
    dialog.get_by_label("Name").fill(waiting_list.id)
    button(dialog, "Create list").click()
    link(page, "Add theatre time").click()
    page.wait_for_url("**/blocks")
    assert waiting_list.get("")["timezone"] == "Europe/Berlin"
    assert waiting_list.get("")["outcomes"] == "recorded"
    assert waiting_list.get("")["planner"] == "mappo"

    button(page, "Add blocks").click()
    dialog.get_by_label("Date", exact=True).fill(day(1))
    dialog.get_by_label("Repeat until").fill(day(14))
    dialog.get_by_label("Monday").check()
    dialog.get_by_label("Thursday").check()
    button(dialog, "Add").click()
    expect(dialog.get_by_role("alert")).to_contain_text("A block needs minutes, cases or both")
    dialog.get_by_label("Most cases").fill("4")
    button(dialog, "Add").click()
    expect_toast(page, "Blocks added: 4")
    dates = [each["date"] for each in waiting_list.get("/blocks")["blocks"]]
    assert dates == [day(3), day(7), day(10), day(14)]

    page.goto(f"/console/lists/{waiting_list.id}/cases")
    button(page, "Add a case").click()
    dialog.get_by_label("Case id").fill("2027/0042 #1")
    dialog.get_by_label("Soon").check()
    dialog.get_by_label("Monday").check()
    button(dialog, "Add case").click()
    expect(page.get_by_role("heading", level=1)).to_have_text("Case 2027/0042 #1")
    assert waiting_list.case("2027/0042 #1")["case"]["preferred"] == ["mon"]


def test_a_wrong_setting_is_shown_at_its_field_and_nothing_typed_is_lost(server, console):
    waiting_list = server.new_list(target_days={"1": 200}, max_declines=2)
    page = console(waiting_list, "/settings")
    page.get_by_label("Urgent longest wait, in days").fill("14")
    page.get_by_label("Declines before review").fill("")
    page.get_by_label("Time zone").fill("Mars/Olympus")
    button(page, "Save settings").click()
    link(page, "Time zone: Must be an IANA time zone").click()
    expect(page.get_by_label("Time zone")).to_be_focused()
    assert_accessible(page)

    page.get_by_label("Time zone").fill("Europe/London")
    page.keyboard.press("Enter")
    expect_toast(page, "The settings are saved")
    expect(page.get_by_label("Urgent longest wait, in days")).to_have_value("14")
    saved = waiting_list.get("")
    assert (saved["target_days"], saved["max_declines"]) == ({"1": 200, "2": 90, "3": 14}, None)


def test_an_override_cannot_take_a_place_that_has_just_gone(server, console):
    waiting_list = server.new_list()
    waiting_list.given(block(1), block(2), case("a"))
    page = console(waiting_list, "/cases/a")
    dialog = page.get_by_role("dialog")
    button(page, "Book… Wed 6 Jan").click()
    dialog.get_by_label("The patient asked").check()
    waiting_list.given(case("b"))
    button(dialog, "Book").click()
    expect(dialog.get_by_role("alert")).to_contain_text("the theatre time is full")
    assert waiting_list.dates("offer") == {"a": day(1), "b": day(2)}


def test_a_drafted_date_can_be_changed_then_accepted_and_pinned(server, console):
    waiting_list = server.new_list(approval="manual")
    waiting_list.given(block(1), block(2), case("a.1", unavailable=[day(8), day(10)]))
    page = console(waiting_list, "/queue/drafts")
    link(page, "Change the date for a.1").click()
    page.wait_for_url("**/cases/a.1#other-dates")
    button(page, "Offer instead Wed 6 Jan").click()
    expect_toast(page, "Offered Wed 6 Jan")

    button(page, "Patient’s link…").click()
    expect(page.get_by_label("Link", exact=True)).to_have_value(
        waiting_list.get("/cases/a.1/link")["url"]
    )
    page.keyboard.press("Escape")
    for name, done in [("Accept", "accepted"), ("Pin this", "pinned"), ("Remove Tue", "free")]:
        button(page, name).click()
        expect_toast(page, done)
    saved = waiting_list.case("a.1")
    assert (saved["booking"]["date"], saved["pinned"]) == (day(2), True)
    assert saved["case"]["unavailable"] == [day(10)]

    page.get_by_label("Your question").fill("Why not sooner?")
    button(page, "Ask").click()
    expect(page.locator("#answer")).to_contain_text("a.1")


def test_a_case_in_review_is_planned_again_once_it_is_reviewed(server, console):
    waiting_list = server.new_list(max_declines=1)
    waiting_list.given(block(1), block(2), case("a"))
    waiting_list.decline("a")
    page = console(waiting_list, "/queue")
    button(page, "Mark as reviewed a").click()
    expect(page.get_by_text("Nothing to review")).to_be_visible()
    assert waiting_list.dates("offer") == {"a": day(2)}


def test_an_import_asks_for_unknown_columns_and_words_and_remembers_them(server, console):
    waiting_list = server.new_list()
    page = console(waiting_list, "/files")
    file = {"name": "c.csv", "mimeType": "text/csv", "buffer": b"Zed,urgency\nx1,Purple\n"}
    preview = page.locator("#preview")
    page.get_by_label("Cases", exact=True).set_input_files(file)
    button(page, "Preview").click()
    preview.get_by_label("Case id").select_option("Zed")
    button(preview.get_by_role("group", name="Which urgency is “Purple”?"), "Urgent").click()
    preview.get_by_label("Save these choices").fill("Ward list")
    button(preview, "Import").click()
    expect(preview).to_contain_text("Imported: 1 new case")
    assert waiting_list.case("x1")["urgency"] == 3

    page.reload()
    page.get_by_label("Saved choices").select_option("Ward list")
    page.get_by_label("Cases", exact=True).set_input_files(file)
    button(page, "Preview").click()
    expect(preview).to_contain_text("0 new, 0 changed, 1 unchanged")


def test_a_token_is_shown_once_and_stops_working_when_revoked(server, new_page):
    page, name = new_page(), f"Ward {uuid.uuid4().hex[:6]}"
    dialog = page.get_by_role("dialog")
    sign_in(page, server.token)
    page.goto("/console/tokens")
    button(page, "Create a token").click()
    dialog.get_by_label("Name").fill(name)
    button(dialog, "Create token").click()
    expect(page.get_by_label("The new token")).to_be_visible()
    headers = {"Authorization": f"Bearer {page.get_by_label('The new token').input_value()}"}
    grants = server.http.get("/v1/me", headers=headers).json()["grants"]
    assert grants == [{"role": "coordinator", "lists": None}]
    button(dialog, "Close").click()
    expect(page.get_by_label("The new token")).to_have_value("")

    button(page, f"Revoke… {name}").click()
    button(dialog, "Revoke").click()
    expect_toast(page, "The token is revoked")
    assert server.http.get("/v1/me", headers=headers).status_code == 401
    button(page, "Sign out").click()
    page.wait_for_url("**/sign-in")


def test_a_pasted_token_signs_in_and_leads_to_the_page_that_was_wanted(server, new_page):
    page = new_page()
    page.goto("/sign-in?next=/v1/me")
    page.get_by_label("Access token").fill(f" {server.token} ")
    page.keyboard.press("Enter")
    page.wait_for_url(f"{server.url}/v1/me", wait_until="commit")
    assert page.request.get("/v1/me").json()["name"] == "admin"
