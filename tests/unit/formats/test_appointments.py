"""Other systems' appointments and outcomes, and ours as those systems and calendars see them."""

import pytest
from fhir.resources.R4B.appointment import Appointment
from icalendar import Calendar

from slotwise.formats.exports.calendars import to_ical
from slotwise.formats.exports.listing import appointments
from slotwise.formats.hl7v2 import outbound
from slotwise.formats.translation import Refusal
from slotwise.messages import hospital
from tests.support.feeds import FRIDAY, NEXT_WEEK, THURSDAY, Feed, at, siu
from tests.support.hospital_messages import fields_of, message, order, pid
from tests.support.ward import START, block, day

T1 = "AIL|1||^T1"
EQUIPMENT = [hospital.ResourceSet(resource=name, capacity=2) for name in ("robot", "ward")]


@pytest.fixture
def feed():
    return Feed()


@pytest.fixture
def booked(feed):
    feed.hl7(at(siu("S12"), "0700"))
    return feed


def calendar(feed, room=None):
    schedule = feed.list.schedule
    shown = feed.diary.calendar(schedule, appointments(schedule), None, room)
    events = Calendar.from_ical(to_ical("ward", shown, START)).events
    return [event for event in events if event["status"] != "TENTATIVE"]


def sent(feed):
    (appointment,) = appointments(feed.list.schedule)
    return outbound.siu("S12", appointment, list_id="ward", control_id="1", now=START).decode()


@pytest.mark.parametrize(
    "text",
    [
        siu("S12", f25="Waitlist"),
        siu("S12", f25="PENDING"),
        siu("S12", "", f25="Waitlist"),
        siu("S12", THURSDAY, "AIS|1||P1|||||||Waitlist"),
    ],
)
def test_an_appointment_that_is_not_confirmed_is_listed_but_not_booked(feed, text):
    feed.hl7(text)
    assert feed.booked() is None


def test_blocked_time_is_no_case(feed):
    feed.hl7(siu("S12", f25="Blocked"))
    assert feed.open == []


@pytest.mark.parametrize(
    "text",
    [
        *(siu(trigger, f25="Booked") for trigger in ("S15", "S16", "S17")),
        *(siu("S14", f25=status) for status in ("Cancelled", "Deleted", "Dc", "Waitlist")),
    ],
)
def test_an_appointment_that_is_off_loses_its_booking_and_keeps_its_case(booked, text):
    booked.hl7(text)
    assert booked.booked() is None


@pytest.mark.parametrize(
    "text",
    [
        siu("S14", THURSDAY, "AIL|1|D|^T1", "AIL|2|A|^T2"),
        siu("S14", "", "AIL|1|D|^T1", "AIL|2|A|^T2"),
        siu("S14", THURSDAY, f"{T1}|||||||||Cancelled", "AIL|2||^T2"),
        siu("S14", THURSDAY, "RGS|1|D", T1, "RGS|2|A", "AIL|1||^T2"),
        siu("S14", THURSDAY, "AIL|1||^WARD", "AIL|2||^T2"),
    ],
)
def test_a_deleted_room_gives_way_to_the_added_one(booked, text):
    booked.hl7(text)
    assert booked.booked() == "t2"


@pytest.mark.parametrize("trigger", ["S15", "S16", "S17", "S26"])
@pytest.mark.parametrize("old", [FRIDAY, "202701071300"])
@pytest.mark.parametrize("withdraws", [False, True])
def test_cancelling_the_old_time_leaves_the_new_one(trigger, old, withdraws):
    feed = Feed(s15_withdraws=withdraws)
    feed.hl7(siu("S12", old), siu("S12"))
    with pytest.raises(Refusal, match="is booked for 2027-01-07"):
        feed.hl7(siu(trigger, old))


def test_a_cancellation_without_a_time_must_be_of_the_present_appointment(feed):
    feed.hl7(siu("S12", FRIDAY, f2="1"), siu("S12", f2="2"))
    with pytest.raises(Refusal, match="another appointment"):
        feed.hl7(siu("S15", "", f2="1"))
    feed.hl7(siu("S15", "", f2="2"))
    assert feed.booked() is None


