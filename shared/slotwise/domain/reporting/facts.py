"""The records that reports are counted from. They outlive their cases and blocks."""

import datetime as dt
from collections.abc import Sequence
from typing import Literal, Self

from pydantic import Field

from slotwise.domain.fields import sentence_case
from slotwise.domain.values import Record
from slotwise.domain.vocabulary import Cause

LossKind = Literal["hospital", "postponed", "no_show", "other"]

_REASONS = {
    "no_time": "The list ran out of time",
    "no_bed": "No bed on the day",
    "no_staff": "No staff on the day",
    "no_equipment": "No equipment on the day",
    "did_not_attend": "Did not attend",
    "unfit": "Unfit on the day",
    "other": "Another reason on the day",
    "postponed": "Postponed by the hospital",
    "patient_request": "Moved later at the patient’s request",
    "imported": "Moved later in another system",
    "withdrawn": "Withdrawn from the list while booked",
    Cause.BLOCK_CANCELLED: "The block was cancelled",
    Cause.BLOCK_CHANGED: "The block was moved or changed",
    Cause.CLOSED: "Leave or a closure",
    Cause.SURGEON_CHANGED: "The surgeon’s time was cut",
    Cause.RESOURCE_CHANGED: "Beds, equipment or staff were cut",
    Cause.SETTINGS_CHANGED: "The list’s settings changed",
    Cause.HOSPITAL_CANCELLED: "The hospital cancelled the booking",
    Cause.PATIENT_CANCELLED: "The patient cancelled",
    Cause.CASE_CHANGED: "Unavailable, not ready, or the case changed",
    Cause.PARTNER_CHANGED: "The case that it followed lost its date",
    Cause.UNDONE: "A mistake, undone after the place had gone",
}


def reason_text(reason: str) -> str:
    return _REASONS.get(reason) or sentence_case(reason)


class Fact(Record):
    date: dt.date = Field(description="The block's, which decides the week.")
    surgeon: str | None
    block_id: str | None


class CaseFact(Fact):
    case_id: str | None = Field(description="Null once the case is erased.")


class Operation(CaseFact):
    outcome: Literal["completed", "assumed", "awaiting"]
    start_minute: int | None = None
    planned_minutes: int | None = None
    actual_minutes: int | None = None
    urgency: int
    waited_days: int
    is_after_due: bool
    notice_days: int | None = Field(None, description="Null if it was booked elsewhere.")
    in_turn: bool | None = Field(None, description="Null if it was recorded long after its day.")

    @property
    def minutes(self) -> int | None:
        return self.actual_minutes or self.planned_minutes


class Loss(CaseFact):
    """A booked date that did not go ahead."""

    kind: LossKind
    reason: str
    lost_on: dt.date
    promised_by: dt.date | None = None
    rebooked_for: dt.date | None = None
    left_on: dt.date | None = Field(None, description="When the case left the list untreated.")
    # A digest of the id of the event that caused it, by which an undo finds it.
    deed: str = ""

    def guarantee(self, today: dt.date) -> bool | None:
        """Whether it was kept. None if there is none, or while it still can be."""
        if self.promised_by is None:
            return None
        if self.rebooked_for:
            return self.rebooked_for <= self.promised_by
        return False if (self.left_on or today) > self.promised_by else None


class JudgedLoss(Loss):
    deed: str = Field("", exclude=True)
    is_kept: bool | None = Field(description="The guarantee. Null if none, or not yet decided.")


class Session(Fact):
    """A block whose day has come, and that was neither cancelled nor closed."""

    room: str | None
    minutes: int | None
    cases: int | None
    opens_minute: int | None
    turnover_minutes: int


class Sitting(Session):
    """A session, with what came of it."""

    operations: tuple[Operation, ...]
    used_minutes: int
    overrun_minutes: int | None = Field(description="Null unless every operation was timed.")

    @classmethod
    def of(cls, session: Session, operations: Sequence[Operation]) -> Self:
        done = sorted(operations, key=lambda each: each.start_minute or 0)
        return cls(
            **dict(session),
            operations=tuple(done),
            used_minutes=sum(each.minutes or 0 for each in done),
            overrun_minutes=_overrun(session, done),
        )


def _overrun(session: Session, operations: Sequence[Operation]) -> int | None:
    """Operations that were booked back to back follow on. After a gap, one waits for its time."""
    if not (session.minutes and operations and all(each.actual_minutes for each in operations)):
        return None
    free = planned_free = 0
    for each in operations:
        booked = planned_free
        if each.start_minute is not None and session.opens_minute is not None:
            booked = each.start_minute - session.opens_minute
        start = max(free, booked) if booked > planned_free else free
        free = start + (each.actual_minutes or 0) + session.turnover_minutes
        planned_free = booked + (each.planned_minutes or 0) + session.turnover_minutes
    return max(0, free - session.turnover_minutes - session.minutes)
