"""The console's page of orders that may be no operation."""

from fastapi import Response

from slotwise.gateway.console.pages import ListPage, page_router
from slotwise.gateway.console.paging import PageNumber, slice_of
from slotwise.gateway.console.queue import ITEMS_PER_PAGE
from slotwise.gateway.integrations.states import states_of

router = page_router("/console/lists/{list_id}")


@router.get("/doubtful-orders")
def show_doubtful_orders(
    page: ListPage, dismissed: bool = False, number: PageNumber = 1
) -> Response:
    orders = states_of(page.gateway).doubtful(page.list_id, dismissed=dismissed)
    shown = slice_of(orders, number, ITEMS_PER_PAGE, lambda order: order)
    return page.render("doubtful_orders.html", shown=shown, dismissed=dismissed)