@pytest.mark.parametrize(
    ("later", "delayed", "block_id"),
    [
        (siu("S13", NEXT_WEEK), siu("S14"), "b10"),
        (siu("S15"), siu("S14"), None),
        (siu("S14"), siu("S15"), "b3"),
        # A move sent as a booking and a cancellation holds in either order.
        (siu("S15"), siu("S12", NEXT_WEEK), "b10"),
    ],
)
def test_a_delayed_message_does_not_undo_a_later_one(booked, later, delayed, block_id):
    booked.hl7(at(later, "0750"), at(delayed, "0720"))
    assert booked.booked() == block_id


@pytest.mark.parametrize(
    ("sch", "services", "minutes"),
    [
        ({"f9": "300"}, [(THURSDAY, 180), ("202701071100", 120)], 300),
        ({"f9": ""}, [(THURSDAY, 180), ("202701071115", 120)], 315),
        ({"f9": ""}, [(THURSDAY, 180), ("202701070900", 60)], 180),
        ({"f9": ""}, [("", 180), ("", 120)], 300),
        ({"f9": "180"}, [(THURSDAY, 180), (THURSDAY, 180)], 180),
        *(
            ({"f9": "", "f11": f"^^{n}^{THURSDAY}"}, [], 120)
            for n in ("120", "H2", "S7200", "2 hours")
        ),
    ],
)
def test_an_appointment_takes_as_long_as_all_its_procedures(feed, sch, services, minutes):
    parts = [f"AIS|1||P{n}|{start}|||{length}|min" for n, (start, length) in enumerate(services)]
    feed.hl7(siu("S12", THURSDAY, *parts, T1, **sch))
    assert (feed.case().minutes, feed.booked()) == (minutes, "b3")


def test_an_appointment_without_a_length_has_its_procedures_and_keeps_its_start(feed):
    usual = {"P1": (90, []), "P2": (30, ["robot"])}
    feed.given(
        *(hospital.ProcedureSet(procedure=k, minutes=m, needs=n) for k, (m, n) in usual.items())
    )
    feed.given(*EQUIPMENT)
    feed.hl7(siu("S12", "202701070930", "AIS|1||P1", T1, f9=""))
    feed.hl7(siu("S12", FRIDAY, "AIS|1||P1", "AIS|2||P2", T1, f9="", case_id="b"))
    assert f"{appointments(feed.list.schedule)[0].start:%H%M}" == "0930"
    assert [feed.case(name).minutes for name in "ab"] == [90, 120]
    assert str(*feed.case("b").needs) == "robot"


def test_equipment_is_a_need_only_if_the_list_counts_it(feed):
    feed.given(*EQUIPMENT)
    bed = "AIG|2||ward||||||1|d|3|d"
    feed.hl7(siu("S12", THURSDAY, "AIG|1||R7^Robot", bed, "AIG|3||1^TESTFAMILY", T1))
    assert list(map(str, feed.case().needs)) == ["robot", "ward:3d+1"]
    feed.hl7(siu("S14", THURSDAY, "AIG|1|D|R7^Robot", T1))
    assert list(map(str, feed.case().needs)) == ["ward:3d+1"]


def test_our_own_siu_tells_another_list_the_procedure_and_the_needs(feed):
    other = Feed()
    for each in (feed, other):
        each.given(*EQUIPMENT)
    feed.hl7(order("a", "OBX|1|ST|NEEDS||robot~ward:3d+1"), siu("S12"))
    other.hl7(sent(feed))
    assert (other.case().procedure, other.case().needs) == ("47562", feed.case().needs)
    assert feed.hl7(sent(feed)).events == []
    (resource,) = feed.search("Appointment")
    assert Appointment.model_validate(resource).serviceType[0].coding[0].code == "47562"


def test_an_operation_past_midnight_is_told_with_its_own_date(feed):
    feed.given(block(5, room="T1", start="23:00", minutes=240))
    feed.hl7(siu("S12", "202701100030"))
    assert fields_of(sent(feed), "TQ1")[7].startswith("202701100030")
    assert feed.search("Appointment", date="2027-01-10")
    assert calendar(feed)[0].start.date() == day(6)
    feed.hl7(siu("S15", "202701100030"))
    assert feed.booked() is None


