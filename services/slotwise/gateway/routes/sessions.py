"""Signing in: with a token, with the link that the server prints, or through OIDC."""

import re
from functools import cache
from typing import Literal

from fastapi import APIRouter, Request, Response
from fastapi.responses import RedirectResponse

from slotwise.gateway.access import links, oidc
from slotwise.gateway.access.guard import GuardDep, guard_of
from slotwise.gateway.access.pages import TEMPLATES, read_form, render
from slotwise.gateway.access.roles import Caller
from slotwise.gateway.core import GatewayDep
from slotwise.gateway.problems import Problem, answering_with

_CALLBACK = "/sign-in/oidc/callback"
_ATTEMPT_COOKIE = "slotwise-sign-in"
# Browsers read a backslash as a slash and drop tabs, and `//host` is another site.
_OWN_PATH = re.compile(r"/(?!/)[!-\[\]-~]{0,1500}")


def _next_path(request: Request) -> str:
    wanted = request.query_params.get("next", "")
    return wanted if _OWN_PATH.fullmatch(wanted) else "/"


def _page(request: Request, problem: Problem | None = None) -> Response:
    return render(
        request,
        TEMPLATES / "sign_in.html",
        problem.status if problem else 200,
        error=problem.detail[:1].upper() + problem.detail[1:] if problem else None,
        token_is_wrong=problem is not None and problem.status == 401 and request.method == "POST",
        next=_next_path(request),
        has_oidc=guard_of(request).provider is not None,
    )


router = APIRouter(route_class=answering_with(_page), include_in_schema=False)


async def _admit(
    request: Request, caller: Caller, method: Literal["token", "link", "oidc"], next_path: str
) -> Response:
    response = RedirectResponse(next_path, 303)
    await guard_of(request).sign_in(request, response, caller, method)
    return response


@cache
def _stylesheet() -> bytes:
    return (TEMPLATES / "pages.css").read_bytes()


@router.get("/pages.css")
async def read_stylesheet() -> Response:
    return Response(_stylesheet(), media_type="text/css", headers={"Cache-Control": "max-age=600"})


@router.get("/sign-in")
async def show_sign_in(request: Request) -> Response:
    return _page(request)


@router.post("/sign-in")
async def sign_in_with_token(request: Request, guard: GuardDep) -> Response:
    guard.require_own_page(request)
    if not (token := (await read_form(request)).get("token")):
        raise Problem(401, "Enter your access token.")
    if not (caller := await guard.keyring.bearer_of(token)):
        await guard.refuse_token(request, token)
        raise Problem(401, "That token is wrong, has expired or has been revoked.")
    return await _admit(request, caller, "token", _next_path(request))


@router.get("/sign-in/link/{code}")
async def sign_in_with_link(
    code: str, request: Request, gateway: GatewayDep, guard: GuardDep
) -> Response:
    if links.is_sign_in_code(gateway, code):
        return await _admit(request, guard.keyring.admin, "link", _next_path(request))
    if await guard.session_of(request):
        return RedirectResponse(_next_path(request), 303)
    await guard.refuse(request, "a sign-in link that is wrong or expired")
    raise Problem(401, "That link has expired. Use a token, or restart Slotwise for a new link.")


def _provider(request: Request) -> oidc.Provider:
    if not (provider := guard_of(request).provider):
        raise Problem(404, "Signing in with a hospital account is not set up here.")
    return provider


@router.get("/sign-in/oidc")
async def begin_oidc(request: Request, guard: GuardDep) -> Response:
    redirect_uri = guard.base_url(request) + _CALLBACK
    url, attempt = await _provider(request).begin(redirect_uri, _next_path(request))
    response = RedirectResponse(url, 303)
    response.set_cookie(
        _ATTEMPT_COOKIE,
        attempt,
        max_age=oidc.ATTEMPT_SECONDS,
        path=_CALLBACK,
        secure=guard.secures(request),
        httponly=True,
    )
    return response


@router.get(_CALLBACK)
async def finish_oidc(
    request: Request, guard: GuardDep, state: str = "", code: str = ""
) -> Response:
    provider = _provider(request)
    try:
        if not code:
            raise Problem(401, "Your hospital’s sign-in service did not let you in.")
        attempt = provider.attempt_of(request.cookies.get(_ATTEMPT_COOKIE, ""), state)
        caller = await provider.finish(attempt, code)
    except Problem:
        await guard.refuse(request, "an OIDC sign-in that failed")
        raise
    if not caller.grants:
        await guard.refuse(request, f"{caller.name}, who has no role")
        raise Problem(403, "Your account has no role in Slotwise. Ask your administrator for one.")
    response = await _admit(request, caller, "oidc", attempt.next)
    response.delete_cookie(_ATTEMPT_COOKIE, path=_CALLBACK)
    return response
