"""Orders and news of patients: their statuses, their order and whom they are about."""

import datetime as dt

import pytest

from slotwise.formats.hl7v2.message import read_header
from slotwise.formats.hl7v2.outbound import acknowledge
from slotwise.formats.translation import Refusal, number_key
from slotwise.messages import hospital
from tests.support.feeds import Feed, at, hidden, numbered, siu
from tests.support.hospital_messages import (
    fields_of,
    message,
    order,
    pid,
    segment,
    service_request,
)
from tests.support.ward import START, case, day

NORTH, SOUTH, NATIONAL = "7001^^^NORTH^MR", "7001^^^SOUTH^MR", "9434765919^^^NHS^NH"
HIP = hospital.ProcedureSet(procedure="W37", name="Hip replacement", minutes=120)


@pytest.fixture
def feed():
    return Feed()


def orm(*segments, who=None):
    return message("ORM^O01", who or pid(), *segments)


def listing(case_id, numbers):
    return orm(f"ORC|NW|{case_id}", "TQ1|||||||||R||||60^min", who=numbered(numbers))


def death(numbers, trigger="A08"):
    return message(f"ADT^{trigger}", numbered(numbers, f30="Y"))


def coded(code, **elements):
    return service_request("a", code={"coding": [{"code": code}]}, **elements)


@pytest.mark.parametrize("processing", ["T", "D", "P^A", "P^R"])
def test_a_message_that_is_not_live_production_changes_nothing(feed, processing):
    with pytest.raises(Refusal, match="MSH-11"):
        feed.hl7(order("a").replace("|P|2.5.1", f"|{processing}|2.5.1"))


def test_a_training_list_takes_training_messages_and_test_resources(feed):
    resource = service_request("b", meta={"security": [{"code": "HTEST"}]})
    with pytest.raises(Refusal, match="test data"):
        feed.fhir(resource)
    training = Feed(processing_ids=["T"])
    training.hl7(order("a").replace("|P|2.5.1", "|T|2.5.1"))
    training.fhir(resource)
    assert training.open == ["a", "b"]


@pytest.mark.parametrize("hold", ["HD|a", "OH|a", "HR|a", "SC|a|||HD", "XO|a|||HD"])
@pytest.mark.parametrize("release", ["RL|a", "OE|a", "SC|a|||IP", "RL|a|||HD"])
def test_a_held_order_has_no_offer_until_it_is_released(feed, hold, release):
    feed.hl7(order("a"), orm(f"ORC|{hold}"), order("a", action="XO", priority="S"))
    assert (feed.case().ready, feed.entry().offer) == (False, None)
    feed.hl7(orm(f"ORC|{release}"))
    assert feed.entry().offer


def test_ending_a_hold_does_not_make_an_unfit_patient_ready(feed):
    feed.hl7(order("a", "OBX|1|ST|READY||N"), orm("ORC|HD|a"), orm("ORC|RL|a"))
    feed.fhir(service_request("a"))
    assert not feed.case().ready
    held = feed.read("ServiceRequest", "a")
    assert held["status"] == "on-hold"
    feed.fhir(held | {"status": "active"})
    assert feed.case().ready


def test_an_order_on_hold_is_listed_and_becomes_ready_when_active(feed):
    feed.fhir(service_request("a", status="on-hold"))
    assert not feed.case().ready
    feed.fhir(service_request("a"))
    assert feed.case().ready


@pytest.mark.parametrize("old", ["RP|a", "RU|a", "RQ|a", "SC|a|||RP"])
def test_a_replacement_takes_over_the_old_orders_wait(feed, old):
    feed.given(case("a", 2, listed="2026-11-01", minutes=60, unavailable=["2027-01-07"]))
    before = feed.case()
    feed.hl7(orm(f"ORC|{old}", segment("ORC", f1="RO", f2="b", f9="20270104")))
    new = feed.case("b")
    assert feed.open == ["b"]
    assert (new.listed, new.due, new.urgency) == (before.listed, before.due, 2)
    assert new.unavailable == before.unavailable


