"""The console's pages about cases: the work queue, search, one case, its agent's game, files."""

import asyncio
from collections.abc import Awaitable
from functools import partial
from typing import Annotated, Any, TypeVar
from urllib.parse import quote, urlencode

from fastapi import Query, Response
from fastapi.responses import RedirectResponse

from slotwise.explaining.likely import likely_date
from slotwise.formats.exports.listing import LEFT_OUT
from slotwise.gateway import asking, explaining
from slotwise.gateway.advice import best_dates
from slotwise.gateway.auth import Reader
from slotwise.gateway.console import board, cases, queue
from slotwise.gateway.console.pages import ListPage, page_router
from slotwise.gateway.console.paging import PageNumber, Slice, slice_of
from slotwise.gateway.core import GatewayDep, ListPath
from slotwise.gateway.integrations.states import states_of
from slotwise.gateway.making_room import ways_for
from slotwise.gateway.problems import Problem
from slotwise.messages.mappings import FIELDS, TABLES
from slotwise.runtime.ports import Unavailable

T = TypeVar("T")

router = page_router("/console/lists/{list_id}")

_EXPLANATION_SECONDS = 2


@router.get("/queue")
def open_queue(list_id: ListPath, gateway: GatewayDep, _: Reader) -> Response:
    """Goes to the first kind of work that there is, so that a live page never changes its kind."""
    with gateway.horizon(list_id) as horizon:
        counts = queue.gather(horizon).counts
    tab = next((tab for tab, count in counts.items() if count), "phone")
    return RedirectResponse(f"/console/lists/{list_id}/queue/{tab}", 303)


@router.get("/queue/{tab}")
def show_queue(page: ListPage, tab: queue.Tab, number: PageNumber = 1) -> Response:
    with page.horizon() as horizon:
        work, schedule = page.work, horizon.schedule
        size = queue.ITEMS_PER_PAGE
        shown: Slice[Any]
        if tab == "drafts":
            shown = slice_of(work.drafts, number, size, partial(queue.move_rows, schedule))
        elif tab == "tell":
            ids = queue.soonest_to_tell(horizon, work)
            shown = slice_of(ids, number, size, partial(queue.tell_row, horizon))
        else:
            entries = queue.in_order(work, tab)
            shown = slice_of(entries, number, size, partial(cases.case_row, schedule))
        ways = ways_for(schedule, [row.entry for row in shown.rows] if tab == "urgent" else [])
        draft_id, minutes = horizon.pending_draft_id, queue.expiring_minutes(schedule)
    return page.render(
        "queue.html",
        tab=tab,
        shown=shown,
        draft_id=draft_id,
        expiring_minutes=minutes,
        ways=ways,
        narrates=asking.narrates(page.gateway),
    )


@router.get("/find")
def find_case(list_id: ListPath, gateway: GatewayDep, _: Reader, q: str = "") -> Response:
    """A whole id opens its case, open or closed. Anything else is a search."""
    with gateway.horizon(list_id) as horizon:
        is_id = (q := q.strip()) in horizon.entries or q in horizon.closed
    rest = f"/{quote(q, safe='')}" if is_id else f"?{urlencode({'q': q})}"
    return RedirectResponse(f"/console/lists/{list_id}/cases{rest}", 303)


@router.get("/cases")
def show_cases(page: ListPage, search: Annotated[cases.Search, Query()]) -> Response:
    with page.horizon() as horizon:
        shown, names = cases.find(horizon, search), cases.names(horizon)
    return page.render("cases.html", shown=shown, names=names, search=search)


def _standing(page: ListPage, case_id: str) -> dict[str, Any]:
    with page.horizon() as horizon:
        work, schedule = page.work, horizon.schedule
        entry = schedule.entries.get(case_id)
        record = entry or horizon.closed.get(case_id)
        if record is None:
            raise Problem(404, "there is no such case on this list")
        return {
            "row": cases.case_row(schedule, record),
            "task": horizon.tasks.get(case_id),
            "group": queue.drafted_group(schedule, work, case_id),
            "draft_id": horizon.pending_draft_id,
            "names": cases.names(horizon),
            "options": entry and best_dates(page.gateway, page.list_id, case_id),
            "likely": entry and not entry.place and likely_date(schedule, case_id),
            "blocks": entry and board.blocks_with_room(schedule, entry),
        }


async def _if_known(answer: Awaitable[T]) -> T | None:
    """Explanations follow bookings by a moment, and a case's page works without them."""
    try:
        return await asyncio.wait_for(answer, _EXPLANATION_SECONDS)
    except (Problem, Unavailable, TimeoutError):
        return None


@router.get("/cases/{case_id:id}")
async def show_case(page: ListPage, case_id: str) -> Response:
    standing = await asyncio.to_thread(_standing, page, case_id)
    about = (page.gateway, page.list_id, case_id)
    operator, patient, history, trace = await asyncio.gather(
        _if_known(explaining.explain(*about, "operator")),
        _if_known(explaining.explain(*about, "patient")),
        _if_known(explaining.history(*about)),
        _if_known(explaining.trace(*about)),
    )
    return page.render(
        "case.html", operator=operator, patient=patient, history=history, trace=trace, **standing
    )


@router.get("/cases/{case_id:id}/game")
async def show_game(page: ListPage, case_id: str, draft_id: str | None = None) -> Response:
    standing = await asyncio.to_thread(_standing, page, case_id)
    engineer, trace = await asyncio.gather(
        _if_known(explaining.explain(page.gateway, page.list_id, case_id, "engineer")),
        _if_known(explaining.trace(page.gateway, page.list_id, case_id, draft_id)),
    )
    # A narrative is of the present decision.
    narrates = asking.narrates(page.gateway) and not draft_id
    return page.render(
        "game.html", row=standing["row"], engineer=engineer, trace=trace, narrates=narrates
    )


@router.get("/files")
def show_files(page: ListPage) -> Response:
    mappings = sorted(states_of(page.gateway).mappings(page.list_id))
    kinds = {
        kind: {
            "title": table.title,
            "noun": table.noun,
            "hint": table.hint,
            "fields": [*FIELDS[kind]],
        }
        for kind, table in TABLES.items()
    }
    return page.render("files.html", mappings=mappings, kinds=kinds, left_out=LEFT_OUT)
