"""Reading closures, public holidays, timetables and the planning meeting's view."""

from typing import Annotated

from fastapi import APIRouter, Query
from pydantic import BaseModel, Field

from slotwise.domain.closures import Closure
from slotwise.domain.records import Block
from slotwise.domain.timetables import Repeat
from slotwise.domain.values import Date
from slotwise.gateway.auth import Reader
from slotwise.gateway.core import GatewayDep, ListPath
from slotwise.gateway.meeting import WEEKS, Meeting, meeting
from slotwise.gateway.public_holidays import Holidays, coming_holidays

router = APIRouter(prefix="/v1/lists/{list_id}", tags=["Schedule"])

Code = Annotated[str, Query(max_length=60)]


class Closures(BaseModel):
    closures: list[Closure]


class TimetableView(BaseModel):
    timetable_id: str
    repeat: Repeat
    block_ids: list[str]
    revision: int = Field(description="For `expected_revision` in `timetable.changed`.")


class Timetables(BaseModel):
    timetables: list[TimetableView]
    cancelled: list[Block] = Field(description="Coming blocks that only `block.set` brings back.")


@router.get("/closures")
def read_closures(list_id: ListPath, gateway: GatewayDep, _: Reader) -> Closures:
    """In order of date. One is kept for 35 days after its end."""
    with gateway.horizon(list_id) as horizon:
        closures = horizon.schedule.closures.all
    return Closures(closures=sorted(closures, key=lambda each: (each.first, each.closure_id)))


@router.get("/holidays")
def read_holidays(
    list_id: ListPath, gateway: GatewayDep, _: Reader, country: Code = "", region: Code = ""
) -> Holidays:
    """The next year's public holidays, by default of the time zone's country. None is closed."""
    with gateway.horizon(list_id) as horizon:
        today, timezone = horizon.schedule.today, horizon.schedule.settings.timezone
    return coming_holidays(today, timezone, country, region)


@router.get("/timetables")
def read_timetables(list_id: ListPath, gateway: GatewayDep, _: Reader) -> Timetables:
    """The repeating timetables, and the blocks that were cancelled."""
    with gateway.horizon(list_id) as horizon:
        cancelled = [b for b in horizon.cancelled.values() if b.date >= horizon.schedule.today]
        return Timetables(
            timetables=[
                TimetableView(
                    timetable_id=timetable_id,
                    repeat=each.repeat,
                    block_ids=[b.block_id for b in each.blocks if b.block_id in horizon.blocks],
                    revision=each.revision,
                )
                for timetable_id, each in sorted(horizon.timetables.items())
            ],
            cancelled=sorted(cancelled, key=lambda block: (block.date, block.block_id)),
        )


@router.get("/meeting")
def read_meeting(
    list_id: ListPath,
    gateway: GatewayDep,
    _: Reader,
    first: Annotated[Date | None, Query(alias="from")] = None,
    weeks: Annotated[int, Query(ge=1, le=26)] = WEEKS,
) -> Meeting:
    """Each block's load with its drafted moves, and who could fill those that are under-used."""
    with gateway.horizon(list_id) as horizon:
        return meeting(horizon, first, weeks)