def test_a_service_request_withdraws_the_one_that_it_replaces(feed):
    feed.fhir(service_request("a", authoredOn="2026-11-01"))
    feed.fhir(service_request("b", replaces=[{"reference": "ServiceRequest/a"}]))
    assert (feed.open, feed.case("b").listed) == (["b"], dt.date(2026, 11, 1))


@pytest.mark.parametrize("control", ["OK", "UC", "UX", "UA", "NA", "SS", "RE", "XO|a|||ER"])
def test_an_answer_or_a_query_changes_no_order(feed, control):
    feed.hl7(order("a"))
    assert feed.hl7(orm(f"ORC|{control}|a", "TQ1|||||||||S")).events == []


def test_a_general_order_lists_its_case_but_not_its_prior_results(feed):
    feed.hl7(order("a", "ORC|PR|old", "OBR|1|||718-7^^LN").replace("ORM^O01", "OMG^O19"))
    assert (feed.open, list(feed.memory.doubtful)) == (["a"], [])


@pytest.mark.parametrize("status", "WDXNI")
def test_an_observation_that_is_taken_back_lowers_no_urgency(feed, status):
    wrong = f"OBX|1|NM|URGENCY||1||||||{status}"
    feed.hl7(order("a", priority="S"), message("ADT^A08", pid(), wrong), orm("ORC|XO|a", wrong))
    feed.hl7(siu("S12", "202701070800", "AIL|1||^T1", wrong))
    assert feed.case().urgency == 3


def test_a_corrected_observation_wins(feed):
    feed.hl7(order("a", "OBX|1|NM|URGENCY||1||||||F", "OBX|2|NM|URGENCY||2||||||C"))
    assert feed.case().urgency == 2


@pytest.mark.parametrize(
    "news",
    [
        orm("ORC|XO|a", who=pid(f30="Y")),
        orm("ORC|NW|b", who=pid(f29="20270102")),
        siu("S12", who=pid(f30="Y")),
        message("ADT^A03", pid(), segment("PV1", f36="20")),
        message("ADT^A28", pid(f30="Y")),
    ],
)
def test_a_death_withdraws_the_patient_whichever_message_tells_of_it(feed, news):
    feed.hl7(order("a"), news)
    assert (feed.open, feed.closed().reason) == ([], "died")


def test_an_order_for_a_patient_known_to_have_died_waits_for_a_person(feed):
    feed.hl7(death(NORTH), listing("a", NORTH), listing("b", SOUTH))
    assert (feed.open, list(feed.memory.doubtful)) == (["b"], ["a"])
    feed.hl7(message("ADT^A08", numbered(NORTH, f30="N")), listing("c", NORTH))
    assert feed.open == ["b", "c"]


@pytest.mark.parametrize("trigger", ["A01", "A02", "A03", "A04", "A05", "A11", "A17", "A60"])
def test_an_unfiltered_feed_is_taken_without_a_word(feed, trigger):
    done = feed.hl7(order("a"), message(f"ADT^{trigger}", pid(), "OBX|1|NM|URGENCY||3"))
    assert (done.events, done.warnings, done.notes.is_empty) == ([], [], True)


@pytest.mark.parametrize(
    ("listed", "died", "is_ours"),
    [
        (NORTH, SOUTH, False),
        (NORTH, "7001", True),
        ("7001", NORTH, True),
        (NORTH, "7001^^^NORTH^AN", False),
        (NORTH, "7001^^^north&1.2.3&ISO^PI", True),
        ("7001^^^&1.2.3&ISO", "7001^^^&1.2.4&ISO", False),
        (f"{NORTH}~{NATIONAL}", f"55^^^SOUTH^MR~{NATIONAL}", True),
        (f"{NORTH}~{NATIONAL}", f"{SOUTH}~1^^^NHS^NH", False),
        (NORTH, f"55^^^SOUTH^MR~{NORTH}", True),
    ],
)
def test_a_patient_is_any_of_their_numbers_with_its_authority(feed, listed, died, is_ours):
    feed.hl7(listing("a", listed), death(died))
    assert feed.open == ([] if is_ours else ["a"])


