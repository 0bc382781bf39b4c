"""Reports by week and surgeon, and the cases behind each number, for the API and the console."""

import datetime as dt
from collections.abc import Iterator
from functools import lru_cache
from typing import Annotated, Literal

from pydantic import BaseModel, BeforeValidator, Field

from slotwise.domain.reporting.facts import (
    Fact,
    JudgedLoss,
    Operation,
    Sitting,
    reason_text,
)
from slotwise.domain.reporting.measures import MEASURES, Figure, Measure, Unit
from slotwise.domain.reporting.periods import Period, monday_of
from slotwise.domain.values import DAY, Date
from slotwise.formats.exports.spreadsheets import Cell
from slotwise.gateway.core import Gateway
from slotwise.gateway.problems import Problem, malformed
from slotwise.runtime.replicas import Replicas
from slotwise.runtime.tally import TallyByDate, tallies

NO_SURGEON = "-"
MAX_DAYS = 1100
_USUAL_WEEKS = 12
_WEEK = 7 * DAY
_NOT_EXPORTED = ("start_minute", "opens_minute", "deed")
# A form sends an empty date as empty text.
_Given = Annotated[Date | None, BeforeValidator(lambda value: value or None)]


class Scope(BaseModel):
    first: _Given = Field(None, alias="from", description="By default 12 weeks in all.")
    last: _Given = Field(None, alias="to", description="By default this week's Sunday.")
    surgeon: str = Field("", description=f"`{NO_SURGEON}` for cases and blocks that name none.")


class Wanted(Scope):
    by: Literal["week", "surgeon", "both"] = "week"


class Behind(Scope):
    reason: str = Field("", description="Only the dates lost for this reason.")


class MeasureView(BaseModel):
    name: str
    label: str
    definition: str
    unit: Unit


class Row(BaseModel):
    first: dt.date = Field(serialization_alias="from")
    last: dt.date = Field(serialization_alias="to")
    surgeon: str | None = Field(description="Null for all.")
    figures: dict[str, Figure]
    reasons: dict[str, int] = Field(description="The dates lost, by reason.")


class Report(BaseModel):
    since: dt.date = Field(description="When the list's records begin.")
    measures: list[MeasureView]
    surgeons: list[str] = Field(description="Those of these dates, whichever was asked for.")
    rows: list[Row]
    total: Row


class Records(BaseModel):
    measure: MeasureView
    first: dt.date = Field(serialization_alias="from")
    last: dt.date = Field(serialization_alias="to")
    figure: Figure
    records: list[Operation | JudgedLoss | Sitting]


@lru_cache(maxsize=8)
def tallies_of(gateway: Gateway) -> Replicas[TallyByDate]:
    return tallies(gateway.backend)


def _surgeon(fact: Fact) -> str:
    return fact.surgeon or NO_SURGEON


def _read(gateway: Gateway, list_id: str, scope: Scope) -> tuple[Period, dt.date, dt.date, dt.date]:
    """Of every surgeon, with its first and last dates, and that on which the records begin."""
    with tallies_of(gateway).open(list_id) as tally:
        if not tally.exists:
            raise Problem(404, f"there is no list called {list_id}")
        last = scope.last or monday_of(max(tally.today, scope.first or tally.today)) + 6 * DAY
        first = scope.first or monday_of(last) - (_USUAL_WEEKS - 1) * _WEEK
        if last < first:
            raise malformed([("to", "is before `from`")])
        if (last - first).days >= MAX_DAYS:
            raise malformed([("from", f"a report covers at most {MAX_DAYS:,} days")])
        return tally.period(first, last), first, last, tally.since


def _view(measure: Measure) -> MeasureView:
    return MeasureView.model_validate(measure, from_attributes=True)


