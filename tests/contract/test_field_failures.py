"""Failures that other booking systems have had, each with its right outcome."""

import datetime as dt
import io
from concurrent.futures import ThreadPoolExecutor

import openpyxl
import pytest
from icalendar import Calendar

from tests.support import hospital_messages as sent
from tests.support.hospital_messages import fields_of, order, stamp
from tests.support.integrations import (
    export,
    send_hl7,
    send_notices_to,
    theatre_system,
    upload,
    wait_for_failure,
    webhook_receiver,
)
from tests.support.server import (
    block,
    case,
    day,
    event,
    override,
    until,
)


@pytest.fixture
def ward(ward):
    yield ward
    ward.http.delete(f"{ward.path}/destinations/hospital")


def sheet_row(ward):
    headings, row = openpyxl.load_workbook(io.BytesIO(export(ward, "cases.xlsx"))).active.values
    return dict(zip(headings, row, strict=True))


def calendar_event(ward):
    (found,) = Calendar.from_ical(export(ward, "schedule.ics")).events
    return found


def test_two_requests_for_the_last_place_give_one_booking_and_one_conflict(server):
    ward = server.new_list(approval="manual")
    ward.given(block(3), case("a"), case("b"))
    with ThreadPoolExecutor() as pool:
        results = list(pool.map(lambda name: ward.post(override(name, "b3"))[0], "ab"))
    assert sorted(result["status"] for result in results) == ["applied", "rejected"]
    assert sorted(c["status"] for c in ward.cases().values()) == ["booked", "waiting"]


def test_a_case_withdrawn_by_any_route_while_its_notice_is_queued_gets_no_notice(ward):
    routes = ("api", "hl7", "fhir", "erased", "died", "booked")
    with webhook_receiver(503) as hospital:
        send_notices_to(ward, hospital.url)
        ward.given(block(3, cases=9), *(case(name) for name in routes if name != "died"))
        assert send_hl7(ward, order("died", number="MRN7002"))[0] == "AA"
        ward.given(case("stays"))
        ward.accept("booked")
        until(lambda: len(wait_for_failure(ward)) == 7)

        ward.given(*(event("case.withdrawn", case_id=name) for name in ("api", "booked")))
        ward.given(event("case.erased", case_id="erased"))
        send_hl7(ward, order("hl7", action="CA"))
        send_hl7(ward, sent.message("ADT^A08", sent.pid("MRN7002", f30="Y")))
        revoked = sent.service_request("fhir", status="revoked")
        ward.http.post(f"{ward.path}/fhir/ServiceRequest", json=revoked)
        until(lambda: ward.get("/destinations")["destinations"][0]["undelivered"] == 1)

        hospital.status = 204
        send_notices_to(ward, hospital.url)
        until(lambda: ward.get("/notices")["undelivered"] == 0)
    assert [notice["data"]["case_id"] for notice in hospital.notices] == ["stays"]


@pytest.mark.parametrize(("date", "offset"), [("2027-03-14", "-04:00"), ("2027-11-07", "-05:00")])
def test_a_block_on_the_day_the_clocks_change_starts_at_its_local_time_in_every_export(
    server, date, offset
):
    ward = server.new_list(timezone="America/New_York", horizon_days=365)
    theatre_time = event("block.set", block_id="b", date=date, start="13:00", minutes=240)
    with webhook_receiver() as hospital, theatre_system() as theatre:
        send_notices_to(ward, hospital.url)
        send_notices_to(ward, theatre.url, "theatre")
        ward.given(theatre_time, case("a", minutes=60))
        ward.accept("a")
        until(lambda: hospital.notices and theatre.messages)

    instant = f"{date}T13:00:00{offset}"
    assert ward.case("a")["booking"]["start"] == "13:00"
    assert b",13:00," in export(ward, "cases.csv")
    assert sheet_row(ward)["booked_start"] == dt.time(13)
    assert calendar_event(ward).start.isoformat() == instant
    for kind in ("Appointment", "Slot"):
        assert ward.get(f"/fhir/{kind}")["entry"][0]["resource"]["start"] == instant
    assert hospital.notices[0]["data"]["starts_at"] == instant
    assert fields_of(theatre.messages[0], "TQ1")[7] == stamp(
        date, "130000" + offset.replace(":", "")
    )


