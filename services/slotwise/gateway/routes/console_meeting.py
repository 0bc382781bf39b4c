"""The console's pages for a theatre manager: the meeting, leave and closures, and timetables."""

import uuid
from collections import defaultdict
from typing import Annotated

from fastapi import Query, Response

from slotwise.domain.values import DAY, Date
from slotwise.gateway import meeting
from slotwise.gateway.console import board
from slotwise.gateway.console.pages import ListPage, page_router
from slotwise.gateway.console.paging import PageNumber, slice_of
from slotwise.gateway.loads import Loads
from slotwise.gateway.problems import Problem
from slotwise.gateway.public_holidays import Holidays, coming_holidays

router = page_router("/console/lists/{list_id}")

Code = Annotated[str, Query(max_length=60)]
_SURGEONS_PER_PAGE = 25
_ROWS_PER_PAGE = 100


@router.get("/meeting")
def show_meeting(
    page: ListPage,
    number: PageNumber = 1,
    first: Annotated[Date | None, Query(alias="from")] = None,
) -> Response:
    with page.horizon() as horizon:
        held = meeting.meeting(horizon, first)
        waiting = meeting.waiting_by_surgeon(horizon.schedule, Loads(horizon))
        leave = [each for each in horizon.schedule.closures.all if each.surgeon]
    weeks: dict[str, list[list[meeting.PlannedBlock]]] = defaultdict(
        lambda: [[] for _ in held.mondays]
    )
    for item in held.blocks:
        weeks[item.block.surgeon or ""][(item.block.date - held.mondays[0]).days // 7].append(item)
    surgeons = sorted({*weeks, *waiting}, key=lambda name: (not name, name.casefold(), name))
    return page.render(
        "meeting.html",
        mondays=held.mondays,
        shown=slice_of(surgeons, number, _SURGEONS_PER_PAGE, lambda name: (name, weeks[name])),
        waiting={surgeon: len(entries) for surgeon, entries in waiting.items()},
        leave=sorted(leave, key=lambda each: (each.first, each.closure_id)),
        to_review=[item.block for item in held.blocks if item.load.drafted],
        under_used=[item for item in held.blocks if item.under_used],
        span=meeting.WEEKS * 7 * DAY,
    )


@router.get("/closures")
def show_closures(
    page: ListPage, number: PageNumber = 1, country: Code = "", region: Code = ""
) -> Response:
    with page.horizon() as horizon:
        schedule = horizon.schedule
        today, timezone, closures = schedule.today, schedule.settings.timezone, schedule.closures
        names = board.names(schedule)
    fault = None
    try:
        public = coming_holidays(today, timezone, country, "")
        if region in public.regions:
            public = coming_holidays(today, timezone, country, region)
    except Problem as problem:
        fault = problem.detail
        public = Holidays(country=country, region=None, regions=[], holidays=[])
    coming = (each for each in closures.all if each.last >= today)
    in_order = sorted(coming, key=lambda each: (each.first, each.closure_id))
    return page.render(
        "closures.html",
        shown=slice_of(in_order, number, _ROWS_PER_PAGE, lambda each: each),
        names=names,
        public=public,
        fault=fault,
        closed={each.date for each in public.holidays if closures.bar(None, None, each.date)},
        # Two people who add one at the same time must not replace each other's.
        new_id=uuid.uuid4().hex[:12],
    )


@router.get("/timetables")
def show_timetables(page: ListPage, number: PageNumber = 1) -> Response:
    with page.horizon() as horizon:
        today = horizon.schedule.today
        timetables = list(horizon.timetables.values())
        cancelled = board.in_order(b for b in horizon.cancelled.values() if b.date >= today)
    timetables.sort(key=lambda t: (t.repeat.room or "", t.repeat.date.weekday(), t.timetable_id))
    shown = slice_of(timetables, number, _ROWS_PER_PAGE, lambda each: each)
    return page.render("timetables.html", shown=shown, cancelled=cancelled)


@router.get("/timetables/{timetable_id}")
def show_timetable(page: ListPage, timetable_id: str) -> Response:
    with page.horizon() as horizon:
        schedule = horizon.schedule
        if (timetable := horizon.timetables.get(timetable_id)) is None:
            raise Problem(404, "there is no such timetable")
        coming = [block for block in timetable.blocks if block.date >= schedule.today]
        rows = [(given, schedule.blocks.get(given.block_id)) for given in coming]
        names = board.names(schedule)
        repeat = timetable.repeat.model_copy(update={"date": schedule.today + DAY})
    return page.render("timetable.html", timetable=timetable, repeat=repeat, rows=rows, names=names)
