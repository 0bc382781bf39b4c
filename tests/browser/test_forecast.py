from playwright.sync_api import expect

from tests.support.browser import PHONE, assert_accessible, button, link
from tests.support.server import block, case, day, event


def test_a_manager_compares_more_beds_and_mends_a_mistake(server, console):
    waiting_list = server.new_list()
    waiting_list.given(
        event("resource.set", resource="ward", capacity=2),
        *(block(1 + 7 * n, cases=8, surgeon="Hip team") for n in range(5)),
        *(case(f"c{n}", listed=day(-1 - n), needs=["ward:3d"]) for n in range(40)),
    )
    page = console(waiting_list, f"/forecast?until={day(56)}&bands=soon")
    expect(page.locator("main").get_by_role("alert")).to_contain_text("Weeks waited: ")
    page.get_by_label("Weeks waited").fill("6")
    page.get_by_label("How many more").fill("4")
    button(page, "Forecast").click()
    expect(page.locator("#scenarios")).to_contain_text("Resources: ward +4")
    expect(page.get_by_label("How many more")).to_have_value("4")

    link(page, "Over 6 weeks").click()
    link(page, "By urgency").click()
    expect(page.get_by_role("img", name="Routine, by week: 0 over 6 weeks today")).to_be_visible()
    for summary in page.locator("summary").all():
        summary.click()
    page.set_viewport_size(PHONE)
    assert page.evaluate("document.documentElement.scrollWidth") <= PHONE["width"]
    assert_accessible(page)
