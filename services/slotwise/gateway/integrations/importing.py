"""Imports spreadsheets into a live list, or shows what that would do."""

import asyncio
from collections import deque
from functools import partial
from typing import Any, NamedTuple

from pydantic import BaseModel, Field

from slotwise.domain.records import Block
from slotwise.formats.tables.changes import Change, Changes, Tally
from slotwise.formats.tables.doubting import doubts_about
from slotwise.formats.tables.faults import MAX_FAULTS, Fault, Question
from slotwise.formats.tables.reader import WaitingList, read_tables
from slotwise.formats.tables.reconciling import Decisions
from slotwise.formats.tables.table import Source
from slotwise.formats.translation import number_key
from slotwise.gateway.auth import Caller, authorise_events
from slotwise.gateway.core import Event, Gateway, StillPending
from slotwise.gateway.integrations.reconciled import Reconciled
from slotwise.gateway.integrations.site import MAX_MAPPINGS, SITE
from slotwise.gateway.integrations.states import states_of
from slotwise.gateway.previews import AffectedView, affected_views
from slotwise.gateway.problems import Problem
from slotwise.messages.hospital import AboutCase, CaseChecked, FileRead, HospitalEvent
from slotwise.messages.integrations import MappingSaved
from slotwise.messages.mappings import Kind, Mapping

# Every service holds a batch's messages at once.
_BATCH_EVENTS = 2000
_SAMPLE_ROWS = 10
_ONLY_THE_BOOKING = "the case is listed, but"


class Remark(BaseModel):
    file: str
    row: int | None
    column: str | None
    cause: str
    ask: Question | None = Field(None, description="The part of a mapping that would settle it.")
    warning: bool = Field(False, description="What was read cannot be planned, or may be wrong.")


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
    can_skip: bool = Field(False, description="`skip_faulty` would import the other rows.")
    skipped: list[Remark] = Field([], description="With `skip_faulty`, the rows left out.")
    skipped_rows: int = 0
    notes: list[Remark]
    cancelled: list[Block] = Field([], description="Blocks left cancelled, unless restored.")
    reconciled: Reconciled | None = None
    refused: list[Remark] = Field([], description="Rows that break a rule. The others apply.")
    refused_count: int = 0
    affected: list[AffectedView] = Field([], description="Who loses or changes a booking or offer.")

    def refuse(self, kind: Kind, row: int | None, cause: str) -> None:
        self.refused_count += 1
        if len(self.refused) < MAX_FAULTS:
            file = (self.tables.get(kind) or self.tables["cases"]).file
            self.refused.append(Remark(file=file, row=row, column=None, cause=cause))


def _remarks(faults: list[Fault], *, warning: bool = False) -> list[Remark]:
    return [Remark(**f.without_options()._asdict(), warning=warning) for f in faults[:MAX_FAULTS]]


def _table_report(files: WaitingList, kind: Kind, tally: Tally) -> TableReport:
    table = files.tables[kind]
    sample = files.records[kind][:_SAMPLE_ROWS]
    return TableReport(
        file=table.file,
        headings=table.headings,
        columns={name: table.headings[column] for name, column in table.columns.items()},
        unread=[table.headings[column] for column in table.unread],
        rows=len(table.rows) + table.closed_rows,
        sample=[r.model_dump(mode="json", exclude_unset=True, by_alias=True) for r in sample],
        **vars(tally),
    )


class Import(NamedTuple):
    sources: dict[Kind, Source]
    mapping: Mapping
    decisions: Decisions
    skip_faulty: bool


def _read(gateway: Gateway, list_id: str, request: Import) -> tuple[ImportReport, Changes]:
    # A copy, so that the list's other readers need not wait while the files are read.
    with gateway.horizon(list_id) as horizon:
        copy = horizon.copy()
    schedule, procedures = copy.schedule, copy.procedures.values()
    blocks, cases = schedule.blocks.values(), [entry.case for entry in schedule.entries.values()]
    files = read_tables(
        request.sources,
        request.mapping,
        known_blocks=blocks,
        known_cases=cases,
        known_resources=schedule.resources.keys(),
        known_procedures=procedures,
        known_days=copy.surgeon_days.values(),
        patient_key=partial(number_key, states_of(gateway).patient_key),
        same_as=request.decisions.same_as,
        today=schedule.today,
    )
    faults, skipped, can_skip = files.faults, [], files.faults_are_rows
    if faults and can_skip and request.skip_faulty:
        faults, skipped = [], files.skip_faulty()
    changes = Changes(WaitingList() if faults else files, copy, request.decisions)
    doubts = [] if faults else doubts_about(files, schedule.today, blocks, cases, procedures)
    found = changes.reconciler.found if changes.reconciler else None
    report = ImportReport(
        tables={kind: _table_report(files, kind, changes.tallies[kind]) for kind in files.tables},
        errors=_remarks(faults),
        can_skip=bool(faults) and can_skip,
        skipped=_remarks(skipped),
        skipped_rows=len({(fault.file, fault.row) for fault in skipped}),
        notes=_remarks(files.notes) + _remarks(doubts, warning=True),
        cancelled=changes.cancelled[:MAX_FAULTS],
        reconciled=Reconciled.of(found, copy) if found else None,
    )
    return report, changes


