"""Each measure, declared once: the records that it counts, and how they add up."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from statistics import median
from typing import Any, Literal

from pydantic import BaseModel, Field

from slotwise.domain.reporting.facts import Fact

Source = Literal["operations", "awaiting", "losses", "sittings"]
Unit = Literal["count", "share", "minutes", "days"]

SHORT_NOTICE_DAYS = 7


class Figure(BaseModel):
    value: float | None = Field(description="Null if there is nothing to measure. A share is 0-1.")
    records: int = Field(description="How many cases or blocks are behind it.")
    part: int | None = Field(None, description="A share is `part` over `whole`.")
    whole: int | None = None


@dataclass(frozen=True)
class Measure:
    name: str
    label: str
    definition: str
    source: Source
    unit: Unit
    # A record's part in it. None leaves the record out, and so does False from a count.
    read: Callable[[Any], int | None] = lambda _: True
    # Of a share: what the record could have given.
    whole: Callable[[Any], int] = lambda _: 1
    # Of any other unit.
    summary: Callable[[list[int]], float] = sum
    is_best_high: bool = False
    # It is of no interest to a list that has no such records.
    is_optional: bool = False

    def readings(self, facts: Iterable[Fact]) -> list[tuple[Fact, int]]:
        return [
            (fact, value)
            for fact in facts
            if (value := self.read(fact)) is not None and (value or self.unit != "count")
        ]

    def figure(self, facts: Iterable[Fact]) -> Figure:
        readings = self.readings(facts)
        values, records = [value for _, value in readings], len(readings)
        if self.unit == "share":
            part, whole = sum(values), sum(self.whole(fact) for fact, _ in readings)
            share = part / whole if whole else None
            return Figure(value=share, records=records, part=part, whole=whole)
        is_known = values or self.unit == "count"
        return Figure(value=self.summary(values) if is_known else None, records=records)


def _lost(name: str, label: str, definition: str, kind: str) -> Measure:
    return Measure(name, label, definition, "losses", "count", lambda loss: loss.kind == kind)


def _wait(name: str, urgency: int) -> Measure:
    return Measure(
        f"median_wait_{name}",
        f"Median wait, {name}",
        f"The median wait of patients whose urgency was “{name}” when they were treated.",
        "operations",
        "days",
        lambda done: done.waited_days if done.urgency == urgency else None,
        summary=median,
        is_optional=True,
    )


# fmt: off
SECTIONS: dict[str, tuple[Measure, ...]] = {
    "Theatre time": (
        Measure(
            "operations", "Operations",
            "Operations done, whether recorded or assumed.",
            "operations", "count"),
        Measure(
            "operating_minutes", "Operating time",
            "The operations’ actual minutes, or the planned ones where none were recorded.",
            "operations", "minutes", lambda done: done.minutes, is_optional=True),
        Measure(
            "time_used", "Time used",
            "Operating time, without turnover, over the minutes of the blocks that ran. A block "
            "counts for the surgeon whom it names.",
            "sittings", "share", lambda block: block.used_minutes if block.minutes else None,
            lambda block: block.minutes, is_best_high=True, is_optional=True),
        Measure(
            "places_used", "Places used",
            "Operations over places, in blocks that count only cases.",
            "sittings", "share", lambda block: None if block.minutes else len(block.operations),
            lambda block: block.cases, is_best_high=True, is_optional=True),
        Measure(
            "late_finishes", "Late finishes",
            "Of the blocks with every operation timed, those that ran past their end, going by "
            "booked starts, actual minutes and turnover.",
            "sittings", "share",
            lambda block: None if block.overrun_minutes is None else block.overrun_minutes > 0),
        Measure(
            "assumed", "Assumed done",
            "Operations counted only because their date passed. Nobody has confirmed them.",
            "operations", "count", lambda done: done.outcome == "assumed"),
        Measure(
            "untimed", "Not timed",
            "Operations with no actual minutes, assumed ones included.",
            "operations", "count", lambda done: not done.actual_minutes),
        Measure(
            "awaiting", "No outcome yet",
            "Past bookings that await their outcome. They and their blocks’ time are left out.",
            "awaiting", "count"),
    ),
    "Cancellations and no-shows": (
        _lost(
            "hospital_cancellations", "By the hospital",
            "Booked dates that the hospital cancelled, in the week of the date lost.", "hospital"),
        Measure(
            "on_the_day", "By the hospital, on the day",
            "Cancelled by the hospital on the day of the operation, or recorded after it.",
            "losses", "count", lambda loss: loss.kind == "hospital" and loss.lost_on >= loss.date),
        Measure(
            "guarantee_kept", "Rebooked within the guarantee",
            "Of the hospital’s cancellations, those with a new date in time. One with no date "
            "counts once its time is up.",
            "losses", "share", lambda loss: loss.is_kept, is_best_high=True),
        _lost(
            "postponements", "Postponed",
            "Bookings that the hospital moved straight to a later date.", "postponed"),
        _lost("no_shows", "No-shows", "Patients who did not attend.", "no_show"),
        _lost(
            "other_cancellations", "Patient or clinical",
            "Other dates lost: the patient cancelled or moved it, was unfit, or left the list.",
            "other"),
        Measure(
            "dates_lost", "All dates lost",
            "Every booked date that did not go ahead. A move to an earlier date is not one.",
            "losses", "count"),
    ),
    "Notice, turn and waits": (
        Measure(
            "median_notice", "Median notice",
            "Days from the offer, or the booking by hand, to the operation. Imported bookings are "
            "left out.",
            "operations", "days", lambda done: done.notice_days, summary=median,
            is_best_high=True),
        Measure(
            "short_notice", f"Under {SHORT_NOTICE_DAYS} days’ notice",
            "The share of operations with less than a week’s notice, volunteers included.",
            "operations", "share",
            lambda done: None if done.notice_days is None else done.notice_days < SHORT_NOTICE_DAYS,
        ),
        Measure(
            "in_turn", "Treated in turn",
            "Operations that passed over nobody of the same surgeon and urgency who was listed "
            "earlier, could come, and had turned no date down.",
            "operations", "share", lambda done: done.in_turn, is_best_high=True),
        Measure(
            "median_wait", "Median wait",
            "Days from listing to the operation, with unavailable days included.",
            "operations", "days", lambda done: done.waited_days, summary=median),
        _wait("urgent", 3), _wait("soon", 2), _wait("routine", 1),
        Measure(
            "longest_wait", "Longest wait",
            "The longest wait of a patient who was treated. Those still waiting are not in it.",
            "operations", "days", lambda done: done.waited_days, summary=max),
        Measure(
            "after_due", "Treated after due",
            "The share of operations that were done after the case’s due date.",
            "operations", "share", lambda done: done.is_after_due),
    ),
}
# fmt: on
MEASURES = {measure.name: measure for section in SECTIONS.values() for measure in section}
