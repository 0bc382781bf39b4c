"""Finds the table in a file, and reads its cells by field."""

import re
from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass, field
from itertools import islice
from typing import Any, NamedTuple

from slotwise.domain.values import Holds
from slotwise.formats.tables import cells, dates, headings
from slotwise.formats.tables.faults import MAX_FAULTS, Fault, Question, Unreadable, quoted
from slotwise.formats.tables.rows import Row, Sheet, filled_rows
from slotwise.formats.tables.sheets import sheets_of
from slotwise.formats.tables.totals import is_total_or_footnote
from slotwise.messages.mappings import COLUMNS, Mapping, Readable

_MAX_TITLE_ROWS = 50
_REQUIRED = {kind: [f.name for f in COLUMNS[kind].values() if f.required] for kind in COLUMNS}
_BY_RESOURCE: tuple[str, ...] = ("bed", "stay", "equipment")
# The first release passed over these columns of cases, so a file may use them for anything.
_ONCE_UNREAD = {"procedure", "ready", "short_notice", "needs", *_BY_RESOURCE}
# These are read by themselves, and no fault in them keeps a file out.
_STANDING = ("status", "removed")
_ONLY_IN_EXPORTS = {"offered_date", "offered_block"}


class Source(NamedTuple):
    name: str
    data: bytes


@dataclass
class Table:
    file: str
    kind: Readable
    header_row: int | None = None
    headings: list[str] = field(default_factory=list)
    # Each field's column.
    columns: dict[str, int] = field(default_factory=dict)
    rows: list[Row] = field(default_factory=list)
    faults: list[Fault] = field(default_factory=list)
    notes: list[Fault] = field(default_factory=list)
    # What was read, but is probably wrong.
    doubts: list[Fault] = field(default_factory=list)
    # By row, the fields that a default filled in.
    defaulted: dict[int, frozenset[str]] = field(default_factory=dict)
    # False once a fault has kept any row from being read.
    whole: bool = True
    # The fields whose first fault is to say how to leave the column out.
    optional: set[str] = field(default_factory=set)

    hidden: frozenset[int] = frozenset()
    # How many rows were set aside, as their cases have left the list.
    closed_rows: int = 0

    @property
    def is_export(self) -> bool:
        """Whether Slotwise itself wrote these cases."""
        return {*self.headings} >= _ONLY_IN_EXPORTS

    @property
    def unread(self) -> list[int]:
        read = set(self.columns.values())
        return [i for i, heading in enumerate(self.headings) if heading and i not in read]

    def heading(self, name: str | None) -> str | None:
        """How the file itself calls a field."""
        if name not in self.columns:
            return name
        return " ".join(self.headings[self.columns[name]].split())

    def cell(self, row: list[str], name: str) -> str:
        column = self.columns.get(name, len(row))
        return row[column] if column < len(row) else ""

    def fault(
        self, row: int | None, name: str | None, cause: str, ask: Question | None = None
    ) -> None:
        if name in self.optional and name in self.columns and ask != "columns":
            self.optional.remove(name)
            cause += f". Or leave this column unread (--column {name}=, or in the mapping)"
        if len(self.faults) < MAX_FAULTS:
            self.faults.append(Fault(self.file, row, self.heading(name), cause, ask))

    def note(
        self, row: int | None, name: str | None, text: str, ask: Question | None = None
    ) -> None:
        if len(self.notes) < MAX_FAULTS:
            self.notes.append(Fault(self.file, row, self.heading(name), text, ask))

    def doubt(self, row: int, name: str | None, text: str, ask: Question | None = None) -> None:
        if len(self.doubts) < MAX_FAULTS:
            self.doubts.append(Fault(self.file, row, self.heading(name), text, ask))


class _Header(NamedTuple):
    sheet: Sheet
    number: int
    headings: list[str]
    columns: dict[str, list[int]]


def _headers(
    sheet: Sheet, kind: Readable, mapping: Mapping, errors: list[Unreadable]
) -> list[_Header]:
    found = []
    try:
        for number, row in islice(filled_rows(sheet), _MAX_TITLE_ROWS):
            found.append(_Header(sheet, number, row, headings.match(kind, row, mapping.of(kind))))
    except Unreadable as error:
        errors.append(error)
    return found


