"""A patient uses their link in Chromium, on the narrowest of phones."""

import io

import pytest
import zxingcpp
from PIL import Image
from playwright.sync_api import expect

from tests.support.access import link_to, offer_linked_cases
from tests.support.browser import (
    PHONE,
    assert_accessible,
    button,
    expect_toast,
    link,
    press,
    tab_to,
)
from tests.support.patients import ask_to_give_way
from tests.support.server import block, case, day, event, override, until


@pytest.fixture
def offered(server):
    waiting_list = server.new_list(offer_hours=5, arrival_minutes=60, place="Day Unit, Level 2")
    theatres = (block(offset, start="08:30", minutes=240) for offset in (2, 3, 4))
    waiting_list.given(*theatres, case("a", minutes=60))
    return waiting_list


@pytest.fixture
def phone(new_page):
    return new_page(phone=True)


def heading(page):
    return page.get_by_role("heading", level=1)


def shows(page, title, *texts):
    """Whatever a test sees is also accessible, and fits the screen."""
    expect(heading(page)).to_contain_text(title)
    for text in texts:
        expect(page.locator("main")).to_contain_text(text)
    assert_accessible(page)
    assert page.evaluate("document.documentElement.scrollWidth") <= PHONE["width"], title


def test_a_patient_accepts_without_javascript_and_learns_when_and_where_to_go(offered, new_page):
    page = new_page(phone=True, java_script_enabled=False)
    page.goto(f"{link_to(offered, 'a')}).")
    box = button(page, "Accept this date").bounding_box()
    assert box["y"] + box["height"] < PHONE["height"]

    button(page, "Accept this date").click()

    expect(heading(page)).to_have_text("Your operation is booked")
    expect(page.locator(".date")).to_contain_text("Please arrive at 7:30am")
    expect(page.locator(".date")).to_contain_text("Day Unit, Level 2")
    with page.expect_download() as download:
        link(page, "Add to your calendar").click()
    assert "DTSTART:20270106T073000Z" in download.value.path().read_text()


def test_a_patient_is_warned_of_review_and_declines_by_keyboard(offered, phone):
    offered.http.patch(offered.path, json={"max_declines": 1})
    phone.goto(link_to(offered, "a"))
    shows(phone, "We can offer you a date")
    press(phone, link(phone, "I cannot make this date"))
    shows(phone, "Turn down Wednesday 6 January 2027", "we will review your case")
    first_day = phone.get_by_label("First day").first
    tab_to(phone, first_day)
    # The order of a date field's parts follows the browser's language, not the page's.
    phone.keyboard.type("01072027")
    if first_day.input_value() != day(3):
        first_day.blur()
        first_day.focus()
        phone.keyboard.type("07012027")
    press(phone, button(phone, "Turn down this date"))
    shows(phone, "We need to talk to you", "Thursday 7 January 2027")


def test_a_change_of_room_leaves_the_booking_and_a_cancellation_is_called_one(offered, phone):
    phone.goto(link_to(offered, "a"))
    press(phone, button(phone, "Accept this date"))
    expect(heading(phone)).to_have_text("Your operation is booked")
    offered.given(block(2, "t2", room="T2", start="08:30", minutes=240), override("a", "t2"))
    phone.goto(link_to(offered, "a"))
    shows(phone, "Your operation is booked", "moved to another theatre", "Wednesday 6 January")
    assert offered.get("/to-tell")["cases"] == []

    offered.given(*(event("block.cancelled", block_id=b) for b in ("b2", "b3", "b4", "t2")))
    phone.goto(link_to(offered, "a"))
    shows(phone, "Your operation has been cancelled", "Wednesday 6 January", "keep your turn")


def test_a_request_to_postpone_favours_neither_answer_and_the_date_kept_is_shown(server, phone):
    ward = ask_to_give_way(server)
    phone.goto(link_to(ward, "routine"))
    shows(phone, "May we move", "17 days later", "a more urgent patient", "You can say no")
    no, yes = button(phone, "No, keep my date"), button(phone, "Yes, move my operation")
    colour = "button => getComputedStyle(button).backgroundColor"
    assert no.evaluate(colour) == yes.evaluate(colour)
    yes.click()
    shows(phone, "not confirmed yet")
    ward.decline("worse")
    phone.reload()
    shows(phone, "is booked", "cannot go ahead", "You keep your booking for Thursday 7 January")


