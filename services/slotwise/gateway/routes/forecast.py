"""What the list will be like in the weeks to come. It changes nothing."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, closing
from typing import Annotated

from fastapi import APIRouter, Query, Response

from slotwise.forecasting.answer import Forecast
from slotwise.forecasting.question import Question
from slotwise.gateway.auth import Reader
from slotwise.gateway.core import Gateway, GatewayDep, ListPath
from slotwise.gateway.forecasts import Working, forecasts_of

router = APIRouter(prefix="/v1/lists/{list_id}", tags=["Questions"])

_WAIT_SECONDS = 3


@asynccontextmanager
async def background(gateway: Gateway) -> AsyncIterator[None]:
    with closing(forecasts_of(gateway)):
        yield


@router.get("/forecast", response_model=Forecast, responses={202: {"model": Working}})
async def read_forecast(
    list_id: ListPath, gateway: GatewayDep, _: Reader, question: Annotated[Question, Query()]
) -> Response:
    """The list's size, long waits and overdue cases, week by week, and what would reach a target.

    It answers 202 while it works. Ask again in the same way until it answers 200.
    """
    found = await forecasts_of(gateway).ask(list_id, question, _WAIT_SECONDS)
    status, headers = (202, {"Retry-After": "1"}) if isinstance(found, Working) else (200, {})
    return Response(found.model_dump_json(), status, headers, "application/json")
