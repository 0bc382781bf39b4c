"""What of HL7 and FHIR needs a gateway: its memory, its conditions and its links."""

import pytest
from icalendar import Calendar

from tests.support.feeds import at, numbered, siu
from tests.support.hospital_messages import message, order, pid, service_request
from tests.support.integrations import export, send_hl7
from tests.support.server import block, case, day, event, until


def laboratory(case_id):
    return message("ORM^O01", pid(), f"ORC|NW|{case_id}", "OBR|1|||718-7^TESTFAMILY^LN")


def doubtful(ward, **query):
    return [each["case"]["case_id"] for each in ward.get("/doubtful-orders", **query)["orders"]]


def test_a_doubtful_order_waits_until_a_coordinator_lists_or_dismisses_it(ward):
    first, url = laboratory("a/1"), f"{ward.path}/doubtful-orders"
    for text in (first, laboratory("b"), laboratory("c")):
        assert send_hl7(ward, text)[0] == "AA"
    assert (doubtful(ward), ward.cases()) == (["a/1", "b", "c"], {})
    page = ward.http.get(f"/console/lists/{ward.id}/doubtful-orders").text
    assert "LOINC" in page
    assert "TESTFAMILY" not in page
    assert "/doubtful-orders" in ward.http.get(f"/console/lists/{ward.id}/queue/phone").text

    assert ward.http.delete(f"{url}/a%2F1").status_code == 204
    send_hl7(ward, first)
    ward.given(event("case.erased", case_id="c"))
    until(lambda: doubtful(ward) == ["b"])
    assert doubtful(ward, dismissed=True) == ["a/1"]
    ward.tick(2)
    assert [ward.http.post(f"{url}/a%2F1/listing").status_code for _ in range(2)] == [200, 404]
    assert ward.case("a/1")["listed"] == day(0)


def test_the_gateway_remembers_authorities_order_and_sequence(ward):
    ward.given(*(block(n, room="T1", start="08:00", minutes=120) for n in (3, 10)))
    for text, time in ((siu("S12"), "0700"), (siu("S13", "202701140800"), "0750")):
        assert send_hl7(ward, at(text, time))[0] == "AA"
    assert "later message" in send_hl7(ward, at(siu("S14"), "0720"))[1]
    assert send_hl7(ward, message("ADT^A03", numbered("MRN7001^^^SOUTH^MR", f30="Y")))[0] == "AA"
    assert ward.dates("booking") == {"a": day(10)}
    ward.given(event("case.withdrawn", case_id="a"))

    def shown():
        events = Calendar.from_ical(export(ward, "schedule.ics")).events
        return [(each["status"], each["sequence"]) for each in events]

    until(lambda: shown() == [("CANCELLED", 2)])


def test_a_training_message_is_rejected_and_an_admission_is_acknowledged(ward):
    assert send_hl7(ward, order("a").replace("|P|2.5.1", "|T|2.5.1"))[0] == "AR"
    assert send_hl7(ward, message("ADT^A01", pid())) == ("AA", "")


def test_a_write_holds_only_under_its_conditions(ward):
    url, routine = f"{ward.path}/fhir/ServiceRequest", service_request("a")

    def put(resource, **headers):
        headers = {name.replace("_", "-"): value for name, value in headers.items()}
        return ward.http.put(f"{url}/a", json=resource, headers=headers)

    assert put(routine, if_match='W/"1"').status_code == 412
    old = put(routine, if_none_match="*").headers["etag"]
    assert ward.http.get(f"{url}/a", headers={"If-None-Match": old}).status_code == 304
    new = put(routine | {"priority": "urgent"}, if_match=old).headers["etag"]
    assert new == ward.http.get(f"{url}/a").headers["etag"] != old
    for resource in (routine, routine | {"status": "revoked"}):
        assert put(resource, if_match=old).status_code == 412
    assert put(routine, if_none_match="*").status_code == 412
    assert put(routine, if_unmodified_since="Mon, 04 Jan 2027 08:00:00 GMT").status_code == 400
    for query in ("identifier=a", "identifier=urn:theirs|1"):
        again = ward.http.post(url, json=routine, headers={"If-None-Exist": query})
        assert (again.status_code, again.headers["location"][-2:]) == (200, "/a")
    assert ward.http.put(f"{url}?identifier=a", json=routine).status_code == 405
    assert ward.case("a")["urgency"] == 3


@pytest.mark.parametrize("where", ["data", "params"])
def test_a_search_may_be_posted(ward, where):
    ward.given(case("a"), case("b"))
    url = f"{ward.path}/fhir/ServiceRequest/_search"
    bundle = ward.http.post(url, **{where: {"identifier": "b"}}).json()
    assert [entry["resource"]["id"] for entry in bundle["entry"]] == ["b"]


def test_a_no_show_is_put_on_its_appointment_the_next_morning(ward):
    ward.given(block(3), case("a"))
    ward.accept("a")
    resource = ward.get("/fhir/Appointment")["entry"][0]["resource"] | {"status": "noshow"}
    ward.tick(4)
    path = f"/fhir/Appointment/{resource['id']}"
    assert ward.http.put(ward.path + path, json=resource).status_code == 200
    assert list(ward.cases()) == ["a"]
    until(lambda: ward.http.get(ward.path + path).json().get("status") == "noshow")


def test_a_move_that_is_reported_after_the_old_date_books_the_new_one(ward):
    ward.given(*(block(n, room="T1", start="08:00", minutes=120) for n in (3, 10)))
    send_hl7(ward, siu("S12"))
    ward.tick(4)
    assert send_hl7(ward, siu("S13", "202701140800", f9="90")) == ("AA", "")
    assert (ward.dates("booking"), ward.case("a")["case"]["minutes"]) == ({"a": day(10)}, 90)
