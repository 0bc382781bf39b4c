"""Links behind a proxy, and messages that come again after an upgrade."""

from contextlib import closing

from starlette.testclient import TestClient

from slotwise.consent.service import CONSENT
from slotwise.gateway.app import create_app
from slotwise.gateway.core import Gateway
from slotwise.gateway.integrations.site import SITE, hl7_event_id
from slotwise.gateway.integrations.states import states_of
from slotwise.messages import hospital
from slotwise.messages.envelope import Topic
from slotwise.messages.integrations import Hl7Received
from slotwise.patient.service import PATIENT
from slotwise.runtime.embedded import Embedded
from tests.support.ward import LIST, Ward, case, send


def test_links_lead_to_the_public_url(monkeypatch):
    monkeypatch.setenv("SLOTWISE_PUBLIC_URL", "https://slotwise.example")
    with Ward() as ward:
        ward.open(case("a"), case("b"))
        http = TestClient(create_app(ward.gateway), headers={"Authorization": "Bearer token"})
        bundle = http.get(f"/v1/lists/{LIST}/fhir/ServiceRequest?_count=1").json()
        page = http.get(f"/v1/lists/{LIST}/schedule?limit=1").json()
    for link in (page["next"], bundle["entry"][0]["fullUrl"], *(x["url"] for x in bundle["link"])):
        assert link.startswith(f"https://slotwise.example/v1/lists/{LIST}/")


def test_a_message_that_is_now_read_as_other_events_is_still_a_harmless_repeat():
    with closing(Embedded(None, lambda _: [PATIENT, CONSENT, SITE])) as runtime:
        event_id = hl7_event_id("digest", 0, 0)
        send(runtime, hospital.ListConfigured())
        send(runtime, hospital.CaseSet(case_id="a", urgency=1), id=event_id)
        runtime.drain()
        received = Hl7Received(sender="PAS", control_id="1", digest="digest", events=1)
        send(runtime, received, topic=Topic.EVENTS)
        send(runtime, hospital.CaseChanged(case_id="a", procedure="47562"), id=event_id)
        runtime.drain()
        gateway = Gateway(runtime, admin_token="token", secret_key="key")
        assert states_of(gateway).exchange(LIST, "digest").is_accepted
