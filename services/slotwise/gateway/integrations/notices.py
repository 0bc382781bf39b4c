"""One notice on the wire: a signed webhook, or an SIU message over MLLP."""

import asyncio
import base64
import datetime as dt
import hashlib
import ssl
from functools import cached_property
from typing import Literal, NamedTuple
from urllib.parse import urlsplit

import httpx
import orjson
from standardwebhooks import Webhook

from slotwise.formats.hl7v2.message import read_message
from slotwise.formats.hl7v2.outbound import Trigger, siu
from slotwise.formats.translation import Refusal
from slotwise.gateway.core import Gateway
from slotwise.gateway.integrations import mllp
from slotwise.gateway.integrations.notice_texts import for_the_patient
from slotwise.gateway.integrations.outbox import Notice, NoticeType, takes_offers
from slotwise.gateway.integrations.states import states_of
from slotwise.messages.integrations import Destination

TIMEOUT_SECONDS = 10
_TRIGGERS: dict[NoticeType, Trigger] = {
    "booking.made": "S12",
    "booking.changed": "S13",
    "booking.cancelled": "S15",
}


class Result(NamedTuple):
    outcome: Literal["delivered", "failed", "unsure"]
    # Never the receiver's own words, which may name the patient.
    cause: str = ""


def signing_secret(gateway: Gateway, list_id: str, destination: Destination) -> str:
    key = states_of(gateway).keyed_hash("webhook", f"{list_id}\n{destination.salt}")
    return "whsec_" + base64.b64encode(key).decode()


def _wire_id(list_id: str, notice: Notice) -> str:
    """Twenty characters, as MSH-10 allows. The time tells apart two installations' events."""
    return hashlib.sha256(f"{list_id} {notice.id} {notice.at}".encode()).hexdigest()[:20]


def _payload(gateway: Gateway, list_id: str, destination: Destination, notice: Notice) -> bytes:
    at, previous = notice.appointment, notice.previous
    data = {
        "list_id": list_id,
        "case_id": at.case_id,
        "offer_id": notice.offer_id,
        "date": at.date,
        "block_id": at.block_id,
        "room": at.room,
        "start": f"{at.start:%H:%M}" if at.start else None,
        "starts_at": at.start,
        "minutes": at.minutes,
        "previous": previous and {"date": previous.date, "block_id": previous.block_id},
        "cause": notice.cause,
    }
    if offer := notice.offer:
        data["expires_at"] = offer.expires_at
    data |= for_the_patient(gateway, list_id, notice, destination.link_base)
    return orjson.dumps({"type": notice.type, "timestamp": notice.at, "data": data})


class Courier:
    def __init__(self, gateway: Gateway) -> None:
        self._gateway = gateway

    @cached_property
    def _tls(self) -> ssl.SSLContext:
        return ssl.create_default_context()

    @cached_property
    def _http(self) -> httpx.AsyncClient:
        # A notice goes straight to the address that the admin gave: no proxy and no redirect.
        return httpx.AsyncClient(verify=self._tls, trust_env=False, timeout=TIMEOUT_SECONDS / 2)

    async def close(self) -> None:
        if "_http" in vars(self):
            await self._http.aclose()

    async def deliver(self, list_id: str, destination: Destination, notice: Notice) -> Result:
        send = self._post if takes_offers(destination) else self._send_siu
        try:
            async with asyncio.timeout(TIMEOUT_SECONDS):
                return await send(list_id, destination, notice)
        except (httpx.ConnectError, httpx.ConnectTimeout, ConnectionRefusedError, ssl.SSLError):
            return Result("failed", "no connection, or its certificate is not trusted")
        except (TimeoutError, httpx.TimeoutException):
            return Result("unsure", "no answer in time")
        except (httpx.HTTPError, OSError, EOFError, mllp.BadFrame, Refusal):
            return Result("unsure", "the connection broke, or the answer could not be read")

    async def _post(self, list_id: str, destination: Destination, notice: Notice) -> Result:
        body = await asyncio.to_thread(_payload, self._gateway, list_id, destination, notice)
        wire_id, now = f"msg_{_wire_id(list_id, notice)}", dt.datetime.now(dt.UTC)
        signer = Webhook(signing_secret(self._gateway, list_id, destination))
        headers = {
            "content-type": "application/json",
            "webhook-id": wire_id,
            "webhook-timestamp": str(int(now.timestamp())),
            "webhook-signature": signer.sign(wire_id, now, body.decode()),
        }
        # Streamed, so that the answer's body is never read.
        async with self._http.stream("POST", destination.url, content=body, headers=headers) as got:
            if got.is_success:
                return Result("delivered")
            # A proxy that gave up waiting may have passed the notice on.
            return Result(
                "unsure" if got.status_code == 504 else "failed", f"HTTP {got.status_code}"
            )

    async def _send_siu(self, list_id: str, destination: Destination, notice: Notice) -> Result:
        url, control_id = urlsplit(destination.url), _wire_id(list_id, notice)
        message = siu(
            _TRIGGERS[notice.type],
            notice.appointment,
            list_id=list_id,
            control_id=control_id,
            now=notice.at or dt.datetime.now(dt.UTC),
        )
        tls = self._tls if url.scheme == "mllps" else None
        ack = read_message(
            await mllp.send(url.hostname or "", url.port or 0, message, tls), "utf-8"
        )
        if ack.get("MSA-2") != control_id:
            return Result("unsure", "the ACK is for another message")
        code = ack.get("MSA-1")[:2]
        return Result("delivered") if code in ("AA", "CA") else Result("failed", f"ACK {code}")
