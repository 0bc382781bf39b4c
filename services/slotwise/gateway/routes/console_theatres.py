"""The console's pages about theatre time: the board, blocks, a day's list and the settings."""

from typing import Annotated, Any

from fastapi import Query, Response

from slotwise.booking.visits import PAST_DAYS
from slotwise.domain.metrics import measure
from slotwise.domain.records import Block
from slotwise.domain.revisions import revision_of
from slotwise.domain.schedule import Schedule
from slotwise.domain.values import Date
from slotwise.gateway.advice import WhatIf, best_cases, what_if
from slotwise.gateway.auth import Reporter
from slotwise.gateway.console import board, cases, day
from slotwise.gateway.console.pages import ListPage, page_router
from slotwise.gateway.console.paging import PageNumber, slice_of
from slotwise.gateway.problems import Problem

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
        schedule = horizon.schedule
        context: dict[str, Any] = {
            "board": board.lay_out(horizon, board.coming_blocks(schedule, **chosen), first),
            "names": board.names(schedule),
            "metrics": measure(schedule),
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
        blocks = board.coming_blocks(horizon.schedule, **chosen)
        shown = slice_of(blocks, number, _BLOCKS_PER_PAGE, lambda b: board.loaded(horizon, b))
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
        }
        has_room = schedule.ledger.has_room(block)
    candidates = best_cases(page.gateway, page.list_id, block_id).cases if has_room else []
    return page.render("block.html", candidates=candidates, **context)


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