@pytest.mark.parametrize("outcomes", ["assumed", "recorded"])
@pytest.mark.parametrize("days", [3, 4])
@pytest.mark.parametrize(
    ("text", "missed"),
    [(siu("S26"), "did_not_attend"), (siu("S16"), "other"), (siu("S15", f6="NO_BED"), "no_bed")],
)
def test_an_operation_that_did_not_happen_waits_again_also_next_morning(
    outcomes, days, text, missed
):
    feed = Feed({"outcomes": outcomes})
    feed.hl7(siu("S12"))
    before = feed.case()
    feed.tick(days)
    feed.hl7(text)
    assert (feed.entry().missed, feed.booked(), feed.case().listed) == (missed, None, before.listed)


@pytest.mark.parametrize(("text", "block_id"), [(siu("S15"), None), (siu("S13", NEXT_WEEK), "b10")])
def test_a_late_cancellation_or_move_corrects_an_assumed_completion(booked, text, block_id):
    booked.tick(4)
    assert booked.hl7(siu("S14")).events == []
    booked.hl7(text)
    assert booked.booked() == block_id


def test_a_late_no_show_does_not_list_a_patient_who_has_died_since(booked):
    booked.tick(4)
    booked.hl7(message("ADT^A08", pid(f30="Y")), siu("S26"))
    assert (booked.open, booked.closed().reason) == ([], "died")


def test_a_completed_appointment_gives_its_real_length_but_not_before_its_day(booked):
    done = siu("S14", f9="75", f25="Complete")
    with pytest.raises(Refusal, match="yet to start"):
        booked.hl7(done)
    booked.tick(4)
    booked.hl7(done)
    assert (booked.closed().is_assumed, booked.closed().actual_minutes) == (False, 75)
    with pytest.raises(Refusal, match="was completed"):
        booked.hl7(siu("S26"))


@pytest.mark.parametrize(
    ("status", "order_status"),
    [("noshow", "active"), ("cancelled", "active"), ("fulfilled", "completed")],
)
def test_a_date_that_has_passed_is_not_called_fulfilled_until_someone_says(
    booked, status, order_status
):
    (resource,) = booked.search("Appointment")
    booked.tick(4)
    assert booked.read("Appointment", resource["id"])["status"] == "booked"
    assert booked.read("ServiceRequest", "a")["status"] == "unknown"
    booked.fhir(resource | {"status": status, "end": "2027-01-07T09:20:00Z"})
    (ended,) = booked.search("Appointment", status=status)
    assert Appointment.model_validate(ended).id == resource["id"]
    assert booked.read("ServiceRequest", "a")["status"] == order_status
    assert status != "fulfilled" or booked.closed().actual_minutes == 80


@pytest.mark.parametrize("change", [{"status": "fulfilled"}, {"start": "2027-01-07T08:30:00Z"}])
def test_a_future_appointment_is_neither_fulfilled_nor_moved_by_putting_it(booked, change):
    with pytest.raises(Refusal, match="Appointment"):
        booked.fhir(booked.search("Appointment")[0] | change)


def test_a_calendar_event_keeps_its_uid_and_counts_each_change(booked):
    changes = [siu("S13", "202701071000"), siu("S14", "202701071000"), siu("S13", FRIDAY)]
    seen = calendar(booked)
    for text in (*changes, siu("S15", FRIDAY), siu("S12"), order("a", action="CA")):
        booked.hl7(text)
        seen += calendar(booked)
    assert len({event["uid"] for event in seen}) == 1
    assert [event["sequence"] for event in seen] == [0, 1, 1, 2, 3, 4, 5]
    assert [event["sequence"] for event in seen if event["status"] == "CANCELLED"] == [3, 5]


def test_a_rooms_calendar_cancels_a_booking_that_has_left_the_room(booked):
    booked.hl7(siu("S14", THURSDAY, "AIL|1||^T2"))
    shown = [(e["status"], e["sequence"]) for room in ("T1", "T2") for e in calendar(booked, room)]
    assert shown == [("CANCELLED", 1), ("CONFIRMED", 1)]
    booked.tick(4)
    assert calendar(booked) == []
