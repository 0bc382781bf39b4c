"""Reading the comparison of a list's planner with its shadow."""

from fastapi import APIRouter

from slotwise.gateway.auth import Reader
from slotwise.gateway.comparisons import ShadowView, shadow_view
from slotwise.gateway.core import GatewayDep, ListPath

router = APIRouter(prefix="/v1/lists/{list_id}", tags=["Planners"])


@router.get("/shadow")
def read_shadow(list_id: ListPath, gateway: GatewayDep, _: Reader) -> ShadowView:
    """What the list's planner and its `shadow_planner` would each do with the same cases."""
    with gateway.horizon(list_id) as horizon:
        return shadow_view(horizon)
