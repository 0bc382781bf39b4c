"""How long operations take: what has been learnt, and the theatre log to learn it from."""

from typing import Annotated

from fastapi import APIRouter, Query, Request

from slotwise.formats.tables.faults import Fault
from slotwise.gateway import lengths, uploads
from slotwise.gateway.auth import Reader, Reporter
from slotwise.gateway.core import GatewayDep, ListPath
from slotwise.gateway.integrations.states import states_of
from slotwise.gateway.problems import Problem

router = APIRouter(prefix="/v1/lists/{list_id}", tags=["Lengths"])

_FILES, _JSON_PARTS = ("history",), ("mapping",)


@router.get("/lengths")
def read_lengths(list_id: ListPath, gateway: GatewayDep, _: Reader) -> lengths.LengthsView:
    """What the list has learnt from, how well that predicts, and each procedure's length."""
    with gateway.horizon(list_id) as horizon:
        copy = horizon.copy()
    return lengths.lengths_view(copy)


@router.post("/history", openapi_extra=uploads.form_body(_FILES, _JSON_PARTS))
async def post_history(
    list_id: ListPath,
    request: Request,
    gateway: GatewayDep,
    caller: Reporter,
    preview: Annotated[bool, Query(description="Only report what would happen.")] = False,
    mapping: Annotated[str | None, Query(description="The name of a saved mapping.")] = None,
) -> lengths.HistoryReport:
    """Add a theatre log's operations, from CSV or xlsx, and learn lengths from them."""
    await gateway.require_list(list_id)
    parts = await uploads.read_parts(request, _FILES, _JSON_PARTS)
    chosen = await uploads.mapping_for(gateway, list_id, mapping, parts)
    async with states_of(gateway).import_turn:
        report = await lengths.import_history(
            gateway, list_id, parts["history"], chosen, caller.name, preview=preview
        )
    if report.errors and not preview:
        members = report.model_dump(mode="json")
        members["errors"] = [{"field": e["column"] or "", **e} for e in members["errors"]]
        first = Fault(**report.errors[0].model_dump(exclude={"warning"}))
        raise Problem(422, str(first), **members)
    return report