def test_overlaps_are_seen_across_midnight(server):
    ward = server.new_list(approval="manual")
    ward.given(
        block(6, "sunday", room="1", start="22:00", minutes=240),
        block(7, "monday", room="1", start="00:00", minutes=240),
        case("a", minutes=180),
        case("b", minutes=60),
        override("a", "sunday", start="22:30"),
    )
    assert "not both free" in ward.refusal(override("b", "monday", start="01:00"))
    ward.given(override("b", "monday", start="01:30"))


def test_a_message_sent_again_after_a_slow_ack_has_one_effect_and_an_ack_each_time(ward):
    listing, lowering = order("a", priority="S", control="1"), order("a", action="XO", control="2")
    with ThreadPoolExecutor() as pool:
        assert [code for code, _ in pool.map(send_hl7, [ward] * 4, [listing] * 4)] == ["AA"] * 4
        assert send_hl7(ward, lowering)[0] == "AA"
        assert send_hl7(ward, listing.replace("202701040800", "202701040805"))[0] == "AA"
        assert ward.case("a")["urgency"] == 1
        cancelling = order("a", action="CA")
        assert [code for code, _ in pool.map(send_hl7, [ward] * 4, [cancelling] * 4)] == ["AA"] * 4


def test_different_messages_with_one_control_id_are_flagged_and_never_dropped(ward):
    assert send_hl7(ward, order("a", control="same")) == ("AA", "")
    code, words = send_hl7(ward, order("b", control="same"))
    assert (code, "control id" in words) == ("AA", True)
    assert list(ward.cases()) == ["a", "b"]
    assert [m["control_id"] for m in ward.get("/hl7/reused-control-ids")["messages"]] == ["same"]


def test_excels_byte_order_mark_and_dates_are_read_and_an_ambiguous_order_is_asked_for(ward):
    file = "\ufeffcase_id,urgency,listed\r\na,1,8/25/2014\r\nb,1,3/4/2014\r\n"
    assert upload(ward, cases=file).status_code == 200
    assert [ward.case(name)["listed"] for name in "ab"] == ["2014-08-25", "2014-03-04"]
    (error,) = upload(ward, cases=file.replace("8/25", "8/5")).json()["errors"]
    assert error["ask"] == "date_order"


def test_a_room_called_tuebingen_survives_every_round_trip(ward):
    blocks = f"block_id;date;room;start;minutes\nb;{day(3)};Tübingen;08:00;240\n".encode("cp1252")
    booking = sent.appointment("S12", "a", stamp(day(3), "0800"), "AIL|1||^Tübingen")
    with webhook_receiver() as hospital, theatre_system() as theatre:
        send_notices_to(ward, hospital.url)
        send_notices_to(ward, theatre.url, "theatre")
        assert upload(ward, blocks=blocks).status_code == 200
        assert (
            send_hl7(ward, booking.replace("2.5.1", "2.5.1||||||8859/1").encode("latin-1"))[0]
            == "AA"
        )
        until(lambda: hospital.notices and theatre.messages)
    for suffix in ("csv", "xlsx"):
        report = upload(ward, blocks=export(ward, f"blocks.{suffix}")).json()
        assert report["tables"]["blocks"]["unchanged"] == 1
    assert {
        ward.case("a")["booking"]["room"],
        sheet_row(ward)["booked_room"],
        str(calendar_event(ward)["location"]),
        ward.get("/fhir/Schedule")["entry"][0]["resource"]["actor"][0]["display"],
        hospital.notices[0]["data"]["room"],
        fields_of(theatre.messages[0], "AIL")[3].removeprefix("^"),
    } == {"Tübingen"}


def test_merged_patients_keep_both_cases_and_dates_and_the_coordinator_is_told(ward):
    ward.given(block(3), block(4))
    for case_id, number in (("a", "MRN7001"), ("b", "MRN7002")):
        send_hl7(ward, order(case_id, number=number))
        ward.given(event("plan.requested"))
        ward.accept(case_id)
    assert send_hl7(ward, sent.merge("MRN7002", "MRN7001")) == ("AA", "")
    assert ward.dates("booking") == {"a": day(3), "b": day(4)}
    assert [c["merged"] for c in ward.cases().values()] == [True, True]
