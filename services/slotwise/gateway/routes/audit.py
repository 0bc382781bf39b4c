"""Reading and exporting the audit trails, of each list and of access, and a case's record."""

import asyncio
from typing import Annotated

from fastapi import APIRouter, Query, Request, Response
from pydantic import BaseModel

from slotwise.formats.exports.spreadsheets import Cell
from slotwise.gateway.access.records import CaseRecord, RecordLine, record_of
from slotwise.gateway.access.searches import AccessFilter, AccessSearch, AuditLine, Filter, Search
from slotwise.gateway.auth import Auditor, Caller, Overseer
from slotwise.gateway.core import Gateway, GatewayDep, ListPath
from slotwise.gateway.downloads import Suffix, spreadsheet
from slotwise.messages.access import AccessNoted

router = APIRouter(prefix="/v1", tags=["Audit"])


class AuditPage(BaseModel):
    entries: list[AuditLine]
    next: str | None


class CsvResponse(Response):
    media_type = "text/csv"


@router.get("/lists/{list_id}/audit")
async def read_list_trail(
    list_id: ListPath,
    request: Request,
    gateway: GatewayDep,
    _: Auditor,
    search: Annotated[Search, Query()],
) -> AuditPage:
    """Who did what on this list, latest first."""
    await gateway.require_list(list_id)
    return await asyncio.to_thread(_page, gateway, list_id, search, request)


@router.get("/lists/{list_id}/audit.csv", response_class=CsvResponse)
async def export_list_trail(
    list_id: ListPath, gateway: GatewayDep, caller: Overseer, wanted: Annotated[Filter, Query()]
) -> Response:
    """All that is kept of this list's trail and passes the filter, oldest first."""
    await gateway.require_list(list_id)
    return await _export(gateway, list_id, wanted, caller)


@router.get("/lists/{list_id}/cases/{case_id:id}/record")
async def read_record(
    list_id: ListPath, case_id: str, gateway: GatewayDep, _: Auditor
) -> CaseRecord:
    """All that was done to the case or tried, by whom, and what it changed."""
    await gateway.require_list(list_id)
    return await asyncio.to_thread(record_of, gateway, list_id, case_id)


@router.get("/lists/{list_id}/cases/{case_id:id}/record.{suffix}", response_class=Response)
async def export_record(
    list_id: ListPath, case_id: str, suffix: Suffix, gateway: GatewayDep, caller: Auditor
) -> Response:
    record = await read_record(list_id, case_id, gateway, caller)
    await gateway.log(list_id, AccessNoted(action="record.exported", case_id=case_id), caller.name)
    headings = ["case_id", *RecordLine.model_fields]
    rows = ([case_id, *_cells(line)] for line in record.entries)
    # A file's name lingers in lists of downloads, so it does not name the case.
    name = f"case-record-{list_id}.{suffix}"
    return await asyncio.to_thread(spreadsheet, name, "Record", headings, rows)


@router.get("/audit")
def read_access_trail(
    request: Request, gateway: GatewayDep, _: Overseer, search: Annotated[AccessSearch, Query()]
) -> AuditPage:
    """Tokens, sign-ins and sign-outs, latest first."""
    return _page(gateway, search.trail, search, request)


@router.get("/audit.csv", response_class=CsvResponse)
async def export_access_trail(
    gateway: GatewayDep, caller: Overseer, wanted: Annotated[AccessFilter, Query()]
) -> Response:
    return await _export(gateway, wanted.trail, wanted, caller)


def _page(gateway: Gateway, list_id: str, search: Search, request: Request) -> AuditPage:
    entries, has_older = search.page(gateway.backend, list_id)
    following = None
    if has_older:
        following = str(request.url.include_query_params(before=entries[-1].number))
    return AuditPage(entries=entries, next=following)


async def _export(gateway: Gateway, list_id: str, wanted: Filter, caller: Caller) -> Response:
    rows = map(_cells, wanted.lines(gateway.backend, list_id, latest_first=False))
    name, headings = f"audit-{list_id}.csv", list(AuditLine.model_fields)
    file = await asyncio.to_thread(spreadsheet, name, "Audit", headings, rows)
    await gateway.log(list_id, AccessNoted(action="audit.exported"), caller.name)
    return file


def _cells(line: AuditLine | RecordLine) -> list[Cell]:
    changes = "; ".join(map(str, line.changes))
    return [*line.model_dump(mode="json", exclude={"changes"}).values(), changes]
