"""HL7 over MLLP and outbound notices, while gateways, Redis and Kafka come and go."""

import pytest
from hl7.client import MLLPClient

from deploy.local.processes import HOST, free_port
from tests.stack.installation import Installation
from tests.stack.witness import TOPICS
from tests.support.hospital_messages import PERSONAL, fields_of, order
from tests.support.integrations import (
    send_notices_to,
    theatre_system,
    wait_for_failure,
    webhook_receiver,
)
from tests.support.server import Server, WaitingList, block, event, new_list, until


@pytest.fixture
def port():
    return free_port()


@pytest.fixture
def site(tmp_path, kafka, redis_server, port):
    names = ("patient", "policy", "consent", "gateway")
    settings = {"mllp_ports": f"ward={port}", "kafka_session_seconds": 4}
    with Installation(tmp_path, kafka, redis_server, names, **settings) as site:
        yield site


def send(port, text):
    with MLLPClient(HOST, port) as client:
        return fields_of(client.send_message(text), "MSA")[1]


def test_another_gateway_sends_what_a_killed_one_had_not_although_redis_was_emptied(site, port):
    ward, listing = new_list(site.api.http, "ward"), order("a")
    with webhook_receiver(503) as hospital, theatre_system() as theatre:
        send_notices_to(ward, hospital.url)
        send_notices_to(ward, theatre.url, "theatre")
        ward.given(block(3, start="08:00", minutes=240))
        assert send(port, listing) == "AA"
        wait_for_failure(ward)

        site["gateway"].kill()
        site.redis.flushall()
        hospital.status = 204
        ward = WaitingList(Server(site.add("gateway").start().wait_until_ready().url).http, "ward")
        (offer,) = (notice["data"] for notice in until(lambda: hospital.notices))
        until(lambda: send(port, listing) == "AA")
        assert list(ward.cases()) == ["a"]
        ward.given(event("offer.accepted", case_id="a", offer_id=offer["offer_id"]))
        (siu,) = until(lambda: theatre.messages)

    assert (fields_of(siu, "MSH")[8], fields_of(siu, "SCH")[1]) == ("SIU^S12^SIU_S12", "a")
    kept = b"".join(r.value for t in TOPICS for rs in site.witness.read(t).values() for r in rs)
    kept += b"".join(process.log.read_bytes() for process in site.processes.values())
    assert b"hl7.received" in kept
    assert [detail for detail in PERSONAL if detail.encode() in kept] == []


def test_an_order_is_not_acknowledged_while_kafka_is_away_and_counts_once_after(site, port, kafka):
    ward, listing = new_list(site.api.http, "ward"), order("a")
    kafka.kill()
    try:
        assert send(port, listing) == "AR"
    finally:
        kafka.start().wait_until_ready()
    until(lambda: send(port, listing) == "AA")
    assert list(ward.cases()) == ["a"]
