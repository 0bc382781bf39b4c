"""What HL7 v2 and FHIR have in common: an order, a booking or an answer becomes our events."""

import datetime as dt
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Literal, NamedTuple

from slotwise.domain.catalogue import Catalogue, key_of
from slotwise.domain.entry import ClosedCase, Entry
from slotwise.domain.errors import InputError
from slotwise.domain.records import Case, Procedure
from slotwise.domain.schedule import Schedule
from slotwise.domain.values import DAY
from slotwise.formats.memory import Memory
from slotwise.messages import hospital
from slotwise.messages.feeds import DoubtfulOrder, Notes, Source, Stamp
from slotwise.messages.profiles import Profile
from slotwise.runtime.tables import Tables

Reason = Literal[
    "structure", "required", "value", "code", "unsupported", "processing", "unknown", "conflict",
    "version", "unavailable",
]  # fmt: skip
_STAMPS_KEPT = 30


class Refusal(InputError):
    """A message cannot be used. The cause quotes codes and case ids, never personal details."""

    def __init__(self, reason: Reason, cause: str, where: str = "") -> None:
        super().__init__(f"{where}: {cause}" if where else cause)
        self.reason, self.where = reason, where


class Written(NamedTuple):
    """Who wrote a message, and between which instants: a time is only so exact."""

    sender: str
    earliest: dt.datetime
    latest: dt.datetime


@dataclass
class Translation:
    """One message's events, notes and warnings, as they gather. The list is only read."""

    schedule: Schedule
    closed: Mapping[str, ClosedCase]
    profile: Profile
    # Hides a patient's number, or a reference to their record, behind an opaque key.
    patient_key: Callable[[str], str]
    procedures: Mapping[str, Procedure] = field(default_factory=dict)
    memory: Memory = field(default_factory=lambda: Memory(Tables()))
    written: Written | None = None
    events: list[hospital.HospitalEvent] = field(default_factory=list)
    notes: Notes = field(default_factory=Notes)
    # What to remember even if the message is refused.
    lasting_notes: Notes = field(default_factory=Notes)
    warnings: list[str] = field(default_factory=list)
    # Closed cases that one of the events so far puts back on the list.
    reopened: set[str] = field(default_factory=set)

    def warn(self, text: str) -> None:
        if text not in self.warnings:
            self.warnings.append(text)

    def entry(self, case_id: str, where: str) -> Entry:
        self.refuse_closed(case_id, where)
        if (entry := self.schedule.entries.get(case_id)) is None:
            raise Refusal("unknown", f"there is no open case {case_id[:128]} on this list", where)
        return entry

    def refuse_closed(self, case_id: str, where: str) -> None:
        # An old order, sent again, must not list a patient who has had their operation.
        if (closed := self.closed.get(case_id)) and case_id not in self.reopened:
            raise Refusal("conflict", f"case {case_id} was {closed.outcome} on {closed.on}", where)

    def require_known(self, case_id: str, where: str) -> None:
        if not self.doubtful(case_id):
            self.entry(case_id, where)

    def doubtful(self, case_id: str) -> DoubtfulOrder | None:
        if case_id in self.schedule.entries or case_id in self.closed:
            return None
        return self.notes.orders.get(case_id, self.memory.order(case_id))

    def revise_doubtful(self, order: DoubtfulOrder, **fields: Any) -> None:
        case = order.case.model_copy(update=fields)
        self.notes.orders[case.case_id] = order.model_copy(update={"case": case})

    def case(self, case_id: str) -> Case | None:
        """Open, closed or doubtful."""
        held = self.schedule.entries.get(case_id) or self.closed.get(case_id)
        if held:
            return held.case.as_given()
        return found.case if (found := self.doubtful(case_id)) else None

    @cached_property
    def _catalogue(self) -> Catalogue:
        return Catalogue(self.procedures.values())

    def procedure(self, name: str | None) -> Procedure | None:
        return (self.procedures.get(key_of(name)) or self._catalogue.find(name)) if name else None

    def source(self, case_id: str) -> Source:
        return self.notes.sources.get(case_id) or self.memory.sources.get(case_id, Source())

    def remember(self, case_id: str, **fields: Any) -> None:
        source = self.source(case_id)
        if (changed := source.model_copy(update=fields)) != source:
            self.notes.sources[case_id] = changed

    def overtaken(self, case_id: str, *about: str) -> set[str]:
        """Those of these matters on which the sender has written since it wrote this message."""
        found: set[str] = set()
        if (written := self.written) is None:
            return found
        # One message from a clock that was far ahead must not silence all that follow.
        soon = self.schedule.settings.instant(self.schedule.today + 2 * DAY)
        for stamp in self.source(case_id).stamps:
            matters = set(about) & set(stamp.about)
            if not matters or stamp.at <= written.latest or written.latest < soon < stamp.at:
                continue
            if stamp.sender == written.sender:
                found |= matters
            else:
                # Two systems' clocks and zones may differ, so this proves nothing.
                self.warn(f"case {case_id}: another system's message bore a later time than this")
        return found

    def stamp(self, case_id: str, about: Iterable[str]) -> None:
        """This message is now the latest word on these matters."""
        if self.written is None or not (matters := set(about)):
            return
        stamps = [
            stamp.model_copy(update={"about": rest})
            for stamp in self.source(case_id).stamps
            if (rest := tuple(name for name in stamp.about if name not in matters))
        ]
        at = self.written.earliest
        stamps.append(Stamp(sender=self.written.sender, at=at, about=tuple(sorted(matters))))
        self.remember(case_id, stamps=tuple(stamps[-_STAMPS_KEPT:]))

    def stamp_ending(self, case_id: str, matter: str) -> None:
        """A cancellation is remembered even if refused: what it cancels may be yet to arrive."""
        self.stamp(case_id, [matter])
        if case_id in self.notes.sources and len(case_id) <= 128:
            known = self.memory.sources.get(case_id, Source())
            stamps = self.notes.sources[case_id].stamps
            self.lasting_notes.sources[case_id] = known.model_copy(update={"stamps": stamps})


def number_key(patient_key: Callable[[str], str], number: str) -> str:
    """The key of a hospital number, the same from a spreadsheet, HL7 or FHIR."""
    # Spreadsheets drop leading zeros.
    return "n-" + patient_key("".join(number.split()).upper().lstrip("0"))
