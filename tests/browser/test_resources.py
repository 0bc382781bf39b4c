"""A coordinator sets up beds and the catalogue, and gets a patient a date with them."""

from playwright.sync_api import expect

from tests.support.browser import PHONE, assert_accessible, button, expect_toast, link
from tests.support.server import block, case, day


def save(page, submit, done, **values):
    dialog = page.locator("dialog[open]")
    for name, value in values.items():
        dialog.locator(f"[name={name}]").fill(value)
    button(dialog, submit).click()
    expect_toast(page, done)


def inspect(page):
    assert page.evaluate("document.documentElement.scrollWidth") <= PHONE["width"], page.url
    assert_accessible(page)


def test_a_coordinator_plans_with_beds_and_the_catalogue(server, console):
    waiting_list = server.new_list()
    waiting_list.given(
        block(2, start="08:00", minutes=240), case("a", procedure="W37", ready=False)
    )
    page = console(waiting_list, "/resources")
    page.set_viewport_size(PHONE)
    button(page, "Add a resource").click()
    dates = {"from": day(1), "to": day(9)}
    save(page, "Save", "capacity is saved", resource="ward", capacity="2", **dates)

    link(page, "Procedures").click()
    button(page, "Add a procedure").click()
    save(page, "Add", "in the catalogue", procedure="W37", name="Hip", minutes="90")
    button(page, "Edit").click()
    save(page, "Save", "procedure is saved", needs="ward:3d")
    expect(page.locator("tbody")).to_contain_text("ward bed for 3 days")
    inspect(page)

    page.goto(f"/console/lists/{waiting_list.id}/queue/unready")
    inspect(page)
    button(page, "Mark as ready").click()
    expect_toast(page, "a is ready for surgery")

    link(page, "Resources").click()
    expect(link(page, "1 offered")).to_have_count(3)
    inspect(page)
    link(page, "1 offered").last.click()
    expect(page.locator("tbody")).to_contain_text("Hip (W37) · 1 h 30 min")
    inspect(page)

    page.goto(f"/console/lists/{waiting_list.id}/settings")
    page.locator("[name='notice_days.1']").fill("40")
    button(page, "Save settings").click()
    expect(page.locator(".faults")).to_contain_text("is 40, longer than")
