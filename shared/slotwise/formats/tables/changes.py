"""What an import changes: the events that take a live list to what the files say."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from operator import itemgetter
from typing import Any, NamedTuple

from slotwise.booking.cases import BookingRefused
from slotwise.booking.preview import Affected, Preview
from slotwise.domain.entry import Entry
from slotwise.domain.records import Case, Resource
from slotwise.domain.resources import deciding_parts
from slotwise.domain.schedule import Schedule
from slotwise.domain.vocabulary import Cause
from slotwise.formats.conflicts import describe_conflict
from slotwise.formats.tables.needs import NEED_COLUMNS
from slotwise.formats.tables.reader import WaitingList
from slotwise.messages import hospital
from slotwise.messages.mappings import TABLES, Kind
from slotwise.runtime.horizon import Horizon

_BOOKING = ("booked_block", "booked_start")


class Change(NamedTuple):
    kind: Kind
    row: int | None
    event: hospital.HospitalEvent


class Trial(NamedTuple):
    # By row, the cases and bookings that will be refused.
    conflicts: dict[int, str]
    affected: list[Affected]


@dataclass
class Tally:
    new: int = 0
    changed: int = 0
    unchanged: int = 0
    changed_fields: Counter[str] = field(default_factory=Counter)

    def count(self, *, known: bool, fields: list[str]) -> bool:
        """True if the row needs an event."""
        if not known:
            self.new += 1
        elif fields:
            self.changed += 1
            self.changed_fields.update(fields)
        else:
            self.unchanged += 1
        return bool(fields) or not known


class Changes:
    """A row that is missing from a file changes nothing: only a person withdraws a case."""

    def __init__(self, files: WaitingList, horizon: Horizon) -> None:
        self._files, self._horizon, self._schedule = files, horizon, horizon.schedule
        self.tallies = {kind: Tally() for kind in TABLES}
        # Cases come last, as they may refer to the others.
        self.events = [
            change
            for kind in TABLES
            if kind != "cases"
            for change in (self._capacities() if kind == "resources" else self._records(kind))
        ]
        self.events += self._cases()

    def _capacities(self) -> Iterator[Change]:
        """Only what the rows come to is sent, as a passing low would cost patients their dates."""
        rows: dict[str, list[Resource]] = defaultdict(list)
        for record in self._files.resources:
            rows[record.resource].append(record)
        today = self._schedule.today
        for name, records in rows.items():
            old = self._schedule.resources.get(name)
            numbers = [self._files.row_numbers[record] for record in records]
            changed = set()
            for position, part in deciding_parts(records):
                is_past = part.last is not None and part.last < today
                if old is None or not (is_past or old.has(part, since=today)):
                    changed.add(position)
                    event = hospital.ResourceSet(**part.model_dump(by_alias=True))
                    yield Change("resources", numbers[position], event)
            for position in range(len(records)):
                fields = ["capacity"] * (position in changed)
                self.tallies["resources"].count(known=old is not None, fields=fields)

    def _records(self, kind: Kind) -> Iterator[Change]:
        """Each replaces the one with its key, whole."""
        table = TABLES[kind]
        key = itemgetter(*table.key)
        held = (record.model_dump(by_alias=True) for record in table.held(self._horizon))
        known = {key(values): values for values in held}
        for record in self._files.records[kind]:
            values = record.model_dump(by_alias=True)
            old = known.get(key(values))
            fields = [name for name in values if old and old[name] != values[name]]
            if self.tallies[kind].count(known=old is not None, fields=fields):
                yield Change(kind, self._files.row_numbers.get(record), table.event(**values))

    def _cases(self) -> Iterator[Change]:
        for case in _in_sending_order(self._files.cases):
            row, _ = self._files.rows[case.case_id]
            entry = self._schedule.entries.get(case.case_id)
            if closed := self._horizon.closed.get(case.case_id):
                self.tallies["cases"].unchanged += 1
                note = f"skipped, as the case was {closed.outcome} on {closed.on}"
                self._files.tables["cases"].note(row, None, note)
            elif entry is None:
                self.tallies["cases"].new += 1
                given = case.model_dump(exclude_defaults=True)
                yield Change("cases", row, hospital.CaseSet(**given))
            else:
                differences = self._differences(case, entry, row)
                if self.tallies["cases"].count(known=True, fields=list(differences)):
                    event = hospital.CaseChanged(case_id=case.case_id, **differences)
                    yield Change("cases", row, event)

    def _differences(self, case: Case, entry: Entry, row: int) -> dict[str, Any]:
        """An empty cell clears its field. A default or a missing column leaves the field alone."""
        table, old = self._files.tables["cases"], entry.case
        given = table.columns.keys() - table.defaulted.get(row, frozenset()) - {*_BOOKING}
        if given & {*NEED_COLUMNS}:
            given.add("needs")
        # Saying nothing makes nobody fit for surgery, and is no change to what is usual.
        given -= {"ready", *old.usual} - case.model_fields_set
        differences = {
            name: value for name, value in case if name in given and getattr(old, name) != value
        }
        if case.listed is None:
            differences.pop("listed", None)
        if case.due is None and old.target_due is not None:
            differences.pop("due", None)
        # The file may still have a number that has since been merged into another.
        if old.patient:
            differences.pop("patient", None)
        if self._asks_for_booking(case, entry):
            differences |= {name: getattr(case, name) for name in _BOOKING}
        return differences

    def _asks_for_booking(self, case: Case, entry: Entry) -> bool:
        if case.booked_block is None:
            return False
        if entry.booking:
            block_id, start = _booking_of(self._schedule, entry).values()
            if case.booked_block == block_id and case.booked_start in (None, start):
                return False
        # The same file again must not undo a move that the patient has since agreed to.
        repeats = all(getattr(case, name) == getattr(entry.case, name) for name in _BOOKING)
        return not repeats or (entry.place is None and entry.cause is Cause.LISTED)

    @property
    def may_move_anyone(self) -> bool:
        """New cases take only what is free, and an empty list has nothing to lose."""
        others = any(kind != "cases" for kind, _, _ in self.events)
        return bool(self._schedule.entries) and (others or self.tallies["cases"].changed > 0)

    def trial(self) -> Trial:
        """What comes of the events on a copy."""
        rehearsal, conflicts = Preview(self._horizon), {}
        for kind, row, event in self.events:
            if (refusal := rehearsal.apply(event).refusal) and kind == "cases" and row:
                conflicts[row] = str(refusal)
                if isinstance(refusal, BookingRefused) and isinstance(event, hospital.AboutCase):
                    conflicts[row] = describe_conflict(
                        rehearsal.schedule, event.case_id, refusal.rule
                    )
        return Trial(conflicts, rehearsal.affected())


def _booking_of(schedule: Schedule, entry: Entry) -> dict[str, Any]:
    assert entry.booking
    place = entry.booking.place
    minute = place.start_minute
    start = None if minute is None else schedule.settings.local(minute).time()
    return {"booked_block": place.block_id, "booked_start": start}


def _in_sending_order(cases: list[Case]) -> Iterator[Case]:
    """Leaders before followers, and bookings first, before any offer can take their places."""
    followers = {case.after: case for case in cases if case.after}
    ids = {case.case_id for case in cases}
    heads = [case for case in cases if case.after not in ids]
    heads.sort(key=lambda case: (not case.booked_block, not case.booked_start, not case.pinned))
    for head in heads:
        case: Case | None = head
        while case:
            yield case
            case = followers.get(case.case_id)
