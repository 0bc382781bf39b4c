"""Orders that came by HL7 v2 or FHIR and may be no operation. A coordinator decides."""

import asyncio
from typing import Annotated

from fastapi import APIRouter, Query
from pydantic import BaseModel

from slotwise.gateway.auth import Coordinator, Reader
from slotwise.gateway.core import Event, Gateway, GatewayDep, ListPath, poll
from slotwise.gateway.integrations.site import SITE
from slotwise.gateway.integrations.states import states_of
from slotwise.gateway.problems import Problem
from slotwise.messages.access import AccessNoted
from slotwise.messages.feeds import DoubtfulOrder, OrderDismissed
from slotwise.messages.hospital import BookingOverridden, CaseListed, HospitalEvent

router = APIRouter(prefix="/v1/lists/{list_id}/doubtful-orders", tags=["HL7 v2"])


class DoubtfulOrders(BaseModel):
    orders: list[DoubtfulOrder]


class Listing(BaseModel):
    case_id: str
    remark: str


def _find(gateway: Gateway, list_id: str, case_id: str) -> DoubtfulOrder | None:
    with states_of(gateway).site(list_id) as site:
        return site.memory.order(case_id)


async def _require(gateway: Gateway, list_id: str, case_id: str) -> DoubtfulOrder:
    await gateway.require_list(list_id)
    if (order := await asyncio.to_thread(_find, gateway, list_id, case_id)) is None:
        raise Problem(
            404, "this order no longer waits: it has been listed, or cancelled by its sender"
        )
    return order


@router.get("")
async def read_doubtful_orders(
    list_id: ListPath,
    gateway: GatewayDep,
    _: Reader,
    dismissed: Annotated[bool, Query(description="The latest to be dismissed instead.")] = False,
) -> DoubtfulOrders:
    await gateway.require_list(list_id)
    read = states_of(gateway).doubtful
    return DoubtfulOrders(orders=await asyncio.to_thread(read, list_id, dismissed=dismissed))


@router.post("/{case_id:id}/listing")
async def list_doubtful_order(
    list_id: ListPath, case_id: str, gateway: GatewayDep, caller: Coordinator
) -> Listing:
    """List the case, with the wait that it has had. A dismissed order can be listed too."""
    case = (await _require(gateway, list_id, case_id)).case
    # A booking that came with the order is an event of its own, so its refusal loses no case.
    fields = case.model_dump(mode="json", exclude={"booked_block", "booked_start"})
    events: list[HospitalEvent] = [CaseListed(**fields)]
    if case.booked_block:
        events.append(
            BookingOverridden(
                case_id=case_id,
                block_id=case.booked_block,
                start=case.booked_start,
                reason="imported",
            )
        )
    receipts = await gateway.apply(list_id, list(map(Event.new, events)), caller.name)
    if receipts[0].status == "rejected":
        raise Problem(409, receipts[0].reason or "refused")
    await poll(lambda: _find(gateway, list_id, case_id) is None or None)
    return Listing(case_id=case_id, remark="; ".join(r.reason for r in receipts if r.reason))


@router.delete("/{case_id:id}", status_code=204)
async def dismiss_doubtful_order(
    list_id: ListPath, case_id: str, gateway: GatewayDep, caller: Coordinator
) -> None:
    await _require(gateway, list_id, case_id)
    await gateway.log(list_id, AccessNoted(action="order.dismissed", case_id=case_id), caller.name)
    await states_of(gateway).record(SITE, list_id, OrderDismissed(case_id=case_id), caller.name)
