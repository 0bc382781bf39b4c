"""What became of theatre time and bookings, by week and surgeon."""

from typing import Annotated

from fastapi import APIRouter, Query, Response

from slotwise.gateway import reporting
from slotwise.gateway.auth import Reader
from slotwise.gateway.core import GatewayDep, ListPath
from slotwise.gateway.downloads import Suffix, spreadsheet
from slotwise.gateway.reporting import Behind, Records, Report, Wanted

router = APIRouter(prefix="/v1/lists/{list_id}", tags=["Reports"])


@router.get("/reports")
def read_report(
    list_id: ListPath, gateway: GatewayDep, _: Reader, wanted: Annotated[Wanted, Query()]
) -> Report:
    """Every measure with its definition, for each week, each surgeon or both, and in all."""
    return reporting.report(gateway, list_id, wanted)


@router.get("/reports.{suffix}", response_class=Response)
def export_report(
    list_id: ListPath,
    suffix: Suffix,
    gateway: GatewayDep,
    _: Reader,
    wanted: Annotated[Wanted, Query()],
) -> Response:
    made = reporting.report(gateway, list_id, wanted)
    about = "\n".join(f"{measure.label}: {measure.definition}" for measure in made.measures)
    name = f"{list_id}-report-{made.total.first}-{made.total.last}.{suffix}"
    return spreadsheet(name, "Report", *reporting.report_grid(made), about)


@router.get("/reports/{measure}.{suffix}", response_class=Response)
def export_records(
    list_id: ListPath,
    measure: str,
    suffix: Suffix,
    gateway: GatewayDep,
    _: Reader,
    wanted: Annotated[Behind, Query()],
) -> Response:
    found = reporting.records(gateway, list_id, measure, wanted)
    name = f"{list_id}-{measure}-{found.first}-{found.last}.{suffix}"
    return spreadsheet(name, "Records", *reporting.records_grid(found), found.measure.definition)


@router.get("/reports/{measure}")
def read_records(
    list_id: ListPath,
    measure: str,
    gateway: GatewayDep,
    _: Reader,
    wanted: Annotated[Behind, Query()],
) -> Records:
    """The operations, lost dates or blocks behind one number."""
    return reporting.records(gateway, list_id, measure, wanted)
