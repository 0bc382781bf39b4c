"""What a forecast says."""

import datetime as dt

from pydantic import BaseModel, Field


class Range(BaseModel):
    """Eight futures in ten lie from `p10` to `p90`, and half of them below `p50`."""

    p10: int
    p50: int
    p90: int


class Week(BaseModel):
    date: dt.date
    waiting: Range = Field(description="All open cases, booked or not.")
    overdue: Range
    over_weeks: dict[int, Range] = Field(description="Those who have waited more than so many.")

    def of(self, measure: str) -> Range:
        """`waiting`, `overdue`, or a band such as `over_52`."""
        if measure.startswith("over_"):
            return self.over_weeks[int(measure.removeprefix("over_"))]
        return self.waiting if measure == "waiting" else self.overdue


def in_words(measure: str) -> str:
    return f"over {measure[5:]} weeks" if measure.startswith("over_") else measure


class Series(BaseModel):
    name: str
    weeks: list[Week]


class Goal(BaseModel):
    measure: str
    at_most: int
    expected: int = Field(description="By `until`, as things are.")
    with_extra: int


class Extra(BaseModel):
    surgeon: str | None
    specialty: str | None
    blocks: int = Field(description="In all, spread evenly from `start` to `until`.")
    block_minutes: int | None
    block_cases: int | None
    blocks_per_week: float
    minutes_per_week: int = Field(description="For a block in cases, by their usual length.")


class Limit(BaseModel):
    """What a quarter more of it would do by `until`."""

    name: str
    fewer_waiting: int
    fewer_overdue: int


class Remedy(BaseModel):
    """In a middling future, so with about an even chance."""

    summary: str
    goals: list[Goal]
    reached: bool
    start: dt.date
    extra: list[Extra]
    binds_first: str | None = Field(description="Theatre time, surgeons' days or a resource.")
    binds_next: str | None = Field(description="What more theatre time would then run short of.")
    limits: list[Limit]


class Forecast(BaseModel):
    today: dt.date
    until: dt.date
    warning: str | None = Field(description="Why these figures cannot be relied on, if so.")
    weeks: list[Week] = Field(description="Today, and every seventh date up to `until`.")
    extra_minutes_per_week: int = Field(description="The theatre time that `target` calls for.")
    target: Remedy
    by_surgeon: list[Series]
    by_specialty: list[Series]
    by_urgency: list[Series]
    scenarios: list[Series]
    assumptions: list[str]
    futures: int = Field(description="How many were simulated.")
    outdated: bool = Field(False, description="The list has changed since this was begun.")

    @property
    def measures(self) -> list[str]:
        return ["waiting", "overdue", *(f"over_{weeks}" for weeks in self.weeks[0].over_weeks)]

    def table(self) -> tuple[list[str], list[list[str | int | dt.date]]]:
        """Every series as the headings and rows of one spreadsheet."""
        kinds = {
            "list": [Series(name="", weeks=self.weeks)],
            "scenario": self.scenarios,
            "surgeon": self.by_surgeon,
            "specialty": self.by_specialty,
            "urgency": self.by_urgency,
        }
        figures = [f"{measure}_{part}" for measure in self.measures for part in Range.model_fields]
        return ["by", "name", "date", *figures], [
            [kind, each.name, week.date, *(n for m in self.measures for _, n in week.of(m))]
            for kind, series in kinds.items()
            for each in series
            for week in each.weeks
        ]
