"""Importing spreadsheets, and the mappings that say how to read them."""

import asyncio
from collections.abc import AsyncGenerator
from typing import Annotated, TypeVar

from fastapi import APIRouter, Path, Query, Request
from pydantic import BaseModel
from starlette.datastructures import UploadFile
from starlette.formparsers import MultiPartException, MultiPartParser

from slotwise.formats.tables.faults import Fault
from slotwise.formats.tables.reconciling import Decisions
from slotwise.formats.tables.sheets import MAX_FILE_BYTES
from slotwise.formats.tables.table import Source
from slotwise.gateway.auth import Reader, Reporter
from slotwise.gateway.bodies import documented, parse_model, read_body, read_model
from slotwise.gateway.core import Gateway, GatewayDep, ListPath
from slotwise.gateway.integrations.importing import (
    Import,
    ImportReport,
    import_tables,
    save_mapping,
)
from slotwise.gateway.integrations.site import SITE
from slotwise.gateway.integrations.states import states_of
from slotwise.gateway.problems import Problem
from slotwise.messages.mappings import FIELDS, Kind, Mapping
from slotwise.runtime.handlers import Consumer
from slotwise.runtime.ports import StateReader

router = APIRouter(prefix="/v1/lists/{list_id}", tags=["Files"])

_MAX_FORM_BYTES = MAX_FILE_BYTES + 8 * 2**20
_MAX_PARTS = len(FIELDS) + 2
_JSON_PARTS = ("mapping", "decisions")
_PARTS: dict[str, object] = {kind: {"type": "string", "format": "binary"} for kind in FIELDS}
_FORM = {
    "type": "object",
    "properties": _PARTS | {name: {"type": "string"} for name in _JSON_PARTS},
}
_FORM_BODY = {
    "requestBody": {"required": True, "content": {"multipart/form-data": {"schema": _FORM}}}
}

M = TypeVar("M", bound=BaseModel)
MappingName = Annotated[str, Path(pattern=r"^\w([\w .()-]{0,62}[\w)])?$")]


class Mappings(BaseModel):
    mappings: dict[str, Mapping]


def consumers(_: StateReader) -> list[Consumer]:
    return [SITE]


async def _read_parts(request: Request) -> dict[str, Source]:
    usage = "send multipart/form-data with any of the files " + ", ".join(FIELDS)
    if not request.headers.get("content-type", "").lower().startswith("multipart/form-data"):
        raise Problem(415, usage)
    body = await read_body(request, _MAX_FORM_BYTES)

    async def chunks() -> AsyncGenerator[bytes]:
        for start in range(0, len(body), 2**20):
            yield body[start : start + 2**20]

    try:
        form = await MultiPartParser(
            request.headers, chunks(), max_files=_MAX_PARTS, max_fields=_MAX_PARTS
        ).parse()
    except (MultiPartException, ValueError):
        raise Problem(422, f"the form is malformed, or has too many parts; {usage}") from None
    try:
        parts = {
            name: Source((part.filename or name)[-200:], await part.read())
            if isinstance(part, UploadFile)
            else Source(name, part.encode())
            for name, part in form.items()
        }
    finally:
        await form.close()
    repeated = len(parts) < len(form.multi_items())
    if repeated or parts.keys() - {*FIELDS, *_JSON_PARTS} or not parts.keys() & FIELDS.keys():
        raise Problem(422, f"{usage}, each at most once")
    return parts


async def _saved(gateway: Gateway, list_id: str, name: str) -> Mapping:
    mappings = await asyncio.to_thread(states_of(gateway).mappings, list_id)
    if name not in mappings:
        raise Problem(404, f"this list has no mapping called {name[:64]}")
    return mappings[name]


def _json_part(parts: dict[str, Source], name: str, model: type[M]) -> M:
    return parse_model(parts[name].data, model, name) if name in parts else model()


@router.post("/imports", openapi_extra=_FORM_BODY)
async def post_import(
    list_id: ListPath,
    request: Request,
    gateway: GatewayDep,
    caller: Reporter,
    preview: Annotated[bool, Query(description="Only report what would happen.")] = False,
    mapping: Annotated[str | None, Query(description="The name of a saved mapping.")] = None,
    skip_faulty: Annotated[bool, Query(description="Import the rows that have no fault.")] = False,
) -> ImportReport:
    """Add or update cases, blocks, surgeons' days, resources and procedures, from CSV or xlsx."""
    await gateway.require_list(list_id)
    parts = await _read_parts(request)
    saved = await _saved(gateway, list_id, mapping) if mapping else None
    if saved and "mapping" in parts:
        raise Problem(422, "give a mapping by name or in the form, not both")
    chosen = saved or _json_part(parts, "mapping", Mapping)
    sources: dict[Kind, Source] = {kind: parts[kind] for kind in FIELDS if kind in parts}
    wanted = Import(sources, chosen, _json_part(parts, "decisions", Decisions), skip_faulty)
    report = await import_tables(gateway, list_id, wanted, caller, preview=preview)
    if report.errors and not preview:
        first, others = (
            Fault(**report.errors[0].model_dump(exclude={"warning"})),
            len(report.errors) - 1,
        )
        detail = f"{first} (and {others} more)" if others else str(first)
        members = report.model_dump(mode="json")
        members["errors"] = [{"field": e["column"] or "", **e} for e in members["errors"]]
        raise Problem(422, detail, **members)
    return report


@router.get("/mappings")
async def read_mappings(list_id: ListPath, gateway: GatewayDep, _: Reader) -> Mappings:
    await gateway.require_list(list_id)
    return Mappings(mappings=await asyncio.to_thread(states_of(gateway).mappings, list_id))


@router.get("/mappings/{name}")
async def read_mapping(
    list_id: ListPath, name: MappingName, gateway: GatewayDep, _: Reader
) -> Mapping:
    return await _saved(gateway, list_id, name)


@router.put("/mappings/{name}", openapi_extra=documented({"$ref": "#/components/schemas/Mapping"}))
async def put_mapping(
    list_id: ListPath, name: MappingName, request: Request, gateway: GatewayDep, caller: Reporter
) -> Mapping:
    mapping = await read_model(request, Mapping)
    await save_mapping(gateway, list_id, name, mapping, caller.name)
    return mapping


@router.delete("/mappings/{name}", status_code=204)
async def delete_mapping(
    list_id: ListPath, name: MappingName, gateway: GatewayDep, caller: Reporter
) -> None:
    await _saved(gateway, list_id, name)
    await save_mapping(gateway, list_id, name, None, caller.name)