def report(gateway: Gateway, list_id: str, wanted: Wanted) -> Report:
    """It blocks."""
    whole, first, last, since = _read(gateway, list_id, wanted)
    by_surgeon, chosen = whole.split(_surgeon), wanted.surgeon or None
    surgeons = sorted(by_surgeon, key=lambda name: (name == NO_SURGEON, name.casefold()))
    period = by_surgeon[chosen] if chosen else whole

    def row(part: Period, first: dt.date, last: dt.date, surgeon: str | None) -> Row:
        figures, reasons = part.figures(), part.reasons()
        return Row(first=first, last=last, surgeon=surgeon, figures=figures, reasons=reasons)

    def rows_of(part: Period, first: dt.date, last: dt.date) -> Iterator[Row]:
        if wanted.by == "week":
            yield row(part, first, last, chosen)
        else:
            parts = part.split(_surgeon)
            yield from (row(parts[name], first, last, name) for name in surgeons if name in parts)

    rows: list[Row] = []
    if wanted.by == "surgeon":
        rows += rows_of(period, first, last)
    else:
        weeks, monday = period.split(lambda fact: monday_of(fact.date)), monday_of(first)
        while monday <= last:
            # A row of noughts would say that nothing happened, where nothing is known.
            if monday in weeks or monday + _WEEK > since:
                rows += rows_of(weeks[monday], max(first, monday), min(last, monday + 6 * DAY))
            monday += _WEEK
    return Report(
        since=since,
        measures=[_view(measure) for measure in MEASURES.values()],
        surgeons=surgeons,
        rows=rows,
        total=row(period, first, last, chosen),
    )


def records(gateway: Gateway, list_id: str, name: str, wanted: Behind) -> Records:
    """Just what the report's number was counted from, by date. It blocks."""
    if (measure := MEASURES.get(name)) is None:
        raise Problem(404, f"there is no such measure; there are {', '.join(MEASURES)}")
    period, first, last, _ = _read(gateway, list_id, wanted)
    facts = [
        fact
        for fact in period.facts[measure.source]
        if wanted.surgeon in ("", _surgeon(fact))
        and wanted.reason in ("", getattr(fact, "reason", ""))
    ]
    return Records.model_validate(
        {
            "measure": _view(measure),
            "first": first,
            "last": last,
            "figure": measure.figure(facts),
            "records": [fact for fact, _ in measure.readings(facts)],
        }
    )


def report_grid(made: Report) -> tuple[list[str], list[list[Cell]]]:
    """A share comes with its two terms, so that rows can be added up."""
    reasons, headings = list(made.total.reasons), ["From", "To", "Surgeon"]
    for measure in made.measures:
        endings = {"share": (", %", ": part", ": whole"), "count": ("",)}
        headings += [measure.label + e for e in endings.get(measure.unit, [f", {measure.unit}"])]
    grid = []
    for row in made.rows:
        surgeon = {None: "All", NO_SURGEON: "None named"}.get(row.surgeon, row.surgeon)
        cells: list[Cell] = [row.first, row.last, surgeon]
        for measure in made.measures:
            value, figure = row.figures[measure.name].value, row.figures[measure.name]
            if measure.unit == "share":
                cells += [value and round(100 * value, 1), figure.part, figure.whole]
            else:
                cells.append(int(value) if value is not None and value.is_integer() else value)
        grid.append([*cells, *(row.reasons.get(reason, 0) for reason in reasons)])
    return [*headings, *(f"Lost: {reason_text(reason)}" for reason in reasons)], grid


def records_grid(found: Records) -> tuple[list[str], list[list[Cell]]]:
    source = MEASURES[found.measure.name].source
    model = JudgedLoss if source == "losses" else Sitting if source == "sittings" else Operation
    names = [name for name in model.model_fields if name not in _NOT_EXPORTED]

    def cell(value: Cell | tuple[Operation, ...]) -> Cell:
        if isinstance(value, tuple):
            return " ".join(each.case_id or "(erased)" for each in value)
        if isinstance(value, bool):
            return "yes" if value else "no"
        return value

    return names, [[cell(getattr(fact, name)) for name in names] for fact in found.records]
