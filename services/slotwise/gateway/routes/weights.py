"""Promoting and reading a list's own weights. The event `weights.chosen` goes back to others."""

import asyncio
import base64
from typing import Annotated, Any

from fastapi import APIRouter, Query, Request, Response

from slotwise.domain.errors import InputError
from slotwise.domain.list_weights import MAX_FILE_BYTES
from slotwise.gateway.auth import Admin, Reader
from slotwise.gateway.bodies import read_body
from slotwise.gateway.core import Event, GatewayDep, ListPath
from slotwise.gateway.list_weights import Weights, kept_weights, weights_view
from slotwise.gateway.problems import Problem
from slotwise.messages.envelope import Topic
from slotwise.messages.weights import WeightsPromoted

router = APIRouter(prefix="/v1/lists/{list_id}/weights", tags=["Planners"])

_MEDIA_TYPE = "application/octet-stream"
_FILE: dict[str, Any] = {
    "content": {_MEDIA_TYPE: {"schema": {"type": "string", "format": "binary"}}}
}
_REPLACES = "The label of the list's own weights, or `none`. If that is not so, the answer is 409."


@router.get("")
def read_weights(list_id: ListPath, gateway: GatewayDep, _: Reader) -> Weights:
    """The versions that the list keeps, and which of them `mappo` plays."""
    with gateway.horizon(list_id) as horizon:
        kept = kept_weights(horizon)
    return weights_view(*kept)


@router.get("/{version}", response_class=Response, responses={200: _FILE})
def read_weights_file(list_id: ListPath, version: int, gateway: GatewayDep, _: Reader) -> Response:
    """One version, as the safetensors file that was promoted."""
    with gateway.horizon(list_id) as horizon:
        kept = horizon.weights.get(str(version))
    if kept is None:
        raise Problem(404, "this list keeps no such version of its weights")
    headers = {"Content-Disposition": f'attachment; filename="{list_id}-{version}.safetensors"'}
    return Response(base64.b64decode(kept.file_base64), media_type=_MEDIA_TYPE, headers=headers)


def _promotion(file: bytes, replaces: str | None) -> WeightsPromoted:
    from slotwise.marl.own import checked

    try:
        label = checked(file).label
    except InputError as error:
        raise Problem(422, str(error)) from None
    text = base64.b64encode(file).decode()
    return WeightsPromoted(label=label, file_base64=text, replaces=replaces)


@router.post("", openapi_extra={"requestBody": {"required": True, **_FILE}})
async def promote_weights(
    list_id: ListPath,
    request: Request,
    gateway: GatewayDep,
    caller: Admin,
    replaces: Annotated[str | None, Query(max_length=100, description=_REPLACES)] = None,
) -> Weights:
    """Put a file from `slotwise train` in force, for this list alone."""
    await gateway.require_list(list_id)
    file = await read_body(request, MAX_FILE_BYTES)
    events = [Event.new(await asyncio.to_thread(_promotion, file, replaces))]
    (receipt,) = await gateway.apply(list_id, events, caller.name, topic=Topic.INPUTS)
    if receipt.status == "rejected":
        raise Problem(409, receipt.reason or "the weights were refused")
    return await asyncio.to_thread(read_weights, list_id, gateway, caller)
