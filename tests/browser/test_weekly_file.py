from playwright.sync_api import expect

from tests.support.browser import assert_accessible, button, expect_toast, sign_in
from tests.support.integrations import upload
from tests.support.server import ADMIN_TOKEN, block, case, day, event

HEADINGS = "case_id,urgency,surgeon,Status\n"


def rows(*ids):
    return "".join(f"{case_id},routine,Hip team,Waiting\n" for case_id in ids)


def test_a_manager_reconciles_the_weekly_file_case_by_case(server, console):
    ward = server.new_list(planner="fifo")
    ward.given(block(3, surgeon="Hip team"))
    upload(ward, cases=HEADINGS + rows(*"abcdefghijk", "007")).raise_for_status()
    ward.given(event("case.changed", case_id="a", urgency=3), event("case.withdrawn", case_id="b"))
    week = HEADINGS + rows(*"abcdefg", "7") + "h,soon,HIP  TEAM,\ni,routine,Hip team,Removed\n"
    week += "new,routine,Knee team,\nfaulty,purple,,\nTotal patients,12\n"

    page = console(ward, "/files")
    file = {"name": "week.csv", "mimeType": "text/csv", "buffer": week.encode()}
    page.get_by_label("Cases", exact=True).set_input_files(file)
    button(page, "Preview").click()
    preview = page.locator("#preview")
    button(preview, "Leave the faulty rows out, and go on with the rest").click()
    button(preview, "Match them all").click()
    expect(preview).to_contain_text("2 open cases missing from the file")
    expect(preview).to_contain_text("No coming block is for surgeon 'Knee team'")
    expect(preview.get_by_label("Urgency of a")).to_have_value("list")
    expect(preview.get_by_label("Urgency of h")).to_have_value("file")
    expect(preview).not_to_contain_text("mapping")
    preview.get_by_label("What to do with j").select_option("Withdraw")
    preview.get_by_label("What to do with b").select_option("Reinstate")
    button(preview, "Do as the file says for all 1").click()
    assert_accessible(page)
    button(preview, "Import").click()
    button(page.get_by_role("dialog"), "Go on").click()
    expect(preview).to_contain_text("2 cases withdrawn, 1 case reinstated")
    urgencies = {case_id: each["urgency"] for case_id, each in ward.cases().items()}
    assert urgencies == dict.fromkeys([*"bcdefgk", "007", "new"], 1) | {"a": 3, "h": 2}

    page.goto(f"/console/lists/{ward.id}/queue/check")
    expect(page.locator("main [data-row]")).to_have_count(2)
    assert_accessible(page)
    button(page, "Keep as it is k").click()
    expect(page.locator("main [data-row]")).to_have_count(1)


def test_new_targets_are_tried_on_a_copy_of_the_list(server, new_page):
    ward, page = server.new_list(planner="fifo"), new_page()
    ward.given(case("a"))
    sign_in(page, ADMIN_TOKEN)
    page.goto(f"/console/lists/{ward.id}/files")
    button(page, "Copy this list…").click()
    button(page, "Make the copy").click()
    expect_toast(page, "This is the copy")
    page.goto(f"/console/lists/{ward.id}-copy/settings")
    page.get_by_label("Routine longest wait").fill("100")
    page.get_by_label("Apply these targets").check()
    button(page, "Save settings").click()
    expect_toast(page, "The settings are saved")
    (copied,) = server.http.get(f"{ward.path}-copy/schedule").json()["cases"]
    assert (copied["due"], ward.case("a")["due"]) == (day(100), day(365))
