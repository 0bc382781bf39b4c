"""A manager tries a shadow planner, and goes back from a list's own weights."""

from dataclasses import replace

from playwright.sync_api import expect

from slotwise.hosting.weights import promote
from slotwise.marl.weights import shipped
from tests.support.browser import PHONE, assert_accessible, button, expect_toast, link, row
from tests.support.console import MARKUP
from tests.support.server import block, case, until


def test_a_manager_compares_two_planners_and_opens_a_case_on_which_they_differ(server, console):
    ward = server.new_list()
    ward.given(block(2), block(9), case(f"c/{MARKUP}"), case("urgent", 3))
    own = replace(shipped("general"), scores={f"wait{MARKUP}": 4.5, f"wait{MARKUP}_before": 6})
    promote(server.url, ward.id, server.token, own, replaces=None)
    page = console(ward, "/planners")

    page.get_by_label("Shadow planner").select_option("lookahead")
    button(page, "Save").click()

    until(lambda: ward.get("/shadow")["days"], 300)
    expect(row(page, "Urgent patients’ wait")).to_contain_text(
        "9.0 days 2.0 days", use_inner_text=True
    )
    expect(page.locator("#weights")).to_contain_text(f"Wait{MARKUP}: 4.5 (those replaced: 6)")
    page.set_viewport_size(PHONE)
    assert_accessible(page)
    assert page.evaluate("document.documentElement.scrollWidth") <= PHONE["width"]
    button(page, "Go back to these").click()
    expect_toast(page, "The standard weights are in force")
    assert ward.get("/weights")["in_force"] == 0
    link(page, f"c/{MARKUP}").click()
    expect(page.locator("h1")).to_contain_text(f"c/{MARKUP}")
