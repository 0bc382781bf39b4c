"""Creating lists, and changing their settings."""

import asyncio
import datetime as dt
from typing import Annotated

from fastapi import APIRouter, Query, Request
from pydantic import BaseModel, Field

from slotwise.domain.revisions import STALE, revision_of
from slotwise.domain.settings import ListSettings
from slotwise.domain.values import Count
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
from slotwise.gateway.previews import Previewed, preview
from slotwise.gateway.problems import Problem
from slotwise.messages.hospital import APPLY_TARGETS, ListConfigured, PlanRequested

router = APIRouter(prefix="/v1/lists", tags=["Lists"])

IsPreview = Annotated[
    bool, Query(alias="preview", description="Store nothing, and say who would be affected.")
]


class _Settings(ListSettings):
    expected_revision: Count | None = Field(
        None, description="The `revision` that was read. If it is no longer so, the answer is 409."
    )
    apply_targets: bool = Field(False, description=APPLY_TARGETS)


_SETTINGS_BODY = documented(_Settings.model_json_schema())


class ListView(ListSettings):
    list_id: str
    now: dt.datetime
    today: dt.date
    open_cases: int
    revision: int = Field(description="Of the settings.")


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
            revision=revision_of(horizon.schedule.settings),
        )


@router.put("/{list_id}", openapi_extra=_SETTINGS_BODY)
async def put_list(
    list_id: ListPath,
    request: Request,
    gateway: GatewayDep,
    caller: Coordinator,
    is_preview: IsPreview = False,
) -> ListView | Previewed:
    """Create the list or replace its settings. Omitted settings take their defaults.

    With `If-None-Match: *`, a list that exists is left alone and the answer is 412.
    """
    if not await asyncio.to_thread(gateway.has_list, list_id):
        authorise(caller, Permission.ADMINISTER, list_id, "creating a list")
    elif request.headers.get("if-none-match") == "*":
        raise Problem(412, "there is a list of this name already")
    change = ListConfigured(**dict(await read_model(request, _Settings)))
    return await _configure(gateway, list_id, change, caller, is_preview)


@router.patch("/{list_id}", openapi_extra=_SETTINGS_BODY)
async def patch_list(
    list_id: ListPath,
    request: Request,
    gateway: GatewayDep,
    caller: Coordinator,
    is_preview: IsPreview = False,
) -> ListView | Previewed:
    """Change the settings that are given, and keep the others."""
    await gateway.require_list(list_id)
    change = await read_model(request, ListConfigured)
    return await _configure(gateway, list_id, change, caller, is_preview)


async def _configure(
    gateway: Gateway, list_id: str, change: ListConfigured, caller: Caller, is_preview: bool
) -> ListView | Previewed:
    if is_preview:
        return await asyncio.to_thread(preview, gateway, list_id, [Event.new(change)])
    # Due dates may change although no setting does.
    events = [change, PlanRequested()] if change.apply_targets else [change]
    receipt, *_ = await gateway.apply(list_id, [*map(Event.new, events)], caller.name)
    if receipt.status == "rejected":
        reason = receipt.reason or "the settings were refused"
        raise Problem(409 if reason.endswith(STALE) else 422, reason)
    return await asyncio.to_thread(read_list, list_id, gateway, caller)
