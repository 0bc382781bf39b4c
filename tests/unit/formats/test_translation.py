import datetime as dt
import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from slotwise.domain.records import Block
from slotwise.formats.fhir.inbound import read_resource
from slotwise.formats.fhir.requests import translate_order
from slotwise.formats.hl7v2.inbound import translate
from slotwise.formats.hl7v2.message import read_header, read_message
from slotwise.formats.hl7v2.outbound import acknowledge
from slotwise.formats.translation import Refusal, Translation, number_key
from slotwise.messages.profiles import Profile
from tests.support.feeds import hidden
from tests.support.hospital_messages import (
    appointment,
    fields_of,
    merge,
    message,
    order,
    pid,
    segment,
    service_request,
)
from tests.support.lists import case, schedule_of

seeded = settings(derandomize=True, max_examples=200, deadline=None, database=None)
NOW = dt.datetime(2027, 1, 3, tzinfo=dt.UTC)


def fresh(**profile):
    blocks = [
        Block(block_id=room, date="2027-01-05", room=room, start="22:00", minutes=240)
        for room in "AB"
    ]
    patient = number_key(hidden, "MRN7001")
    old = case("old", minutes=60, due="2027-03-01", booked_block="A", patient=patient)
    schedule = schedule_of([old], blocks, timezone="America/New_York")
    return Translation(schedule, {}, Profile(**profile), hidden)


def events(translation):
    return [(event.TYPE, json.loads(event.to_json())) for event in translation.events]


def from_hl7(text, **profile):
    translation = fresh(**profile)
    translate(translation, read_message(text.encode(), "utf-8"))
    return events(translation)


def from_fhir(resource, **profile):
    translation = fresh(**profile)
    translate_order(translation, read_resource(json.dumps(resource).encode(), "ServiceRequest"))
    return events(translation)


@pytest.mark.parametrize(
    "spoil",
    [
        lambda text: text,
        lambda text: "\ufeff" + text.replace("\r", "\n") + "\n\n",
        lambda text: text.replace("\r", "\r\n"),
        lambda text: text.replace("^~\\&", "^~\\"),
        lambda text: text.replace("^~\\&", "^~&"),
        lambda text: text.replace("^~\\&", "^~\\&#"),
        lambda text: text.replace("|", "!").replace("^", "$"),
    ],
)
def test_an_order_is_read_as_real_systems_write_it(spoil):
    patient = number_key(hidden, "MRN7001")
    expected = {"case_id": "a", "urgency": 3, "minutes": 60, "patient": patient}
    expected["procedure"] = "47562"
    assert from_hl7(spoil(order("a", priority="S"))) == [("case.set", expected)]


def test_each_order_of_a_message_has_its_own_fields():
    first, second = from_hl7(order("a", "OBX|1|NM|URGENCY||2", "ORC|NW|b\\T\\c", "OBR|2||||S"))
    assert (first[1]["urgency"], second[1]["case_id"], second[1]["urgency"]) == (2, "b&c", 3)
    assert "minutes" not in second[1]


def test_an_amendment_changes_only_what_it_gives_and_never_the_patients_turn():
    orc = segment("ORC", f1="XO", f2="old", f9="20270103")
    text = message("ORM^O01", pid(), orc, segment("TQ1", f8='""'))
    assert from_hl7(text) == [("case.changed", {"case_id": "old", "due": None})]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (order("a", priority="1"), "TQ1-9: a bare number is ambiguous"),
        (order("old", number="MRN7002"), "PID-3: case old belongs to another patient"),
        (order("a", action="XO"), "ORC-2: there is no open case a"),
        (order("a", action="RF"), "ORC-1: order control 'RF'"),
        (order(""), "there is no id"),
        (order("a") + "\r" + order("b"), "one message at a time"),
        (appointment("S12", "a", "202701052200"), "several blocks cover"),
        (appointment("S12", "a", "202701052200", "AIL|1||C"), "no block of this list covers"),
        (appointment("S12", "a", "202701052200", "AIL|1||A|||202701082200"), "but AIL-6 at"),
        (appointment("S12", "a", "20271305"), "SCH-11.4: must be a time"),
        (appointment("S15", "old", "202701202200"), "booked for 2027-01-05, not 2027-01-20"),
        (message("ADT^A40", pid()), "MRG-1: there is no patient number"),
    ],
)
def test_an_unusable_message_is_refused_with_its_place_and_cause(text, cause):
    with pytest.raises(Refusal, match=cause):
        from_hl7(text)


@pytest.mark.parametrize("start", ["202701060030", "202701060530+0000"])
def test_a_time_without_an_offset_is_local_and_may_be_past_a_blocks_midnight(start):
    _, (kind, data) = from_hl7(appointment("S12", "a", start, "AIL|1||^b"))
    assert (kind, data["block_id"], data["start"]) == ("booking.overridden", "B", "00:30")


