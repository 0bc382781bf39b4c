"""Read-only questions: the best dates for a case, the best cases for a place, and what-ifs."""

from typing import Annotated

from fastapi import APIRouter, Query, Request
from fastapi.concurrency import run_in_threadpool

from slotwise.gateway import advice
from slotwise.gateway.advice import DEFAULT_ANSWERS, BestCases, BestDates, Consequences, WhatIf
from slotwise.gateway.auth import Reader
from slotwise.gateway.bodies import documented, read_model
from slotwise.gateway.core import GatewayDep, ListPath

router = APIRouter(prefix="/v1/lists/{list_id}", tags=["Questions"])

MAX_ANSWERS = 100

_WHAT_IF = WhatIf.model_json_schema()
_WHAT_IF["properties"]["add"]["items"] = _WHAT_IF.pop("$defs")["Block"]

Limit = Annotated[int, Query(ge=1, le=MAX_ANSWERS)]


@router.get("/cases/{case_id:id}/best-dates")
def read_best_dates(
    list_id: ListPath, case_id: str, gateway: GatewayDep, _: Reader, limit: Limit = DEFAULT_ANSWERS
) -> BestDates:
    """The dates that could take this case with nobody else moved, best first."""
    return advice.best_dates(gateway, list_id, case_id, limit)


@router.get("/blocks/{block_id:id}/best-cases")
def read_best_cases(
    list_id: ListPath,
    block_id: str,
    gateway: GatewayDep,
    _: Reader,
    limit: Limit = DEFAULT_ANSWERS,
) -> BestCases:
    """The cases that fit this block's free room and would gain the most by it."""
    return advice.best_cases(gateway, list_id, block_id, limit)


@router.post("/what-if", openapi_extra=documented(_WHAT_IF))
async def ask_what_if(
    list_id: ListPath, request: Request, gateway: GatewayDep, _: Reader
) -> Consequences:
    """Whose dates would change if these blocks were cancelled or added. Nothing is changed."""
    question = await read_model(request, WhatIf)
    return await run_in_threadpool(advice.what_if, gateway, list_id, question)
