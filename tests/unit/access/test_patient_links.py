"""The first release's links, which were each for one offer, and a fault behind a link."""

import datetime as dt

import pytest
from fastapi.testclient import TestClient

from slotwise.booking import desk
from slotwise.gateway.access.links import patient_link
from slotwise.gateway.patient_page import finding
from tests.support.server import case, event, new_list, override, until


@pytest.fixture
def http(start_gateway):
    http = start_gateway()
    http.headers["Authorization"] = "Bearer admin-token"
    return http


@pytest.fixture
def ward(http):
    ward = new_list(http)
    today = dt.date.fromisoformat(ward.get("")["today"])
    dated = ((n, str(today + dt.timedelta(days=n))) for n in range(3, 11))
    ward.given(
        *(event("block.set", block_id=f"b{n}", date=date, cases=1) for n, date in dated), case("a")
    )
    return ward


def old_link(ward):
    with ward.http.app.state.gateway.horizon(ward.id) as horizon:
        return patient_link("secret-key", ward.id, horizon.entries["a"].offer)


def answer(ward, verb):
    with ward.http.app.state.gateway.horizon(ward.id) as horizon:
        offer_id = horizon.entries["a"].offer.offer_id
    ward.given(event(f"offer.{verb}", case_id="a", offer_id=offer_id))


def test_an_offers_link_shows_the_case_long_after_but_answers_no_other_offer(http, ward):
    first = old_link(ward)
    for _ in range(5):
        answer(ward, "declined")
    # The case no longer names this offer, as none did that ended under the first release.
    last = old_link(ward)
    assert "note=late" in http.post(f"{first}/accept").headers["location"]
    http.post(f"{last}/accept")
    ward.given(override("a", "b10"))
    until(lambda: "booking.overridden" in str(ward.get("/audit")))
    assert all("Your operation is booked" in http.get(link).text for link in (first, last))

    ward.given(event("link.renewed", case_id="a"))
    assert [http.get(link).status_code for link in (first, last)] == [410, 410]


def test_a_cancellation_that_the_case_did_not_note_is_read_from_its_file(http, ward, monkeypatch):
    link = old_link(ward)
    answer(ward, "accepted")
    monkeypatch.setattr(desk, "_losses", lambda entry, _: {"links": entry.lasting_links})
    ward.given(event("block.cancelled", block_id="b3"), event("case.told", case_id="a"))
    until(lambda: "has been cancelled" in http.get(link).text)


def test_even_a_fault_in_slotwise_is_a_page(http, ward, monkeypatch):
    link = old_link(ward)
    monkeypatch.setattr(finding, "find", None)
    response = TestClient(http.app, raise_server_exceptions=False).post(f"{link}/away")
    assert response.status_code == 500
    assert "We may not have saved your answer" in response.text
