"""What a site says once about its spreadsheets, so that nothing has to be guessed."""

from collections import abc
from collections.abc import Callable, Iterable
from typing import Annotated, Any, Literal, NamedTuple, Protocol, Self

from pydantic import AfterValidator, Field, model_validator

from slotwise.domain.closures import Closure
from slotwise.domain.fields import Column, about, columns_of
from slotwise.domain.records import ROOM, Block, Case, Procedure, Resource, SurgeonDay
from slotwise.domain.schedule import Schedule
from slotwise.domain.values import ClockTime, Date, Minutes, Name, Record, Urgency
from slotwise.messages import hospital, theatre_time

Kind = Literal["cases", "blocks", "surgeons", "resources", "procedures", "closures"]
# A theatre log is read like the others, but is no part of a list's import or export.
Readable = Literal[Kind, "history"]
DateOrder = Literal["dmy", "mdy", "ymd"]
UrgencyScale = Literal["3-highest", "1-highest", "nhs"]
Standing = Literal["waiting", "withdrawn", "completed", "unclear"]


_NONE = {"none": None, "nil": None}


# fmt: off
class _NeedsRow(Record):
    bed: Name | None = about(
        None, "Bed", "`Ward`, `ICU`, `Day case`, `ICU 1 night, ward 4 nights`.", words=_NONE,
        headings="Bed type, Post-op bed, beds, bed required, bed needed, bed requirement, "
        "post-op destination")
    stay: Name | None = about(
        None, "Length of stay", "Days or nights in that bed.", words=_NONE,
        headings="Length of stay, LOS, Nights, expected los, expected length of stay, "
        "expected stay, estimated length of stay, planned los, bed days, bed nights, "
        "expected nights, number of nights, los days, stay days, length of stay days")
    equipment: Name | None = about(
        None, "Equipment", "`Robot, C-arm, 2 nurses`.", words=_NONE,
        headings="Special equipment, Kit, equipment needed, equipment required")


class _CaseRow(_NeedsRow, Case):
    booked_date: Date | None = about(
        None, "Booked date", "A booking whose block's id is not known.",
        headings="TCI date, Surgery date, tci, date of surgery, operation date, scheduled date")
    booked_room: Name | None = about(None, "Booked room", headings=f"{ROOM}, room")
    status: Name | None = about(
        None, "Status", "Whether the case [is still waiting](#status-and-removal-date).",
        headings="Waiting list status, Case status, wl status, list status, pathway status, "
        "waitlist status, entry status, referral status, current status")
    removed: Date | None = about(
        None, "Removal date", "When the case left the list.",
        headings="Removal date, Date removed, removed date, removed on, date of removal, "
        "date off list, off list date, date closed, closed on, closed date")


class _BlockRow(Block):
    block_id: Name = about(
        "", "Block id", "Without this column, it is made from room, date and start.",
        headings=columns_of(Block)["block_id"].headings)
    end: ClockTime | None = about(
        None, "End", "In place of `minutes`. An end before the start is on the next day.",
        headings="To, Finish, end time, ends, until, finish time, session end")


class _ResourceRow(Resource):
    date: Date | None = about(
        None, "Date", "In place of `from` and `to`, for one day.", headings="Day")


class _ClosureRow(Closure):
    closure_id: Name = about(
        "", "Closure id", "Without one, it is made from the dates and names.",
        headings=columns_of(Closure)["closure_id"].headings)
    last: Date = about(
        None, "Last day", "Without one, only the first day is closed.", alias="to",
        headings=columns_of(Closure)["to"].headings)


class _ProcedureRow(_NeedsRow, Procedure):
    procedure: Name = about(
        "", "Procedure", "Its code, or its name. A row needs this, `code` or `name`.",
        headings="Operation")
    code: Name | None = about(
        None, "Code", "Beside it, `procedure` is the name.",
        headings="Procedure code, OPCS, CPT, opcs code, cpt code, operation code, procedure id, id")


def _as_of_a_case(name: str, more: str = "") -> Any:
    column = columns_of(Case)[name]
    return about(None, column.label, headings=", ".join(filter(None, (column.headings, more))))


