"""Finding Chromium, checking a page with axe, and working it by keyboard alone."""

import os
import re
import shutil
from pathlib import Path

from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect, sync_playwright

DESKTOP = {"width": 1360, "height": 900}
# The narrowest that WCAG asks a page to fit.
PHONE = {"width": 320, "height": 740}
PATIENCE_MS = 60_000

_NAMES = ("chromium", "chromium-browser", "google-chrome", "google-chrome-stable")
_MAC = "/Applications/Google Chrome.app/Contents/MacOS/Google Chrome"
_MAX_TABS = 200


def find_chromium(playwright):
    if named := os.environ.get("SLOTWISE_CHROMIUM"):
        return shutil.which(named)
    places = (*_NAMES, _MAC, playwright.chromium.executable_path)
    return next(filter(None, map(shutil.which, places)), None)


def launch(playwright):
    path = find_chromium(playwright)
    if path is None:
        raise SystemExit("Chromium was not found. Install it, or name it in SLOTWISE_CHROMIUM.")
    return playwright.chromium.launch(
        executable_path=Path(path), args=["--disable-gpu", "--disable-quic", "--no-proxy-server"]
    )


def sign_in(page, token):
    page.request.post("/sign-in", form={"token": token}, max_redirects=0)


def assert_accessible(page):
    """No fault of any impact, which is stricter than no serious one."""
    if not page.evaluate("'axe' in window"):
        page.evaluate(Axe().axe_script)
    violations = page.evaluate("axe.run({resultTypes: ['violations']}).then(r => r.violations)")
    faults = [(v["impact"], v["id"], [node["html"] for node in v["nodes"][:3]]) for v in violations]
    assert faults == [], f"{page.url}: {faults}"


def tab_to(page, locator):
    """Reach the element with the Tab key, or with Shift+Tab if it lies behind."""
    locator.wait_for()
    direction = """target => target === document.activeElement ? null
        : target.compareDocumentPosition(document.activeElement) & Node.DOCUMENT_POSITION_FOLLOWING
        ? "Shift+Tab" : "Tab" """
    for _ in range(_MAX_TABS):
        if (key := locator.evaluate(direction)) is None:
            return
        page.keyboard.press(key)
    raise AssertionError(f"the keyboard cannot reach {locator}")


def press(page, locator, key="Enter"):
    tab_to(page, locator)
    page.keyboard.press(key)


def button(scope, name):
    return scope.get_by_role("button", name=name)


def link(scope, name):
    return scope.get_by_role("link", name=name)


def row(scope, case_id):
    """The table row that this id heads."""
    return scope.get_by_role("row", name=re.compile(rf"^{re.escape(case_id)}\b"))


def question(page):
    """What the console asks before it goes on."""
    return page.locator("#asking")


def expect_toast(page, text):
    """The console says this once an action is done and the page has caught up with it."""
    expect(page.locator("#toast")).to_contain_text(text)


if __name__ == "__main__":
    with sync_playwright() as driver:
        raise SystemExit(find_chromium(driver) is None)
