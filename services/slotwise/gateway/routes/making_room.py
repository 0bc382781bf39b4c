"""Who could give way to an urgent case, and who could fill a gap. Neither changes the list."""

from typing import Annotated

from fastapi import APIRouter, Query

from slotwise.domain.settings import MAX_HORIZON_DAYS
from slotwise.gateway import making_room
from slotwise.gateway.auth import Reader
from slotwise.gateway.core import GatewayDep, ListPath
from slotwise.gateway.making_room import FILLERS, GAP_DAYS, Gaps, UrgentCases
from slotwise.planning.gaps import gaps

router = APIRouter(prefix="/v1/lists/{list_id}", tags=["Questions"])


@router.get("/urgent")
def read_urgent_cases(
    list_id: ListPath,
    gateway: GatewayDep,
    _: Reader,
    offset: Annotated[int, Query(ge=0)] = 0,
    limit: Annotated[int, Query(ge=1, le=100)] = 25,
) -> UrgentCases:
    """Urgent cases with no date in time, soonest due first, and who could give way to each."""
    with gateway.horizon(list_id) as horizon:
        return making_room.urgent_cases(horizon.schedule, offset, limit)


@router.get("/gaps")
def read_gaps(
    list_id: ListPath,
    gateway: GatewayDep,
    _: Reader,
    days: Annotated[int, Query(ge=1, le=MAX_HORIZON_DAYS)] = GAP_DAYS,
    limit: Annotated[int, Query(ge=1, le=25, description="Cases for each gap.")] = FILLERS,
) -> Gaps:
    """The free room of the next days that somebody could be offered, volunteers first."""
    with gateway.horizon(list_id) as horizon:
        found = gaps(horizon.schedule, days, limit)
        return Gaps(gaps=[making_room.gap_view(horizon, gap) for gap in found])
