"""The console's page about how long operations take."""

from typing import Annotated

from fastapi import Query, Response

from slotwise.gateway.console.pages import ListPage, page_router
from slotwise.gateway.console.paging import PageNumber, slice_of
from slotwise.gateway.lengths import lengths_view
from slotwise.messages.mappings import COLUMNS

router = page_router("/console/lists/{list_id}")

_ROWS_PER_PAGE = 50
_CHOSEN = ("procedure", "code", "surgeon", "specialty", "date", "minutes", "actual_minutes")
_LABELS = {name: COLUMNS["history"][name].label for name in (*_CHOSEN, "wheels_in", "wheels_out")}


@router.get("/lengths")
def show_lengths(
    page: ListPage, number: PageNumber = 1, q: Annotated[str, Query(max_length=200)] = ""
) -> Response:
    with page.horizon() as horizon:
        copy = horizon.copy()
    view, words = lengths_view(copy), q.casefold().split()
    found = [
        each
        for each in view.procedures
        if all(word in f"{each.procedure} {each.name or ''}".casefold() for word in words)
    ]
    shown = slice_of(found, number, _ROWS_PER_PAGE, lambda each: each)
    return page.render("lengths.html", view=view, shown=shown, q=q, labels=_LABELS)
