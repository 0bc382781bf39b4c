"""The console's way in, its files, and the pages that belong to no one list."""

from pathlib import PurePath

from fastapi import Request, Response
from fastapi.responses import RedirectResponse

from slotwise.gateway.access.guard import GuardDep
from slotwise.gateway.access.keyring import has_expired
from slotwise.gateway.auth import Admin, SignedIn, readable_lists
from slotwise.gateway.console import cases, queue
from slotwise.gateway.console.pages import Page, assets, assets_version, page_router
from slotwise.gateway.core import GatewayDep
from slotwise.gateway.problems import Problem

router = page_router()

_MEDIA_TYPES = {".css": "text/css", ".js": "text/javascript", ".svg": "image/svg+xml"}


@router.get("/")
async def open_root() -> Response:
    return RedirectResponse("/console", 303)


@router.get("/console/assets/{version}/{name}")
async def read_asset(version: str, name: str) -> Response:
    if name not in assets():
        raise Problem(404, "there is no such file")
    # During an upgrade, a page from one gateway may ask another for its files.
    lasting = version == assets_version()
    headers = {"Cache-Control": "public, max-age=31536000, immutable" if lasting else "no-store"}
    return Response(assets()[name], headers=headers, media_type=_MEDIA_TYPES[PurePath(name).suffix])


@router.get("/console")
def open_console(gateway: GatewayDep, caller: SignedIn) -> Response:
    lists = readable_lists(gateway, caller)
    return RedirectResponse(f"/console/lists/{lists[0]}" if lists else "/console/lists", 303)


@router.get("/console/lists")
def show_lists(request: Request, gateway: GatewayDep, caller: SignedIn) -> Response:
    lists = []
    for list_id in readable_lists(gateway, caller):
        with gateway.horizon(list_id) as horizon:
            waiting, tasks = len(cases.undated(horizon.schedule)), queue.gather(horizon).total
            lists.append((list_id, len(horizon.entries), waiting, tasks))
    return Page(request, caller).render("lists.html", lists=lists)


@router.get("/console/tokens")
def show_tokens(request: Request, gateway: GatewayDep, guard: GuardDep, caller: Admin) -> Response:
    tokens, lists = guard.keyring.tokens(), gateway.list_ids()
    return Page(request, caller).render(
        "tokens.html", tokens=tokens, lists=lists, has_expired=has_expired
    )
