"""What a list has learnt about lengths, and importing the theatre log that it learns from."""

import asyncio
import datetime as dt
from collections import defaultdict
from itertools import islice
from statistics import median_low

from pydantic import BaseModel, Field

from slotwise.booking.lengths import history_of, recorded
from slotwise.domain.estimates import (
    LEAST_HISTORY,
    MAX_HISTORY,
    SHORT_HISTORY,
    PastCase,
    too_little,
)
from slotwise.domain.lengths import Accuracy, token
from slotwise.domain.records import Case
from slotwise.formats.history import read_log
from slotwise.formats.tables.faults import MAX_FAULTS, Fault, TableError
from slotwise.formats.tables.table import Source, open_table
from slotwise.gateway.core import Event, Gateway
from slotwise.gateway.integrations.importing import Remark
from slotwise.gateway.problems import Problem
from slotwise.messages.lengths import MAX_OPERATIONS, HistoryAdded
from slotwise.messages.mappings import Mapping
from slotwise.planning.lengths.sifting import absurd
from slotwise.runtime.horizon import Horizon

# However long its names, an event of so many fits a message.
_OPERATIONS_AT_ONCE = MAX_OPERATIONS // 4


class ProcedureLength(BaseModel):
    procedure: str
    name: str | None
    operations: int
    planned: int | None = Field(description="The median of their planned minutes.")
    minutes: int = Field(description="The estimate for a case that gives only this procedure.")
    p10: int
    p90: int


class LengthsView(BaseModel):
    imported: int = Field(description="Operations from theatre logs.")
    recorded: int = Field(description="Outcomes with their actual minutes.")
    learnt_from: int = Field(description="Operations that the present estimates rest on.")
    left_out: int = Field(description="Operations whose lengths are not believed.")
    until: dt.date | None
    accuracy: Accuracy | None
    warning: str | None
    procedures: list[ProcedureLength] = Field(description="The commonest first.")


def lengths_view(horizon: Horizon) -> LengthsView:
    """It reads the whole history, so give it a copy and not the locked horizon."""
    lengths, history = horizon.lengths, history_of(horizon)
    unbelieved, warning = absurd(history), None
    if lengths is None:
        usable = len(history) - len(unbelieved)
        warning = too_little(usable) if usable < LEAST_HISTORY else "lengths have yet to be learnt"
    elif lengths.operations < SHORT_HISTORY:
        warning = "this is little history, so treat the estimates as rough"
    sound = [each for at, each in enumerate(history) if at not in unbelieved]
    return LengthsView(
        imported=len(horizon.operations),
        recorded=len(recorded(horizon)),
        learnt_from=lengths.operations if lengths else 0,
        left_out=len(unbelieved),
        until=lengths.until if lengths else None,
        accuracy=lengths.accuracy if lengths else None,
        warning=warning,
        procedures=_by_procedure(horizon, sound),
    )


def _by_procedure(horizon: Horizon, history: list[PastCase]) -> list[ProcedureLength]:
    if (lengths := horizon.lengths) is None:
        return []
    groups = defaultdict(list)
    for each in history:
        if each.procedure and token(each.procedure) in lengths.procedures:
            groups[lengths.kin(each).procedure].append(each)
    names = {token(each.procedure): each.name for each in horizon.procedures.values()}
    found = []
    for key, group in groups.items():
        # Its code, where some give its name.
        first = min(group, key=lambda each: token(each.procedure) != key)
        estimate = lengths.estimate(Case(case_id="-", urgency=1, procedure=first.procedure))
        planned = [each.minutes for each in group if each.minutes]
        found.append(
            ProcedureLength(
                procedure=first.procedure or "",
                name=names.get(key) or next((each.name for each in group if each.name), None),
                operations=len(group),
                planned=median_low(planned) if planned else None,
                **estimate.model_dump(include={"minutes", "p10", "p90"}),
            )
        )
    return sorted(found, key=lambda each: (-each.operations, each.procedure))


class HistoryReport(BaseModel):
    applied: bool = False
    headings: list[str]
    columns: dict[str, str] = Field(description="Each field's heading.")
    errors: list[Remark] = Field([], description="With any of these, nothing is stored.")
    operations: int = Field(0, description="How many rows can be learnt from.")
    new: int = Field(0, description="Of those, how many the list did not have.")
    first: dt.date | None = None
    last: dt.date | None = None
    left_out: list[Remark] = Field([], description="Rows with no length, or an absurd one.")
    left_out_count: int = 0
    notes: list[Remark] = []


def _remarks(faults: list[Fault]) -> list[Remark]:
    return [Remark(**fault.without_options()._asdict()) for fault in faults[:MAX_FAULTS]]


def _read(
    gateway: Gateway, list_id: str, source: Source, mapping: Mapping
) -> tuple[HistoryReport, dict[str, PastCase]]:
    try:
        log = read_log(source, mapping)
    except TableError as error:
        table = open_table(source, "history", mapping, keep_patient=True)
        columns = {name: table.headings[column] for name, column in table.columns.items()}
        errors = _remarks(error.faults)
        return HistoryReport(headings=table.headings, columns=columns, errors=errors), {}
    table, latest = log.table, dict([*log.keyed()][-MAX_HISTORY:])
    if len(log.operations) > MAX_HISTORY:
        table.note(None, None, f"a list keeps {MAX_HISTORY:,} operations, so the latest are taken")
    with gateway.horizon(list_id) as horizon:
        new = {key: each for key, each in latest.items() if key not in horizon.operations}
    dates = [each.date for each in latest.values() if each.date]
    return HistoryReport(
        headings=table.headings,
        columns={name: table.headings[column] for name, column in table.columns.items()},
        operations=len(latest),
        new=len(new),
        first=min(dates, default=None),
        last=max(dates, default=None),
        left_out=_remarks(log.left_out),
        left_out_count=len(log.left_out),
        notes=_remarks([*table.notes, *table.doubts]),
    ), new


async def import_history(
    gateway: Gateway, list_id: str, source: Source, mapping: Mapping, actor: str, *, preview: bool
) -> HistoryReport:
    report, new = await asyncio.to_thread(_read, gateway, list_id, source, mapping)
    if preview or report.errors:
        return report
    events, rest = [], iter(new.items())
    while some := dict(islice(rest, _OPERATIONS_AT_ONCE)):
        events.append(Event.new(HistoryAdded(operations=some)))
    for receipt in await gateway.apply(list_id, events, actor):
        if receipt.status == "rejected":
            raise Problem(409, f"the log was not imported: {receipt.reason}")
    report.applied = True
    return report
