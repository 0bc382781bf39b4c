"""Who is calling, and whether they may. Every route that is not public names a permission.

The permission is on the list in the path's `list_id`. With no such parameter it is on every list.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Annotated

from fastapi import Depends, Request
from fastapi.security import HTTPAuthorizationCredentials, HTTPBearer

from slotwise.gateway.access.guard import guard_of
from slotwise.gateway.access.refusals import Forbidden
from slotwise.gateway.access.roles import Caller
from slotwise.gateway.core import Event, Gateway
from slotwise.gateway.problems import malformed
from slotwise.messages.access import RESERVED_LISTS, Permission
from slotwise.messages.hospital import HospitalEvent

__all__ = [
    "Admin",
    "Auditor",
    "Caller",
    "Coordinator",
    "Overseer",
    "Permission",
    "Reader",
    "Reporter",
    "Requires",
    "SignedIn",
    "authorise",
    "authorise_events",
    "readable_lists",
]

_Bearer = Annotated[HTTPAuthorizationCredentials | None, Depends(HTTPBearer(auto_error=False))]


def authorise(
    caller: Caller, permission: Permission, list_id: str | None, what: str = "this"
) -> None:
    if not caller.may(permission, list_id):
        raise Forbidden(caller, permission, list_id, what)


def authorise_events(caller: Caller, list_id: str, events: Iterable[Event]) -> None:
    """Refuse the whole batch if any event needs more than the caller's role."""
    if caller.may(Permission.ADMINISTER, list_id):
        return
    for index, event in enumerate(events):
        data = event.data
        permission = data.permission() if isinstance(data, HospitalEvent) else Permission.COORDINATE
        if permission > Permission.REPORT and not caller.may(permission, list_id):
            pins = " with `pinned`" if "pinned" in data.model_fields_set else ""
            what, case_id = f"event {index}, {data.TYPE}{pins},", vars(data).get("case_id")
            raise Forbidden(caller, permission, list_id, what, case_id)


def readable_lists(gateway: Gateway, caller: Caller) -> list[str]:
    return [list_id for list_id in gateway.list_ids() if caller.may(Permission.READ, list_id)]


@dataclass(frozen=True)
class Requires:
    """The dependency that guards a route. With no permission, it only asks who the caller is."""

    permission: Permission | None

    async def __call__(self, request: Request, bearer: _Bearer) -> Caller:
        caller = await guard_of(request).identify(request, bearer.credentials if bearer else None)
        list_id = request.path_params.get("list_id")
        if self.permission:
            authorise(caller, self.permission, list_id)
        if list_id in RESERVED_LISTS:
            raise malformed([("list_id", "this name is reserved")])
        return caller


# Any role on any list. The route itself must show only what `Caller.may` allows.
SignedIn = Annotated[Caller, Depends(Requires(None))]
Reader = Annotated[Caller, Depends(Requires(Permission.READ))]
Reporter = Annotated[Caller, Depends(Requires(Permission.REPORT))]
Coordinator = Annotated[Caller, Depends(Requires(Permission.COORDINATE))]
Admin = Annotated[Caller, Depends(Requires(Permission.ADMINISTER))]
Auditor = Annotated[Caller, Depends(Requires(Permission.AUDIT))]
Overseer = Annotated[Caller, Depends(Requires(Permission.OVERSEE))]
