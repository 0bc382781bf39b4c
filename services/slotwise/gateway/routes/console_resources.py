"""The console's pages about beds, equipment and staff, and the catalogue of procedures."""

from collections import Counter
from typing import Annotated

from fastapi import Query, Response

from slotwise.domain.catalogue import Catalogue
from slotwise.domain.values import DAY, Date
from slotwise.gateway import resource_use
from slotwise.gateway.console import cases, needs
from slotwise.gateway.console.pages import ListPage, page_router
from slotwise.gateway.console.paging import PageNumber, slice_of

router = page_router("/console/lists/{list_id}")

_DAYS_SHOWN = 28
_RESOURCES_PER_PAGE = 12
_ROWS_PER_PAGE = 50


@router.get("/resources")
def show_resources(
    page: ListPage,
    number: PageNumber = 1,
    first: Annotated[Date | None, Query(alias="from")] = None,
) -> Response:
    with page.horizon() as horizon:
        schedule = horizon.schedule
        first = max(first or schedule.today, schedule.today)
        monday = first - first.weekday() * DAY
        names = sorted(schedule.resources, key=str.casefold)
        shown = slice_of(names, number, _RESOURCES_PER_PAGE, str)
        uses = resource_use.use_of(schedule, shown.rows, monday, _DAYS_SHOWN)
        unknown = resource_use.unknown_resources(schedule)
    return page.render(
        "resources.html",
        shown=shown,
        uses=uses,
        monday=monday,
        span=_DAYS_SHOWN * DAY,
        unknown=unknown,
        names={"resource": [*names, *unknown]},
    )


@router.get("/resources/{resource}/days/{date}")
def show_resource_day(
    page: ListPage, resource: str, date: Date, number: PageNumber = 1
) -> Response:
    with page.horizon() as horizon:
        schedule = horizon.schedule
        resource_use.require(schedule, resource, date)
        use = resource_use.day_use(schedule, resource, date)
        shown = slice_of(
            resource_use.users_of(schedule, resource, date),
            number,
            _ROWS_PER_PAGE,
            lambda user: (user, cases.case_row(schedule, schedule.entries[user.case_id])),
        )
    return page.render("resource_day.html", resource=resource, use=use, shown=shown, names={})


@router.get("/procedures")
def show_procedures(
    page: ListPage, number: PageNumber = 1, q: Annotated[str, Query(max_length=200)] = ""
) -> Response:
    with page.horizon() as horizon:
        procedures = list(horizon.procedures.values())
        named = Counter(entry.case.procedure for entry in horizon.schedule.entries.values())
        names = needs.suggestions(horizon)
    catalogue, used, missing = Catalogue(procedures), Counter[str](), Counter[str]()
    for name, count in named.items():
        if known := catalogue.find(name):
            used[known.procedure] += count
        elif name:
            missing[name] += count
    words = q.casefold().split()
    found = [
        procedure
        for procedure in sorted(procedures, key=lambda p: (p.name or p.procedure).casefold())
        if all(word in f"{procedure.procedure} {procedure.name or ''}".casefold() for word in words)
    ]
    return page.render(
        "procedures.html",
        shown=slice_of(found, number, _ROWS_PER_PAGE, lambda each: (each, used[each.procedure])),
        missing=sorted(missing.items(), key=lambda pair: (-pair[1], pair[0])),
        names=names | {"procedure": []},
        q=q,
    )
