import pytest
from fhir.resources.R4B import get_fhir_model_class

from tests.support.hospital_messages import response_to, service_request
from tests.support.server import block, case, day, event


@pytest.fixture
def ward(server):
    ward = server.new_list()
    ward.given(block(3, "b/3", room="Tübingen", start="08:00", minutes=120, cases=2), block(4))
    return ward


def valid(response, status=200):
    assert response.status_code == status, response.text
    assert response.headers["content-type"] == "application/fhir+json"
    resource = response.json()
    get_fhir_model_class(resource["resourceType"]).model_validate(resource)
    return resource


def get(ward, path, status=200):
    return valid(ward.http.get(f"{ward.path}/fhir/{path}"), status)


def post(ward, resource, status=200):
    url = f"{ward.path}/fhir/{resource['resourceType']}"
    outcome = valid(ward.http.post(url, json=resource), status)
    ward.given(event("plan.requested"))
    return outcome["issue"][0]


def found(ward, query):
    return [entry["resource"] for entry in get(ward, query).get("entry", [])]


def test_an_order_becomes_a_pending_appointment_which_the_patient_accepts(ward):
    minutes = [{"url": "urn:slotwise:minutes", "valueInteger": 45}]
    post(ward, service_request("a", extension=minutes), 201)
    (offer,) = found(ward, "Appointment?based-on=ServiceRequest/a")
    assert (offer["status"], offer["end"]) == ("pending", f"{day(3)}T08:45:00+00:00")

    for _ in range(2):
        post(ward, response_to(offer["id"], "accepted"))
    assert get(ward, f"Appointment/{offer['id']}")["status"] == "booked"
    assert ward.dates("booking") == {"a": day(3)}
    slot = get(ward, offer["slot"][0]["reference"])
    assert get(ward, slot["schedule"]["reference"])["actor"][0]["display"] == "Tübingen"
    assert get(ward, offer["basedOn"][0]["reference"])["priority"] == "routine"


def test_an_answer_to_an_earlier_offer_does_not_accept_the_present_one(ward):
    ward.given(case("a"))
    (offer,) = found(ward, "Appointment")
    post(ward, response_to(offer["id"], "declined"))
    assert post(ward, response_to(offer["id"], "accepted"), 409)["code"] == "conflict"
    assert (ward.dates("offer"), ward.dates("booking")) == ({"a": day(4)}, {})


@pytest.mark.parametrize(
    ("elements", "status"),
    [
        ({"actor": {"reference": "Practitioner/1"}}, 422),
        ({"participantStatus": "tentative"}, 422),
        ({"start": "2027-02-01T08:00:00Z", "end": "2027-02-01T09:00:00Z"}, 409),
    ],
)
def test_only_the_patients_own_yes_to_the_time_offered_is_consent(ward, elements, status):
    ward.given(case("a"))
    (offer,) = found(ward, "Appointment")
    post(ward, response_to(offer["id"], "accepted", **elements), status)
    assert ward.dates("booking") == {}


def test_putting_an_order_again_changes_it_and_revoking_it_withdraws_the_case(ward):
    def put(answer, **elements):
        url = f"{ward.path}/fhir/ServiceRequest/a"
        valid(ward.http.put(url, json=service_request("a", **elements)), answer)

    put(201)
    put(200, priority="asap")
    assert ward.case("a")["urgency"] == 3
    for _ in range(2):
        put(200, status="revoked")
    assert ward.cases() == {}
    put(409)


def test_paging_loses_nobody_when_an_earlier_case_leaves(ward):
    ward.given(block(5, cases=4), *(case(f"c{n}") for n in range(7)))
    page, seen = get(ward, "Appointment?_count=3"), []
    assert page["total"] == 7
    ward.given(
        event("case.completed", case_id=page["entry"][0]["resource"]["identifier"][0]["value"])
    )
    while True:
        seen += [entry["resource"]["identifier"][0]["value"] for entry in page["entry"]]
        if not (links := [link["url"] for link in page["link"] if link["relation"] == "next"]):
            break
        page = valid(ward.http.get(links[0]))
    assert sorted(seen) == [f"c{n}" for n in range(7)]


def test_slots_are_searched_by_date_and_status(ward):
    ward.given(case("a", earliest=day(4)))
    assert [s["id"] for s in found(ward, "Slot?status=busy")] == ["b4"]
    assert len(found(ward, f"Slot?start=ge{day(3)}&start=lt{day(4)}")) == 1
    assert len(found(ward, "Slot?start=2027-01")) == len(found(ward, "Schedule")) == 2


def test_every_error_is_an_operation_outcome(ward):
    assert get(ward, "metadata")["fhirVersion"] == "4.0.1"
    get(ward, "Appointment?patient=1", 400)
    get(ward, "Appointment?date=soon", 400)
    get(ward, "Appointment/none", 404)
    get(ward, "Patient", 404)
    valid(ward.http.delete(f"{ward.path}/fhir/Slot/b4"), 405)
    valid(ward.http.get("/v1/lists/no-such-list/fhir/Slot"), 404)
    valid(ward.http.get(f"{ward.path}/fhir/Slot", headers={"Authorization": ""}), 401)
    valid(ward.http.post(f"{ward.path}/fhir/ServiceRequest", content="{"), 400)
