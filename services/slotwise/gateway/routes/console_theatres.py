"""The console's pages about theatre time: the board, blocks, a day's list and the settings."""

from typing import Annotated, Any

from fastapi import Query, Response

from slotwise.booking.visits import PAST_DAYS
from slotwise.domain.metrics import measure
from slotwise.domain.overlaps import overlaps_of
from slotwise.domain.records import Block
from slotwise.domain.revisions import revision_of
from slotwise.domain.schedule import Schedule
from slotwise.domain.values import Date
from slotwise.gateway.advice import WhatIf, best_cases, what_if
from slotwise.gateway.auth import Reporter
from slotwise.gateway.console import board, cases, day, queue
from slotwise.gateway.console.pages import ListPage, page_router
from slotwise.gateway.console.paging import PageNumber, slice_of
from slotwise.gateway.loads import Loads
from slotwise.gateway.problems import Problem
from slotwise.runtime.horizon import Horizon

router = page_router("/console/lists/{list_id}")

_BLOCKS_PER_PAGE = 50
_SEATS_PER_PAGE = 100


def _block(schedule: Schedule, block_id: str) -> Block:
    if block_id not in schedule.blocks:
        raise Problem(404, "there is no such block; it may have been cancelled")
    return schedule.blocks[block_id]


@router.get("")
def show_board(
    page: ListPage,
    first: Annotated[Date | None, Query(alias="from")] = None,
    room: str = "",
    surgeon: str = "",
    specialty: str = "",
) -> Response:
    chosen = {"room": room, "surgeon": surgeon, "specialty": specialty}
    with page.horizon() as horizon:
        schedule, loads = horizon.schedule, Loads(horizon)
        context: dict[str, Any] = {
            "board": board.lay_out(horizon, loads, board.coming_blocks(schedule, **chosen), first),
            "names": board.names(schedule),
            "metrics": measure(schedule, loads.drafted),
            "open_cases": len(schedule.entries),
            "undated": len(cases.undated(schedule)),
            "last_list": max(
                (b.date for b in schedule.blocks.values() if b.date < schedule.today), default=None
            ),
            "at_risk": len(cases.at_risk(schedule)),
        }
    return page.render("board.html", chosen=chosen, **context)


@router.get("/blocks")
def show_blocks(
    page: ListPage, number: PageNumber = 1, room: str = "", surgeon: str = "", specialty: str = ""
) -> Response:
    chosen = {"room": room, "surgeon": surgeon, "specialty": specialty}
    with page.horizon() as horizon:
        blocks, loads = board.coming_blocks(horizon.schedule, **chosen), Loads(horizon)
        shown = slice_of(
            blocks, number, _BLOCKS_PER_PAGE, lambda b: board.loaded(horizon, b, loads)
        )
        names = board.names(horizon.schedule)
        limits = [day for day in horizon.surgeon_days.values() if surgeon in ("", day.surgeon)]
    limits.sort(key=lambda day: (day.date, day.surgeon))
    return page.render("blocks.html", shown=shown, names=names, chosen=chosen, limits=limits)


@router.get("/blocks/{block_id:id}")
def show_block(page: ListPage, block_id: str, number: PageNumber = 1) -> Response:
    with page.horizon() as horizon:
        schedule = horizon.schedule
        block = _block(schedule, block_id)
        seats = board.running_order(schedule, block)
        context: dict[str, Any] = {
            "item": board.loaded(horizon, block),
            "revision": revision_of(block),
            "seats": slice_of(seats, number, _SEATS_PER_PAGE, lambda seat: seat),
            "names": board.names(schedule),
            "overlaps": overlaps_of(schedule, block),
            "closures": [
                each
                for each in schedule.closures.on(block.date)
                if each.reaches(block.surgeon or each.surgeon, block.room)
            ],
            **_proposals(horizon, block, seats),
        }
        has_room = schedule.ledger.has_room(block)
    candidates = best_cases(page.gateway, page.list_id, block_id).cases if has_room else []
    return page.render("block.html", candidates=candidates, **context)


def _proposals(horizon: Horizon, block: Block, seats: list[board.Seat]) -> dict[str, Any]:
    """What is drafted into the block, its whole list in order, and the next list to review."""
    schedule, drafted = horizon.schedule, Loads(horizon).drafted
    groups = [
        queue.move_rows(schedule, group.moves)
        for group in horizon.drafted_into(block.block_id)
        if all(move.case_id in drafted for move in group.moves)
    ]
    groups.sort(key=lambda moves: str(moves[0].after.starts_at))
    timed = [(seat.place, seat.row.case) for seat in seats]
    timed += [(move.after, move.row.case) for moves in groups for move in moves]
    timed.sort(key=lambda pair: str(pair[0].starts_at))
    others = {place.block_id for place in drafted.values()} - {block.block_id}
    ahead = board.in_order(schedule.blocks[each] for each in others if each in schedule.blocks)
    return {
        "proposed": groups,
        "draft_id": horizon.pending_draft_id,
        "order": [case for place, case in timed if place.block_id == block.block_id],
        "next_proposed": min(ahead, key=lambda other: other.date < block.date, default=None),
    }


@router.get("/blocks/{block_id:id}/cancel")
def preview_cancelling(page: ListPage, block_id: str, _: Reporter) -> Response:
    with page.horizon() as horizon:
        block = _block(horizon.schedule, block_id)
        item, seats = board.loaded(horizon, block), board.running_order(horizon.schedule, block)
    consequences = what_if(page.gateway, page.list_id, WhatIf(cancel=(block_id,)))
    others = {change.case_id: change for change in consequences.changes}
    own = [(seat, others.pop(seat.row.case.case_id, None)) for seat in seats]
    return page.render(
        "cancel.html", item=item, own=own, others=list(others.values()), outlook=consequences
    )


@router.get("/days/{date}")
def show_day(page: ListPage, date: Date, room: str = "") -> Response:
    with page.horizon() as horizon:
        lists = day.theatre_lists(horizon, date)
        dates = {b.date for b in horizon.schedule.blocks.values() if room in ("", b.room)}
    return page.render(
        "day.html",
        date=date,
        lists=[one for one in lists if room in ("", one.room)],
        room=room,
        rooms=sorted({one.room for one in lists if one.room}),
        earlier=max((other for other in dates if other < date), default=None),
        later=min((other for other in dates if other > date), default=None),
        kept_days=PAST_DAYS,
    )


@router.get("/settings")
def show_settings(page: ListPage) -> Response:
    return page.render("settings.html")
