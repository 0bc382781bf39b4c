"""HL7 over MLLP, on a server of the test's own, as a port is bound to its list at the start."""

import socket
import ssl

import pytest
import trustme
from hl7.client import MLLPClient

from deploy.local.processes import free_port
from tests.support import hospital_messages as sent
from tests.support.hospital_messages import PERSONAL, fields_of, order
from tests.support.integrations import (
    read_frame,
    send_notices_to,
    theatre_system,
    upload,
    wait_for_failure,
    webhook_receiver,
)
from tests.support.server import (
    ServeProcess,
    WaitingList,
    block,
    event,
    new_list,
    until,
)


def framed(text):
    return b"\x0b" + text.encode() + b"\x1c\r"


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    """A list behind MLLP with mutual TLS, and a way to connect to it."""
    folder, port, authority = tmp_path_factory.mktemp("mllp"), free_port(), trustme.CA()
    authority.cert_pem.write_to_path(folder / "ca.pem")
    authority.issue_cert("127.0.0.1").private_key_and_cert_chain_pem.write_to_path(
        folder / "tls.pem"
    )
    env = {
        "SLOTWISE_MLLP_PORTS": f"ward={port}",
        "SLOTWISE_MLLP_CERT": str(folder / "tls.pem"),
        "SLOTWISE_MLLP_CLIENT_CA": str(folder / "ca.pem"),
    }

    def connect(known=True):
        context = ssl.create_default_context(cafile=folder / "ca.pem")
        if known:
            authority.issue_cert("pas.test").configure_cert(context)
        plain = socket.create_connection(("127.0.0.1", port), timeout=60)
        return context.wrap_socket(plain, server_hostname="127.0.0.1")

    with ServeProcess(folder / "data", env=env) as process:
        yield new_list(process.http, "ward"), connect


def test_mllp_frames_are_read_whole_when_split_over_packets_or_two_in_one(site):
    ward, connect = site
    data = b"".join(framed(order(name, control=name)) for name in "abc")
    with connect() as connection:
        for part in (data[:1], data[1:40], data[40:-1], data[-1:]):
            connection.sendall(part)
        acks = [fields_of(read_frame(connection), "MSA")[1:3] for _ in range(3)]
    assert acks == [["AA", "a"], ["AA", "b"], ["AA", "c"]]
    assert ward.cases().keys() == set("abc")


def test_a_frame_that_never_ends_is_refused_at_the_limit(site):
    with site[1]() as connection:
        connection.sendall(b"\x0b" + order("big", control="big").encode() + b"x" * 2**21)
        _, code, control, words = fields_of(read_frame(connection), "MSA")
    assert (code, control, "larger than" in words) == ("AR", "big", True)


def test_a_sender_without_a_certificate_is_not_heard(site):
    ward, connect = site

    def try_to_order():
        with connect(known=False) as connection:
            connection.sendall(framed(order("stranger")))
            read_frame(connection)

    with pytest.raises((OSError, AssertionError)):
        try_to_order()
    assert "stranger" not in ward.cases()


def test_order_offer_acceptance_and_siu_survive_a_crash_and_leave_no_personal_details(tmp_path):
    port, listing = free_port(), order("a")
    env = {"SLOTWISE_MLLP_PORTS": f"ward={port}"}

    def send(text):
        with MLLPClient("127.0.0.1", port) as client:
            return fields_of(client.send_message(text), "MSA")[1]

    with webhook_receiver(503) as hospital, theatre_system() as theatre:
        with ServeProcess(tmp_path / "data", env=env) as first:
            ward = new_list(first.http, "ward")
            send_notices_to(ward, hospital.url)
            send_notices_to(ward, theatre.url, "theatre")
            ward.given(block(3, start="08:00", minutes=240))
            assert send(listing) == send(order("a", action="XO", priority="S")) == "AA"
            assert send(order("b", priority="TESTFAMILY")) == "AE"
            ward.http.post(f"{ward.path}/fhir/ServiceRequest", json=sent.service_request("c"))
            upload(ward, cases="case_id,urgency,MRN,Patient\nd,1,MRN7001,TESTFAMILY\n")
            wait_for_failure(ward)
            first.process.kill()
            first.process.wait()
        kept = first.log.read_bytes()

        hospital.status = 204
        with ServeProcess(tmp_path / "data", env=env) as second:
            ward = WaitingList(second.http, "ward")
            assert send(listing) == "AA"
            assert (list(ward.cases()), ward.case("a")["urgency"]) == (["a", "c", "d"], 3)
            (offer,) = (notice["data"] for notice in until(lambda: hospital.notices))
            ward.given(event("offer.accepted", case_id="a", offer_id=offer["offer_id"]))
            (siu,) = until(lambda: theatre.messages)

    assert (fields_of(siu, "MSH")[8], fields_of(siu, "SCH")[1]) == ("SIU^S12^SIU_S12", "a")
    kept += b"".join(file.read_bytes() for file in tmp_path.rglob("*") if file.is_file())
    assert b"hl7.received" in kept
    assert [detail for detail in PERSONAL if detail.encode() in kept] == []
