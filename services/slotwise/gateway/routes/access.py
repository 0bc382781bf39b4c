"""Who the caller is, and signing out. Also puts access in place for every other route."""

import datetime as dt

from fastapi import APIRouter, FastAPI, Request, Response
from pydantic import BaseModel, Field

from slotwise.gateway.access.config import AccessConfig
from slotwise.gateway.access.guard import Guard, GuardDep
from slotwise.gateway.access.headers import SecurityHeaders
from slotwise.gateway.access.public_url import AtPublicUrl
from slotwise.gateway.access.state import ACCESS
from slotwise.gateway.auth import SignedIn
from slotwise.gateway.core import Gateway
from slotwise.messages.access import Grant
from slotwise.runtime.handlers import Consumer
from slotwise.runtime.ports import StateReader

router = APIRouter(prefix="/v1", tags=["Access"])


class Me(BaseModel):
    name: str
    grants: list[Grant]
    csrf_token: str | None = Field(description="With a session, send it as `X-CSRF-Token`.")
    expires_at: dt.datetime | None


@router.get("/me")
async def read_me(caller: SignedIn) -> Me:
    return Me(
        name=caller.name,
        grants=list(caller.grants),
        csrf_token=caller.csrf_token,
        expires_at=caller.expires_at,
    )


@router.delete("/session", status_code=204)
async def sign_out(request: Request, response: Response, guard: GuardDep, caller: SignedIn) -> None:
    """End the browser's session, on every gateway. A token stays valid until it is revoked."""
    await guard.sign_out(request, response, caller)


def consumers(_: StateReader) -> list[Consumer]:
    return [ACCESS]


def install(app: FastAPI, gateway: Gateway) -> None:
    app.state.guard = guard = Guard(gateway, AccessConfig.from_environment())
    if guard.config.public_url:
        app.add_middleware(AtPublicUrl, public_url=guard.config.public_url)
    # Ordinary middleware sits inside the handler of last resort, and would miss its answers.
    build = app.build_middleware_stack
    app.build_middleware_stack = lambda: SecurityHeaders(build(), https=guard.is_https)  # type: ignore[method-assign]
