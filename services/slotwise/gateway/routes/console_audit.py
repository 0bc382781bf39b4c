"""The console's audit trails: one list's, and that of tokens and sign-ins."""

from typing import Annotated, Any

from fastapi import Query, Request, Response

from slotwise.gateway.access.searches import AccessSearch, Search
from slotwise.gateway.auth import Admin, Coordinator
from slotwise.gateway.console.pages import ListPage, Page, page_router
from slotwise.gateway.core import Gateway, GatewayDep

router = page_router("/console")


def _found(gateway: Gateway, trail: str, search: Search) -> dict[str, Any]:
    entries, has_older = search.page(gateway.backend, trail)
    return {"entries": entries, "has_older": has_older, "search": search}


@router.get("/lists/{list_id}/audit")
def show_list_trail(page: ListPage, _: Coordinator, search: Annotated[Search, Query()]) -> Response:
    return page.render("audit.html", **_found(page.gateway, page.list_id, search))


@router.get("/audit")
def show_access_trail(
    request: Request, gateway: GatewayDep, caller: Admin, search: Annotated[AccessSearch, Query()]
) -> Response:
    return Page(request, caller).render("audit.html", **_found(gateway, search.trail, search))
