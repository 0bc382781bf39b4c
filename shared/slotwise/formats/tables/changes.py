"""What an import changes: the events that take a live list to what the files say."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from operator import itemgetter
from typing import NamedTuple

from slotwise.booking.cases import BookingRefused
from slotwise.booking.preview import Affected, Preview
from slotwise.domain.entry import Entry
from slotwise.domain.records import Block, Case, Resource
from slotwise.domain.resources import deciding_parts
from slotwise.domain.vocabulary import Cause
from slotwise.formats.conflicts import describe_conflict
from slotwise.formats.tables.merging import changes_of
from slotwise.formats.tables.reader import WaitingList
from slotwise.formats.tables.reconciling import Decisions, Reconciler
from slotwise.messages import hospital
from slotwise.messages.mappings import TABLES, Kind
from slotwise.runtime.horizon import Horizon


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

    def __init__(self, files: WaitingList, horizon: Horizon, decisions: Decisions) -> None:
        self._files, self._horizon, self._schedule = files, horizon, horizon.schedule
        self.tallies = {kind: Tally() for kind in TABLES}
        self._restore = decisions.restore
        # Blocks that the files still have, though somebody has cancelled them.
        self.cancelled: list[Block] = []
        # Cases come last, as they may refer to the others.
        self.events = [
            change
            for kind in TABLES
            if kind != "cases"
            for change in (self._capacities() if kind == "resources" else self._records(kind))
        ]
        self.reconciler = None
        if "cases" in files.tables:
            self.reconciler = Reconciler(files, horizon, decisions)
            self.events += self._cases(self.reconciler)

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
            if isinstance(record, Block) and self._stays_cancelled(record):
                self.tallies[kind].unchanged += 1
                continue
            values = record.model_dump(by_alias=True)
            old = known.get(key(values))
            fields = [name for name in values if old and old[name] != values[name]]
            if self.tallies[kind].count(known=old is not None, fields=fields):
                yield Change(kind, self._files.row_numbers.get(record), table.event(**values))

    def _stays_cancelled(self, block: Block) -> bool:
        if not (self._horizon.is_cancelled(block) or self._horizon.is_retired(block)):
            return False
        self.cancelled.append(block)
        if block.block_id in self._restore:
            return False
        table = self._files.tables.get("blocks") or self._files.tables["cases"]
        table.note(self._files.row_numbers.get(block), None, "skipped, as the block was cancelled")
        return True

    def _cases(self, reconciler: Reconciler) -> Iterator[Change]:
        tally = self.tallies["cases"]
        # First, as they free places.
        yield from (Change("cases", row, event) for row, event in reconciler.closings())
        for case in _in_sending_order(self._files.cases):
            row, _ = self._files.rows[case.case_id]
            entry = self._schedule.entries.get(case.case_id)
            if closed := self._horizon.closed.get(case.case_id):
                if not reconciler.reinstates(closed, row):
                    tally.unchanged += 1
                    note = f"skipped, as the case was {closed.outcome} on {closed.on}"
                    self._files.tables["cases"].note(row, None, note)
                    continue
                yield Change("cases", row, hospital.CaseReinstated(case_id=case.case_id))
                entry = Entry(case=closed.case, cause=Cause.REINSTATED)
            if entry is None:
                tally.new += 1
                given = case.model_dump(exclude_defaults=True)
                yield Change("cases", row, hospital.CaseSet(**given))
                continue
            changes = changes_of(reconciler.compare(case, entry, row))
            tally.count(known=True, fields=[*changes, *["status"] * bool(closed)])
            if changes:
                yield Change("cases", row, hospital.CaseChanged(case_id=case.case_id, **changes))

    @property
    def may_move_anyone(self) -> bool:
        """New cases take only what is free, and an empty list has nothing to lose."""
        others = any(not isinstance(event, hospital.CaseSet) for _, _, event in self.events)
        return bool(self._schedule.entries) and others

    @property
    def books_anyone(self) -> bool:
        return any(case.booked_block for case in self._files.cases)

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
