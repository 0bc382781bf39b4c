"""A field that is only declared has its place in the console."""

import pytest
from playwright.sync_api import expect

from tests.support.browser import assert_accessible, button, expect_toast
from tests.support.extended import VALUES, new_values, serve_with_new_fields


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with serve_with_new_fields(tmp_path_factory.mktemp("extended")) as process:
        yield process


def test_a_new_field_is_added_shown_and_changed(server, console):
    waiting_list = server.new_list()
    page = console(waiting_list, "/cases")
    dialog = page.get_by_role("dialog")
    button(page, "Add a case").click()
    dialog.get_by_label("Case id").fill("a")
    dialog.get_by_label("Soon").check()
    for label in ("ward", "grade", "score", "seen"):
        dialog.get_by_label(f"Trial {label}").fill(str(VALUES[f"trial_{label}"]))
    dialog.get_by_label("Trial kit").fill("robot ward:3d")
    dialog.get_by_label("Trial fit").uncheck()
    dialog.get_by_label("Trial agreed").select_option("No")
    dialog.get_by_label("None").check()
    assert_accessible(page)
    button(dialog, "Add case").click()
    page.wait_for_url("**/cases/a")
    assert new_values(waiting_list, "a") == VALUES
    shown = ["East 2", "0", "1.125", "No", "No", "Mon 25 Jan", "None", "robot, ward:3d"]
    expect(page.locator("#details dt:has-text('Trial') + dd")).to_have_text(shown)

    button(page, "Change the details").click()
    expect(dialog.get_by_label("Trial agreed")).to_have_value("false")
    dialog.get_by_label("Trial ward").fill("")
    dialog.get_by_label("Trial kit").fill("")
    dialog.get_by_label("Trial fit").check()
    dialog.get_by_label("Local").check()
    button(dialog, "Save").click()
    expect_toast(page, "The details are saved")
    edits = {"trial_ward": None, "trial_kit": [], "trial_fit": True, "trial_numbing": "local"}
    assert new_values(waiting_list, "a") == VALUES | edits
