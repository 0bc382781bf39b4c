"""Creating, listing and revoking tokens. All of it needs an admin of every list."""

import asyncio
import datetime as dt
from typing import Any

from fastapi import APIRouter, Request
from pydantic import BaseModel, Field

from slotwise.domain.values import Name
from slotwise.gateway.access.guard import GuardDep
from slotwise.gateway.access.keyring import has_expired
from slotwise.gateway.auth import Admin
from slotwise.gateway.bodies import documented, read_model
from slotwise.gateway.problems import Problem
from slotwise.messages.access import Grant, Role, TokenCreated

router = APIRouter(prefix="/v1/tokens", tags=["Access"])

MAX_TOKENS = 10_000


class TokenRequest(Grant):
    name: Name = Field(description="Who or what will use it. The audit trail shows this.")
    expires_days: float | None = Field(None, strict=True, gt=0, le=3650)


class TokenView(BaseModel):
    token_id: str
    name: str
    role: Role
    lists: list[str] | None
    created_by: str
    created_at: dt.datetime
    expires_at: dt.datetime | None
    expired: bool


class NewToken(TokenView):
    token: str = Field(description="Shown this once. Only its digest is kept.")


class Tokens(BaseModel):
    tokens: list[TokenView]


def _fields(token: TokenCreated) -> dict[str, Any]:
    own = token.model_dump(exclude={"digest", "grant"})
    return own | token.grant.model_dump() | {"expired": has_expired(token)}


@router.get("")
def read_tokens(guard: GuardDep, _: Admin) -> Tokens:
    """Every token that has not been revoked, oldest first."""
    return Tokens(tokens=[TokenView(**_fields(token)) for token in guard.keyring.tokens()])


@router.post("", status_code=201, openapi_extra=documented(TokenRequest.model_json_schema()))
async def create_token(request: Request, guard: GuardDep, caller: Admin) -> NewToken:
    """The token works on every gateway by the time that this is answered."""
    wanted = await read_model(request, TokenRequest)
    if len(await asyncio.to_thread(guard.keyring.tokens)) >= MAX_TOKENS:
        raise Problem(409, f"there are {MAX_TOKENS:,} tokens already; revoke some first")
    grant = Grant(role=wanted.role, lists=wanted.lists)
    lifetime = None if wanted.expires_days is None else dt.timedelta(days=wanted.expires_days)
    created, token = await guard.keyring.create_token(wanted.name, grant, lifetime, caller.name)
    return NewToken(**_fields(created), token=token)


@router.delete("/{token_id}", status_code=204)
async def revoke_token(token_id: str, guard: GuardDep, caller: Admin) -> None:
    """By the time that this is answered, no gateway accepts the token or its sessions."""
    if not await guard.keyring.revoke_token(token_id, caller.name):
        raise Problem(404, "there is no such token, or it has been revoked already")
