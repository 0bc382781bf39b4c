"""Reads a list's tables into records, and checks that they fit together."""

import datetime as dt
from collections import defaultdict
from collections.abc import Callable, Collection, Hashable, Iterable
from dataclasses import dataclass, field
from typing import Any

from pydantic import ValidationError

from slotwise.domain.errors import causes
from slotwise.domain.records import MAX_LINKED_CASES, Block, Case, Procedure, Resource, SurgeonDay
from slotwise.domain.values import Record
from slotwise.formats.tables import bookings, dates
from slotwise.formats.tables.faults import Fault, quoted
from slotwise.formats.tables.rows import Row
from slotwise.formats.tables.table import Source, Table, open_table, values_of
from slotwise.messages.mappings import FIELDS, TABLES, Kind, Mapping

_TYPOGRAPHY = str.maketrans("\u2018\u2019\u2010\u2011\u2013", "''---")


@dataclass
class WaitingList:
    """What the files hold. With any fault the records are incomplete, and must not be used."""

    records: dict[Kind, list[Any]] = field(default_factory=lambda: defaultdict(list))
    tables: dict[Kind, Table] = field(default_factory=dict)
    # By case id, the row that it came from.
    rows: dict[str, Row] = field(default_factory=dict)
    # The row number of each other record that has one.
    row_numbers: dict[Record, int] = field(default_factory=dict)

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
    def faults(self) -> list[Fault]:
        by_table = (sorted(t.faults, key=lambda f: f.row or 0) for t in self.tables.values())
        return [fault for faults in by_table for fault in faults]

    @property
    def notes(self) -> list[Fault]:
        return [note for table in self.tables.values() for note in table.notes]


def read_tables(
    sources: dict[Kind, Source],
    mapping: Mapping,
    *,
    known_blocks: Collection[Block] = (),
    known_cases: Collection[Case] = (),
    patient_key: Callable[[str], str] | None = None,
) -> WaitingList:
    """Rows may refer to the blocks and cases that a live list already knows.

    Patients' numbers are read only if `patient_key` is there to hide them.
    """
    tables = {
        kind: open_table(source, kind, mapping, keep_patient=patient_key is not None)
        for kind, source in sources.items()
    }
    reading = _Reading(WaitingList(tables=tables), mapping, [*known_blocks, *known_cases])
    for kind in TABLES:
        if kind in tables and kind != "cases":
            reading.records(tables[kind])
    if "cases" in tables:
        reading.cases(tables["cases"], known_blocks, patient_key)
        _check_links(reading.result, tables["cases"], known_cases)
    return reading.result


class _Reading:
    def __init__(self, result: WaitingList, mapping: Mapping, known: Iterable[Record]) -> None:
        self.result = result
        self._mapping = mapping
        self._first_rows: dict[Hashable, int] = {}
        self._spellings: dict[tuple[str, str], str] = {}
        for record in known:
            self._respell(dict(record))

    def _respell(self, values: dict[str, Any]) -> None:
        """The rules compare names exactly, so "ENT" and "ent" must become one specialty."""
        for name in ("surgeon", "specialty", "room", "booked_room"):
            if text := values.get(name):
                alike = (name.removeprefix("booked_"), text.casefold().translate(_TYPOGRAPHY))
                values[name] = self._spellings.setdefault(alike, text)

    def _is_first(self, table: Table, number: int, values: dict[str, Any]) -> bool:
        key = TABLES[table.kind].key
        identity = [values.get(name) for name in key]
        if all(part is None for part in identity) or any(
            name not in values and FIELDS[table.kind][name].required for name in key
        ):
            return False
        first = self._first_rows.setdefault((table.kind, *identity), number)
        if first != number:
            what = " on ".join(str(part) for part in identity if part is not None)
            table.fault(number, key[-1], f"{quoted(what)} is repeated; it is also in row {first}")
        return first == number

    def records(self, table: Table) -> None:
        for (number, row), values, sound in values_of(table, self._mapping):
            self._respell(values)
            if table.kind == "blocks":
                sound = _complete_block(table, number, row, values, sound)
            self._is_first(table, number, values)
            if record := _record(table, number, values, sound):
                self.result.records[table.kind].append(record)
                self.result.row_numbers[record] = number

    def cases(
        self,
        table: Table,
        known_blocks: Collection[Block],
        patient_key: Callable[[str], str] | None,
    ) -> None:
        read = []
        for (number, row), values, sound in values_of(table, self._mapping):
            self._respell(values)
            sound &= _take_time(table, number, row, values, "booked_date", "booked_start")
            patient = values.pop("patient", "")
            # Without a digit it is a name, which two patients may share.
            if patient_key and any(map(str.isdigit, patient)):
                values["patient"] = patient_key(patient)
            if self._is_first(table, number, values):
                self.result.rows[values["case_id"]] = (number, row)
            read.append((number, values, sound))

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
            if case := _record(table, number, values, sound):
                self.result.records["cases"].append(case)

    def _may_be_faulty(self, blocks: Table, case: dict[str, Any]) -> bool:
        if "booked_block" not in case:
            return bool(blocks.faults)
        return not blocks.whole or ("blocks", case["booked_block"]) in self._first_rows


