"""What is kept of an event so that it can be undone."""

import datetime as dt
from typing import Self

from slotwise.domain.closures import Closure
from slotwise.domain.entry import Booking, ClosedCase, Entry, Placement
from slotwise.domain.outcomes import Spot, Task
from slotwise.domain.records import Block, ListedCase
from slotwise.domain.revisions import revision_of
from slotwise.domain.values import Record


class Mark(Record):
    """How an event left a case, apart from what planning and time may do to it."""

    details: int
    booking: Booking | None
    outcome: str | None
    answers: str

    @classmethod
    def of(cls, record: Entry | ClosedCase) -> Self:
        entry, outcome = record, None
        if isinstance(entry, ClosedCase):
            outcome = f"{entry.outcome} {entry.is_assumed} {entry.reason} {entry.actual_minutes}"
            entry = entry.as_entry()
        agreed = entry.offer.offer_id if entry.offer and entry.offer.accepted else None
        answers = (*entry.declined, "/", *entry.vetoed, entry.postponements, entry.missed, agreed)
        return cls(
            details=revision_of(entry.case.as_given(), {"revision", "corrections"}),
            booking=entry.booking,
            outcome=outcome,
            answers=" ".join(map(str, answers)),
        )


class Snapshot(Record):
    """One case before the event, and the marks by which to tell what has happened since."""

    # If it was closed, this is how it would stand were it open.
    entry: Entry
    closed: ClosedCase | None = None
    booked: Spot | None = None
    task: Task | None = None
    left: Mark
    left_task: bool = False
    ended_offer: bool = False

    def names(self, case_id: str) -> bool:
        entry = self.entry
        partners = entry.offer.partners if entry.offer else ()
        return case_id in (entry.case_id, entry.case.after, *partners)


class Deed(Record):
    event_type: str
    # `Permission`, as a number.
    permission: int
    at: dt.datetime
    on: dt.date
    case_id: str | None = None
    cases: tuple[Snapshot, ...] = ()
    # As it was, and the revision in which it was left unless it was cancelled.
    block: Block | None = None
    left_block: int | None = None
    # The same of a closure that it set.
    closure: Closure | None = None
    left_closure: Closure | None = None
    # What it added to the day's history, by field, and the keys of the edits that it logged.
    counted: dict[str, tuple[int, ...]] = {}
    edits: tuple[str, ...] = ()
    # Why it cannot be undone, whatever else happens.
    final: str | None = None


class KeptPlace(Record):
    """A place that a person has just freed. It is not offered on while they may still undo that."""

    case: ListedCase
    place: Placement
    event_id: str
    until: dt.datetime
    # The cases that a plan would have offered it.
    wanted_by: tuple[str, ...] = ()
