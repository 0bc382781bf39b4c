"""A manager goes from a number to its cases, and takes them away."""

from pathlib import Path

from playwright.sync_api import expect

from tests.support.browser import assert_accessible, button, link, row
from tests.support.server import block, case, event


def test_a_surgeons_number_opens_its_cases_and_exports_them(server, console):
    ward = server.new_list()
    for offset, surgeon in ((2, "Hip & knee"), (3, "Eyes")):
        own = {"surgeon": surgeon, "minutes": 60, "booked_block": f"b{offset}"}
        theatre = block(offset, start="08:00", minutes=120, surgeon=surgeon)
        ward.given(theatre, case(f"first-{offset}", **own), case(f"second-{offset}", **own))
    ward.tick(4)
    ward.given(*(event("case.missed", case_id=f"second-{n}", reason="no_bed") for n in (2, 3)))
    page = console(ward)

    link(page, "Reports").click()
    expect(page.locator("#caveats")).to_contain_text("2 are only assumed to have been done. No")
    page.get_by_label("A row for each").select_option("Surgeon")
    button(page, "Show").click()
    hips = row(page.get_by_role("region", name="Theatre time"), "Hip & knee")
    expect(hips).to_contain_text("50%")
    heading = page.get_by_role("columnheader", name="Time used").bounding_box()
    assert heading["x"] <= link(hips, "50%").bounding_box()["x"] <= heading["x"] + heading["width"]
    link(hips, "Hip & knee").click()
    link(row(page, "No bed on the day"), "1").click()

    expect(page.get_by_role("heading", level=1)).to_have_text("No bed on the day: 1")
    assert_accessible(page)
    with page.expect_download() as download:
        link(page, "Export as CSV").click()
    _, line = Path(download.value.path()).read_text().splitlines()
    assert ",second-2,hospital,no_bed," in line
    link(page, "second-2").click()
    expect(page.get_by_role("heading", level=1)).to_have_text("Case second-2")