def _find_header(data: bytes, kind: Readable, mapping: Mapping) -> _Header:
    """The row, under whichever separator or on whichever sheet, that names most of our fields."""
    sheets = sheets_of(data, mapping.encoding)
    names = [sheet.name for sheet in sheets if sheet.name]
    wanted = mapping.of(kind).sheet
    named = [s for s in sheets if s.name and headings.key(s.name) == headings.key(wanted or kind)]
    if wanted and names and not named:
        raise Unreadable(f"there is no sheet {quoted(wanted)}, only {', '.join(names)}", "sheet")

    def merit(header: _Header) -> tuple[int, int, int]:
        required = sum(name in header.columns for name in _REQUIRED[kind])
        return required, len(header.columns), 0 if header.columns else len(header.headings)

    errors: list[Unreadable] = []
    found = (_headers(sheet, kind, mapping, errors) for sheet in named or sheets)
    best = sorted((max(rows, key=merit) for rows in found if rows), key=merit, reverse=True)
    if errors and not (best and best[0].columns):
        raise errors[0]
    if not best:
        raise Unreadable("the file is empty; it needs at least a row of headings")
    needed = set(_REQUIRED[kind]) - mapping.of(kind).defaults.keys()
    if kind in ("blocks", "procedures", "history"):
        needed |= best[0].columns.keys()
    rivals = [h.sheet.name for h in best if h.sheet.name and needed <= h.columns.keys()]
    if len(rivals) > 1:
        raise Unreadable(
            f"the sheets {', '.join(map(quoted, rivals))} could each hold the {kind}; choose one "
            f"(--sheet, or {kind}.sheet in the mapping)",
            "sheet",
        )
    return best[0]


def open_table(
    source: Source, kind: Readable, mapping: Mapping, *, keep_patient: bool, with_needs: bool = True
) -> Table:
    table = Table(source.name, kind)
    if kind == "cases":
        table.optional = _ONCE_UNREAD | (set() if keep_patient else {"patient"})
    try:
        header = _find_header(source.data, kind, mapping)
        table.header_row, table.headings = header.number, header.headings
        idle = {} if with_needs else _set_needs_aside(table, header.columns)
        _choose_columns(table, header.columns, mapping, keep_patient, idle)
        table.rows = list(_body(table, header))
        _note_hidden(table, header.sheet)
        _tell_status_from_date(table, mapping)
    except Unreadable as error:
        table.fault(error.row, None, str(error), error.ask)
        table.whole = False
    return table


def _set_needs_aside(table: Table, found: dict[str, list[int]]) -> dict[str, list[int]]:
    idle = {name: found.pop(name) for name in _BY_RESOURCE if name in found}
    if named := [quoted(table.headings[columns[0]]) for columns in idle.values()]:
        text = "beds and equipment are not planned, as the list has no resources"
        table.note(None, None, f"{text}; give a file of them to have {', '.join(named)} read")
    return idle


def _tell_status_from_date(table: Table, mapping: Mapping) -> None:
    """Under "Ready for surgery" some hospitals write a date, and others yes or no."""
    heading = headings.key(table.heading("earliest") or "")
    if heading == "readyforsurgery" and not {"earliest", "ready"} & mapping.cases.columns.keys():
        texts = {table.cell(row, "earliest") for _, row in table.rows}
        said = [text for text in texts if not cells.is_empty(COLUMNS["cases"]["ready"], text)]
        if said and "ready" not in table.columns and not any(re.search(r"\d\d", t) for t in said):
            table.columns["ready"] = table.columns.pop("earliest")


def _choose_columns(
    table: Table,
    found: dict[str, list[int]],
    mapping: Mapping,
    keep_patient: bool,
    idle: Collection[str],
) -> None:
    own, row = mapping.of(table.kind), table.header_row
    if not keep_patient and "case_id" not in found and "patient" in found:
        # Nothing is stored, so the patient's number may stand in for a missing case id.
        found["case_id"] = found.pop("patient")
    if "booked_block" in found or "booked_date" not in found:
        # A room by itself is no booking.
        found.pop("booked_room", None)
    table.columns = {name: columns[0] for name, columns in found.items()}
    for name, columns in found.items():
        if len(columns) > 1 and name not in ("patient", *_STANDING):
            rivals = " and ".join(quoted(table.headings[column]) for column in columns)
            cause = f"{rivals} could each be `{name}`; rename one, or choose in the mapping"
            table.fault(row, name, cause, "columns")
    listing = ", ".join(quoted(heading) for heading in table.headings[:30] if heading)
    for name, heading in own.columns.items():
        if heading and name not in found and name not in ("patient", "booked_room", *idle):
            cause = f"the mapping's heading {quoted(heading)} is not among {listing}"
            table.fault(row, name, cause, "columns")
    for name in _REQUIRED[table.kind]:
        if name not in found and name not in own.defaults and not own.columns.get(name):
            cause = f"there is no such column among {listing}; name it, or give a default"
            table.fault(row, name, f"{cause} (--column, --default or the mapping)", "columns")
    absent = [name for name in COLUMNS[table.kind] if name not in (*found, *idle)]
    unread = [
        quoted(heading) + (f" (is it `{name}`?)" if name else "")
        for heading in (table.headings[column] for column in table.unread)
        for name in [headings.resembles(heading, absent)]
    ]
    if unread:
        table.note(None, None, f"columns not read: {', '.join(unread)}")


