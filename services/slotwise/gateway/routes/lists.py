"""Creating lists, and changing their settings."""

import asyncio
import datetime as dt

from fastapi import APIRouter, Request
from pydantic import BaseModel

from slotwise.domain.settings import ListSettings
from slotwise.gateway.auth import (
    Caller,
    Coordinator,
    Permission,
    Reader,
    SignedIn,
    authorise,
    readable_lists,
)
from slotwise.gateway.bodies import documented, read_model
from slotwise.gateway.core import Event, Gateway, GatewayDep, ListPath
from slotwise.gateway.problems import Problem
from slotwise.messages.hospital import ListConfigured

router = APIRouter(prefix="/v1/lists", tags=["Lists"])

_SETTINGS_BODY = documented(ListSettings.model_json_schema())


class ListView(ListSettings):
    list_id: str
    now: dt.datetime
    today: dt.date
    open_cases: int


class Lists(BaseModel):
    lists: list[str]


@router.get("")
def read_lists(gateway: GatewayDep, caller: SignedIn) -> Lists:
    """The lists that the caller may read."""
    return Lists(lists=readable_lists(gateway, caller))


@router.get("/{list_id}")
def read_list(list_id: ListPath, gateway: GatewayDep, _: Reader) -> ListView:
    with gateway.horizon(list_id) as horizon:
        return ListView(
            **dict(horizon.schedule.settings),
            list_id=list_id,
            now=horizon.clock.value.now,
            today=horizon.schedule.today,
            open_cases=len(horizon.entries),
        )


@router.put("/{list_id}", openapi_extra=_SETTINGS_BODY)
async def put_list(
    list_id: ListPath, request: Request, gateway: GatewayDep, caller: Coordinator
) -> ListView:
    """Create the list or replace its settings. Omitted settings take their defaults.

    With `If-None-Match: *`, a list that exists is left alone and the answer is 412.
    """
    if not await asyncio.to_thread(gateway.has_list, list_id):
        authorise(caller, Permission.ADMINISTER, list_id, "creating a list")
    elif request.headers.get("if-none-match") == "*":
        raise Problem(412, "there is a list of this name already")
    settings = await read_model(request, ListSettings)
    return await _configure(gateway, list_id, ListConfigured(**dict(settings)), caller)


@router.patch("/{list_id}", openapi_extra=_SETTINGS_BODY)
async def patch_list(
    list_id: ListPath, request: Request, gateway: GatewayDep, caller: Coordinator
) -> ListView:
    """Change the settings that are given, and keep the others."""
    await gateway.require_list(list_id)
    return await _configure(gateway, list_id, await read_model(request, ListConfigured), caller)


async def _configure(
    gateway: Gateway, list_id: str, change: ListConfigured, caller: Caller
) -> ListView:
    (receipt,) = await gateway.apply(list_id, [Event.new(change)], caller.name)
    if receipt.status == "rejected":
        raise Problem(422, receipt.reason or "the settings were refused")
    return await asyncio.to_thread(read_list, list_id, gateway, caller)
