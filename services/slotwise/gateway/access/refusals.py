"""A request that the caller's role does not allow: it is refused, and goes in the audit trail."""

import asyncio
from contextlib import suppress

import orjson
from fastapi import Request
from starlette.requests import ClientDisconnect

from slotwise.gateway.access.guard import guard_of
from slotwise.gateway.access.roles import Caller
from slotwise.gateway.bodies import read_body
from slotwise.gateway.core import Gateway
from slotwise.gateway.problems import Problem
from slotwise.messages.access import REFUSALS_LIST, AccessNoted, Permission
from slotwise.messages.envelope import payload_types
from slotwise.runtime.horizon import HORIZON_FOLD
from slotwise.runtime.ports import Unavailable

_PEEK_BYTES = 16_000


class Forbidden(Problem):
    """The answer is the same whether or not the list exists."""

    def __init__(
        self,
        caller: Caller,
        permission: Permission,
        list_id: str | None,
        what: str = "this",
        case_id: str | None = None,
    ) -> None:
        # An auditor's powers are not among those of every higher role.
        needed = " or ".join(permission.roles[: 2 if permission.role == "auditor" else 1])
        self._needs = f"needs the role {needed} on {'this list' if list_id else 'every list'}"
        self._held = caller.role_on(list_id)
        yours = f"yours is {self._held}" if self._held else "you have none"
        super().__init__(403, f"{what} {self._needs}, and {yours}")
        self._actor, self._list_id, self._what, self._case_id = caller.name, list_id, what, case_id

    async def witness(self, request: Request) -> None:
        # Each entry pushes an older one out in the end, so one caller may add only so many.
        if not (left := guard_of(request).forbidden.take(self._actor)):
            return
        what, case_id = self._what, self._case_id or request.path_params.get("case_id")
        if what == "this":
            what, named = await _attempt(request)
            case_id = case_id or named
        detail = f"{what} {self._needs}, and their role is {self._held or 'none'}"
        if left == 1:
            detail += "; their further refusals are left out for up to an hour"
        gateway: Gateway = request.app.state.gateway
        # An outage must not turn the refusal into something to try again.
        with suppress(Unavailable):
            trail, case_id = await asyncio.to_thread(_known, gateway, self._list_id, case_id)
            noted = AccessNoted(action="request.refused", case_id=case_id, detail=detail)
            await gateway.log(trail, noted, self._actor)


def _known(gateway: Gateway, list_id: str | None, case_id: str | None) -> tuple[str, str | None]:
    """The trail, and the case if that list holds it: no erasure would come for any other id."""
    if not (list_id and gateway.has_list(list_id)):
        return REFUSALS_LIST, None
    keys = [f"case/{case_id}", f"closed/{case_id}"]
    is_held = case_id and any(gateway.backend.get(HORIZON_FOLD, list_id, keys))
    return list_id, case_id if is_held else None


async def _attempt(request: Request) -> tuple[str, str | None]:
    """What was asked, in our own words, of a request that was refused before it was read."""
    path = request.scope["route"].path_format
    if request.method == "POST" and path.endswith("/events"):
        with suppress(Problem, ClientDisconnect, orjson.JSONDecodeError):
            match orjson.loads(await read_body(request, _PEEK_BYTES)):
                case [{"type": str(name)} as event, *_] if name in payload_types():
                    data = event.get("data")
                    case_id = data.get("case_id") if isinstance(data, dict) else None
                    return name, case_id if isinstance(case_id, str) else None
    return f"{request.method} {path}", None
