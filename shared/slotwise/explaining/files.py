"""What is stored about each case's decisions. The explanation service writes it."""

import datetime as dt
from collections.abc import Mapping
from typing import Literal, NamedTuple

from slotwise.domain.decision import Decision
from slotwise.domain.entry import Entry, Placement
from slotwise.domain.values import Record
from slotwise.domain.vocabulary import Cause, Rule
from slotwise.explaining.changes import Change
from slotwise.messages.access import AccessNoted, ActionNoted
from slotwise.messages.envelope import Origin, payload_types
from slotwise.messages.events import CaseEvent, CaseForgotten
from slotwise.runtime.ports import StateReader
from slotwise.runtime.tables import parse_row

FILES_FOLD = "explanation"
WORDINGS_FOLD = "explanation-wordings"
FILED_TYPES = frozenset(
    name
    for name, payload in payload_types().items()
    if issubclass(payload, CaseEvent | CaseForgotten | ActionNoted | AccessNoted)
)
# In the file itself. Earlier ones are stored singly, so that no write grows with the history.
MOMENTS_KEPT = 20
# Besides those behind the case's present offer, booking and drafted move.
DECISIONS_KEPT = 3
CLOSED_FILES_KEPT = 1000
WORDINGS_KEPT = 2000

MomentKind = Literal[
    "listed",
    "changed",
    "unplaced",
    "referred",
    "drafted",
    "dropped",
    "offered",
    "agreed",
    "offer_closed",
    "booked",
    "overridden",
    "retimed",
    "released",
    "completed",
    "withdrawn",
    "assumed",
    "awaiting",
    "missed",
    "reopened",
    "restored",
    "told",
    "called",
    "date_released",
    "refused",
    "noted",
]
# Nothing happened to the case, so these are in its record but not in its history.
FOR_AUDITORS = ("refused", "noted")


class Moment(Record):
    """One line of a case's history. It names no other case."""

    kind: MomentKind
    on: dt.date
    at: dt.datetime | None = None
    actor: str = ""
    cause: Cause | None = None
    rule: Rule | None = None
    date: dt.date | None = None
    previous_date: dt.date | None = None
    draft_id: str | None = None
    changed: tuple[str, ...] = ()
    # Before and after, where it changed.
    urgency: tuple[int, int] | None = None
    # What it became, where it changed.
    pinned: bool | None = None
    # Why it was missed or withdrawn.
    reason: str | None = None
    # Of the event from outside that caused it.
    event_id: str | None = None
    # That event's type, and what the audit trail says of it.
    action: str | None = None
    detail: str | None = None
    changes: tuple[Change, ...] = ()


class Shelved(Record):
    """What stays of a closed case's file for as long as the list keeps the case."""

    format: Literal[1] = 1
    moments: tuple[Moment, ...]
    moments_omitted: int


class History(NamedTuple):
    # Oldest first.
    moments: list[Moment]
    # The first release kept only the last twenty.
    omitted: int


class Grounds(Record):
    """A planner's decision about one case, and what it was an answer to."""

    format: Literal[1] = 1
    on: dt.date
    decision: Decision
    cause: Cause
    draft_id: str | None = None
    # Null for a case that was left without a date.
    to: Placement | None = None
    booked: Placement | None = None
    triggers: tuple[str, ...] = ()
    approved_by: str | None = None
    urgency: tuple[int, int] | None = None


class CaseFile(Record):
    format: Literal[1] = 1
    entry: Entry
    # `Progress.events` when it was last written.
    sequence: int = 0
    # Numbers of `Grounds`, which are stored apart because they are large and never change.
    grounds: tuple[int, ...] = ()
    offer: int | None = None
    booking: int | None = None
    drafted: int | None = None
    unplaced: int | None = None
    # These outlast `moments`, for as long as they bear on where the case stands.
    lost_booking: Moment | None = None
    closed_offer: Moment | None = None
    last_booked: Moment | None = None
    retimed: Moment | None = None
    urgency_change: tuple[int, int] | None = None
    moments: tuple[Moment, ...] = ()
    moments_omitted: int = 0
    # Of its booking, when that was last announced.
    room: str | None = None

    def caught_up_to(self, entry: Entry) -> "CaseFile":
        """The file for a state that its events have not led to, with only what must still hold."""
        numbers = {
            held.offer_id: number
            for held, number in ((self.entry.offer, self.offer), (self.entry.booking, self.booking))
            if held and held.offer_id
        }
        return CaseFile(
            entry=entry,
            grounds=self.grounds,
            offer=numbers.get(entry.offer.offer_id) if entry.offer else None,
            booking=numbers.get(entry.booking.offer_id or "") if entry.booking else None,
            moments=self.moments,
            moments_omitted=self.moments_omitted,
        )


class Progress(Record):
    """How far the files have come through `schedule.events`."""

    events: int = 0
    origin: Origin | None = None


class Wording(Record):
    """A model's text that passed the check, with its placeholders unfilled. Null if none did."""

    format: Literal[1] = 1
    text: str | None
    model: str | None = None


def read_file(store: StateReader, list_id: str, case_id: str) -> tuple[CaseFile | None, bool]:
    """The case's file, and whether it is open."""
    opened, closed = store.get(FILES_FOLD, list_id, [f"open/{case_id}", f"closed/{case_id}"])
    return parse_row(CaseFile, opened or closed), opened is not None


def earlier_key(case_id: str, index: int) -> str:
    return f"{index}/{case_id}"


def read_record(store: StateReader, list_id: str, case_id: str) -> History:
    """All that was done or tried about the case. It is empty if the case is unknown."""
    keys = [f"{table}/{case_id}" for table in ("open", "closed", "shelved")]
    opened, closed, shelved = store.get(FILES_FOLD, list_id, keys)
    if not (file := parse_row(CaseFile, opened or closed) or parse_row(Shelved, shelved)):
        return History([], 0)
    keys = [f"earlier/{earlier_key(case_id, index)}" for index in range(file.moments_omitted)]
    rows = store.get(FILES_FOLD, list_id, keys) if keys else []
    earlier = [moment for row in rows if (moment := parse_row(Moment, row))]
    return History([*earlier, *file.moments], file.moments_omitted - len(earlier))


def read_history(store: StateReader, list_id: str, case_id: str) -> History:
    """All that has happened to the case."""
    moments, omitted = read_record(store, list_id, case_id)
    return History([moment for moment in moments if moment.kind not in FOR_AUDITORS], omitted)


def read_grounds(store: StateReader, list_id: str, file: CaseFile) -> Mapping[int, Grounds] | None:
    """All that the file refers to, oldest first. None if the file has moved on since."""
    keys = [f"grounds/{number}" for number in file.grounds]
    rows = store.get(FILES_FOLD, list_id, keys) if keys else []
    found = {
        n: g for n, row in zip(file.grounds, rows, strict=True) if (g := parse_row(Grounds, row))
    }
    return found if len(found) == len(keys) else None


def read_progress(store: StateReader, list_id: str) -> Progress:
    (raw,) = store.get(FILES_FOLD, list_id, ["progress/"])
    return parse_row(Progress, raw) or Progress()


def read_wording(store: StateReader, list_id: str, key: str) -> Wording | None:
    return parse_row(Wording, store.get(WORDINGS_FOLD, list_id, [f"wording/{key}"])[0])


def read_refusal(store: StateReader, list_id: str, request_id: str) -> Wording | None:
    """The answer to a request for which no model's text will come."""
    return parse_row(Wording, store.get(WORDINGS_FOLD, list_id, [f"refusal/{request_id}"])[0])
