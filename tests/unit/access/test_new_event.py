"""A new event takes its payload and its handler, and nothing else."""

import pytest

from slotwise.booking import desk
from slotwise.booking.rehearsal import Rehearsal
from slotwise.gateway import routes
from slotwise.gateway.routes import console, console_audit, explanations
from slotwise.messages import hospital
from slotwise.messages.access import Permission
from slotwise.messages.envelope import payload_types
from slotwise.runtime import asyncapi
from slotwise.runtime.waiting import wait_for

ADMIN = {"Authorization": "Bearer admin-token"}
LIST = "/v1/lists/eyes"
# Before any event is planted, as a route lists the events in its schema when it is imported.
routes.modules()


@pytest.fixture
def dates_released():
    class DatesReleased(hospital.AboutCase):
        """The dates that the patient declined may be offered again."""

        TYPE = "dates.released"
        WORDING = "a change of mind"
        PERMISSION = Permission.COORDINATE
        DETAIL = "asked by {channel}"

        channel: str

    @desk.handles(DatesReleased)
    def release_dates(desk, event):
        desk.update(desk.open_case(event.case_id).case_id, declined=())
        desk.needs_replan = True

    yield DatesReleased
    del payload_types()[DatesReleased.TYPE], desk.handlers()[DatesReleased]


def test_it_works_in_the_api_roles_trail_console_and_rehearsal(dates_released, start_gateway):
    routes.modules().extend([console, console_audit, explanations])
    client = start_gateway()
    gateway, ids = client.app.state.gateway, iter(range(100))

    def post(kind, headers=ADMIN, **data):
        event = {"id": str(next(ids)), "type": kind, "data": data}
        return client.post(f"{LIST}/events?wait=true", json=[event], headers=headers)

    def holder_of(role):
        made = client.post("/v1/tokens", json={"name": role, "role": role}, headers=ADMIN)
        return {"Authorization": f"Bearer {made.json()['token']}"}

    def offer():
        with gateway.horizon("eyes") as horizon:
            return horizon.entries["a"].offer

    client.put(LIST, json={"planner": "fifo", "horizon_days": 7}, headers=ADMIN)
    with gateway.horizon("eyes") as horizon:
        date = horizon.schedule.last_date
    post("block.set", block_id="b", date=str(date), cases=1)
    post("case.listed", case_id="a", urgency=1)
    post("offer.declined", case_id="a", offer_id=offer().offer_id)

    with gateway.horizon("eyes") as horizon:
        rehearsal = Rehearsal(horizon)
    rehearsal.apply(dates_released(case_id="a", channel="phone"))
    rehearsal.plan()
    assert rehearsal.schedule.entries["a"].offer.place.date == date

    release = {"case_id": "a", "channel": "phone"}
    assert post("dates.released", holder_of("integration"), **release).status_code == 403
    assert offer() is None
    answer = post("dates.released", holder_of("coordinator"), **release)
    assert answer.json()["results"][0]["status"] == "applied"
    assert offer().place.date == date

    why = client.get(f"{LIST}/cases/a/explanation?audience=operator", headers=ADMIN)
    assert "set off by a change of mind" in why.text
    assert wait_for(
        lambda: "asked by phone" in client.get(f"{LIST}/audit", headers=ADMIN).text or None, 10
    )
    page = client.get("/console/lists/eyes/audit", headers=ADMIN).text
    assert "Dates released" in page
    assert "asked by phone" in page
    assert "dates.released" in asyncapi.document()["channels"]["hospital.events"]["messages"]


def test_every_event_from_outside_has_its_wording_and_a_detail_that_it_can_fill():
    for payload in payload_types().values():
        if issubclass(payload, hospital.HospitalEvent | hospital.ListConfigured):
            assert payload.WORDING, payload.TYPE
            payload.DETAIL.format_map(payload.model_fields)