class _HistoryRow(Record):
    procedure: Name | None = about(
        None, "Procedure",
        headings="Operation, Primary procedure, procedure performed, main procedure, surgery, "
        "operation type, procedure type, surgery type, actual procedure, planned procedure")
    code: Name | None = about(
        None, "Code", "A case may name its procedure by this, or by either name.",
        headings="Procedure code, OPCS, CPT, opcs code, cpt code, operation code, procedure id")
    name: Name | None = about(
        None, "Name", headings="Description, Procedure name, operation name, cpt description, "
        "opcs description, procedure description, operation description")
    surgeon: Name | None = _as_of_a_case("surgeon")
    specialty: Name | None = _as_of_a_case("specialty")
    date: Date | None = about(
        None, "Date", "By default that of `wheels_in`.",
        headings="Surgery date, Operation date, date of surgery, date of operation, op date, "
        "procedure date, case date, session date, day")
    minutes: Minutes | None = about(
        None, "Planned minutes", "As planned.",
        headings="Planned, Booked time, Estimated duration, booked, scheduled, estimated, "
        "planned time, planned duration, planned length, booked duration, scheduled duration, "
        "est duration, expected duration, estimated time, planned surgery duration")
    actual_minutes: Minutes | None = about(
        None, "Actual minutes", "Or else the time from `wheels_in` to `wheels_out`.",
        headings="Actual, Actual duration, Time in room, actual time, actual length, room time, "
        "in room duration, actual surgery duration, actual case duration, minutes in room")
    wheels_in: Name | None = about(
        None, "Wheels in", "A time, with or without its date.",
        headings="In room, Into theatre, wheels in time, in room time, room in, patient in, "
        "patient in room, in theatre, time into theatre, theatre in, time in, or in, in or, entry")
    wheels_out: Name | None = about(
        None, "Wheels out", "A bare time up to 16 hours later may be on the next day.",
        headings="Out of room, Out of theatre, wheels out time, out room, out of room time, "
        "out room time, room out, patient out, patient out of room, patient out room, "
        "left theatre, time out of theatre, theatre out, time out, or out, out or, exit")
    duration: Minutes | None = about(
        None, "Duration", "Taken as actual, if none of the last three is there.",
        headings="Length, case length, case duration, surgery duration, procedure duration, "
        "operating time")
    started: Name | None = about(
        None, "Started", "With `ended`, if there is no duration either.",
        headings="Start time, Start, actual start, surgery start, procedure start, case start")
    ended: Name | None = about(
        None, "Ended",
        headings="End time, End, finish, finish time, actual end, actual finish, surgery end, "
        "procedure end, case end")
    room: Name | None = about(
        None, "Room", "Only a back-test reads this and the rest.", headings=ROOM)
    booked_start: Name | None = _as_of_a_case("booked_start", "or schedule, scheduled time")
    listed: Date | None = _as_of_a_case("listed")
    due: Date | None = _as_of_a_case("due")
    urgency: Urgency | None = _as_of_a_case("urgency")
# fmt: on


class LiveList(Protocol):
    @property
    def schedule(self) -> Schedule: ...
    @property
    def procedures(self) -> abc.Mapping[str, Procedure]: ...


class TableKind(NamedTuple):
    """A kind of record that files hold. Reading, imports, exports and the console follow."""

    title: str
    noun: str
    hint: str
    record: type[Record]
    key: tuple[str, ...]  # The fields that tell one record from another.
    event: type[hospital.HospitalEvent]  # Has the record's fields, and stores it.
    held: Callable[[LiveList], Iterable[Record]]  # What a live list has, in the order of an export.
    row: type[Record] | None = None  # If a file's columns are not just the record's fields.


