"""Who is calling, and whether they may. Every route that is not public names a permission."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from enum import StrEnum
from hmac import compare_digest
from typing import Annotated

from fastapi import Depends
from fastapi.security import HTTPAuthorizationCredentials, HTTPBearer

from slotwise.gateway.core import GatewayDep
from slotwise.gateway.problems import Problem


class Permission(StrEnum):
    READ = "read"
    # Report what happens in the hospital: cases, blocks, answers, imports.
    REPORT = "report"
    # Decide: approve drafts, override, review, change a list's settings.
    COORDINATE = "coordinate"
    ADMINISTER = "administer"


@dataclass(frozen=True)
class Caller:
    # Recorded as the actor of the events that they send.
    name: str


_bearer = HTTPBearer(auto_error=False)


def require(permission: Permission) -> Callable[..., Awaitable[Caller]]:
    async def authorise(
        gateway: GatewayDep,
        credentials: Annotated[HTTPAuthorizationCredentials | None, Depends(_bearer)],
    ) -> Caller:
        token = credentials.credentials if credentials else ""
        if not compare_digest(token.encode(), gateway.admin_token.encode()):
            detail = "send a valid token as `Authorization: Bearer TOKEN`"
            raise Problem(401, detail, headers={"WWW-Authenticate": "Bearer"})
        return Caller("admin")

    return authorise


Reader = Annotated[Caller, Depends(require(Permission.READ))]
Reporter = Annotated[Caller, Depends(require(Permission.REPORT))]
Coordinator = Annotated[Caller, Depends(require(Permission.COORDINATE))]
Admin = Annotated[Caller, Depends(require(Permission.ADMINISTER))]
