"""Backing a list up and restoring it, while the services run."""

import asyncio
from typing import Annotated, Any

from fastapi import APIRouter, Query, Request, Response

from slotwise.domain.errors import InputError
from slotwise.gateway.auth import Admin
from slotwise.gateway.bodies import read_body
from slotwise.gateway.core import Gateway, GatewayDep, ListPath
from slotwise.gateway.problems import Problem
from slotwise.runtime import backups

router = APIRouter(prefix="/v1/lists/{list_id}/backup", tags=["Backups"])

MAX_BACKUP_BYTES = 200_000_000
_MEDIA_TYPE = "application/gzip"
_FILE: dict[str, Any] = {
    "content": {_MEDIA_TYPE: {"schema": {"type": "string", "format": "binary"}}}
}


def _runtime(gateway: Gateway) -> backups.Runtime:
    if not isinstance(gateway.backend, backups.Runtime):
        raise Problem(501, "this gateway's runtime keeps no backups")
    return gateway.backend


@router.get("", response_class=Response, responses={200: _FILE})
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


@router.put("", status_code=204, openapi_extra={"requestBody": {"required": True, **_FILE}})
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
