"""A coordinator asks about a case, for themselves and for the patient on the phone."""

from playwright.sync_api import expect

from tests.support.browser import PHONE, assert_accessible, button
from tests.support.server import block, case


def test_a_coordinator_learns_the_likely_date_and_who_is_ahead(server, console):
    waiting_list = server.new_list(horizon_days=7)
    waiting_list.given(*(block(offset) for offset in range(2, 60, 7)))
    waiting_list.given(case("first"), case("<b>second</b>"), case("W01645"))
    page = console(waiting_list, "/cases/W01645")
    page.set_viewport_size(PHONE)
    expect(page.locator("#likely")).to_contain_text("Likely around Wed")

    def ask(question):
        page.get_by_label("Your question").fill(question)
        button(page, "Ask").click()
        return expect(page.locator("#answer"))

    ask("When is she likely to be done?").to_contain_text("It is most likely around Wed")
    ask("whos ahead of her").to_contain_text("nearest first: <b>second</b> and first")
    assert_accessible(page)
    page.get_by_role("radio", name="The patient").check()
    ask("whos ahead of her").to_contain_text("you have 2 patients ahead of you")
    expect(page.locator("#answer")).not_to_contain_text("second")
