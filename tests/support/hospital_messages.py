"""HL7 v2 messages and FHIR resources as a hospital would send them, personal details and all."""

import uuid

# None of these may be found in anything that Slotwise keeps.
PERSONAL = ("TESTFAMILY", "TESTGIVEN", "1 Test Street", "5550100", "MRN7001")


def stamp(date, time=""):
    return date.replace("-", "") + time


def segment(name, **fields):
    """`segment("TQ1", f9="R")` has R in its ninth field."""
    values = {int(key[1:]): value for key, value in fields.items()}
    return "|".join([name, *(values.get(n, "") for n in range(1, max(values) + 1))])


def pid(number="MRN7001", **fields):
    details = {"f5": "TESTFAMILY^TESTGIVEN", "f11": "1 Test Street", "f13": "5550100"}
    return segment("PID", f3=f"{number}^^^GH^MR", **details | fields)


def message(kind, *segments, control=None):
    control = control or uuid.uuid4().hex[:20]
    return "\r".join(
        [f"MSH|^~\\&|PAS|GH|SLOTWISE|GH|202701040800||{kind}|{control}|P|2.5.1", *segments]
    )


def order(case_id, *segments, action="NW", priority="R", number="MRN7001", **header):
    timing = segment("TQ1", f9=priority, f13="60^min")
    parts = (pid(number), f"ORC|{action}|{case_id}", timing, "OBR|1|||47562", *segments)
    return message("ORM^O01", *parts, **header)


def appointment(trigger, case_id, start, *segments, number="MRN7001"):
    sch = segment("SCH", f1=case_id, f9="60", f10="min", f11=f"^^^{start}", f25="Booked")
    return message(f"SIU^{trigger}", sch, pid(number), *segments)


def merge(prior, into):
    return message("ADT^A40", pid(into), f"MRG|{prior}^^^GH^MR")


def fields_of(data, name):
    """The first such segment of a message, split."""
    text = data.decode() if isinstance(data, bytes) else data
    return next(line.split("|") for line in text.split("\r") if line.startswith(name))


def service_request(case_id, **elements):
    return {
        "resourceType": "ServiceRequest",
        "id": case_id,
        "status": "active",
        "intent": "order",
        "priority": "routine",
        "subject": {"identifier": {"value": "MRN7001"}, "display": "TESTGIVEN TESTFAMILY"},
        "note": [{"text": "Ring 5550100"}],
    } | elements


def response_to(appointment_id, status, **elements):
    return {
        "resourceType": "AppointmentResponse",
        "appointment": {"reference": f"Appointment/{appointment_id}"},
        "actor": {"type": "Patient", "display": "TESTGIVEN TESTFAMILY"},
        "participantStatus": status,
    } | elements
