"""Reading a list: its cases, its blocks and the draft that waits for approval."""

import datetime as dt
import heapq
from typing import Annotated

from fastapi import APIRouter, Query, Request
from pydantic import BaseModel, Field

from slotwise.domain.decision import Decider, Move, Obstacle
from slotwise.domain.entry import MissReason, Outcome, WithdrawalReason
from slotwise.domain.history import Edit
from slotwise.domain.metrics import Metrics, measure
from slotwise.domain.records import ListedCase
from slotwise.domain.schedule import Schedule
from slotwise.gateway import views
from slotwise.gateway.auth import Reader
from slotwise.gateway.core import GatewayDep, ListPath
from slotwise.gateway.problems import Problem

router = APIRouter(prefix="/v1/lists/{list_id}", tags=["Schedule"])

MAX_PAGE_CASES = 10_000


class SchedulePage(BaseModel):
    today: dt.date
    cases: list[views.CaseView]
    metrics: Metrics
    draft_id: str | None = Field(description="The draft that waits for approval, if any.")
    next: str | None


class OpenCaseView(views.CaseView):
    case: ListedCase
    declined: list[dt.date]
    offers: int
    postponements: int
    vetoed: list[dt.date] = Field(description="Dates that the hospital has ruled out.")
    missed: MissReason | None = Field(description="Why it last did not happen on the day.")
    unanswered_calls: int


class ClosedCaseView(BaseModel):
    case_id: str
    status: Outcome
    closed_on: dt.date
    case: ListedCase
    booking: views.BookingView | None
    assumed: bool = Field(description="It counts as completed only because its date has passed.")
    reason: WithdrawalReason | None
    actual_minutes: int | None


class Blocks(BaseModel):
    blocks: list[views.BlockView]


class MoveView(BaseModel):
    case_id: str
    booked: views.PlaceView | None
    to: views.PlaceView
    partners: list[str]
    decided_by: Decider | None
    why_not_earlier: list[Obstacle]


class DraftView(BaseModel):
    draft_id: str | None
    moves: list[MoveView]


class Edits(BaseModel):
    edits: list[Edit]


@router.get("/schedule")
def read_schedule(
    list_id: ListPath,
    request: Request,
    gateway: GatewayDep,
    _: Reader,
    limit: Annotated[int, Query(ge=1, le=MAX_PAGE_CASES)] = 1000,
    after: Annotated[int, Query(description="Set by `next`.")] = -1,
) -> SchedulePage:
    """The open cases, in the order in which they arrived."""
    with gateway.horizon(list_id) as horizon:
        schedule = horizon.schedule
        later = (entry for entry in schedule.entries.values() if entry.case.serial > after)
        entries = heapq.nsmallest(limit + 1, later, key=lambda entry: entry.case.serial)
        following = None
        if len(entries) > limit:
            following = str(request.url.include_query_params(after=entries[limit - 1].case.serial))
        return SchedulePage(
            today=schedule.today,
            cases=[views.case_view(schedule, entry) for entry in entries[:limit]],
            metrics=measure(schedule),
            draft_id=horizon.pending_draft_id,
            next=following,
        )


@router.get("/cases/{case_id:id}")
def read_case(
    list_id: ListPath, case_id: str, gateway: GatewayDep, _: Reader
) -> OpenCaseView | ClosedCaseView:
    with gateway.horizon(list_id) as horizon:
        schedule = horizon.schedule
        if entry := schedule.entries.get(case_id):
            return OpenCaseView(
                **vars(views.case_view(schedule, entry)),
                case=entry.case,
                declined=sorted(entry.declined),
                offers=entry.offers,
                postponements=entry.postponements,
                vetoed=sorted(entry.vetoed),
                missed=entry.missed,
                unanswered_calls=entry.unanswered_calls,
            )
        if closed := horizon.closed.get(case_id):
            return ClosedCaseView(
                case_id=case_id,
                status=closed.outcome,
                closed_on=closed.on,
                case=closed.case,
                booking=views.booking_view(schedule, closed.booking) if closed.booking else None,
                assumed=closed.is_assumed,
                reason=closed.reason,
                actual_minutes=closed.actual_minutes,
            )
    raise Problem(404, "there is no such case on this list")


@router.get("/blocks")
def read_blocks(list_id: ListPath, gateway: GatewayDep, _: Reader) -> Blocks:
    """Every block from today on, with its load."""
    with gateway.horizon(list_id) as horizon:
        schedule = horizon.schedule
        dates = sorted({b.date for b in schedule.blocks.values() if b.date >= schedule.today})
        return Blocks(
            blocks=[
                views.block_view(horizon, block)
                for date in dates
                for block in schedule.blocks_on(date)
            ]
        )


@router.get("/draft")
def read_draft(list_id: ListPath, gateway: GatewayDep, _: Reader) -> DraftView:
    """The moves that wait for `draft.approved` or `draft.rejected`."""
    with gateway.horizon(list_id) as horizon:
        return DraftView(
            draft_id=horizon.pending_draft_id,
            moves=[
                _move_view(horizon.schedule, move, group.moves)
                for group in horizon.pending_groups()
                for move in group.moves
            ],
        )


def _move_view(schedule: Schedule, move: Move, group: tuple[Move, ...]) -> MoveView:
    return MoveView(
        case_id=move.case_id,
        booked=views.place_view(schedule, move.booked) if move.booked else None,
        to=views.place_view(schedule, move.to),
        partners=[other.case_id for other in group if other is not move],
        decided_by=move.decision.choice.decided_by if move.decision.choice else None,
        why_not_earlier=list(move.decision.obstacles),
    )


@router.get("/edits")
def read_edits(list_id: ListPath, gateway: GatewayDep, _: Reader) -> Edits:
    """Coordinators' changes to drafts, oldest first. `slotwise tune` learns from them."""
    with gateway.horizon(list_id) as horizon:
        return Edits(edits=list(horizon.edits.values()))
