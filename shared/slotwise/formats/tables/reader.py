"""Reads a list's tables into records, and checks that they fit together."""

import datetime as dt
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Hashable, Iterable
from dataclasses import dataclass, field
from typing import Any

from pydantic import ValidationError

from slotwise.domain.catalogue import Catalogue, key_of
from slotwise.domain.closures import Closure
from slotwise.domain.errors import causes
from slotwise.domain.records import Block, Case, Procedure, Resource, SurgeonDay
from slotwise.domain.values import MAX_NAME_LENGTH, Need, Record
from slotwise.formats.tables import bookings, closures, remarks, statuses, times
from slotwise.formats.tables.faults import MAX_FAULTS, Fault, quoted
from slotwise.formats.tables.links import check_links
from slotwise.formats.tables.needs import NEED_COLUMNS, NeedsReader
from slotwise.formats.tables.resource_names import ResourceNames
from slotwise.formats.tables.rows import Row
from slotwise.formats.tables.spellings import Spellings
from slotwise.formats.tables.table import Source, Table, open_table, values_of
from slotwise.messages.mappings import FIELDS, TABLES, Kind, Mapping, Standing


@dataclass
class WaitingList:
    """What the files hold. With any fault the records are incomplete: see `skip_faulty`."""

    records: dict[Kind, list[Any]] = field(default_factory=lambda: defaultdict(list))
    tables: dict[Kind, Table] = field(default_factory=dict)
    # By case id, the row that it came from.
    rows: dict[str, Row] = field(default_factory=dict)
    # The row number of each other record that has one.
    row_numbers: dict[Record, int] = field(default_factory=dict)
    # By case id, the rows that say that the case has left the list. They are not in `cases`.
    closed: dict[str, Row] = field(default_factory=dict)
    # By row, what its status and removal date say, unless it is simply waiting.
    standings: dict[int, Standing] = field(default_factory=dict)

    @property
    def cases(self) -> list[Case]:
        return self.records["cases"]

    @property
    def blocks(self) -> list[Block]:
        return self.records["blocks"]

    @property
    def surgeon_days(self) -> list[SurgeonDay]:
        return self.records["surgeons"]

    @property
    def resources(self) -> list[Resource]:
        return self.records["resources"]

    @property
    def procedures(self) -> list[Procedure]:
        return self.records["procedures"]

    @property
    def closures(self) -> list[Closure]:
        return self.records["closures"]

    @property
    def faults(self) -> list[Fault]:
        by_table = (sorted(t.faults, key=lambda f: f.row or 0) for t in self.tables.values())
        return [fault for faults in by_table for fault in faults]

    @property
    def notes(self) -> list[Fault]:
        return [note for table in self.tables.values() for note in table.notes]

    @property
    def faults_are_rows(self) -> bool:
        """Whether each fault is one row's own, so that the other rows can be trusted."""
        return all(
            len(table.faults) < MAX_FAULTS
            and (table.rows or not table.faults)
            # What cases need is not read beside a faulty file of resources.
            and not (kind == "resources" and table.faults)
            and all(
                fault.row not in (None, table.header_row)
                and fault.ask in (None, "urgency_labels", "ready_labels")
                for fault in table.faults
            )
            for kind, table in self.tables.items()
        )

    def skip_faulty(self) -> list[Fault]:
        """Drops the faulty rows' records, and gives a fault for each row that has none left."""
        skipped = []
        for kind, table in self.tables.items():
            faulty = {fault.row for fault in table.faults}
            numbered = [(self._row_of(record), record) for record in self.records[kind]]
            self.records[kind] = [r for row, r in numbered if row is None or row not in faulty]
            # A question is put only at the first row that raises it.
            silent = {number for number, _ in table.rows} - faulty - {row for row, _ in numbered}
            cause = "it has the same unknown word as an earlier row"
            more = [Fault(table.file, number, None, cause) for number in silent]
            skipped += sorted([*table.faults, *more], key=lambda fault: fault.row or 0)
        return skipped

    def _row_of(self, record: Record) -> int | None:
        if isinstance(record, Case):
            return self.rows[record.case_id][0]
        return self.row_numbers.get(record)


