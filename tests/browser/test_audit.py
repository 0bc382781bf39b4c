"""An auditor's visit, and a form that outlives its session."""

import re
from pathlib import Path

from playwright.sync_api import expect

from tests.support.access import as_role, new_token
from tests.support.browser import assert_accessible, button, expect_toast, link, sign_in
from tests.support.server import block, case, event


def test_an_auditor_follows_one_case_and_exports_just_that(server, new_page):
    ward = server.new_list(approval="manual")
    ward.given(block(2), case("a", minutes=10), case("other"))
    approval = event("draft.approved", draft_id=ward.get("/draft")["draft_id"])
    as_role(server, ward, "coordinator", "Approver").given(approval)
    ward.accept("a")
    ward.given(*(event("case.changed", case_id="a", minutes=n) for n in range(11, 36)))
    as_role(server, ward, "integration", "Theatres").given(event("block.cancelled", block_id="b2"))
    page = new_page()
    sign_in(page, new_token(server, "auditor", [ward.id])["token"])
    page.goto(f"/console/lists/{ward.id}/cases")

    link(page, "Audit").click()
    page.get_by_label("Case id").fill("a")
    button(page, "Filter").click()

    page.wait_for_url(re.compile("case_id=a"))
    for said in ("Approver.*Draft approved", "Theatres.*Block cancelled", "minutes: 10 → 11"):
        expect(page.get_by_role("row", name=re.compile(said))).to_have_count(1)
    with page.expect_download() as download:
        link(page, "Export as CSV").click()
    exported = Path(download.value.path()).read_text()
    assert "block.cancelled" in exported
    assert ",other," not in exported
    link(page, "Its full record").click()
    expect(page.get_by_role("row").nth(1)).to_contain_text("The case was listed")
    assert_accessible(page)
    link(page, "Case a").click()
    expect(page.locator("#history li").last).to_contain_text("The case was listed")
    expect(page.locator("main button:visible")).to_have_text(["Ask"])


def test_a_form_saves_after_signing_in_again_in_another_tab(server, console):
    ward = server.new_list()
    page = console(ward, "/settings")
    page.get_by_label("Hours to answer").fill("72")
    page.context.clear_cookies()
    button(page, "Save settings").click()
    expect(page.locator("main")).to_contain_text("Sign in again in another tab")

    other = page.context.new_page()
    other.goto("/sign-in")
    other.locator("[name=token]").fill(new_token(server, "coordinator", [ward.id], "Back")["token"])
    other.keyboard.press("Enter")
    other.wait_for_url(re.compile("/console"))
    button(page, "Save settings").click()

    expect_toast(page, "The settings are saved")
    assert ward.get("")["offer_hours"] == 72
    expect(page.locator(".who")).to_contain_text("Back")


def test_a_page_that_is_not_live_acts_under_the_new_session_and_marks_expired_tokens(
    server, new_page
):
    old = new_token(server, "viewer", expires_days=1e-12)["token_id"]
    page = new_page()
    sign_in(page, server.token)
    page.goto("/console/tokens")
    token = page.locator(f'tr[data-key="{old}"]')
    expect(token).to_contain_text("Expired")

    sign_in(page, server.token)
    button(token, "Revoke").click()
    button(page.get_by_role("dialog"), "Revoke").click()

    expect_toast(page, "The token is revoked")
