"""Finds out who sent a request, and holds them to their rate limit."""

import datetime as dt
from hmac import compare_digest
from typing import Annotated, Literal

from fastapi import Depends, Request, Response

from slotwise.gateway.access.config import AccessConfig
from slotwise.gateway.access.keyring import Keyring
from slotwise.gateway.access.limits import RateLimit, address_of
from slotwise.gateway.access.oidc import Provider
from slotwise.gateway.access.roles import Caller
from slotwise.gateway.core import Gateway
from slotwise.gateway.problems import Problem
from slotwise.messages.access import REFUSALS_LIST, AccessNoted

CSRF_HEADER = "X-CSRF-Token"
_SAFE_METHODS = frozenset({"GET", "HEAD", "OPTIONS"})
_REFUSALS_NOTED_A_MINUTE = 10
_FORBIDDEN_NOTED_AN_HOUR = 60
# Each one is stored, and in time pushes an older session and audit entry out.
_SIGN_INS_A_MINUTE = 120


class Guard:
    def __init__(self, gateway: Gateway, config: AccessConfig) -> None:
        self.config = config
        self.keyring = Keyring(gateway)
        self.provider = Provider(config, gateway.secret_key) if config.oidc_issuer else None
        self.patients = RateLimit(config.rate_limit_patients)
        self.forbidden = RateLimit(_FORBIDDEN_NOTED_AN_HOUR, window_seconds=3600)
        self.is_https = (config.public_url or "").startswith("https://")
        self._gateway = gateway
        self._systems = RateLimit(config.rate_limit_systems)
        self._people = RateLimit(config.rate_limit_people)
        self._failures = RateLimit(config.rate_limit_failures)
        self._refusals = RateLimit(_REFUSALS_NOTED_A_MINUTE)
        self._sign_ins = RateLimit(_SIGN_INS_A_MINUTE)
        # With the prefix, no other host of the hospital's domain can plant the cookie.
        self._cookie = "__Host-slotwise-session" if self.is_https else "slotwise-session"

    async def identify(self, request: Request, token: str | None) -> Caller:
        if token is not None:
            if not (caller := await self.keyring.bearer_of(token)):
                await self.refuse_token(request, token)
                raise _unknown("the token is wrong, has expired or has been revoked")
        elif not (caller := await self.session_of(request)):
            raise _unknown("sign in, or send a token as `Authorization: Bearer TOKEN`")
        elif request.method not in _SAFE_METHODS:
            sent = request.headers.get(CSRF_HEADER, "")
            if not compare_digest(sent.encode(), (caller.csrf_token or "").encode()):
                advice = f"send `csrf_token` from /v1/me in the header {CSRF_HEADER}"
                raise Problem(403, advice, code="csrf")
        is_system = any(grant.role in ("admin", "integration") for grant in caller.grants)
        (self._systems if is_system else self._people).count(caller.name)
        return caller

    async def session_of(self, request: Request) -> Caller | None:
        return await self.keyring.session_of(request.cookies.get(self._cookie, ""))

    async def refuse_token(self, request: Request, token: str) -> None:
        owner = await self.keyring.owner_if_expired(token)
        await self.refuse(
            request, f"{owner}, which has expired" if owner else "a token that is wrong or revoked"
        )

    async def refuse(self, request: Request, what: str) -> None:
        """Count a credential that failed. Only failures are counted against an address, and
        only after the check, so that a neighbour's mistakes never shut out a valid one.
        """
        address = address_of(request)
        self._failures.count(address, "failed attempts")
        if self._refusals.allows(address):
            noted = AccessNoted(action="sign_in.refused", detail=what)
            await self._gateway.log(REFUSALS_LIST, noted, address)

    async def sign_in(
        self,
        request: Request,
        response: Response,
        caller: Caller,
        method: Literal["token", "link", "oidc"],
    ) -> None:
        self._sign_ins.count(caller.name, "sign-ins")
        lifetime = dt.timedelta(hours=self.config.session_hours)
        cookie = await self.keyring.start_session(caller, method, lifetime)
        # No max-age: on a shared computer, closing the browser should sign out.
        response.set_cookie(self._cookie, cookie, secure=self.secures(request), httponly=True)

    async def sign_out(self, request: Request, response: Response, caller: Caller) -> None:
        if caller.session_id:
            await self.keyring.end_session(caller.session_id, caller.name)
        response.delete_cookie(self._cookie, secure=self.secures(request), httponly=True)

    def secures(self, request: Request) -> bool:
        """Whether cookies are for HTTPS only."""
        return self.is_https or request.url.scheme == "https"

    def base_url(self, request: Request) -> str:
        return self.config.public_url or str(request.base_url).rstrip("/")

    def require_own_page(self, request: Request) -> None:
        """For forms that have no session yet: refuse one that another site's page has sent."""
        site, origin = request.headers.get("sec-fetch-site"), request.headers.get("origin")
        if site:
            is_own = site in ("same-origin", "none")
        else:
            own = (
                self.config.public_url,
                f"http://{request.url.netloc}",
                f"https://{request.url.netloc}",
            )
            is_own = origin is None or origin in own
        if not is_own:
            raise Problem(403, "this form was sent from another site")


def _unknown(detail: str) -> Problem:
    return Problem(401, detail, headers={"WWW-Authenticate": "Bearer"})


def guard_of(request: Request) -> Guard:
    guard: Guard = request.app.state.guard
    return guard


async def _guard(request: Request) -> Guard:
    return guard_of(request)


GuardDep = Annotated[Guard, Depends(_guard)]
