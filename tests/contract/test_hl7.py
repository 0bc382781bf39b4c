import pytest

from tests.support.hospital_messages import appointment, message, order, pid, stamp
from tests.support.integrations import send_hl7
from tests.support.server import block, day, event


@pytest.fixture
def ward(server):
    ward = server.new_list()
    ward.given(*(block(n, room="OR1", start="08:00", minutes=120) for n in (3, 4)))
    return ward


def applied(ward, text):
    code, words = send_hl7(ward, text)
    assert code == "AA", words
    ward.given(event("plan.requested"))
    return words


def test_an_order_is_listed_changed_and_cancelled(ward):
    applied(ward, order("a"))
    assert ward.dates("offer") == {"a": day(3)}
    applied(ward, order("a", action="XO", priority="A"))
    assert ward.case("a")["urgency"] == 3
    applied(ward, order("a", action="CA"))
    assert ward.cases() == {}


def test_an_old_order_does_not_list_a_patient_who_has_had_their_operation(ward):
    applied(ward, order("a"))
    ward.given(event("case.completed", case_id="a"))
    assert send_hl7(ward, order("a")) == ("AE", f"ORC-2: case a was completed on {day(0)}")


def test_another_systems_appointment_is_booked_moved_and_cancelled(ward):
    applied(ward, appointment("S12", "a", stamp(day(3), "0900")))
    assert ward.case("a")["booking"]["start"] == "09:00"
    applied(ward, appointment("S13", "a", stamp(day(4), "0800")))
    assert ward.dates("booking") == {"a": day(4)}
    applied(ward, appointment("S15", "a", stamp(day(4), "0800")))
    assert (ward.dates("booking"), list(ward.cases())) == ({}, ["a"])


def test_a_refused_message_is_refused_again_until_its_cause_is_gone(ward):
    applied(ward, appointment("S12", "a", stamp(day(3), "0800")))
    clash = appointment("S12", "b", stamp(day(3), "0830"), number="MRN7002")
    for _ in range(2):
        code, words = send_hl7(ward, clash)
        assert code == "AE"
        assert "booking.overridden for case b: the booking was refused" in words
    ward.given(event("case.withdrawn", case_id="a"))
    applied(ward, clash)
    assert ward.case("b")["booking"]["start"] == "08:30"


def test_a_sites_profile_says_where_its_fields_are(ward):
    profile = {"adt": {"urgency": ["ZWL-2"]}, "codes": {"urgency": {"1": 3}}}
    assert ward.http.put(f"{ward.path}/profile", json=profile).status_code == 200
    applied(ward, order("a"))
    applied(ward, message("ADT^A08", pid(), "ZWL|1|1"))
    assert ward.case("a")["urgency"] == 3


def test_a_profile_cannot_point_at_a_name(ward):
    response = ward.http.put(f"{ward.path}/profile", json={"orm": {"case_id": ["PID-5"]}})
    assert response.status_code == 422
    assert "personal details" in response.text


@pytest.mark.parametrize("text", ["", "hello", "MSH|", message("ORU^R01", pid())])
def test_what_cannot_be_used_gets_a_negative_ack_that_says_why(ward, text):
    code, words = send_hl7(ward, text)
    assert code == "AR"
    assert words.startswith("MSH-")
