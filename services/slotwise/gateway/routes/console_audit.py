"""The console's audit trails: a list's, a case's record, and that of tokens and sign-ins."""

from typing import Annotated, Any

from fastapi import Query, Request, Response

from slotwise.gateway.access.records import record_of
from slotwise.gateway.access.searches import AccessSearch, Search
from slotwise.gateway.auth import Auditor, Overseer
from slotwise.gateway.console.pages import ListPage, Page, page_router
from slotwise.gateway.core import Gateway, GatewayDep

router = page_router("/console")


def _found(gateway: Gateway, trail: str, search: Search) -> dict[str, Any]:
    entries, has_older = search.page(gateway.backend, trail)
    return {"entries": entries, "has_older": has_older, "search": search}


@router.get("/lists/{list_id}/audit")
def show_list_trail(page: ListPage, _: Auditor, search: Annotated[Search, Query()]) -> Response:
    return page.render("audit.html", **_found(page.gateway, page.list_id, search))


@router.get("/lists/{list_id}/cases/{case_id:id}/record")
def show_record(page: ListPage, case_id: str, _: Auditor) -> Response:
    return page.render("record.html", record=record_of(page.gateway, page.list_id, case_id))


@router.get("/audit")
def show_access_trail(
    request: Request,
    gateway: GatewayDep,
    caller: Overseer,
    search: Annotated[AccessSearch, Query()],
) -> Response:
    return Page(request, caller).render("audit.html", **_found(gateway, search.trail, search))