@pytest.mark.parametrize("meanwhile", ["expires", "is accepted in another tab"])
def test_dates_are_kept_and_repeated_back_if_the_offer(offered, phone, meanwhile):
    phone.goto(f"{link_to(offered, 'a')}/decline")
    phone.get_by_label("First day").first.fill(day(3))
    if meanwhile == "expires":
        offered.tick(0, "13:00")
    else:
        other = phone.context.new_page()
        other.goto(link_to(offered, "a"))
        button(other, "Accept this date").click()
        until(lambda: offered.dates("booking"))
    button(phone, "Turn down this date").click()
    expect(phone.get_by_role("status").last).to_contain_text("Thursday 7 January 2027")
    assert offered.case("a")["case"]["unavailable"] == [day(3)]


def test_a_patient_chooses_another_date_volunteers_and_then_cannot_come(offered, phone):
    phone.goto(link_to(offered, "a"))
    link(phone, "Choose another date").click()
    shows(phone, "Choose another date")
    phone.get_by_label("Friday 8 January 2027").check()
    button(phone, "Book this date").click()
    button(phone, "I can come at short notice").click()
    expect(phone.get_by_role("status")).to_contain_text("you can come at short notice")
    assert offered.dates("booking") == {"a": day(4)}

    link(phone, "I cannot come").click()
    phone.get_by_label("Last day").first.fill(day(3))
    button(phone, "Cancel my operation on this date").click()
    shows(phone, "Cancel your operation on Friday 8 January 2027?", "Enter the first day")
    phone.get_by_label("First day").first.fill(day(3))
    button(phone, "Cancel my operation on this date").click()
    expect(heading(phone)).to_have_text("Your operation has been cancelled")


def test_the_page_switches_to_spanish_and_stays_in_it(server, phone):
    phone.goto(link_to(offer_linked_cases(server), "first"))
    link(phone, "Español").click()
    link(phone, "Díganos cuándo no puede venir").click()
    shows(phone, "Díganos cuándo no puede venir", "traducción automática")


def test_a_broken_link_and_the_sign_in_are_pages_too(phone):
    phone.goto("/p/half-a-link/.")
    shows(phone, "This link does not work")
    phone.goto("/sign-in")
    phone.get_by_role("button").click()
    shows(phone, "Sign in", "Enter your access token")


def test_a_coordinator_edits_a_letter_and_prints_a_batch_whose_codes_scan(offered, console):
    offered.given(case("b", minutes=60))
    page = console(offered, "/letters/templates")
    wording = page.get_by_label("Offer of a date: letter")
    wording.fill("{message}\n\nBring <b>slippers</b> on {day}.")
    button(page, "Save the wording").click()
    expect(page.get_by_role("alert").last).to_contain_text("Line 3: {day} is not a field")
    wording.fill("{message}\n\nBring <b>slippers</b> on {date}.")
    button(page, "Save the wording").click()
    expect_toast(page, "The wording is saved")

    link(page.locator("main"), "Letters").click()
    with page.expect_popup() as opened:
        link(page, "Open them to print").click()
    sheets = opened.value.locator("article")
    expect(sheets).to_contain_text(["Bring <b>slippers</b> on Wednesday 6 January 2027"] * 2)
    assert_accessible(opened.value)
    assert b"/Count 2" in opened.value.pdf(format="A4")
    for sheet, case_id in zip(sheets.all(), "ab", strict=True):
        (code,) = zxingcpp.read_barcodes(Image.open(io.BytesIO(sheet.screenshot())))
        assert code.text == offered.get(f"/cases/{case_id}/link")["url"]

    button(page, "Mark them as sent").click()
    expect(page.locator("main")).to_contain_text("Nobody to write to")
