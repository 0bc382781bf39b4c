"""Backing a list up and restoring it, while the services run."""

import asyncio
from typing import Annotated, Any

from fastapi import APIRouter, Query, Request, Response
from pydantic import BaseModel, Field

from slotwise.domain.errors import InputError
from slotwise.domain.values import ListId
from slotwise.gateway.auth import Admin, Permission, authorise
from slotwise.gateway.bodies import documented, read_body, read_model
from slotwise.gateway.core import Gateway, GatewayDep, ListPath
from slotwise.gateway.integrations.outbox import OUTBOX
from slotwise.gateway.problems import Problem, malformed
from slotwise.messages.access import RESERVED_LISTS
from slotwise.runtime import backups

router = APIRouter(prefix="/v1/lists/{list_id}", tags=["Backups"])

MAX_BACKUP_BYTES = 200_000_000
_MEDIA_TYPE = "application/gzip"
_FILE: dict[str, Any] = {
    "content": {_MEDIA_TYPE: {"schema": {"type": "string", "format": "binary"}}}
}


# The outbox's tables of where notices go, and of those still to be sent.
_NOT_COPIED = ("destination/", "thread/")


class Copy(BaseModel):
    to: ListId = Field(description="The new list's name.")


def _runtime(gateway: Gateway) -> backups.Runtime:
    if not isinstance(gateway.backend, backups.Runtime):
        raise Problem(501, "this gateway's runtime keeps no backups")
    return gateway.backend


@router.get("/backup", response_class=Response, responses={200: _FILE})
def read_backup(list_id: ListPath, gateway: GatewayDep, _: Admin) -> Response:
    """Everything that is stored about the list, as one file. It holds health data."""
    try:
        file = backups.back_up(_runtime(gateway), list_id).to_bytes()
    except backups.NoSuchList as error:
        raise Problem(404, str(error)) from None
    headers = {
        "Content-Disposition": f'attachment; filename="{list_id}.slotwise.gz"',
        "Cache-Control": "no-store",
    }
    return Response(file, media_type=_MEDIA_TYPE, headers=headers)


@router.put("/backup", status_code=204, openapi_extra={"requestBody": {"required": True, **_FILE}})
async def restore_backup(
    list_id: ListPath,
    request: Request,
    gateway: GatewayDep,
    caller: Admin,
    replace: Annotated[bool, Query(description="Discard the list that has this id now.")] = False,
) -> None:
    """Make the list what the backup holds, and answer once every service has it."""
    file = await read_body(request, MAX_BACKUP_BYTES)

    def restore() -> None:
        backup = backups.Backup.from_bytes(file)
        backups.restore(_runtime(gateway), backup, list_id, replace=replace, actor=caller.name)

    try:
        await asyncio.to_thread(restore)
    except InputError as error:
        raise Problem(409 if isinstance(error, backups.ListExists) else 422, str(error)) from None
    except MemoryError:
        raise Problem(413, "this gateway has too little memory for the backup") from None


@router.post("/copy", status_code=201, openapi_extra=documented(Copy.model_json_schema()))
async def copy_list(
    list_id: ListPath, request: Request, gateway: GatewayDep, caller: Admin
) -> Copy:
    """A new list with this one's settings, cases, offers and history, which sends no notices.

    A patient's link is signed for one list, so none that has been sent opens the copy.
    """
    await gateway.require_list(list_id)
    copy = await read_model(request, Copy)
    authorise(caller, Permission.ADMINISTER, copy.to, "creating a list")
    if copy.to in RESERVED_LISTS:
        raise malformed([("to", "this name is reserved")])

    def make() -> None:
        backup = backups.back_up(_runtime(gateway), list_id)
        if outbox := backup.folds.get(OUTBOX.name):
            records = outbox.records.items()
            outbox.records = {key: row for key, row in records if not key.startswith(_NOT_COPIED)}
        backups.restore(_runtime(gateway), backup, copy.to, replace=False, actor=caller.name)

    try:
        await asyncio.to_thread(make)
    except backups.ListExists:
        raise Problem(409, "there is a list of this name already") from None
    return copy