class _Packed(NamedTuple):
    """A change that waits to be sent, in a tenth of the memory."""

    kind: Kind
    row: int | None
    model: type[HospitalEvent]
    data: bytes

    @classmethod
    def of(cls, change: Change) -> "_Packed":
        return cls(change.kind, change.row, type(change.event), change.event.to_json())

    def unpacked(self) -> Change:
        return Change(self.kind, self.row, self.model.model_validate_json(self.data))


def _next_batch(changes: deque[_Packed]) -> list[Change]:
    return [changes.popleft().unpacked() for _ in range(min(_BATCH_EVENTS, len(changes)))]


async def _send(
    gateway: Gateway, list_id: str, changes: deque[_Packed], actor: str, *, more: bool = False
) -> list[tuple[Change, str]]:
    """Lets go of each as it is sent. Gives those that were rejected, with the reasons."""
    rejected = []
    while batch := await asyncio.to_thread(_next_batch, changes):
        events = [Event.new(change.event) for change in batch]
        try:
            receipts = await gateway.apply(
                list_id, events, actor, until="applied", more=more or bool(changes)
            )
        except StillPending:
            advice = "send the same files again to finish it, which repeats nothing"
            raise Problem(504, f"the import is only partly applied; {advice}") from None
        for change, receipt in zip(batch, receipts, strict=True):
            if receipt.status == "rejected":
                rejected.append((change, receipt.reason or "refused"))
    return rejected


class _Prepared(NamedTuple):
    """All that sending needs. The files are not held meanwhile, as the list is about to grow."""

    report: ImportReport
    changes: deque[_Packed]
    conflicts: dict[int, str]
    records: list[FileRead | CaseChecked]


def _prepare(
    gateway: Gateway, list_id: str, request: Import, caller: Caller, preview: bool
) -> _Prepared:
    report, found = _read(gateway, list_id, request)
    authorise_events(caller, list_id, (Event("", change.event) for change in found.events))
    conflicts: dict[int, str] = {}
    if preview or found.may_move_anyone or found.books_anyone:
        conflicts, affected = found.trial()
        report.affected = affected_views(affected)
    records = found.reconciler.records() if found.reconciler and not preview else []
    return _Prepared(report, deque(map(_Packed.of, found.events)), conflicts, records)


async def import_tables(
    gateway: Gateway, list_id: str, request: Import, caller: Caller, *, preview: bool
) -> ImportReport:
    async with states_of(gateway).import_turn:
        report, changes, conflicts, records = await asyncio.to_thread(
            _prepare, gateway, list_id, request, caller, preview
        )
        if preview or report.errors:
            for row, conflict in sorted(conflicts.items()):
                report.refuse("cases", row, conflict)
            return report
        unapplied = set()
        # No plan is made until the list knows who may have left it.
        rejected = await _send(gateway, list_id, changes, caller.name, more=bool(records))
        for (kind, number, event), reason in rejected:
            # Where the trial foresaw it, it can also name the other booking.
            foreseen = conflicts.get(number or 0) if kind == "cases" else None
            report.refuse(kind, number, foreseen or reason)
            if isinstance(event, AboutCase) and not reason.startswith(_ONLY_THE_BOOKING):
                unapplied.add(event.case_id)
        # Last, so that nothing is remembered of a change that was cut short or refused.
        changes.extend(_Packed.of(Change("cases", None, _without(unapplied, r))) for r in records)
        await _send(gateway, list_id, changes, caller.name)
        report.applied = True
        return report


def _without(case_ids: set[str], record: FileRead | CaseChecked) -> FileRead | CaseChecked:
    if not isinstance(record, FileRead) or case_ids.isdisjoint(record.said):
        return record
    said = {case_id: each for case_id, each in record.said.items() if case_id not in case_ids}
    return record.model_copy(update={"said": said})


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
