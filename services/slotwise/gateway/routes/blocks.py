"""Adding blocks that repeat weekly."""

import asyncio

from fastapi import APIRouter, Request
from pydantic import BaseModel, Field

from slotwise.booking.timetables import Additions, additions
from slotwise.domain.errors import Rejected
from slotwise.domain.timetables import WeeklyBlocks
from slotwise.gateway.auth import Reporter
from slotwise.gateway.bodies import documented, read_model
from slotwise.gateway.core import Event, GatewayDep, ListPath
from slotwise.gateway.problems import Problem
from slotwise.messages.hospital import BlockSet
from slotwise.messages.theatre_time import TimetableAdded

router = APIRouter(prefix="/v1/lists/{list_id}", tags=["Schedule"])


class AddedBlocks(BaseModel):
    added: int
    existing: int = Field(description="Blocks that were there already.")
    cancelled: int = Field(description="Repeats that were cancelled earlier, and stay so.")
    block_ids: list[str]
    remark: str | None = Field(description="A warning, such as of an overlap.")


@router.post("/blocks", openapi_extra=documented(WeeklyBlocks.model_json_schema()))
async def add_blocks(
    list_id: ListPath, request: Request, gateway: GatewayDep, caller: Reporter
) -> AddedBlocks:
    """Add a block on one date, or on some weekdays until a last date. No block is replaced."""
    asked = await read_model(request, WeeklyBlocks)
    blocks, repeats = asked.blocks(), asked.last > asked.date

    def sort_out() -> Additions:
        with gateway.horizon(list_id) as horizon:
            if blocks[0].date < horizon.schedule.today:
                raise Problem(409, "the first date has passed")
            try:
                return additions(horizon, blocks, repeats=repeats)
            except Rejected as refusal:
                raise Problem(409, str(refusal)) from None

    found = await asyncio.to_thread(sort_out)
    if repeats:
        events = [Event.new(TimetableAdded(**dict(asked)))]
    else:
        events = [Event.new(BlockSet(**dict(block))) for block in found.new]
    remark = None
    for receipt in await gateway.apply(list_id, events, caller.name):
        if receipt.status == "rejected":
            raise Problem(409, f"nothing was added: {receipt.reason}")
        remark = receipt.reason
    there = sorted(found.new + found.existing, key=lambda block: block.date)
    return AddedBlocks(
        added=len(found.new),
        existing=len(found.existing),
        cancelled=len(found.cancelled),
        block_ids=[block.block_id for block in there],
        remark=remark,
    )
