"""HL7 v2 over HTTP and MLLP, and the profile that says how a site speaks it."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager
from functools import partial
from weakref import WeakKeyDictionary

from fastapi import APIRouter, FastAPI, Request, Response
from pydantic import BaseModel

from slotwise.formats.hl7v2.message import MAX_MESSAGE_BYTES
from slotwise.gateway.auth import Admin, Reader, Reporter
from slotwise.gateway.bodies import documented, read_body, read_model
from slotwise.gateway.core import Gateway, GatewayDep, ListPath
from slotwise.gateway.integrations.hl7_intake import receive
from slotwise.gateway.integrations.mllp import Listener, MllpConfig
from slotwise.gateway.integrations.site import SITE, ReusedControlId
from slotwise.gateway.integrations.states import states_of
from slotwise.messages.integrations import ProfileSaved
from slotwise.messages.profiles import Profile

router = APIRouter(prefix="/v1/lists/{list_id}", tags=["HL7 v2"])

_MEDIA_TYPE = "x-application/hl7-v2+er7"
_CONTENT = {"content": {_MEDIA_TYPE: {"schema": {"type": "string"}}}}
_listeners: WeakKeyDictionary[Gateway, list[Listener]] = WeakKeyDictionary()


class ReusedControlIds(BaseModel):
    messages: list[ReusedControlId]


def install(_: FastAPI, gateway: Gateway) -> None:
    config = MllpConfig.from_environment()
    _listeners[gateway] = [
        Listener(config, list_id, partial(receive, gateway, list_id))
        for list_id in config.mllp_ports
    ]


@asynccontextmanager
async def background(gateway: Gateway) -> AsyncIterator[None]:
    async with AsyncExitStack() as stack:
        for listener in _listeners.pop(gateway, []):
            await stack.enter_async_context(listener.serving())
        yield


@router.post(
    "/hl7",
    response_class=Response,
    responses={200: {"description": "The ACK. MSA-1 says whether it is positive.", **_CONTENT}},
    openapi_extra={"requestBody": {"required": True, **_CONTENT}},
)
async def post_hl7(
    list_id: ListPath, request: Request, gateway: GatewayDep, caller: Reporter
) -> Response:
    """One HL7 v2 message in, its ACK out."""
    await gateway.require_list(list_id)
    data = await read_body(request, MAX_MESSAGE_BYTES)
    return Response(await receive(gateway, list_id, data, caller.name), media_type=_MEDIA_TYPE)


@router.get("/hl7/reused-control-ids")
async def read_reused_control_ids(
    list_id: ListPath, gateway: GatewayDep, _: Reader
) -> ReusedControlIds:
    """The latest messages that came with another message's control id, newest first."""
    await gateway.require_list(list_id)
    return ReusedControlIds(messages=await asyncio.to_thread(states_of(gateway).reuses, list_id))


@router.get("/profile")
async def read_profile(list_id: ListPath, gateway: GatewayDep, _: Reader) -> Profile:
    await gateway.require_list(list_id)
    return await asyncio.to_thread(states_of(gateway).profile, list_id)


@router.put("/profile", openapi_extra=documented({"$ref": "#/components/schemas/Profile"}))
async def put_profile(
    list_id: ListPath, request: Request, gateway: GatewayDep, caller: Admin
) -> Profile:
    """Replace the site's field mapping and codes, for HL7 v2 and FHIR."""
    await gateway.require_list(list_id)
    profile = await read_model(request, Profile)
    await states_of(gateway).record(SITE, list_id, ProfileSaved(profile=profile), caller.name)
    return profile