def _complete_block(
    table: Table, number: int, row: list[str], values: dict[str, Any], sound: bool
) -> bool:
    sound &= _take_time(table, number, row, values, "date", "start")
    if (end := values.pop("end", None)) is not None and "minutes" not in values:
        if "start" in values:
            values["minutes"] = bookings.minutes_between(values["start"], end) or 1440
        elif sound:
            table.fault(number, "start", "a block with an end needs a start")
            sound = False
    if "block_id" not in table.columns and "date" in values:
        values["block_id"] = bookings.block_name(
            values["date"], values.get("room"), values.get("start")
        )
    return sound


def _take_time(
    table: Table, number: int, row: list[str], values: dict[str, Any], date: str, time: str
) -> bool:
    """A start may be written in its date's cell. Midnight there is only a date's padding."""
    if time not in table.columns and date in values and dates.has_time(table.cell(row, date)):
        try:
            written = dates.read_time(table.cell(row, date).removesuffix("Z"))
        except ValueError as error:
            table.fault(number, date, str(error))
            return False
        if written != dt.time():
            values[time] = written
    return True


def _record(table: Table, number: int, values: dict[str, Any], sound: bool) -> Record | None:
    try:
        record = TABLES[table.kind].record(**values)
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


def _check_links(result: WaitingList, table: Table, known: Collection[Case]) -> None:
    kept = [
        case for case in known if "after" not in table.columns or case.case_id not in result.rows
    ]
    leaders = {case.case_id: case.after for case in kept if case.after}
    followers = {leader: follower for follower, leader in leaders.items()}
    ids = result.rows.keys() | {case.case_id for case in known}
    for case in result.cases:
        if case.after:
            number = result.rows[case.case_id][0]
            if case.after not in ids:
                if table.whole:
                    table.fault(number, "after", f"there is no case {quoted(case.after)}")
            elif (other := followers.setdefault(case.after, case.case_id)) != case.case_id:
                cause = f"{quoted(other)} already follows {quoted(case.after)}; only one case can"
                table.fault(number, "after", cause)
            else:
                leaders[case.case_id] = case.after
    # With one follower each, whatever cannot be reached from a chain's head is in a cycle.
    for head in followers.keys() - leaders.keys():
        link: str | None = head
        length = 1
        while (link := followers.get(link or "")) and leaders.pop(link, None):
            if (length := length + 1) == MAX_LINKED_CASES + 1 and link in result.rows:
                cause = f"at most {MAX_LINKED_CASES} cases can be linked in a row"
                table.fault(result.rows[link][0], "after", cause)
    for case_id in leaders.keys() & result.rows.keys():
        cause = f"{quoted(case_id)} would have to follow itself"
        table.fault(result.rows[case_id][0], "after", cause)
