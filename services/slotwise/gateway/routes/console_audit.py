"""The console's audit trails: one list's, and that of tokens and sign-ins."""

from itertools import islice
from typing import Annotated, Any

from fastapi import Query, Request, Response

from slotwise.gateway.access.trail import read_trail
from slotwise.gateway.auth import Admin, Coordinator
from slotwise.gateway.console.pages import Page, page_router
from slotwise.gateway.core import Gateway, GatewayDep, ListPath
from slotwise.gateway.routes.audit import AccessSearch, Search
from slotwise.messages.access import ACCESS_LIST, REFUSALS_LIST

router = page_router("/console")


def _found(gateway: Gateway, trail: str, search: Search) -> dict[str, Any]:
    found = filter(search.matches, read_trail(gateway.backend, trail, before=search.before))
    entries = list(islice(found, search.limit))
    return {"entries": entries, "has_older": next(found, None) is not None, "search": search}


@router.get("/lists/{list_id}/audit")
def show_list_trail(
    list_id: ListPath,
    request: Request,
    gateway: GatewayDep,
    caller: Coordinator,
    search: Annotated[Search, Query()],
) -> Response:
    page = Page(request, caller, list_id)
    with gateway.horizon(list_id) as horizon:
        page.frame(horizon)
    return page.render("audit.html", **_found(gateway, list_id, search))


@router.get("/audit")
def show_access_trail(
    request: Request, gateway: GatewayDep, caller: Admin, search: Annotated[AccessSearch, Query()]
) -> Response:
    trail = REFUSALS_LIST if search.refusals else ACCESS_LIST
    return Page(request, caller).render("audit.html", **_found(gateway, trail, search))