def test_a_patient_stored_without_an_authority_still_matches_and_then_gains_one(feed):
    feed.given(*(case(name, patient=number_key(hidden, n)) for name, n in ("a1", "b2")))
    feed.hl7(orm("ORC|XO|b", who=numbered("2^^^NORTH^MR")))
    feed.hl7(death("001^^^NORTH^MR"), death("2^^^SOUTH^MR"))
    assert feed.open == ["b"]


def test_two_hospitals_patients_with_one_number_stay_apart_through_a_merge(feed):
    feed.hl7(listing("a", NORTH), listing("b", SOUTH))
    assert feed.case("a").patient != feed.case("b").patient
    with pytest.raises(Refusal, match="another patient"):
        feed.hl7(orm("ORC|CA|a", who=numbered(SOUTH)))
    feed.hl7(message("ADT^A40", numbered("8^^^SOUTH^MR"), f"MRG|{SOUTH}"))
    assert [feed.entry(name).merged for name in "ab"] == [False, True]
    feed.hl7(death("8^^^SOUTH^MR"))
    assert feed.open == ["a"]


def test_a_number_that_was_wrong_no_longer_finds_the_patient(feed):
    feed.hl7(listing("a", NORTH), message("ADT^A47", numbered("8^^^NORTH^MR"), f"MRG|{NORTH}"))
    feed.hl7(death(NORTH))
    assert feed.open == ["a"]


def test_a_fhir_system_is_an_authority_too(feed):
    def subject(system):
        return {"identifier": {"system": system, "value": "7001"}}

    feed.fhir(service_request("a", subject=subject("urn:oid:1.2.3")))
    with pytest.raises(Refusal, match="another patient"):
        feed.fhir(service_request("a", status="revoked", subject=subject("urn:oid:1.2.4")))
    feed.hl7(death("7001^^^NORTH&1.2.3&ISO^MR"))
    assert feed.open == []


def test_a_delayed_amendment_changes_only_what_no_later_one_spoke_of(feed):
    feed.hl7(at(order("a"), "0600"), at(orm("ORC|XO|a", "TQ1|||||||||S"), "0750"))
    done = feed.hl7(at(orm("ORC|XO|a", "TQ1|||||||||R||||90^min"), "0720"))
    assert (feed.case().urgency, feed.case().minutes) == (3, 90)
    assert "keeps its urgency" in done.warnings[0]


def test_a_senders_clock_that_was_once_far_ahead_silences_nothing(feed):
    feed.hl7(order("a").replace("|20270104", "|20720104"), order("a", action="XO", priority="S"))
    assert feed.case().urgency == 3


def test_an_order_that_its_cancellation_overtook_is_not_listed(feed):
    with pytest.raises(Refusal, match="no open case"):
        feed.hl7(at(order("a", action="CA"), "0750"))
    feed.hl7(at(order("a"), "0700"))
    assert (feed.open, list(feed.memory.doubtful)) == ([], ["a"])


def test_an_older_version_of_a_resource_does_not_lower_an_urgency(feed):
    for priority, time in (("urgent", "07:50"), ("routine", "07:20")):
        meta = {"lastUpdated": f"2027-01-04T{time}:00Z"}
        feed.fhir(service_request("a", priority=priority, meta=meta))
    assert feed.case().urgency == 3


@pytest.mark.parametrize(
    "detail",
    [
        "OBR|1|||718-7^Haemoglobin^LN",
        "OBR|1|||HB^^L^718-7^^LN\rSPM|1",
        "OBR|1|||85025^^C4",
        segment("OBR", f4="FBC", f24="HM"),
        "OBR|1|||4711^Full blood count^L",
        "OBR|1|||LFT",
        "OBR|1|||Z9^Chest X-ray^99GH",
        "OBR|1||77^LIS|4711",
        "RXO|1",
        "TQ1|||BID",
    ],
)
def test_an_order_that_may_be_no_operation_waits_and_follows_its_sender(feed, detail):
    feed.hl7(orm("ORC|NW|a", detail), orm("ORC|XO|a", "TQ1|||||||||S"))
    waiting = feed.memory.doubtful["a"].case
    assert (feed.open, waiting.urgency, waiting.listed) == ([], 3, day(0))
    feed.hl7(orm("ORC|CA|a"))
    assert not feed.memory.doubtful


