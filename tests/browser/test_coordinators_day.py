"""One day's work from an empty list to the printed theatre list, with a mouse and without."""

import pytest
from playwright.sync_api import expect

from tests.support.browser import (
    assert_accessible,
    button,
    expect_toast,
    link,
    press,
    question,
    tab_to,
)
from tests.support.server import day

CASES = """Case ID,Patient name,Urgency,Listed,Minutes
A-1,Not Kept,routine,01/12/2026,60
A-2,Not Kept,routine,02/12/2026,60
A-3,Not Kept,routine,03/12/2026,60
A-4,Not Kept,soon,04/12/2026,90
"""
BLOCKS = f"""block_id,date,room,start,cases
tue,{day(1)},Tübingen,08:30,2
thu,{day(3)},Tübingen,08:30,2
feb-2,2027-02-02,Tübingen,08:30,2
feb-4,2027-02-04,Tübingen,08:30,4
"""


class Mouse:
    def __init__(self, page):
        self.page = page

    def use(self, locator):
        locator.click()

    def tick(self, radio):
        radio.check()

    def write(self, field, text):
        field.fill(text)


class Keyboard(Mouse):
    def use(self, locator):
        press(self.page, locator, "Space" if locator.get_attribute("type") == "file" else "Enter")

    def tick(self, radio):
        # Tab stops once in a group of radio buttons, and the arrows do the rest.
        group = radio.locator("xpath=ancestor::fieldset[1]")
        ticked = group.locator("input:checked")
        press(self.page, ticked if ticked.count() else group.locator("input").first, "Space")
        for _ in range(group.locator("input").count()):
            if not radio.is_checked():
                self.page.keyboard.press("ArrowDown")

    def write(self, field, text):
        tab_to(self.page, field)
        self.page.keyboard.type(text)


def attach(hand, label, name, text):
    with hand.page.expect_file_chooser() as chooser:
        hand.use(hand.page.get_by_label(label, exact=True))
    chooser.value.set_files({"name": name, "mimeType": "text/csv", "buffer": text.encode()})


def go(hand, locator, heading):
    hand.use(locator)
    expect(hand.page.get_by_role("heading", level=1)).to_contain_text(heading)
    hand.page.wait_for_load_state()


@pytest.mark.parametrize("kind", [Mouse, Keyboard])
def test_a_coordinator_works_through_a_day(server, console, kind):
    waiting_list = server.new_list(approval="manual", horizon_days=40)
    page = console(waiting_list)
    hand, dialog = kind(page), page.get_by_role("dialog")
    sections = page.get_by_role("navigation", name="Sections")

    # The empty board leads to the import, whose preview asks about the dates and stores nothing.
    go(hand, link(page, "Import your cases"), "Files")
    attach(hand, "Cases", "cases.csv", CASES)
    attach(hand, "Blocks", "blocks.csv", BLOCKS)
    hand.use(button(page, "Preview"))
    preview = page.locator("#preview")
    hand.use(button(preview, "3 April (day first)"))
    expect(preview).to_contain_text("4 new, 0 changed")
    expect(preview).to_contain_text("not read: 'Patient name'")
    assert_accessible(page)
    assert waiting_list.cases() == {}
    hand.use(button(preview, "Import"))
    expect(preview).to_contain_text("Imported: 4 new cases")
    assert waiting_list.case("A-2")["listed"] == "2026-12-02"

    # Nothing is offered until it is approved: one move, then the rest.
    go(hand, link(preview, "Go to the work queue"), "Work queue")
    assert waiting_list.dates("offer") == {}
    hand.use(button(page, "Approve the move of A-1"))
    expect_toast(page, "Approved Tue 5 Jan for A-1")
    assert waiting_list.dates("offer") == {"A-1": day(1)}
    hand.use(button(page, "Approve all 3"))
    expect_toast(page, "3 offers are out")

    # On the phone two accept, one declines and one is away.
    hand.use(link(page, "Next: to phone"))
    page.wait_for_url("**/queue/phone")
    for name, done in [
        ("Accept Tue 5 Jan for A-1", "A-1 accepted"),
        ("Decline Tue 5 Jan for A-2", "A-2 declined"),
        ("Accept Thu 7 Jan for A-3", "A-3 accepted"),
    ]:
        hand.use(button(page, name))
        expect_toast(page, done)
    hand.use(button(page, "Unavailable… dates for A-4"))
    # The same digits in either order of day and month.
    until = dialog.get_by_label("To (if more than one day)")
    hand.write(until, "02022027" if kind is Keyboard else "2027-02-02")
    hand.use(button(dialog, "Save dates"))
    hand.use(button(question(page), "Make the change"))
    expect_toast(page, "The dates are saved")
    assert waiting_list.dates("booking") == {"A-1": day(1), "A-3": day(3)}
    assert waiting_list.case("A-4")["case"]["unavailable"] == [f"{day(0)}/2027-02-02"]
    assert waiting_list.dates("offer") == {}

    # A patient gets worse, and is booked into the place that was declined.
    hand.write(page.get_by_label("Find a case"), "A-3")
    go(hand, button(page, "Find"), "Case A-3")
    hand.use(button(page, "Record a change of health"))
    hand.tick(dialog.get_by_label("Urgent"))
    hand.use(button(dialog, "Save and plan again"))
    expect_toast(page, "The change is recorded")
    assert waiting_list.case("A-3")["due"] == day(30)
    hand.use(button(page, "Book… Tue 5 Jan"))
    hand.tick(dialog.get_by_label("Clinical need"))
    hand.use(dialog.get_by_role("button", name="Book", exact=True))
    expect(question(page)).to_contain_text("2 days earlier")
    hand.use(button(question(page), "Make the change"))
    expect_toast(page, "The case is booked")
    booking = waiting_list.case("A-3")["booking"]
    assert (booking["date"], booking["override"]) == (day(1), "clinical_need")

    # The theatre list holds both bookings, in order, and only it goes on paper.
    go(hand, link(sections, "Board"), "Board")
    go(hand, link(page, "Tue 5 Jan : theatre list"), "Theatre list, Tuesday 5 January 2027")
    page.evaluate("() => { window.print = () => (document.title = 'sent to the printer') }")
    hand.use(button(page, "Print"))
    expect(page).to_have_title("sent to the printer")
    page.emulate_media(media="print")
    expect(page.get_by_role("rowheader")).to_have_text(["1. A-1", "2. A-3"])
    expect(page.get_by_role("row", name="A-3")).to_contain_text("09:30")
    expect(sections).to_be_hidden()
    page.emulate_media(media="screen")

    # The block is lost. The preview says who is affected, and changes nothing.
    go(hand, link(page, "Tübingen"), "Tübingen, Tuesday 5 January")
    go(hand, link(page, "Cancel this block"), "Cancel Tübingen")
    expect(page.get_by_role("row", name="A-1")).to_contain_text("2 days later")
    assert waiting_list.dates("booking") == {"A-1": day(1), "A-3": day(1)}
    go(hand, button(page, "Cancel the block"), "Work queue")
    expect(page.get_by_role("row", name="A-1")).to_contain_text("The block was cancelled")
    assert waiting_list.dates("booking") == {}
