"""What a hospital tells Slotwise: cases, blocks, surgeons' days, procedures and resources."""

import datetime as dt
from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from slotwise.domain.estimates import ASSUMED_SPREAD, Estimate, Length, Source
from slotwise.domain.fields import about
from slotwise.domain.values import (
    WEEKDAYS,
    CaseMinutes,
    ClockTime,
    Count,
    Date,
    Flag,
    Minutes,
    Name,
    Needs,
    Record,
    ResourceName,
    Spans,
    Urgency,
    Weekdays,
)

CATEGORIES = 12
MAX_LINKED_CASES = 20
# A block may pool several rooms' time, so it can be longer than a day.
MAX_BLOCK_MINUTES = 10_080
# Stands in for a length where cases must be weighed against minutes and none has one.
NOMINAL_MINUTES = 60

ROOM = "Theatre, Operating room, theater, or, or suite, or room, operating theatre, room id"
_BLOCK = "Session, Block, session id, block no, block number, theatre session, theatre list"
SURGEON = "Consultant, Lead surgeon, operating surgeon, primary surgeon, surgeon id, surgeon name"
_SPECIALTY = "Service, Treatment function, speciality, surgical specialty, specialty name"
_MINUTES = "Duration, Hours, mins, min"
_NEEDS = (
    "As in robot (during the operation), ward:3d (a bed for three days) or icu:1d ward:4d+1 (and "
    "then four days on the ward)."
)
_NONE = {"none": ()}
_IN_FILES_ONLY = ("form", "page", "hl7")


class Case(Record):
    """One patient's operation, under an opaque id."""

    # fmt: off
    case_id: Name = about(
        ..., "Case id", "Up to 128 characters.", hint="Your own reference, not a name.",
        form="new", omit=("page", "hl7"),
        headings="Case No, Encounter ID, Reference, case, id, case number, case ref, ref, "
        "case reference, episode id, pathway id, waiting list id, waitlist id, order id, "
        "referral id")
    urgency: Urgency = about(
        ..., "Urgency", "1 to 3. 3 is the most urgent, the reverse of P1 or Category 1.",
        form="health", row=1, omit=("page",), choices={3: "Urgent", 2: "Soon", 1: "Routine"},
        headings="Priority, Category, cat, clinical priority, clinical urgency, priority code, "
        "urgency category, clinical urgency category, priority category, urgency level, "
        "priority level, p code, surgical priority")
    complexity: Flag = about(
        0, "Operation", "1 for a complex operation.", form="health", omit=("page",),
        choices={0: "Simple", 1: "Complex"}, words={"high": 1, "low": 0}, headings="Complex")
    completeness: Flag = about(
        1, "Records", "0 if the patient's records are incomplete.", form="health",
        choices={1: "Complete", 0: "Incomplete"}, headings="Records complete, record complete")
    listed: Date | None = about(
        None, "Listed on", "When the case joined the list; by default today.",
        form="new", omit=("page",),
        headings="Date added, Decision to admit, date listed, listed date, listing date, added, "
        "added on, date on list, decision to admit date, dta, dta date, date of listing, listed on")
    earliest: Date | None = about(
        None, "Not before", "The first suitable date.", row=2,
        headings="Ready from, Not before, earliest date, ready for surgery, ready for care date")
    due: Date | None = about(
        None, "Due (if not by urgency)", "By default `listed` plus the urgency's target.",
        row=2, omit=("page",),
        headings="Target date, Breach date, due date, due by, deadline, treat by, latest date")
    minutes: CaseMinutes | None = about(
        None, "Length in minutes", "Needed for a block that counts only minutes, and for a start.",
        row=1, omit=("page",),
        headings=f"{_MINUTES}, Booked time, length, estimated duration, est duration, "
        "expected duration, procedure duration, surgery duration, estimated minutes, case length, "
        "operating time, procedure time, estimated time")
    surgeon: Name | None = about(
        None, "Surgeon", "Without one, any block fits.", row=1, omit=("page",), headings=SURGEON)
    specialty: Name | None = about(
        None, "Specialty", "Without one, any block fits.", row=1, omit=("page",),
        headings=_SPECIALTY)
    unavailable: Spans = about(
        (), "Unavailable", "Dates and `FROM/TO` ranges.", omit=_IN_FILES_ONLY,
        headings="Unavailability, unavailable dates, dates unavailable, not available")
    preferred: Weekdays = about(
        (), "Days that the patient prefers", "Weekdays, by name. A wish, not a rule.",
        page_label="Prefers", omit=("hl7",),
        headings="Preferred days, preferred day, preferred weekdays")
    after: Name | None = about(
        None, "Follows", "The case that this one directly follows, in the same block.",
        omit=_IN_FILES_ONLY, headings="Follows, after case")
    booked_block: Name | None = about(
        None, "Booked block", "An existing booking. It is recorded as an override.",
        omit=_IN_FILES_ONLY, headings=f"{_BLOCK}, block id, booked session")
    booked_start: ClockTime | None = about(
        None, "Booked start", "That booking's start, if fixed.",
        omit=_IN_FILES_ONLY, headings="Scheduled start, booked start time, planned start")
    pinned: bool = about(
        False, "Pinned", "Planners never move its booking.",
        omit=_IN_FILES_ONLY, words={"pinned": True}, headings="Locked, Do not move, pin")
    patient: Name | None = about(
        None, "Patient", "An opaque key that one patient's cases share.",
        omit=(*_IN_FILES_ONLY, "export"),
        headings="MRN, Hospital number, Patient ID, patient no, patient number, hospital no, urn")
    procedure: Name | None = about(
        None, "Procedure", "A code, or a name from the list's catalogue.", row=0, omit=("page",),
        headings="Procedure code, Operation, Procedure name, opcs, opcs code, cpt, cpt code, "
        "operation code, planned procedure, intended procedure, primary procedure, "
        "operation name, procedure description, operation description")
    ready: bool = about(
        True, "Ready for surgery", "Until the patient is, the case gets no date.", form="health",
        omit=("page",),
        headings="Pre-op status, Fit for surgery, fit, pre-op, pre-op outcome, pre-op assessment, "
        "pre-operative status, pre-operative assessment, pre-assessment, pre-assessment status, "
        "pre-assessment outcome, poa status, poa outcome, fitness, readiness")
    short_notice: bool = about(
        False, "Takes short notice", "The patient will come at the list's least notice.",
        words={"available": True, "not available": False},
        headings="Standby, Available at short notice, short notice ok, accepts short notice, "
        "takes short notice, short notice available")
    needs: Needs = about(
        (), "Needs", "Left empty, they are the procedure's usual ones; `none` sets those aside.",
        hint=_NEEDS, row=6, omit=("page",), words=_NONE)
    lengths: Source | None = about(
        None, "Plan with", "By default as the list's `lengths`.", omit=(*_IN_FILES_ONLY, "export"),
        choices={"given": "Its own minutes", "learnt": "The estimate"}, headings="Plan with")
    # fmt: on

    @property
    def length(self) -> Length:
        """How long it will really take, as far as is known."""
        return Length(self.minutes or 0, round(ASSUMED_SPREAD * (self.minutes or 0)))

    @property
    def k(self) -> int:
        """The paper's scaling factor (equation 10)."""
        return max(1, (self.complexity + 1 - self.completeness) * self.urgency)

    @property
    def category(self) -> int:
        """Which of the twelve health categories this is, from 0."""
        return (self.urgency - 1) * 4 + self.completeness * 2 + self.complexity

    def prefers(self, date: dt.date) -> bool:
        return not self.preferred or WEEKDAYS[date.weekday()] in self.preferred


