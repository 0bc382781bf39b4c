"""Where a list's notices go. Only an admin may say, as they carry patients' links."""

import asyncio
import datetime as dt
import secrets
from collections import Counter
from typing import Annotated, Self

import httpx
from fastapi import APIRouter, Path, Request
from pydantic import BaseModel, Field, model_validator

from slotwise.domain.values import LIST_ID_PATTERN, Record
from slotwise.gateway.auth import Admin, Reader
from slotwise.gateway.bodies import documented, read_model
from slotwise.gateway.core import Gateway, GatewayDep, ListPath
from slotwise.gateway.integrations.mllp import is_loopback
from slotwise.gateway.integrations.notices import signing_secret
from slotwise.gateway.integrations.outbox import (
    MAX_DESTINATIONS,
    OUTBOX,
    NoticeType,
    takes_offers,
)
from slotwise.gateway.integrations.sender import sending
from slotwise.gateway.integrations.states import states_of
from slotwise.gateway.problems import Problem
from slotwise.messages.integrations import Destination, DestinationSet
from slotwise.runtime.handlers import Consumer
from slotwise.runtime.ports import StateReader

router = APIRouter(prefix="/v1/lists/{list_id}", tags=["Notices"])
background = sending

_NOTICES_SHOWN = 1000

DestinationName = Annotated[str, Path(pattern=LIST_ID_PATTERN)]


class Address(Record):
    url: str = Field(
        max_length=2000, description="https://… for webhooks, mllps://host:port for SIU."
    )
    insecure: bool = Field(False, description="Allow http:// or mllp:// beyond this machine.")
    rotate_secret: bool = False

    @model_validator(mode="after")
    def _is_safe(self) -> Self:
        try:
            url = httpx.URL(self.url)
            url.host.encode("idna")
        except (httpx.InvalidURL, ValueError):
            raise ValueError("`url` is not a valid address") from None
        if not self.url.startswith(("https://", "http://", "mllps://", "mllp://")) or not url.host:
            raise ValueError("`url` must begin with https://, http://, mllps:// or mllp://")
        if url.userinfo:
            raise ValueError("`url` must not hold a password; receivers check the signature")
        if url.port not in range(1, 2**16) and (url.port is not None or "mllp" in url.scheme):
            raise ValueError("`url` needs a port from 1 to 65535")
        if not (url.scheme.endswith("s") or self.insecure or is_loopback(url.host)):
            raise ValueError("`url` must use TLS beyond this machine, unless `insecure` is true")
        return self


class DestinationView(BaseModel):
    name: str
    url: str
    secret: str | None = Field(description="Verifies the webhooks' signatures.")
    undelivered: int = Field(description="How many cases have a notice waiting.")


class Destinations(BaseModel):
    destinations: list[DestinationView]


class NoticeView(BaseModel):
    destination: str
    case_id: str
    type: NoticeType
    failures: int
    last_failure: str | None
    next_attempt: dt.datetime | None


class Notices(BaseModel):
    undelivered: int
    notices: list[NoticeView]


def consumers(_: StateReader) -> list[Consumer]:
    return [OUTBOX]


def _destinations(gateway: Gateway, list_id: str) -> dict[str, tuple[Destination, DestinationView]]:
    with states_of(gateway).outbox(list_id) as outbox:
        waiting = Counter(thread.destination for thread in outbox.threads.values())
        saved = sorted(outbox.destinations.items())
    found = {}
    for name, each in saved:
        secret = signing_secret(gateway, list_id, each) if takes_offers(each) else None
        view = DestinationView(name=name, url=each.url, secret=secret, undelivered=waiting[name])
        found[name] = (each, view)
    return found


@router.get("/destinations")
async def read_destinations(list_id: ListPath, gateway: GatewayDep, _: Admin) -> Destinations:
    await gateway.require_list(list_id)
    found = await asyncio.to_thread(_destinations, gateway, list_id)
    return Destinations(destinations=[view for _, view in found.values()])


@router.put("/destinations/{name}", openapi_extra=documented(Address.model_json_schema()))
async def put_destination(
    list_id: ListPath, name: DestinationName, request: Request, gateway: GatewayDep, caller: Admin
) -> DestinationView:
    """From now on, send notices here. Any that wait for this name are tried again at once."""
    await gateway.require_list(list_id)
    address = await read_model(request, Address)
    found = await asyncio.to_thread(_destinations, gateway, list_id)
    if name not in found and len(found) >= MAX_DESTINATIONS:
        raise Problem(409, f"a list has up to {MAX_DESTINATIONS} destinations")
    keeps_secret = name in found and not address.rotate_secret
    destination = Destination(
        url=address.url,
        salt=found[name][0].salt if keeps_secret else secrets.token_hex(16),
        link_base=str(request.base_url),
    )
    change = DestinationSet(name=name, destination=destination)
    await states_of(gateway).record(OUTBOX, list_id, change, caller.name)
    return (await asyncio.to_thread(_destinations, gateway, list_id))[name][1]


@router.delete("/destinations/{name}", status_code=204)
async def delete_destination(
    list_id: ListPath, name: DestinationName, gateway: GatewayDep, caller: Admin
) -> None:
    """Its undelivered notices are dropped."""
    if name not in await asyncio.to_thread(_destinations, gateway, list_id):
        raise Problem(404, f"this list has no destination called {name}")
    change = DestinationSet(name=name, destination=None)
    await states_of(gateway).record(OUTBOX, list_id, change, caller.name)


def _undelivered(gateway: Gateway, list_id: str) -> Notices:
    with states_of(gateway).outbox(list_id) as outbox:
        threads = sorted(outbox.threads.items(), key=lambda pair: (-pair[1].failures, pair[0]))
    views = [
        NoticeView(
            destination=thread.destination,
            case_id=notice.appointment.case_id,
            type=notice.type,
            failures=thread.failures,
            last_failure=thread.last_failure,
            next_attempt=thread.not_before,
        )
        for _, thread in threads
        if (notice := thread.next)
    ]
    return Notices(undelivered=len(views), notices=views[:_NOTICES_SHOWN])


@router.get("/notices")
async def read_notices(list_id: ListPath, gateway: GatewayDep, _: Reader) -> Notices:
    """What patients and theatres have not been told yet, the most often failed first."""
    await gateway.require_list(list_id)
    return await asyncio.to_thread(_undelivered, gateway, list_id)
