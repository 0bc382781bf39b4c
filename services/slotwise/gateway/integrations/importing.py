"""Imports spreadsheets into a live list, or shows what that would do."""

import asyncio
from functools import cache, partial
from typing import Any

from pydantic import BaseModel, Field

from slotwise.formats.tables.changes import Changes, Tally
from slotwise.formats.tables.faults import MAX_FAULTS, Fault, Question
from slotwise.formats.tables.reader import WaitingList, read_tables
from slotwise.formats.tables.table import Source
from slotwise.formats.translation import number_key
from slotwise.gateway.auth import Caller, authorise_events
from slotwise.gateway.core import Event, Gateway, StillPending
from slotwise.gateway.integrations.site import MAX_MAPPINGS, SITE
from slotwise.gateway.integrations.states import states_of
from slotwise.gateway.previews import AffectedView, affected_views
from slotwise.gateway.problems import Problem
from slotwise.messages.integrations import MappingSaved
from slotwise.messages.mappings import Kind, Mapping

# Consent keeps the results of twice this many events.
_BATCH_EVENTS = 10_000
_SAMPLE_ROWS = 10


class Remark(BaseModel):
    file: str
    row: int | None
    column: str | None
    cause: str
    ask: Question | None = Field(None, description="The part of a mapping that would settle it.")


class TableReport(BaseModel):
    file: str
    headings: list[str]
    columns: dict[str, str] = Field(description="Each field's heading.")
    unread: list[str]
    rows: int
    new: int
    changed: int
    unchanged: int
    changed_fields: dict[str, int]
    sample: list[dict[str, Any]] = Field(description="The first rows, as they were understood.")


class ImportReport(BaseModel):
    applied: bool = False
    tables: dict[Kind, TableReport]
    errors: list[Remark] = Field(description="With any of these, nothing is stored.")
    notes: list[Remark]
    refused: list[Remark] = Field([], description="Rows that break a rule. The others apply.")
    refused_count: int = 0
    affected: list[AffectedView] = Field([], description="Who loses or changes a booking or offer.")

    def refuse(self, kind: Kind, row: int | None, cause: str) -> None:
        self.refused_count += 1
        if len(self.refused) < MAX_FAULTS:
            file = (self.tables.get(kind) or self.tables["cases"]).file
            self.refused.append(Remark(file=file, row=row, column=None, cause=cause))


def _remarks(faults: list[Fault]) -> list[Remark]:
    return [Remark(**fault._asdict()) for fault in faults]


def _table_report(files: WaitingList, kind: Kind, tally: Tally) -> TableReport:
    table = files.tables[kind]
    sample = files.records[kind][:_SAMPLE_ROWS]
    return TableReport(
        file=table.file,
        headings=table.headings,
        columns={name: table.headings[column] for name, column in table.columns.items()},
        unread=[table.headings[column] for column in table.unread],
        rows=len(table.rows),
        sample=[r.model_dump(mode="json", exclude_unset=True, by_alias=True) for r in sample],
        **vars(tally),
    )


def _prepare(
    gateway: Gateway, list_id: str, sources: dict[Kind, Source], mapping: Mapping
) -> tuple[ImportReport, Changes]:
    # A copy, so that the list's other readers need not wait while the files are read.
    with gateway.horizon(list_id) as horizon:
        copy = horizon.copy()
    schedule = copy.schedule
    files = read_tables(
        sources,
        mapping,
        known_blocks=schedule.blocks.values(),
        known_cases=[entry.case for entry in schedule.entries.values()],
        known_resources=schedule.resources.keys(),
        known_procedures=copy.procedures.values(),
        patient_key=partial(number_key, states_of(gateway).patient_key),
    )
    faults = files.faults
    changes = Changes(WaitingList() if faults else files, copy)
    report = ImportReport(
        tables={kind: _table_report(files, kind, changes.tallies[kind]) for kind in files.tables},
        errors=_remarks(faults),
        notes=_remarks(files.notes),
    )
    return report, changes


async def import_tables(
    gateway: Gateway,
    list_id: str,
    sources: dict[Kind, Source],
    mapping: Mapping,
    caller: Caller,
    *,
    preview: bool,
) -> ImportReport:
    async with states_of(gateway).import_turn:
        report, found = await asyncio.to_thread(_prepare, gateway, list_id, sources, mapping)
        changes, trial = found.events, cache(found.trial)
        events = [Event.new(change.event) for change in changes]
        authorise_events(caller, list_id, events)
        if found.may_move_anyone:
            report.affected = affected_views((await asyncio.to_thread(trial)).affected)
        if preview or report.errors:
            for row, conflict in sorted((await asyncio.to_thread(trial)).conflicts.items()):
                report.refuse("cases", row, conflict)
            return report
        for first in range(0, len(changes), _BATCH_EVENTS):
            batch = slice(first, first + _BATCH_EVENTS)
            more = batch.stop < len(changes)
            try:
                receipts = await gateway.apply(
                    list_id, events[batch], caller.name, until="applied", more=more
                )
            except StillPending:
                advice = "send the same files again to finish it, which repeats nothing"
                raise Problem(504, f"the import is only partly applied; {advice}") from None
            for (kind, number, _), receipt in zip(changes[batch], receipts, strict=True):
                if receipt.status == "rejected":
                    # Where the trial foresaw it, it can also name the other booking.
                    foreseen = (await asyncio.to_thread(trial)).conflicts if kind == "cases" else {}
                    report.refuse(
                        kind, number, foreseen.get(number or 0) or receipt.reason or "refused"
                    )
        report.applied = True
        return report


async def save_mapping(
    gateway: Gateway, list_id: str, name: str, mapping: Mapping | None, actor: str
) -> None:
    """None deletes it."""
    states = states_of(gateway)
    await gateway.require_list(list_id)
    saved = await asyncio.to_thread(states.mappings, list_id)
    if mapping and name not in saved and len(saved) >= MAX_MAPPINGS:
        raise Problem(409, f"a list keeps up to {MAX_MAPPINGS} mappings; delete one first")
    await states.record(SITE, list_id, MappingSaved(name=name, mapping=mapping), actor)
