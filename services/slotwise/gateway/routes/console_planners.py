"""The console's page that compares two planners, and shows the agents' weights."""

from fastapi import Response

from slotwise.domain.shadow import MEASURES
from slotwise.gateway.comparisons import shadow_view
from slotwise.gateway.console.pages import ListPage, page_router
from slotwise.gateway.console.paging import PageNumber, slice_of
from slotwise.gateway.list_weights import kept_weights, weights_view

router = page_router("/console/lists/{list_id}")

_CASES_PER_PAGE = 20


@router.get("/planners")
def show_planners(page: ListPage, number: PageNumber = 1) -> Response:
    with page.horizon() as horizon:
        view, kept, entries = shadow_view(horizon), kept_weights(horizon), horizon.entries
        shown = slice_of(
            view.differences, number, _CASES_PER_PAGE, lambda d: (d, entries.get(d.case_id))
        )
    return page.render(
        "planners.html", view=view, shown=shown, measures=MEASURES, weights=weights_view(*kept)
    )
