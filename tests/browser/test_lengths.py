"""A coordinator imports a theatre log, and decides which lengths to plan with."""

from playwright.sync_api import expect

from tests.support.browser import PHONE, assert_accessible, button, expect_toast, link
from tests.support.server import block, case

LOG = "Procedure,Planned,Took\nhip,60,-5\n" + "".join(f"hip,60,{n}\n" for n in range(60, 121))


def test_a_coordinator_imports_a_log_and_keeps_either_length(server, console):
    waiting_list = server.new_list()
    hips = (case(case_id, procedure="hip", minutes=60) for case_id in "abc")
    waiting_list.given(block(2, start="08:00", minutes=170), *hips)
    page = console(waiting_list, "/lengths")
    page.set_viewport_size(PHONE)
    file = {"name": "log.csv", "mimeType": "text/csv", "buffer": LOG.encode()}
    page.get_by_label("CSV or Excel file").set_input_files(file)
    page.get_by_label("Actual minutes").select_option("Took")
    expect(page.locator("#history-found")).to_contain_text("61 operations to learn from")
    button(page, "Import the log").click()
    expect_toast(page, "Imported 61 new operations, and left out 1 row")
    button(page, "Plan with the estimates").click()
    expect_toast(page, "now planned with their estimates")
    assert page.evaluate("document.documentElement.scrollWidth") <= PHONE["width"]
    assert_accessible(page)

    link(page, "Board").click()
    expect(page.locator(".finish")).to_contain_text("Ends about 11:0")
    expect(page.locator(".finish .warn")).to_contain_text("% overrun risk")
    page.goto(f"/console/lists/{waiting_list.id}/cases/c")
    assert waiting_list.case("c")["minutes"] > 80
    button(page, "Plan with this length").click()
    expect_toast(page, "c is planned with its own length")
    assert waiting_list.case("c")["minutes"] == 60
    button(page, "Follow the list’s setting").click()
    expect_toast(page, "follows the list’s setting")
    assert waiting_list.case("c")["minutes"] > 80