def test_a_booking_that_we_already_have_changes_nothing():
    assert from_hl7(appointment("S14", "old", "202701052200")) == []


@pytest.mark.parametrize(("trigger", "by"), [("S15", "hospital"), ("S26", "patient")])
def test_a_cancellation_cancels_although_its_status_says_booked(trigger, by):
    expected = [("booking.cancelled", {"case_id": "old", "by": by, "date": None})]
    assert from_hl7(appointment(trigger, "old", "202701052200")) == expected


def test_news_of_other_patients_changes_nothing():
    assert from_hl7(message("ADT^A08", pid("MRN9", f30="Y"))) == from_hl7(merge("8", "9")) == []


@pytest.mark.parametrize(
    ("fields", "withdrawn"),
    [({"f29": "20270102"}, 1), ({"f29": "00000000"}, 0), ({"f29": "20270102", "f30": "N"}, 0)],
)
def test_only_a_real_date_of_death_withdraws_a_case(fields, withdrawn):
    expected = [("case.withdrawn", {"case_id": "old", "reason": "died"})] * withdrawn
    assert from_hl7(message("ADT^A08", pid(**fields))) == expected


def test_a_list_can_take_only_its_own_procedures_and_know_their_lengths():
    procedures = {"47562": 75}
    with pytest.raises(Refusal, match="procedure 1 is not one"):
        from_hl7(order("a").replace("47562", "1"), procedures=procedures)
    request = service_request("a", code={"coding": [{"code": "x"}, {"code": "47562"}]})
    assert from_fhir(request, procedures=procedures)[0][1]["minutes"] == 75


def test_an_ack_goes_back_to_the_sender_with_its_text_escaped():
    header = read_header(order("a", control="x\\F\\1").encode())
    ack = acknowledge(header, Refusal("unknown", "a|b\rc", "ORC-2"), [], control_id="1", now=NOW)
    assert fields_of(ack, "MSH")[2:6] == ["SLOTWISE", "GH", "PAS", "GH"]
    assert fields_of(ack, "MSA") == ["MSA", "AE", "x\\F\\1", "ORC-2: a\\F\\b c"]
    assert fields_of(ack, "ERR")[2:5] == ["ORC^1^2", "204^Unknown key identifier^HL70357", "E"]


def test_a_service_requests_window_is_read_in_local_dates():
    window = {"start": "2027-01-06T02:00:00Z", "end": "2027-02"}
    ((_, data),) = from_fhir(service_request("a", occurrencePeriod=window))
    assert (data["earliest"], data["due"]) == ("2027-01-05", "2027-02-28")


@pytest.mark.parametrize(
    ("elements", "cause"),
    [
        ({"intent": "plan"}, "intent"),
        ({"status": "draft"}, "status"),
        ({"status": "completed"}, "no case a to close"),
        ({"doNotPerform": True}, "doNotPerform"),
        ({"priority": "whenever"}, "priority"),
        ({"authoredOn": "TESTFAMILY"}, "ServiceRequest.authoredOn: is not valid FHIR R4$"),
        ({"occurrenceTiming": {"repeat": {"count": 3}}}, "repeated"),
        ({"modifierExtension": [{"url": "urn:x", "valueBoolean": True}]}, "modifierExtension"),
    ],
)
def test_a_request_that_is_no_order_for_one_operation_is_refused(elements, cause):
    with pytest.raises(Refusal, match=cause):
        from_fhir(service_request("a", **elements))


@seeded
@given(
    st.sampled_from(
        [order("a"), appointment("S12", "a", "202701052200", "AIL|1||A"), merge("1", "2")]
    ),
    st.lists(
        st.tuples(st.integers(0, 250), st.integers(0, 6), st.text('|^~\\&\r"9X.é', max_size=4))
    ),
)
def test_a_damaged_message_is_applied_or_refused_and_always_acknowledged(text, edits):
    for at, cut, insert in edits:
        text = text[:at] + insert + text[at + cut :]
    refusal = None
    try:
        from_hl7(text)
    except Refusal as refused:
        refusal = refused
    ack = acknowledge(read_header(text.encode()), refusal, [], control_id="1", now=NOW)
    assert (fields_of(ack, "MSA")[1] == "AA") == (refusal is None)


def test_a_patients_number_must_be_in_the_character_set_though_their_name_need_not():
    data = order("a").encode()
    translate(fresh(), read_message(data.replace(b"TESTGIVEN", b"\xfc"), "utf-8"))
    with pytest.raises(Refusal, match="character set"):
        translate(fresh(), read_message(data.replace(b"MRN7001", b"\xfc7001"), "utf-8"))
