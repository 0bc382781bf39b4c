"""A list's settings, and the local time and priorities that follow from them."""

import datetime as dt
from functools import cache
from typing import Annotated, Literal
from zoneinfo import ZoneInfo, available_timezones

from pydantic import AfterValidator, Field

from slotwise.domain.records import Case
from slotwise.domain.values import EPOCH, Record

PlannerName = Literal["fifo", "mappo", "lookahead"]
Priority = Literal["urgency", "paper"]
DEFAULT_PLANNER: PlannerName = "lookahead"
MAX_HORIZON_DAYS = 730

_TARGET_DAYS = {"1": 365, "2": 90, "3": 30}
_URGENCY_WEIGHTS = {1: 1, 2: 3, 3: 9}
_MINUTE = dt.timedelta(minutes=1)
_timezones = cache(available_timezones)

Days = Annotated[int, Field(strict=True, ge=0, le=3650)]
TargetDays = dict[Literal["1", "2", "3"], Days]
Limit = Annotated[int, Field(strict=True, ge=1, le=1000)]


def _known_timezone(name: str) -> str:
    if name != "UTC" and name not in _timezones():
        raise ValueError("must be an IANA time zone, such as Europe/London")
    return name


class ListSettings(Record):
    timezone: Annotated[str, AfterValidator(_known_timezone)] = "UTC"
    horizon_days: int = Field(28, strict=True, ge=1, le=MAX_HORIZON_DAYS)
    min_notice_days: Days = Field(1, description="No date sooner than this is offered.")
    turnover_minutes: int = Field(0, strict=True, ge=0, le=480)
    offer_hours: float = Field(48, strict=True, gt=0, le=8760)
    target_days: Annotated[TargetDays, AfterValidator(lambda given: _TARGET_DAYS | given)] = Field(
        {}, validate_default=True, examples=[_TARGET_DAYS]
    )
    planner: PlannerName = DEFAULT_PLANNER
    priority: Priority = "urgency"
    approval: Literal["auto", "manual"] = "auto"
    max_declines: Limit | None = Field(None, description="This many send a case to review.")
    max_expiries: Limit | None = Field(3, description="So do this many silences in a row.")
    reasonable_notice_days: Days = Field(
        0, description="Declining an offer with less notice does not count towards review."
    )
    frozen_days: Days = Field(0, description="Planners leave bookings this close alone.")
    max_postponements: Annotated[int, Field(strict=True, ge=0, le=1000)] | None = Field(
        1, description="How often planners may postpone one patient."
    )
    treat_in_turn: bool = Field(True, description="Of equal cases, the first listed goes first.")
    unavailability_stops_clock: bool = Field(
        False, description="Unavailable days put back a due date that came from the target."
    )
    rebook_guarantee_days: Days | None = Field(
        None, description="After the hospital cancels, the case is due this soon after that date."
    )

    def weight(self, case: Case) -> int:
        return case.k if self.priority == "paper" else _URGENCY_WEIGHTS[case.urgency]

    def is_severe(self, case: Case) -> bool:
        return case.k > 3 if self.priority == "paper" else case.urgency == 3

    def target(self, urgency: int) -> dt.timedelta:
        days = self.target_days
        return dt.timedelta(days=(days["1"], days["2"], days["3"])[urgency - 1])

    def date_of(self, instant: dt.datetime) -> dt.date:
        return instant.astimezone(ZoneInfo(self.timezone)).date()

    def instant(self, date: dt.date, time: dt.time = dt.time()) -> dt.datetime:
        return dt.datetime.combine(date, time, ZoneInfo(self.timezone)).astimezone(dt.UTC)

    def minute(self, date: dt.date, time: dt.time) -> int:
        """A local time as minutes since 1970 UTC, which midnight and clock changes cannot bend."""
        return (self.instant(date, time) - EPOCH) // _MINUTE

    def local(self, minute: int) -> dt.datetime:
        return (EPOCH + minute * _MINUTE).astimezone(ZoneInfo(self.timezone))