class Rise(Record):
    """A rise in urgency, with what it replaced."""

    on: dt.date
    urgency: int
    due: dt.date
    target_due: dt.date | None


class ListedCase(Case):
    """A case on the list, with its defaults filled in."""

    listed: dt.date
    due: dt.date
    revision: int = 1
    serial: int = Field(description="Counts up with each listing; it breaks ties.")
    target_due: dt.date | None = Field(
        None, description="The due date before any clock stop. Null if a clinician gave `due`."
    )
    usual: tuple[str, ...] = Field((), description="The fields that the catalogue filled in.")
    rises: tuple[Rise, ...] = Field((), description="Lowering the urgency takes these back.")
    corrections: int = Field(0, description="How often consent has changed the record itself.")
    estimate: Estimate | None = Field(None, description="Beside it, `minutes` are those planned.")

    @property
    def length(self) -> Length:
        return Length(self.estimate.mean, self.estimate.sd) if self.estimate else super().length

    @property
    def is_learnt(self) -> bool:
        """Whether it is planned with other minutes than the hospital gave."""
        return self.estimate is not None and self.minutes != self.estimate.given

    def as_given(self) -> Self:
        """The hospital's own record, with nothing that was learnt."""
        if self.estimate is None:
            return self
        return self.model_copy(update={"minutes": self.estimate.given, "estimate": None})

    def with_length_of(self, old: Self) -> Self:
        """With the estimate and the planned minutes that it had, unless its own have changed."""
        if old.estimate is None or old.estimate.given != self.as_given().minutes:
            return self
        return self.model_copy(update={"minutes": old.minutes, "estimate": old.estimate})

    @property
    def turn(self) -> tuple[dt.date, int]:
        """Sorts whoever was listed first to the front."""
        return self.listed, self.serial


