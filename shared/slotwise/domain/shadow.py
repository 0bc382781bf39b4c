"""What is kept of comparing a list's planner with a second one that books nothing."""

import datetime as dt
from typing import Literal, NamedTuple

from pydantic import Field

from slotwise.domain.settings import PlannerName
from slotwise.domain.values import EPOCH, Record

DAYS_KEPT = 90
DIFFERENCES_KEPT = 500
# Dates that patients accepted this lately are decided afresh by both planners.
RECENT = dt.timedelta(hours=24)
SOON_DAYS = 7
URGENCY_NAMES = {3: "urgent", 2: "soon", 1: "routine"}


class Measure(NamedTuple):
    label: str
    hint: str = ""
    # None where that depends on who is yet to be listed.
    better: Literal["lower", "higher"] | None = None


_WAIT = "From listing to the date, of all on the list who have one under both."
MEASURES = {
    "urgent_wait_days": Measure("Urgent patients’ wait", _WAIT, "lower"),
    "soon_wait_days": Measure("Soon patients’ wait", _WAIT, "lower"),
    "routine_wait_days": Measure("Routine patients’ wait", _WAIT, "lower"),
    "urgent_undated_cases": Measure("Urgent patients left with no date", better="lower"),
    "soon_undated_cases": Measure("Soon patients left with no date"),
    "routine_undated_cases": Measure("Routine patients left with no date"),
    "overdue_cases": Measure(
        "Patients who would be overdue",
        "Dated after they are due, or due by the last day planned and with no date.",
        "lower",
    ),
    "week_filled_ratio": Measure(
        f"Theatre time filled, next {SOON_DAYS} days",
        "A place that a moved patient leaves is filled only by a later plan.",
        "higher",
    ),
    "filled_ratio": Measure("Theatre time filled, all days planned"),
    "held_ratio": Measure(
        "Theatre time kept back", "Held for urgent patients yet to come, or not offered yet."
    ),
    "brought_forward_cases": Measure("Booked patients asked to come earlier"),
    "postponed_cases": Measure("Booked patients asked to come later", better="lower"),
}

# Shown wherever the measures are.
LIMITS = (
    "It compares proposals, not results. It counts every date as accepted, and no patient was"
    " asked.",
    "It starts from the list that the planner in use has made. The shadow planner can spend room"
    " that the other kept back, and never lives with its own earlier choices.",
    "It does not know who will be listed tomorrow. A planner that fills every place looks better"
    " here than one that keeps room for urgent patients, who would pay for it later.",
    "A patient who waits for a week is counted on each of its days, so the days are not separate"
    " trials. A few days, or a few patients, prove little.",
)


class Side(Record):
    planner: PlannerName
    weights: str | None = None
    measures: dict[str, float | None] = Field(description="Null where there is nobody to count.")


class Comparison(Record):
    format: Literal[1] = 1
    at: dt.datetime
    date: dt.date
    live: Side
    shadow: Side
    cases: int = Field(description="Those that needed a date, or that either planner would move.")
    differing: int = Field(description="Of those, the cases that would get different dates.")
    both_dated: dict[str, int] = Field(description="By measure, how many a mean wait is of.")


class Difference(Record):
    case_id: str
    urgency: int
    due: dt.date
    booked: dt.date | None = Field(description="The booking that both planners started from.")
    live: dt.date | None
    shadow: dt.date | None


class Differences(Record):
    """Of the latest comparison. Nothing else that is kept of one names a case."""

    cases: tuple[Difference, ...] = ()


class Acceptance(Record):
    """Stored under the id of an offer that gave a case its booking."""

    at: dt.datetime


class Shadowing(Record):
    """When to compare next."""

    # The planners and weights that were last asked about.
    subject: str = ""
    # The unanswered request, if any.
    request: str = ""
    requested_at: dt.datetime = EPOCH
    # The last change, as `Replanning.wanted` counts them, that a request has covered.
    covers: int = 0
    not_before: dt.datetime = EPOCH
    # By a person, who need not wait.
    is_asked_for: bool = False
    # Why the last attempt gave no comparison.
    failure: str | None = None
