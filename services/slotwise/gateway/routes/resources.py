"""Reading a list's beds, equipment and staff, and its catalogue of procedures."""

import datetime as dt
from typing import Annotated

from fastapi import APIRouter, Query
from pydantic import BaseModel, Field

from slotwise.domain.records import Procedure
from slotwise.domain.values import Date
from slotwise.gateway import resource_use
from slotwise.gateway.auth import Reader
from slotwise.gateway.core import GatewayDep, ListPath
from slotwise.gateway.problems import Problem

router = APIRouter(prefix="/v1/lists/{list_id}", tags=["Resources"])

MAX_RESOURCE_DAYS = 40_000


class Resources(BaseModel):
    today: dt.date
    resources: list[resource_use.ResourceUse]
    unknown: dict[str, list[str]] = Field(
        description="By each resource that is needed but was never set, the cases that need it."
    )


class ResourceDay(resource_use.DayUse):
    resource: str
    cases: list[resource_use.User] = Field(description="Those who are staying are not named.")


class Procedures(BaseModel):
    procedures: list[Procedure]


@router.get("/resources")
def read_resources(
    list_id: ListPath,
    gateway: GatewayDep,
    _: Reader,
    first: Annotated[Date | None, Query(alias="from", description="By default today.")] = None,
    to: Annotated[Date | None, Query(description="By default the horizon's end.")] = None,
) -> Resources:
    """Each resource's capacity, and its use by day from today on."""
    with gateway.horizon(list_id) as horizon:
        schedule = horizon.schedule
        first = max(first or schedule.today, schedule.today)
        days = ((to or max(first, schedule.last_date)) - first).days + 1
        if days < 1:
            raise Problem(422, f"`to` is before {first}; use is kept from today on")
        if days * len(schedule.resources) > MAX_RESOURCE_DAYS:
            most = MAX_RESOURCE_DAYS // len(schedule.resources)
            raise Problem(422, f"ask for at most {most:,} days at once, with `from` and `to`")
        return Resources(
            today=schedule.today,
            resources=resource_use.use_of(schedule, sorted(schedule.resources), first, days),
            unknown=resource_use.unknown_resources(schedule),
        )


@router.get("/resources/{resource}/days/{date}")
def read_resource_day(
    list_id: ListPath, resource: str, date: Date, gateway: GatewayDep, _: Reader
) -> ResourceDay:
    """One resource on one date, with the cases that take it."""
    with gateway.horizon(list_id) as horizon:
        schedule = horizon.schedule
        resource_use.require(schedule, resource, date)
        return ResourceDay(
            **vars(resource_use.day_use(schedule, resource, date)),
            resource=resource,
            cases=resource_use.users_of(schedule, resource, date),
        )


@router.get("/procedures")
def read_procedures(list_id: ListPath, gateway: GatewayDep, _: Reader) -> Procedures:
    """The catalogue, in order of code."""
    with gateway.horizon(list_id) as horizon:
        return Procedures(procedures=[each for _, each in sorted(horizon.procedures.items())])
