"""A list as a spreadsheet or a calendar."""

from typing import Annotated, Literal

from fastapi import APIRouter, Query, Response

from slotwise.formats.exports import listing
from slotwise.gateway.auth import Reader
from slotwise.gateway.core import GatewayDep, ListPath
from slotwise.gateway.downloads import Suffix, download, spreadsheet
from slotwise.gateway.integrations.states import states_of
from slotwise.messages.mappings import Kind

router = APIRouter(prefix="/v1/lists/{list_id}/exports", tags=["Files"])


@router.get("/schedule.ics", response_class=Response)
def export_calendar(
    list_id: ListPath,
    gateway: GatewayDep,
    _: Reader,
    surgeon: Annotated[str | None, Query(description="Only this surgeon's cases.")] = None,
    room: Annotated[str | None, Query(description="Only this room's.")] = None,
) -> Response:
    """Bookings as confirmed events, open offers as tentative, and lost bookings as cancelled."""
    # Imported here, as icalendar is slow to load.
    from slotwise.formats.exports.calendars import to_ical

    with states_of(gateway).diary(list_id) as diary, gateway.horizon(list_id) as horizon:
        schedule, now = horizon.schedule, horizon.clock.value.now
        wanted = list(diary.calendar(schedule, listing.appointments(schedule), surgeon, room))
    return download(to_ical(list_id, wanted, now), "text/calendar", f"{list_id}.ics")


@router.get("/{kind}.{suffix}", response_class=Response)
def export_table(
    list_id: ListPath,
    kind: Literal[Kind, "closed"],
    suffix: Suffix,
    gateway: GatewayDep,
    _: Reader,
) -> Response:
    """The open cases with their dates, or another of the list's tables, fit to import again.

    The header `Slotwise-Leaves-Out` says what it lacks, and so does a workbook's last sheet.
    """
    with gateway.horizon(list_id) as horizon:
        if kind == "closed":
            grid = listing.closed_grid(horizon.closed.values())
        else:
            grid = listing.grid(horizon, kind)
    filename, left_out = f"{list_id}-{kind}.{suffix}", listing.LEFT_OUT.get(kind, "other tables")
    response = spreadsheet(filename, kind.title(), *grid, f"This export leaves out {left_out}.")
    response.headers["Slotwise-Leaves-Out"] = left_out
    return response
