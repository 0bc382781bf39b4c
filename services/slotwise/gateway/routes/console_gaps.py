"""The console's page of gaps that are coming up, and who could fill each."""

from functools import partial
from typing import Annotated

from fastapi import Query, Response

from slotwise.domain.settings import MAX_HORIZON_DAYS
from slotwise.gateway.console.pages import ListPage, page_router
from slotwise.gateway.console.paging import PageNumber, slice_of
from slotwise.gateway.making_room import FILLERS, GAP_DAYS, gap_view
from slotwise.planning.gaps import gaps

router = page_router("/console/lists/{list_id}")

_GAPS_PER_PAGE = 10


@router.get("/gaps")
def show_gaps(
    page: ListPage,
    days: Annotated[int, Query(ge=1, le=MAX_HORIZON_DAYS)] = GAP_DAYS,
    number: PageNumber = 1,
) -> Response:
    with page.horizon() as horizon:
        found = gaps(horizon.schedule, days, FILLERS)
        shown = slice_of(found, number, _GAPS_PER_PAGE, partial(gap_view, horizon))
    return page.render("gaps.html", shown=shown, within=days)
