"""Importing spreadsheets, and the mappings that say how to read them."""

import asyncio
from typing import Annotated

from fastapi import APIRouter, Path, Query, Request
from pydantic import BaseModel

from slotwise.formats.tables.faults import Fault
from slotwise.formats.tables.reconciling import Decisions
from slotwise.formats.tables.table import Source
from slotwise.gateway import uploads
from slotwise.gateway.auth import Reader, Reporter
from slotwise.gateway.bodies import documented, read_model
from slotwise.gateway.core import GatewayDep, ListPath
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

_JSON_PARTS = ("mapping", "decisions")

MappingName = Annotated[str, Path(pattern=r"^\w([\w .()-]{0,62}[\w)])?$")]


class Mappings(BaseModel):
    mappings: dict[str, Mapping]


def consumers(_: StateReader) -> list[Consumer]:
    return [SITE]


@router.post("/imports", openapi_extra=uploads.form_body(FIELDS, _JSON_PARTS))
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
    parts = await uploads.read_parts(request, FIELDS, _JSON_PARTS)
    chosen = await uploads.mapping_for(gateway, list_id, mapping, parts)
    sources: dict[Kind, Source] = {kind: parts[kind] for kind in FIELDS if kind in parts}
    wanted = Import(sources, chosen, uploads.json_part(parts, "decisions", Decisions), skip_faulty)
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
    return await uploads.saved_mapping(gateway, list_id, name)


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
    await uploads.saved_mapping(gateway, list_id, name)
    await save_mapping(gateway, list_id, name, None, caller.name)