# fmt: off
TABLES: dict[Kind, TableKind] = {
    "cases": TableKind(
        "Cases", "case", "At least a case id and an urgency for each.",
        Case, ("case_id",), hospital.CaseSet,
        lambda live: sorted((entry.case.as_given() for entry in live.schedule.entries.values()),
                            key=lambda case: case.turn),
        _CaseRow),
    "blocks": TableKind(
        "Blocks", "block", "At least a date, and a limit in cases or minutes.",
        Block, ("block_id",), hospital.BlockSet,
        lambda live: sorted(live.schedule.blocks.values(), key=lambda b: (b.date, b.block_id)),
        _BlockRow),
    "surgeons": TableKind(
        "Surgeons’ days", "surgeon’s day", "A surgeon, a date and their minutes.",
        SurgeonDay, ("surgeon", "date"), hospital.SurgeonSet,
        lambda live: (SurgeonDay(surgeon=name, date=date, minutes=minutes)
                      for (name, date), minutes in sorted(live.schedule.surgeon_minutes.items()))),
    "resources": TableKind(
        "Resources", "resource", "Beds, equipment and staff: a name, how many, and perhaps dates.",
        Resource, ("resource", "from", "to"), hospital.ResourceSet,
        lambda live: (record for _, calendar in sorted(live.schedule.resources.items())
                      for record in calendar.records()),
        _ResourceRow),
    "procedures": TableKind(
        "Procedures", "procedure", "A code or a name, with its usual minutes and needs.",
        Procedure, ("procedure",), hospital.ProcedureSet,
        lambda live: (procedure for _, procedure in sorted(live.procedures.items())),
        _ProcedureRow),
    "closures": TableKind(
        "Leave and closures", "closure", "Dates, and a surgeon or a room unless all is closed.",
        Closure, ("closure_id",), theatre_time.ClosureSet,
        lambda live: sorted(live.schedule.closures.all, key=lambda c: (c.first, c.closure_id)),
        _ClosureRow),
}
# fmt: on
FIELDS: dict[Kind, dict[str, Column]] = {
    kind: columns_of(table.row or table.record) for kind, table in TABLES.items()
}
COLUMNS: dict[Readable, dict[str, Column]] = {"history": columns_of(_HistoryRow)}
COLUMNS.update(FIELDS.items())

_Text = Annotated[str, Field(max_length=256)]


def _known_encoding(name: str) -> str:
    try:
        "a".encode(name)
    except (LookupError, ValueError):
        raise ValueError("must be an encoding, such as utf-8 or cp1250") from None
    return name


Encoding = Annotated[_Text, AfterValidator(_known_encoding)]


class TableMapping(Record):
    sheet: _Text | None = Field(None, description="Which sheet of a workbook to read.")
    columns: dict[str, _Text | None] = Field(
        {}, description="Each field's heading. Null or an empty heading leaves the field unread."
    )
    defaults: dict[str, _Text | bool | int] = Field(
        {}, description="For an empty cell or a missing column, written as in a cell."
    )


class Mapping(Record):
    version: Literal[1] = 1
    date_order: DateOrder | None = Field(None, description="For dates such as 03/04/2027.")
    urgency_scale: UrgencyScale | None = Field(None, description="What bare numbers mean.")
    urgency_labels: dict[_Text, Urgency] = Field({}, max_length=100)
    ready_labels: dict[_Text, bool] = Field({}, max_length=100, description="Pre-op statuses.")
    status_labels: dict[_Text, Standing] = Field({}, max_length=100)
    encoding: Encoding | None = None
    cases: TableMapping = TableMapping()
    blocks: TableMapping = TableMapping()
    surgeons: TableMapping = TableMapping()
    resources: TableMapping = TableMapping()
    procedures: TableMapping = TableMapping()
    history: TableMapping = TableMapping()
    closures: TableMapping = TableMapping()

    @model_validator(mode="after")
    def _names_our_fields(self) -> Self:
        for kind, fields in COLUMNS.items():
            for field in (*self.of(kind).columns, *self.of(kind).defaults):
                if field not in fields:
                    raise ValueError(
                        f"{kind} have no field `{field[:40]}`; they have {', '.join(fields)}"
                    )
        return self

    def of(self, kind: Readable) -> TableMapping:
        table: TableMapping = getattr(self, kind)
        return table
