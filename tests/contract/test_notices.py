import pytest
from standardwebhooks import Webhook

from tests.support.access import client, new_token
from tests.support.integrations import send_notices_to, wait_for_failure, webhook_receiver
from tests.support.server import block, case, day, event, until


@pytest.fixture
def ward(server):
    ward = server.new_list()
    ward.given(block(3), block(4))
    yield ward
    ward.http.delete(f"{ward.path}/destinations/hospital")


def test_each_offer_booking_and_cancellation_arrives_signed(ward):
    with webhook_receiver() as hospital:
        secret = send_notices_to(ward, hospital.url)
        ward.given(case("a"))
        until(lambda: len(hospital.notices) == 1)
        assert ward.http.get(hospital.notices[0]["data"]["link"]).status_code == 200
        ward.accept("a")
        until(lambda: len(hospital.notices) == 2)
        ward.given(event("case.withdrawn", case_id="a"))
        until(lambda: len(hospital.notices) == 3)

    verified = [Webhook(secret).verify(body, headers) for headers, body in hospital.attempts]
    assert [(n["type"], n["data"]["date"]) for n in verified] == [
        ("offer.made", day(3)),
        ("booking.made", day(3)),
        ("booking.cancelled", day(3)),
    ]


def test_a_notice_is_tried_again_under_the_same_id(ward):
    with webhook_receiver(503) as hospital:
        send_notices_to(ward, hospital.url)
        ward.given(case("a"))
        assert wait_for_failure(ward)[0]["last_failure"] == "HTTP 503"
        hospital.status = 204
        until(lambda: hospital.notices)
    assert len({headers["webhook-id"] for headers, _ in hospital.attempts}) == 1


def test_only_an_admin_sets_the_address_or_sees_the_secret(server, ward):
    with (
        webhook_receiver() as hospital,
        client(server, new_token(server, "coordinator")["token"]) as http,
    ):
        address = {"url": hospital.url}
        assert http.put(f"{ward.path}/destinations/hospital", json=address).status_code == 403
        assert http.get(f"{ward.path}/destinations").status_code == 403
        assert http.get(f"{ward.path}/notices").status_code == 200


def test_the_secret_stays_until_it_is_rotated(ward):
    with webhook_receiver() as hospital:
        secret = send_notices_to(ward, hospital.url)
        assert send_notices_to(ward, f"{hospital.url}/2") == secret
        address = {"url": hospital.url, "rotate_secret": True}
        response = ward.http.put(f"{ward.path}/destinations/hospital", json=address)
        assert response.json()["secret"] != secret
