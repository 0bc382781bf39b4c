"""Every page and dialog passes axe, fits a phone, and shows names as text."""

import pytest
from playwright.sync_api import expect

from tests.support.browser import DESKTOP, PHONE, assert_accessible, sign_in
from tests.support.console import COORDINATORS_PAGES, PAGES, busy_list


@pytest.fixture(scope="module")
def waiting_list(server):
    return busy_list(server, planner="mappo")


def inspect(page):
    assert_accessible(page)
    page.set_viewport_size(PHONE)
    assert page.evaluate("document.documentElement.scrollWidth") <= PHONE["width"], page.url
    assert_accessible(page)
    page.set_viewport_size(DESKTOP)
    expect(page.locator("main img")).to_have_count(0)


@pytest.mark.timeout(1200)
def test_every_page_is_accessible_on_a_desktop_and_a_phone(server, new_page, waiting_list):
    page, checked = new_page(), set()
    sign_in(page, server.token)
    paths = [f"/console/lists/{waiting_list.id}{path}" for path in PAGES | COORDINATORS_PAGES]
    paths += [f"/console/lists/{server.new_list().id}", "/console/lists/none"]
    for path in [*paths, "/console/lists", "/console/tokens", "/console/audit"]:
        page.goto(path)
        inspect(page)
        for dialog in page.locator("dialog").all():
            if (title := dialog.locator("h2").text_content()) not in checked:
                checked.add(title)
                dialog.evaluate("dialog => dialog.showModal()")
                assert_accessible(page)
                page.keyboard.press("Escape")
    assert "Book without an offer" in checked