def read_tables(
    sources: dict[Kind, Source],
    mapping: Mapping,
    *,
    known_blocks: Collection[Block] = (),
    known_cases: Collection[Case] = (),
    known_resources: Collection[str] = (),
    known_procedures: Collection[Procedure] = (),
    known_days: Collection[SurgeonDay] = (),
    patient_key: Callable[[str], str] | None = None,
    same_as: dict[str, str] | None = None,
    today: dt.date | None = None,
) -> WaitingList:
    """Rows may refer to what a live list already knows.

    Patients' numbers are hidden by `patient_key`. Without it, only who shares one is kept.
    `same_as` gives the list's id for any that the file spells otherwise.
    """
    result, names = WaitingList(), ResourceNames(known_resources)
    spellings = Spellings(known_blocks, known_cases, known_days)
    reading = _Reading(result, mapping, spellings, names, known_procedures)
    # Cases come last, as they may refer to the others.
    for kind in sorted(sources, key=lambda kind: (kind == "cases", [*TABLES].index(kind))):
        table = result.tables[kind] = open_table(
            sources[kind],
            kind,
            mapping,
            keep_patient=patient_key is not None,
            with_needs=kind != "cases" or bool(names) or "resources" in sources,
        )
        if kind == "cases":
            _rename(table, same_as or {})
            result.standings = statuses.read_standings(table, mapping, today)
            result.closed = statuses.set_closed_aside(table, result.standings)
            reading.cases(table, known_blocks, {c.case_id: c for c in known_cases}, patient_key)
            check_links(table, result.cases, result.rows, known_cases)
        else:
            reading.records(kind, table)
    result.tables = {kind: result.tables[kind] for kind in sources}
    return result


def _rename(table: Table, same_as: dict[str, str]) -> None:
    for name in table.columns.keys() & {"case_id", "after"} if same_as else ():
        for _, row in table.rows:
            if (written := table.cell(row, name)) in same_as:
                row[table.columns[name]] = same_as[written]