def _body(table: Table, header: _Header) -> Iterator[Row]:
    width = len(header.headings)
    required = [name for name in _REQUIRED[table.kind] if name in table.columns]
    rows = [(n, r) for n, r in filled_rows(header.sheet) if n > header.number]
    # In an export, "Total" can only be a case's id.
    is_export = table.is_export
    for number, row in rows:
        if row == header.headings:
            continue
        needed = [table.cell(row, name) for name in required]
        is_last = bool(required) and number == rows[-1][0] and len(rows) > 1
        if not (is_export and all(needed)) and is_total_or_footnote(row, needed, is_last=is_last):
            table.note(number, None, "skipped as a total or a footnote")
        elif len(row) > width and header.sheet.name is None:
            cause = f"the row has {len(row)} cells under {width} headings; quote any separator"
            table.fault(number, None, cause)
            table.whole = False
        else:
            yield number, row


def _note_hidden(table: Table, sheet: Sheet) -> None:
    table.hidden = sheet.hidden & {number for number, _ in table.rows}
    if numbers := sorted(table.hidden):
        named = ", ".join(map(str, numbers[:20])) + ", ..." * (len(numbers) > 20)
        text = f"hidden or filtered rows are read like the others ({len(numbers):,}: {named})"
        table.doubt(numbers[0], None, f"{text}; delete any that are not meant")


def values_of(table: Table, mapping: Mapping) -> Iterator[tuple[Row, dict[str, Any], bool]]:
    """Each row, its values by field, and whether all could be read. Faults go to the table."""
    defaults = {name: str(value) for name, value in mapping.of(table.kind).defaults.items()}
    defaults = {name: text for name, text in defaults.items() if name not in _STANDING}
    fields = COLUMNS[table.kind]
    columns = {name: column for name, column in table.columns.items() if name not in _STANDING}
    dated = [name for name in columns if fields[name].holds in (Holds.DATE, Holds.SPANS)]
    written = {table.cell(row, name) for _, row in table.rows for name in dated}
    orders = (mapping.date_order,) if mapping.date_order else dates.possible_orders(written)

    fallback, broken = {}, set()
    for name, text in defaults.items():
        try:
            fallback[name] = cells.reader_of(fields[name], "", mapping, orders)(text)
        except Unreadable as error:
            table.fault(None, name, f"in the default, {error}", error.ask)
            broken.add(name)
    readers: dict[str, Callable[[str], object]] = {
        name: cells.reader_of(fields[name], table.headings[column], mapping, orders)
        for name, column in columns.items()
    }
    # Most columns repeat a few values, and a question need be asked only once.
    known: dict[tuple[str, str], object] = {}
    asked: set[object] = set()
    for number, row in table.rows:
        values: dict[str, Any] = {}
        sound = not broken
        for name, read in readers.items():
            text = table.cell(row, name)
            if (value := known.get((name, text))) is None:
                if cells.is_empty(fields[name], text):
                    continue
                try:
                    value = known[name, text] = read(text)
                except Unreadable as error:
                    by_label = error.ask in ("urgency_labels", "ready_labels")
                    question = (error.ask, text) if by_label else error.ask
                    if error.ask is None or question not in asked:
                        table.fault(number, name, str(error), error.ask)
                    asked.add(question)
                    sound = False
                    continue
            values[name] = value
        if defaulted := fallback.keys() - values.keys():
            table.defaulted[number] = frozenset(defaulted)
            values = fallback | values
        for name in _REQUIRED[table.kind]:
            if name not in values and cells.is_empty(fields[name], table.cell(row, name)):
                sound = False
                if name in readers and name not in broken:
                    table.fault(number, name, "a value is required")
        yield (number, row), values, sound
        if len(table.faults) >= MAX_FAULTS:
            table.whole = False
            return
