"""Reading and exporting the audit trails: one for each list, and two for access itself."""

import asyncio
from typing import Annotated

from fastapi import APIRouter, Query, Request, Response
from pydantic import BaseModel

from slotwise.formats.exports.spreadsheets import Cell, to_csv
from slotwise.gateway.access.searches import REFUSALS_MEANING, AccessSearch, Search
from slotwise.gateway.access.trail import AuditEntry, read_trail
from slotwise.gateway.auth import Admin, Caller, Coordinator
from slotwise.gateway.core import Gateway, GatewayDep, ListPath
from slotwise.messages.access import ACCESS_LIST, REFUSALS_LIST, AccessNoted

router = APIRouter(prefix="/v1", tags=["Audit"])


class AuditPage(BaseModel):
    entries: list[AuditEntry]
    next: str | None


class CsvResponse(Response):
    media_type = "text/csv"


@router.get("/lists/{list_id}/audit")
async def read_list_trail(
    list_id: ListPath,
    request: Request,
    gateway: GatewayDep,
    _: Coordinator,
    search: Annotated[Search, Query()],
) -> AuditPage:
    """Who did what on this list, latest first. It can be a moment behind the list."""
    await gateway.require_list(list_id)
    return await asyncio.to_thread(_page, gateway, list_id, search, request)


@router.get("/lists/{list_id}/audit.csv", response_class=CsvResponse)
async def export_list_trail(list_id: ListPath, gateway: GatewayDep, caller: Admin) -> Response:
    """All that is kept of this list's trail, oldest first."""
    await gateway.require_list(list_id)
    return await _export(gateway, list_id, caller)


@router.get("/audit")
def read_access_trail(
    request: Request, gateway: GatewayDep, _: Admin, search: Annotated[AccessSearch, Query()]
) -> AuditPage:
    """Tokens, sign-ins and sign-outs, latest first."""
    return _page(gateway, search.trail, search, request)


@router.get("/audit.csv", response_class=CsvResponse)
async def export_access_trail(
    gateway: GatewayDep,
    caller: Admin,
    refusals: Annotated[bool, Query(description=REFUSALS_MEANING)] = False,
) -> Response:
    return await _export(gateway, REFUSALS_LIST if refusals else ACCESS_LIST, caller)


def _page(gateway: Gateway, list_id: str, search: Search, request: Request) -> AuditPage:
    entries, has_older = search.page(gateway.backend, list_id)
    following = None
    if has_older:
        following = str(request.url.include_query_params(before=entries[-1].number))
    return AuditPage(entries=entries, next=following)


async def _export(gateway: Gateway, list_id: str, caller: Caller) -> Response:
    await gateway.log(list_id, AccessNoted(action="audit.exported"), caller.name)
    rows = map(_row, read_trail(gateway.backend, list_id, latest_first=False))
    text = await asyncio.to_thread(to_csv, list(AuditEntry.model_fields), rows)
    disposition = f'attachment; filename="audit-{list_id}.csv"'
    # Without the byte-order mark, Excel garbles names such as Müller.
    return CsvResponse(text.encode("utf-8-sig"), headers={"Content-Disposition": disposition})


def _row(entry: AuditEntry) -> list[Cell]:
    return list(entry.model_dump(mode="json").values())
