"""What a hospital tells Slotwise: cases, blocks and surgeons' days."""

import datetime as dt
from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from slotwise.domain.values import (
    WEEKDAYS,
    CaseMinutes,
    ClockTime,
    Date,
    Flag,
    Name,
    Record,
    Spans,
    Urgency,
    Weekdays,
)

CATEGORIES = 12
MAX_LINKED_CASES = 20
# A block may pool several rooms' time, so it can be longer than a day.
MAX_BLOCK_MINUTES = 10_080
# Stands in for a length where cases must be weighed against minutes and none has one.
NOMINAL_MINUTES = 60


class Case(Record):
    """One patient's operation, under an opaque id."""

    case_id: Name
    urgency: Urgency
    complexity: Flag = 0
    completeness: Flag = 1
    listed: Date | None = Field(None, description="Default: today.")
    earliest: Date | None = None
    due: Date | None = Field(None, description="Default: `listed` plus the urgency's target.")
    minutes: CaseMinutes | None = None
    surgeon: Name | None = None
    specialty: Name | None = None
    unavailable: Spans = ()
    preferred: Weekdays = ()
    after: Name | None = Field(None, description="The case that this one directly follows.")
    booked_block: Name | None = Field(None, description="An existing booking.")
    booked_start: ClockTime | None = Field(None, description="That booking's start, if fixed.")
    pinned: bool = False
    patient: Name | None = Field(None, description="An opaque key shared by a patient's cases.")

    @property
    def k(self) -> int:
        """The paper's scaling factor (equation 10)."""
        return max(1, (self.complexity + 1 - self.completeness) * self.urgency)

    @property
    def category(self) -> int:
        """Which of the twelve health categories this is, from 0."""
        return (self.urgency - 1) * 4 + self.completeness * 2 + self.complexity

    def is_unavailable(self, date: dt.date) -> bool:
        return any(first <= date <= last for first, last in self.unavailable)

    def prefers(self, date: dt.date) -> bool:
        return not self.preferred or WEEKDAYS[date.weekday()] in self.preferred


class ListedCase(Case):
    """A case on the list, with its defaults filled in."""

    listed: dt.date
    due: dt.date
    revision: int = 1
    serial: int = Field(description="Counts up with each listing; it breaks ties.")
    target_due: dt.date | None = Field(
        None, description="The due date before any clock stop. Null if a clinician gave `due`."
    )

    @property
    def turn(self) -> tuple[dt.date, int]:
        """Sorts whoever was listed first to the front."""
        return self.listed, self.serial


class Block(Record):
    """A stretch of theatre time, with a hard limit and a soft target."""

    block_id: Name
    date: Date
    room: Name | None = None
    start: ClockTime | None = None
    minutes: Annotated[int, Field(strict=True, ge=0, le=MAX_BLOCK_MINUTES)] | None = None
    cases: Annotated[int, Field(strict=True, ge=0, le=100_000)] | None = None
    target: Annotated[int, Field(strict=True, ge=0)] | None = Field(
        None, description="In cases where the block counts them, else in minutes."
    )
    surgeon: Name | None = None
    specialty: Name | None = None

    @model_validator(mode="after")
    def _has_a_limit(self) -> Self:
        if self.minutes is None and self.cases is None:
            raise ValueError("a block needs `minutes`, `cases` or both")
        if self.target is not None and self.target > self.limit:
            raise ValueError("`target` is above the block's limit")
        return self

    @property
    def unit(self) -> Literal["cases", "minutes"]:
        """What the target counts. With both limits, a target above `cases` can only be minutes."""
        if self.minutes is None or (self.cases is not None and (self.target or 0) <= self.cases):
            return "cases"
        return "minutes"

    @property
    def limit(self) -> int:
        return (self.cases if self.unit == "cases" else self.minutes) or 0

    @property
    def aim(self) -> int:
        """The target, or else the limit, in `unit`."""
        return self.limit if self.target is None else self.target

    def size_of(self, case: Case) -> int:
        """What a case adds to this block's load, in `unit`."""
        return 1 if self.unit == "cases" else case.minutes or 0


class SurgeonDay(Record):
    """How long a surgeon may operate on one date. Without one there is no limit."""

    surgeon: Name
    date: Date
    minutes: Annotated[int, Field(strict=True, ge=0, le=1440)]
