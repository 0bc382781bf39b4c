"""Adding blocks that repeat weekly."""

import asyncio

from fastapi import APIRouter, Request
from pydantic import BaseModel, Field

from slotwise.domain.records import Block
from slotwise.gateway.auth import Reporter
from slotwise.gateway.bodies import documented, read_model
from slotwise.gateway.core import Event, GatewayDep, ListPath
from slotwise.gateway.problems import Problem
from slotwise.gateway.repeats import WeeklyBlocks
from slotwise.messages.hospital import BlockSet

router = APIRouter(prefix="/v1/lists/{list_id}", tags=["Schedule"])


class AddedBlocks(BaseModel):
    added: int
    existing: int = Field(description="Blocks that were there already, exactly as asked for.")
    block_ids: list[str]


@router.post("/blocks", openapi_extra=documented(WeeklyBlocks.model_json_schema()))
async def add_blocks(
    list_id: ListPath, request: Request, gateway: GatewayDep, caller: Reporter
) -> AddedBlocks:
    """Add a block on one date, or on some weekdays until a last date. No block is replaced."""
    blocks = (await read_model(request, WeeklyBlocks)).blocks()

    def find_new() -> list[Block]:
        with gateway.horizon(list_id) as horizon:
            known = horizon.schedule.blocks
            if blocks[0].date < horizon.schedule.today:
                raise Problem(409, "the first date has passed")
            if clash := next((b for b in blocks if known.get(b.block_id, b) != b), None):
                detail = f"a different block has the id {clash.block_id}, so nothing was added"
                raise Problem(409, f"{detail}; change that one, or give another room or start")
            return [block for block in blocks if block.block_id not in known]

    new = await asyncio.to_thread(find_new)
    events = [Event.new(BlockSet(**dict(block))) for block in new]
    receipts = await gateway.apply(list_id, events, caller.name)
    if refused := [receipt for receipt in receipts if receipt.status == "rejected"]:
        added = len(new) - len(refused)
        raise Problem(409, f"only {added} of {len(new)} blocks were added: {refused[0].reason}")
    ids = [block.block_id for block in blocks]
    return AddedBlocks(added=len(new), existing=len(blocks) - len(new), block_ids=ids)
