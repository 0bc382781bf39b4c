"""One server and one Chromium for all tests; a list and a browser profile of its own for each."""

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.support.access import new_token
from tests.support.browser import DESKTOP, PATIENCE_MS, PHONE, launch, sign_in
from tests.support.server import ServeProcess

expect.set_options(timeout=PATIENCE_MS)


@pytest.fixture(scope="session")
def server(tmp_path_factory):
    with ServeProcess(tmp_path_factory.mktemp("serve") / "data") as process:
        yield process


@pytest.fixture(scope="session")
def browser():
    with sync_playwright() as playwright:
        chromium = launch(playwright)
        yield chromium
        chromium.close()


@pytest.fixture
def new_page(browser, server):
    """Opens pages, and fails the test if a script broke or the security policy blocked anything."""
    contexts, faults = [], []

    def note(message):
        if "Content Security Policy" in message.text:
            faults.append(message.text)

    def open_page(phone=False, **options):
        context = browser.new_context(
            base_url=server.url, viewport=PHONE if phone else DESKTOP, locale="en-GB", **options
        )
        context.set_default_timeout(PATIENCE_MS)
        context.on("weberror", lambda error: faults.append(str(error.error)))
        context.on("console", note)
        contexts.append(context)
        return context.new_page()

    yield open_page
    for context in contexts:
        context.close()
    assert faults == []


@pytest.fixture
def console(new_page, server):
    """Opens a page of a list's console, signed in as a coordinator of that list alone."""

    def open_console(waiting_list, path=""):
        page = new_page()
        sign_in(page, new_token(server, "coordinator", [waiting_list.id])["token"])
        page.goto(f"/console/lists/{waiting_list.id}{path}")
        return page

    return open_console