class Block(Record):
    """A stretch of theatre time, with a hard limit and a soft target."""

    # fmt: off
    block_id: Name = about(..., "Block id", omit=("form",), headings=f"id, {_BLOCK}")
    date: Date = about(
        ..., "Date", form="when", headings="Session date, day, block date, list date")
    room: Name | None = about(None, "Room", form="when", headings=ROOM)
    start: ClockTime | None = about(
        None, "Start", "With it, cases that have minutes get start times.", form="when",
        headings="From, Start time, starts, begin, session start")
    minutes: Annotated[Minutes, Field(le=MAX_BLOCK_MINUTES)] | None = about(
        None, "Most minutes", "A hard limit. A block needs this, `cases` or both.", row=1,
        headings=f"{_MINUTES}, length, available minutes, session length")
    cases: Annotated[Count, Field(le=100_000)] | None = about(
        None, "Most cases", "A hard limit.", row=1,
        headings="Max cases, Slots, case limit, places, number of cases")
    target: Count | None = about(
        None, "Target", "The load that planners aim for; by default the hard limit. It counts "
        "cases if it is no more than `cases`, and otherwise minutes.", row=1,
        headings="Target cases, Target minutes")
    surgeon: Name | None = about(
        None, "Only for surgeon", "Without one, it takes any surgeon's cases.", headings=SURGEON)
    specialty: Name | None = about(
        None, "Only for specialty", "Without one, it takes any specialty.", headings=_SPECIALTY)
    # fmt: on

    @model_validator(mode="after")
    def _has_a_limit(self) -> Self:
        if self.minutes is None and self.cases is None:
            raise ValueError("a block needs `minutes`, `cases` or both")
        if self.target is not None and self.target > self.limit:
            raise ValueError("`target` is above the block's limit")
        return self

    @property
    def unit(self) -> Literal["cases", "minutes"]:
        """What the target counts. With both limits, a target above `cases` can only be minutes."""
        if self.minutes is None or (self.cases is not None and (self.target or 0) <= self.cases):
            return "cases"
        return "minutes"

    @property
    def limit(self) -> int:
        return (self.cases if self.unit == "cases" else self.minutes) or 0

    @property
    def aim(self) -> int:
        """The target, or else the limit, in `unit`."""
        return self.limit if self.target is None else self.target

    @property
    def slot(self) -> tuple[dt.date, str | None, dt.time | None]:
        return self.date, self.room, self.start

    def size_of(self, case: Case) -> int:
        """What a case adds to this block's load, in `unit`."""
        return 1 if self.unit == "cases" else case.minutes or 0


class SurgeonDay(Record):
    """How long a surgeon may operate on one date. Without one there is no limit."""

    # fmt: off
    surgeon: Name = about(..., "Surgeon", row=1, headings=f"{SURGEON}, id, name")
    date: Date = about(..., "Date", row=2, headings="day")
    minutes: Annotated[Minutes, Field(le=1440)] = about(
        ..., "Minutes of operating", hint="0 is a day off.",
        headings=f"{_MINUTES}, Max minutes, available minutes, limit")
    # fmt: on


class Procedure(Record):
    """An operation in a list's catalogue. A case that names it need not give minutes or needs."""

    # fmt: off
    procedure: Name = about(..., "Procedure", "Its code, or else its name.", row=1)
    name: Name | None = about(
        None, "Name", "Cases may give this in place of the code.", row=1,
        headings="Description, Procedure name, operation name, procedure description, title")
    minutes: CaseMinutes | None = about(
        None, "Usual minutes", row=2,
        headings=f"{_MINUTES}, Usual minutes, length, usual length, usual duration, "
        "typical duration, average duration, estimated duration, expected duration, "
        "operating time, procedure time")
    needs: Needs = about((), "Usual needs", hint=_NEEDS, row=3, headings="Usual needs")
    # fmt: on


class Resource(Record):
    """How many there are of a bed, a piece of equipment or a kind of staff."""

    # fmt: off
    resource: ResourceName = about(
        ..., "Resource", hint="One word, such as ward, icu or c-arm.", row=1,
        headings="Name, Ward, Equipment, resource name, resource id, bed type, item")
    capacity: Annotated[Count, Field(le=100_000)] = about(
        ..., "How many", row=1,
        headings="Beds, Quantity, Available, how many, qty, number, count, units, beds available")
    first: Date | None = about(
        None, "From", hint="Empty for no beginning.", alias="from", row=2,
        headings="Start, Valid from, from date, date from, start date, first day")
    last: Date | None = about(
        None, "To", hint="The last day. Empty for no end.", alias="to", row=2,
        headings="End, Until, to date, date to, end date, valid to, valid until, last day")
    # fmt: on

    @model_validator(mode="after")
    def _runs_forward(self) -> Self:
        if self.first and self.last and self.last < self.first:
            raise ValueError("`to` is before `from`")
        return self
