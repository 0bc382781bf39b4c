"""A list's settings, and the local time and priorities that follow from them."""

import datetime as dt
from functools import cache
from typing import Annotated, Literal
from zoneinfo import ZoneInfo, available_timezones

from pydantic import AfterValidator, Field

from slotwise.domain.errors import Rejected
from slotwise.domain.estimates import Source
from slotwise.domain.fields import about
from slotwise.domain.records import Case
from slotwise.domain.values import EPOCH, ClockTime, Count, Holds, Name, Record

PlannerName = Literal["fifo", "mappo", "lookahead"]
Priority = Literal["urgency", "paper"]
LanguageCode = Literal["en", "es"]
DEFAULT_PLANNER: PlannerName = "lookahead"
MAX_HORIZON_DAYS = 730

URGENCIES: tuple[Literal["1", "2", "3"], ...] = ("1", "2", "3")

_PLANNER_NAMES = {
    "lookahead": "Look ahead",
    "mappo": "Agents (MAPPO)",
    "fifo": "First in, first out",
}
_TARGET_DAYS = {"1": 365, "2": 90, "3": 30}
_URGENCY_WEIGHTS = {1: 1, 2: 3, 3: 9}
_MINUTE = dt.timedelta(minutes=1)
_timezones = cache(available_timezones)

Days = Annotated[Count, Field(le=3650)]
TargetDays = Annotated[dict[Literal["1", "2", "3"], Days], Holds.BY_URGENCY]
Limit = Annotated[int, Field(strict=True, ge=1, le=1000)]


def _known_timezone(name: str) -> str:
    if name != "UTC" and name not in _timezones():
        raise ValueError("must be an IANA time zone, such as Europe/London")
    return name


def minute_of(date: dt.date, time: dt.time, timezone: str) -> int:
    """A local time as minutes since 1970 UTC, which midnight and clock changes cannot bend."""
    return (dt.datetime.combine(date, time, ZoneInfo(timezone)) - EPOCH) // _MINUTE