class _Reading:
    def __init__(
        self,
        result: WaitingList,
        mapping: Mapping,
        spellings: Spellings,
        names: ResourceNames,
        procedures: Iterable[Procedure],
    ) -> None:
        self._names = names
        self._procedures = {key_of(each.procedure): each for each in procedures}
        self.result = result
        self._mapping = mapping
        self._first_rows: dict[Hashable, int] = {}
        self._spellings = spellings

    def _is_first(self, kind: Kind, table: Table, number: int, values: dict[str, Any]) -> bool:
        key = TABLES[kind].key
        identity = [values.get(name) for name in key]
        if all(part is None for part in identity) or any(
            name not in values and FIELDS[kind][name].required for name in key
        ):
            return False
        alike = [key_of(values["procedure"])] if kind == "procedures" else identity
        first = self._first_rows.setdefault((kind, *alike), number)
        if first != number:
            what = " on ".join(str(part) for part in identity if part is not None)
            if kind == "resources":
                table.note(number, None, f"this replaces row {first}, which has the same dates")
                return False
            table.fault(number, key[-1], f"{quoted(what)} is repeated; it is also in row {first}")
        return first == number

    def records(self, kind: Kind, table: Table) -> None:
        needs = NeedsReader(table, self._names)
        if kind == "closures":
            closures.check_columns(table, self._mapping.closures)
        for (number, row), values, sound in values_of(table, self._mapping):
            self._spellings.respell(table, row, values)
            if kind == "blocks":
                sound = times.complete_block(table, number, row, values, sound)
            elif kind == "resources":
                self._complete_resource(table, number, values)
            elif kind == "closures":
                closures.complete(table, number, values)
            elif kind == "procedures":
                sound &= self._complete_procedure(table, number, values, needs)
            self._is_first(kind, table, number, values)
            if record := _record(kind, table, number, values, sound):
                self.result.records[kind].append(record)
                self.result.row_numbers.setdefault(record, number)
                if isinstance(record, Procedure):
                    self._procedures[key_of(record.procedure)] = record
        needs.finish()

    def _complete_resource(self, table: Table, number: int, values: dict[str, Any]) -> None:
        if "resource" in values:
            values["resource"] = self._names.declare(values["resource"])
        if date := values.pop("date", None):
            values.setdefault("from", date)
            values.setdefault("to", date)
        elif "date" in table.columns and not table.columns.keys() & {"from", "to"}:
            table.note(number, "date", "with no date, this capacity is for every day")

    def _complete_procedure(
        self, table: Table, number: int, values: dict[str, Any], needs: NeedsReader
    ) -> bool:
        """One that is in the catalogue keeps each field for which the file has no column."""
        given = [values.pop(name) for name in ("code", "procedure", "name") if name in values]
        values |= dict(zip(("procedure", "name"), given, strict=False))
        if not given:
            table.fault(number, "procedure", "a code or a name is required")
            return False
        if old := self._procedures.get(key_of(given[0])):
            values["procedure"] = old.procedure
            if len(table.columns.keys() & {"code", "procedure", "name"}) == 1:
                values["name"] = old.name
            if "minutes" not in table.columns:
                values["minutes"] = old.minutes
        return self._take_needs(needs, number, values, (), old.needs if old else ())

    def _take_needs(
        self,
        needs: NeedsReader,
        number: int,
        values: dict[str, Any],
        usual: tuple[Need, ...],
        own: tuple[Need, ...],
    ) -> bool:
        resources = self.result.tables.get("resources")
        # A resource that is missing for a fault of its own is not this row's fault too.
        if resources and resources.faults:
            for name in NEED_COLUMNS:
                values.pop(name, None)
            return True
        return needs.take(number, values, usual, own)

    def cases(
        self,
        table: Table,
        known_blocks: Collection[Block],
        known: dict[str, Case],
        patient_key: Callable[[str], str] | None,
    ) -> None:
        read = []
        needs, catalogue = NeedsReader(table, self._names), Catalogue(self._procedures.values())
        for (number, row), values, sound in values_of(table, self._mapping):
            self._spellings.respell(table, row, values)
            sound &= times.take_time(table, number, row, values, "booked_date", "booked_start")
            if len(values.get("procedure", "")) > MAX_NAME_LENGTH:
                values["procedure"] = values["procedure"][: MAX_NAME_LENGTH - 1] + "…"
                table.note(number, "procedure", f"cut to {MAX_NAME_LENGTH} characters")
            old = known.get(values.get("case_id", ""))
            kept = old.procedure if old and "procedure" not in table.columns else None
            usual = catalogue.find(kept or values.get("procedure"))
            own = old.needs if old and "needs" not in getattr(old, "usual", ()) else ()
            sound &= self._take_needs(needs, number, values, usual.needs if usual else (), own)
            patient = values.pop("patient", "")
            # Without a digit it is a name, which two patients may share.
            if any(map(str.isdigit, patient)):
                values["patient"] = patient_key(patient) if patient_key else patient
            if self._is_first("cases", table, number, values):
                self.result.rows[values["case_id"]] = (number, row)
            if values.get("after") in self.result.closed and values["after"] not in known:
                del values["after"]
            read.append((number, values, sound))
        needs.finish()
        if patient_key is None:
            _number_patients([values for _, values, _ in read])

        blocks = {block.block_id: block for block in (*known_blocks, *self.result.blocks)}
        blocks_table = self.result.tables.get("blocks")
        if blocks_table is None and bookings.are_all_implied(known_blocks):
            implied = bookings.implied_blocks(table, [values for _, values, _ in read])
            self.result.blocks.extend(block for block in implied if block.block_id not in blocks)
            blocks |= {block.block_id: block for block in self.result.blocks}
        finder = bookings.BlockFinder(blocks)
        for number, values, sound in read:
            name, cause = finder.resolve(values)
            # A block that is missing for a fault of its own is not this row's fault too.
            if cause and not (blocks_table and self._may_be_faulty(blocks_table, values)):
                table.fault(number, name, cause)
            case = _record("cases", table, number, values, sound)
            # A repeated id is a fault, and the first row stands for it.
            if isinstance(case, Case) and self.result.rows[case.case_id][0] == number:
                self.result.records["cases"].append(case)
        cases, rows = self.result.cases, self.result.rows
        remarks.note_bare_urgency(table, self._mapping)
        remarks.note_unknown_procedures(table, cases, rows, catalogue)
        remarks.note_unsaid_readiness(table, [c for c in cases if c.case_id not in known], rows)

    def _may_be_faulty(self, blocks: Table, case: dict[str, Any]) -> bool:
        if "booked_block" not in case:
            return bool(blocks.faults)
        return not blocks.whole or ("blocks", case["booked_block"]) in self._first_rows


def _number_patients(cases: list[dict[str, Any]]) -> None:
    """A plan needs to know only which cases are one patient's."""
    counts = Counter(case["patient"] for case in cases if "patient" in case)
    shared = {patient: f"patient-{n}" for n, patient in enumerate(counts) if counts[patient] > 1}
    for case in cases:
        if key := shared.get(case.pop("patient", "")):
            case["patient"] = key


def _record(
    kind: Kind, table: Table, number: int, values: dict[str, Any], sound: bool
) -> Record | None:
    try:
        record = TABLES[kind].record(**values)
    except ValidationError as error:
        for location, cause in causes(error):
            name = location.split(".")[0]
            # What an unreadable cell leaves missing has been reported already.
            if sound or name in values:
                # A fault of the whole record goes to the first field that it names.
                column = name or "".join(cause.split("`")[1:2]) or None
                table.fault(number, column, cause.replace("Input should", "must"))
        return None
    return record if sound else None
