"""Posting events to a list, and finding out which were rejected."""

import asyncio
from itertools import islice
from typing import Annotated, Any, Literal

from fastapi import APIRouter, FastAPI, Query, Request, Response
from pydantic import BaseModel, ValidationError
from pydantic.json_schema import models_json_schema

from slotwise.domain.deeds import Deed
from slotwise.domain.editions import upcast
from slotwise.domain.errors import MAX_FAULTS, InputError, causes
from slotwise.domain.sizes import check_size
from slotwise.gateway.auth import Caller, Permission, Reader, Reporter, authorise, authorise_events
from slotwise.gateway.bodies import documented, read_json
from slotwise.gateway.core import FEW_EVENTS, MAX_BATCH_EVENTS, Event, Gateway, GatewayDep, ListPath
from slotwise.gateway.doubting import warnings_of
from slotwise.gateway.previews import ApprovalResult, Previewed, Result, preview, result_of
from slotwise.gateway.problems import Problem, malformed
from slotwise.messages.envelope import EventId, payload_types
from slotwise.messages.events import EventSettled
from slotwise.messages.hospital import EventUndone, HospitalEvent, PlacesKept
from slotwise.runtime.horizon import HORIZON_FOLD
from slotwise.runtime.tables import parse_row

router = APIRouter(prefix="/v1/lists/{list_id}", tags=["Events"])


def _types() -> dict[str, type[HospitalEvent]]:
    return {n: p for n, p in sorted(payload_types().items()) if issubclass(p, HospitalEvent)}


_BATCH_SCHEMA = {
    "type": "array",
    "maxItems": MAX_BATCH_EVENTS,
    "items": {
        "oneOf": [
            {
                "title": name,
                "type": "object",
                "required": ["id", "type"],
                "properties": {
                    "id": {"type": "string", "minLength": 1, "maxLength": 256},
                    "type": {"const": name},
                    "data": {"$ref": f"#/components/schemas/{payload.__name__}"},
                },
            }
            for name, payload in _types().items()
        ]
    },
}


class _Posted(BaseModel):
    """The short form, or a full CloudEvent. The gateway sets source, subject and actor itself."""

    id: EventId
    type: str
    data: dict[str, Any] = {}
    specversion: Literal["1.0"] = "1.0"
    schemaversion: Literal[1] = 1


class Results(BaseModel):
    results: list[ApprovalResult | Result]


class Accepted(BaseModel):
    accepted: int


class Rejections(BaseModel):
    rejections: list[EventSettled]


def _parse(batch: object) -> list[Event]:
    if not isinstance(batch, list):
        raise Problem(422, "the body must be a JSON array of events")
    if len(batch) > MAX_BATCH_EVENTS:
        raise Problem(422, f"a batch holds at most {MAX_BATCH_EVENTS:,} events, not {len(batch):,}")
    types = _types()
    events: list[Event] = []
    faults: list[tuple[str, str]] = []
    for index, item in enumerate(batch):
        if len(faults) >= MAX_FAULTS:
            break
        where = f"[{index}]"
        try:
            check_size(item)
            if not isinstance(item, dict):
                faults.append((where, "must be an object with `id`, `type` and `data`"))
            elif payload := types.get((posted := _Posted.model_validate(item)).type):
                where += ".data"
                data = upcast(payload, posted.data, posted.schemaversion)
                events.append(Event(posted.id, payload.model_validate(data)))
            else:
                unknown = f"{posted.type[:64]!r} is not one of {', '.join(types)}"
                faults.append((f"{where}.type", unknown))
        except InputError as error:
            faults.append((where, str(error)))
        except ValidationError as error:
            faults += [(f"{where}.{field}".rstrip("."), cause) for field, cause in causes(error)]
    if faults:
        raise malformed(faults)
    return events


def _authorise_undos(gateway: Gateway, caller: Caller, list_id: str, ids: list[str]) -> None:
    for row in gateway.backend.get(HORIZON_FOLD, list_id, [f"deed/{each}" for each in ids]):
        if deed := parse_row(Deed, row):
            authorise(caller, Permission(deed.permission), list_id, f"undoing {deed.event_type}")


def _keeping_places(events: list[Event]) -> list[Event]:
    """These follow the batch, before anything is planned."""
    undoable = (event.id for event in events if getattr(event.data, "UNDOABLE", False))
    return [*events, *(Event.new(PlacesKept(event_id=each)) for each in undoable)]


@router.post(
    "/events",
    openapi_extra=documented(_BATCH_SCHEMA),
    responses={202: {"model": Accepted, "description": "The events are durable."}},
)
async def post_events(
    list_id: ListPath,
    request: Request,
    response: Response,
    gateway: GatewayDep,
    caller: Reporter,
    wait: Annotated[
        bool, Query(description="Answer once the events and their replanning are applied.")
    ] = False,
    is_preview: Annotated[
        bool, Query(alias="preview", description="Store nothing, and say who would be affected.")
    ] = False,
    keep_places: Annotated[
        bool, Query(description="Do not offer freed places on for two minutes, to allow an undo.")
    ] = False,
) -> Previewed | Results | Accepted:
    """Apply a batch of events in order. If any is malformed or not permitted, none is stored."""
    await gateway.require_list(list_id)
    batch = await read_json(request)
    is_small = isinstance(batch, list) and len(batch) <= FEW_EVENTS
    events = _parse(batch) if is_small else await asyncio.to_thread(_parse, batch)
    authorise_events(caller, list_id, events)
    if undone := [event.data.event_id for event in events if isinstance(event.data, EventUndone)]:
        await asyncio.to_thread(_authorise_undos, gateway, caller, list_id, undone)
    if is_preview:
        return await asyncio.to_thread(preview, gateway, list_id, events)
    sent = _keeping_places(events) if keep_places else events
    if not wait:
        await gateway.send(list_id, sent, caller.name)
        response.status_code = 202
        return Accepted(accepted=len(events))
    receipts = await gateway.apply(list_id, sent, caller.name)
    results = [
        result_of(event, receipt.status, receipt.reason, receipt.offers)
        for event, receipt in zip(events, receipts, strict=False)
    ]
    warnings = await warnings_of(gateway, list_id, [event.data for event in events])
    for result, texts in zip(results, warnings, strict=True):
        result.warnings = texts if result.status == "applied" else []
    return Results(results=results)


@router.get("/rejections")
def read_rejections(
    list_id: ListPath,
    gateway: GatewayDep,
    _: Reader,
    limit: Annotated[int, Query(ge=1, le=10_000)] = 100,
) -> Rejections:
    """The events that broke a rule, latest first: for senders who did not wait."""
    with gateway.horizon(list_id) as horizon:
        keys = islice(reversed(horizon.rejections), limit)
        return Rejections(rejections=[horizon.rejections[key] for key in keys])


def install(app: FastAPI, _: Gateway) -> None:
    """Add the events' schemas to OpenAPI, which cannot see a body that a route reads itself."""
    generate = app.openapi

    def openapi() -> dict[str, Any]:
        document = generate()
        _, schemas = models_json_schema(
            [(payload, "validation") for payload in _types().values()],
            ref_template="#/components/schemas/{model}",
        )
        document["components"]["schemas"].update(schemas["$defs"])
        return document

    app.openapi = openapi  # type: ignore[method-assign]
