"""The patients who have yet to be told of a change, and what happened on a day."""

import datetime as dt
from typing import Annotated

from fastapi import APIRouter, Query
from pydantic import BaseModel, Field

from slotwise.booking.visits import visits_on
from slotwise.domain.entry import MissReason
from slotwise.domain.outcomes import Held, Task, VisitOutcome
from slotwise.domain.schedule import Schedule
from slotwise.domain.values import Date
from slotwise.domain.vocabulary import Cause
from slotwise.gateway import views
from slotwise.gateway.auth import Reader
from slotwise.gateway.core import GatewayDep, ListPath

router = APIRouter(prefix="/v1/lists/{list_id}", tags=["Schedule"])


class TaskView(BaseModel):
    case_id: str
    before: views.PlaceView | None = Field(description="What the patient last knew.")
    after: views.PlaceView | None = Field(description="Their booking now.")
    offer: views.OfferView | None
    held: Held = Field(description="`offer` if they had said yes to a move that fell through.")
    cause: Cause
    since: dt.datetime
    change_id: str = Field(description="For `case.told`.")
    unanswered_calls: int


class ToTell(BaseModel):
    cases: list[TaskView]


class VisitView(BaseModel):
    case_id: str
    place: views.PlaceView | None
    outcome: VisitOutcome
    reason: MissReason | None
    minutes: int | None
    actual_minutes: int | None


class Outcomes(BaseModel):
    date: dt.date
    cases: list[VisitView]


def _task_view(schedule: Schedule, case_id: str, task: Task) -> TaskView:
    entry = schedule.entries.get(case_id)
    return TaskView(
        **dict(task) | {"before": views.spot_view(task.before)},
        case_id=case_id,
        after=views.place_view(schedule, entry.booked) if entry and entry.booked else None,
        offer=views.offer_view(schedule, entry.offer) if entry and entry.offer else None,
        unanswered_calls=entry.unanswered_calls if entry else 0,
    )


def _soonest(view: TaskView) -> tuple[dt.date, str]:
    dates = [place.operation_date for place in (view.before, view.after) if place]
    return min(dates, default=dt.date.max), view.case_id


@router.get("/to-tell")
def read_tasks(list_id: ListPath, gateway: GatewayDep, _: Reader) -> ToTell:
    """Patients whose date, time or place changed without their asking, the soonest date first."""
    with gateway.horizon(list_id) as horizon:
        tasks = [_task_view(horizon.schedule, key, task) for key, task in horizon.tasks.items()]
    return ToTell(cases=sorted(tasks, key=_soonest))


@router.get("/outcomes")
def read_outcomes(
    list_id: ListPath,
    gateway: GatewayDep,
    _: Reader,
    date: Annotated[Date | None, Query(description="The blocks' date; by default today.")] = None,
) -> Outcomes:
    """The operations of one of the last 35 days that were done, assumed to be, or missed."""
    with gateway.horizon(list_id) as horizon:
        date = date or horizon.schedule.today
        visits = visits_on(horizon, date)
    cases = [
        VisitView(
            case_id=visit.case.case_id,
            place=views.spot_view(visit.spot),
            outcome=visit.outcome,
            reason=visit.reason,
            minutes=visit.case.minutes,
            actual_minutes=visit.actual_minutes,
        )
        for visit in visits
    ]
    return Outcomes(date=date, cases=cases)