class ListSettings(Record):
    # fmt: off
    timezone: Annotated[str, AfterValidator(_known_timezone)] = about(
        "UTC", "Time zone", "An IANA name, such as `Europe/London`.", row=9)
    horizon_days: Annotated[int, Field(strict=True, ge=1, le=MAX_HORIZON_DAYS)] = about(
        28, "Days to plan ahead", f"At most {MAX_HORIZON_DAYS}.", hint="From tomorrow.")
    min_notice_days: Days = about(
        1, "Least notice, in days", "Today is never offered, even with 0.",
        hint="No sooner date is offered.", form="offers", row=2)
    notice_days: TargetDays = about(
        {}, "Notice, in days", "By urgency. A `short_notice` case, and an urgency that is not "
        "given, need only `min_notice_days`.", hint="Empty for the least notice.",
        form="offers", row=1)
    turnover_minutes: Annotated[Count, Field(le=480)] = about(
        0, "Minutes between cases", hint="More can unseat booked patients.")
    offer_hours: Annotated[float, Field(strict=True, gt=0, le=8760)] = about(
        48, "Hours to answer", hint="Then the offer expires.", form="offers", row=2)
    target_days: Annotated[TargetDays, AfterValidator(lambda given: _TARGET_DAYS | given)] = about(
        _TARGET_DAYS, "Longest wait, in days", "From listing to the due date, by urgency. A change "
        "applies to cases listed after it, and with `apply_targets` to all.", form="targets")
    planner: PlannerName = about(DEFAULT_PLANNER, "Planner", choices={
        "lookahead": ("Look ahead", "Optimises the whole list, and holds room for urgent patients "
                      "who have not arrived yet."),
        "mappo": ("Agents (MAPPO)", "A trained agent bids for each patient, and a guard enforces "
                  "the rules."),
        "fifo": ("First in, first out", "The first listed gets the first free place, whatever the "
                 "urgency.")})
    shadow_planner: PlannerName | None = about(
        None, "Shadow planner", "It sees the list and books nothing.", omit=("form",),
        choices=_PLANNER_NAMES)
    priority: Priority = about(
        "urgency", "Who goes first", "Urgency 3 counts as *severe*, or with `paper` a k above 3.",
        choices={
        "urgency": ("By urgency", "Urgent, soon and routine cases weigh 9, 3 and 1."),
        "paper": ("By the factor k, for research", "Unsafe for patients: a simple, fully "
                  "documented urgent case counts as routine.")})
    approval: Literal["auto", "manual"] = about(
        "auto", "Before dates are offered", form="offers", row=1, choices={
        "manual": ("A coordinator approves them", "Proposed dates wait in the work queue."),
        "auto": ("Offer them at once", "Patients still choose whether to accept.")})
    max_declines: Limit | None = about(
        None, "Declines before review", hint="Empty for no limit.", form="offers")
    max_expiries: Limit | None = about(
        3, "Silences before review", hint="In a row. Empty for no limit.", form="offers")
    reasonable_notice_days: Days = about(
        0, "Reasonable notice, in days", "Such a decline is left out of `max_declines`.",
        hint="Declining less does not count.", form="offers", row=2)
    frozen_days: Days = about(0, "Days to leave alone", hint="Bookings this close are not moved.")
    max_postponements: Annotated[Count, Field(le=1000)] | None = about(
        1, "Postponements per patient", "The hospital's own cancellations count.",
        hint="Empty for no limit.")
    treat_in_turn: bool = about(
        True, "Treat in turn", hint="Of equal cases, the first listed goes first.", form="targets")
    unavailability_stops_clock: bool = about(
        False, "Stop the clock while a patient is unavailable",
        "Unavailable days put back a due date that came from the target.", form="targets")
    rebook_guarantee_days: Days | None = about(
        None, "Days to rebook a cancellation", "After the hospital cancels, the case is due this "
        "soon after the date that it lost.", hint="Empty for no guarantee.", form="targets")
    outcomes: Literal["assumed", "recorded"] = about(
        "assumed", "When a booked date has passed", choices={
        "recorded": ("Ask what happened", "The case awaits its outcome until someone says."),
        "assumed": ("Assume that it was done", "It counts as completed, until corrected.")})
    lengths: Source = about(
        "given", "Lengths to plan with", "A case that has a date keeps its minutes.", row=7,
        choices={
        "given": ("As they are given", "Each case's own minutes, or its procedure's usual ones."),
        "learnt": ("As they are learnt", "The estimates from outcomes and the theatre log.")})
    overrun_risk: Annotated[float, Field(strict=True, gt=0, le=1)] | None = about(
        None, "Greatest chance of overrunning", "Above 0.5 it counts as 0.5.", row=8,
        hint="To which planners fill a block: 0.2 is one in five. Empty for no limit.")
    place: Name | None = about(
        None, "Where to go", hint="As in Day Surgery Unit, Level 2.", form="patients", row=1)
    arrival_minutes: Annotated[Count, Field(le=2880)] | None = about(
        None, "Minutes to arrive before the start", "Where a case has no start, its block's "
        "counts.", hint="Empty to give everyone the same time.", form="patients", row=2)
    arrival_time: ClockTime | None = about(
        None, "Time to arrive", "It is not given to a patient whose operation starts sooner.",
        hint="Used where the minutes give none.", form="patients", row=2)
    choices: Annotated[Count, Field(le=5)] | None = about(
        None, "Other dates to choose from", "How many a patient's link shows, up to 5.",
        hint="Empty for 3, or for none if a coordinator approves dates.", form="patients", row=2)
    language: LanguageCode = about(
        "en", "Language", "Of letters and notices, and of the link unless the browser asks for "
        "another.", form="patients", row=3,
        choices={"en": "English", "es": "Spanish, translated by a language model"})
    # fmt: on

    def books_like(self, other: "ListSettings") -> bool:
        """Choosing a shadow planner must set off no plan, and cost no planner its cache."""
        return vars(self) | {"shadow_planner": other.shadow_planner} == vars(other)

    def weight(self, case: Case) -> int:
        return case.k if self.priority == "paper" else _URGENCY_WEIGHTS[case.urgency]

    def is_severe(self, case: Case) -> bool:
        return case.k > 3 if self.priority == "paper" else case.urgency == 3

    def target(self, urgency: int) -> dt.timedelta:
        days = self.target_days
        return dt.timedelta(days=(days["1"], days["2"], days["3"])[urgency - 1])

    def notice(self, urgency: int, short_notice: bool = False) -> int:
        """The fewest days ahead at which such a case may be offered a date."""
        given = 0 if short_notice else self.notice_days.get(URGENCIES[urgency - 1], 0)
        return max(given, self.min_notice_days)

    def check_notice(self) -> None:
        """Not a validator, as a list may have been stored with such a notice."""
        named = {f"notice_days for urgency {u}": days for u, days in self.notice_days.items()}
        for name, days in {"min_notice_days": self.min_notice_days, **named}.items():
            if days > self.horizon_days:
                raise Rejected(
                    f"{name} is {days}, longer than horizon_days ({self.horizon_days}),"
                    " so no date could ever be offered"
                )

    def may_postpone(self, times_before: int) -> bool:
        return self.max_postponements is None or times_before < self.max_postponements

    def date_of(self, instant: dt.datetime) -> dt.date:
        return instant.astimezone(ZoneInfo(self.timezone)).date()

    def instant(self, date: dt.date, time: dt.time = dt.time()) -> dt.datetime:
        return dt.datetime.combine(date, time, ZoneInfo(self.timezone)).astimezone(dt.UTC)

    def minute(self, date: dt.date, time: dt.time) -> int:
        return minute_of(date, time, self.timezone)

    def local(self, minute: int) -> dt.datetime:
        return (EPOCH + minute * _MINUTE).astimezone(ZoneInfo(self.timezone))