@pytest.mark.parametrize(
    "named",
    [
        "4711",
        "HERN^Inguinal hernia^L",
        "CRP^Cricopharyngeal pouch^L",
        "K1^Knee washout and culture^L",
        "M1^MRI under GA^L",
        "L2^CT-guided ablation^L",
        "P3^Plasma vaporisation of prostate^L",
        "C1^CT scan^L\rTQ1|||||||||R||||60^min",
    ],
)
def test_an_operation_under_a_local_code_is_listed(feed, named):
    feed.hl7(orm("ORC|NW|a", f"OBR|1|||{named}"))
    assert (feed.open, list(feed.memory.doubtful)) == (["a"], [])


def test_a_request_that_only_names_a_test_waits(feed):
    feed.fhir(service_request("a", code={"text": "Urine microscopy and culture"}))
    assert (feed.open, list(feed.memory.doubtful)) == ([], ["a"])


def test_a_laboratory_request_waits_unless_the_list_knows_its_code(feed):
    laboratory = coded("W37", category=[{"coding": [{"code": "108252007"}]}])
    feed.fhir(laboratory)
    feed.given(HIP)
    feed.fhir(laboratory | {"id": "b"})
    assert (feed.open, list(feed.memory.doubtful)) == (["b"], ["a"])


@pytest.mark.parametrize("named", ["w37", "X1^hip  replacement^L", "X1^^L^W37^^OPCS"])
def test_the_catalogue_gives_an_order_its_minutes_before_any_default(named):
    feed = Feed(defaults={"minutes": 30})
    feed.given(HIP)
    feed.hl7(orm("ORC|NW|a", f"OBR|1|||{named}"))
    assert (feed.case().procedure, feed.case().minutes) == ("W37", 120)


def test_a_procedure_in_free_text_is_never_stored(feed):
    feed.hl7(orm("ORC|NW|a", "OBR|1|||Left hip for TESTFAMILY^as discussed"))
    feed.fhir(service_request("b", code={"text": "TESTFAMILY"}))
    assert (feed.case("a").procedure, feed.case("b").procedure) == (None, None)


def test_an_orders_new_fields_survive_being_read_and_put_back(feed):
    told = {"short_notice": {"valueBoolean": True}, "needs": {"valueString": "robot ward:3d"}}
    feed.fhir(coded("W37", extension=[{"url": f"urn:slotwise:{k}"} | v for k, v in told.items()]))
    feed.fhir(feed.read("ServiceRequest", "a") | {"id": "b", "identifier": [{"value": "b"}]})
    for each in map(feed.case, "ab"):
        assert (each.procedure, each.short_notice) == ("W37", True)
        assert list(map(str, each.needs)) == ["robot", "ward:3d"]


def test_an_ending_carries_its_reason_or_its_minutes():
    feed = Feed(codes={"reason": {"TE": "treated_elsewhere"}})
    feed.hl7(order("a"), order("b"), order("c"), orm(segment("ORC", f1="CA", f2="a", f16="TE")))
    feed.hl7(orm("ORC|SC|b|||CM", segment("OBR", f7="202701040600", f8="202701040715")))
    feed.fhir(service_request("c", status="entered-in-error"))
    assert [feed.closed(name).reason for name in "ac"] == ["treated_elsewhere", "listed_in_error"]
    assert feed.closed("b").actual_minutes == 75


def test_version_2_3_is_answered_in_its_own_layout():
    header = read_header(order("a").replace("2.5.1", "2.3").encode())
    ack = acknowledge(header, Refusal("unknown", "no", "ORC-2"), ["a&b"], control_id="1", now=START)
    assert fields_of(ack, "MSH")[8] == "ACK^O01"
    assert fields_of(ack, "ERR")[1].split("~") == [
        "ORC^1^2^204&Unknown key identifier&HL70357&&ORC-2: no",
        "^^^0&Message accepted&HL70357&&a\\T\\b",
    ]
