"""The audit trail: who did what, numbered in the order of the log."""

import datetime as dt
from collections import defaultdict
from collections.abc import Iterator
from typing import Literal

from pydantic import Field

from slotwise.domain.values import Record
from slotwise.messages.events import EventStatus
from slotwise.runtime import erasure
from slotwise.runtime.ports import Changes, StateReader
from slotwise.runtime.tables import Tables, parse_row

ACCESS_FOLD = "access"
ENTRIES_KEPT = 100_000
_PAGE = 1000


class AuditEntry(Record):
    number: int = Field(description="Counts from 1 without gaps.")
    time: dt.datetime | None
    actor: str
    action: str = Field(description="An event's type, or something such as `token.created`.")
    status: EventStatus = "applied"
    case_id: str | None = None
    event_id: str | None = None
    detail: str | None = None


class _Span(Record):
    format: Literal[1] = 1
    first: int = 1
    last: int = 0


class Trail:
    """The latest `kept` entries, each stored under its number so that reading needs no copy."""

    def __init__(self, tables: Tables, kept: int = ENTRIES_KEPT) -> None:
        self._kept = kept
        self._span = tables.cell("span", _Span())
        # Erasure rewrites entries, so the oldest written is not always the one to drop.
        self._entries = tables.recent("entry", AuditEntry, kept + 1)
        self._by_case: defaultdict[str, list[int]] = defaultdict(list)

    @property
    def next_number(self) -> int:
        return self._span.value.last + 1

    def index(self, records: Changes) -> None:
        """Call once, with all the saved records."""
        entries = (parse_row(AuditEntry, records[k]) for k in records if k.startswith("entry/"))
        for number, case_id in sorted((e.number, e.case_id) for e in entries if e and e.case_id):
            self._by_case[case_id].append(number)

    def add(self, entry: AuditEntry) -> None:
        self._entries[str(entry.number)] = entry
        if entry.case_id:
            self._by_case[entry.case_id].append(entry.number)
        first = self._span.value.first
        if entry.number - first >= self._kept:
            if case_id := self._entries.pop(str(first)).case_id:
                self._by_case[case_id].pop(0)
                if not self._by_case[case_id]:
                    del self._by_case[case_id]
            first += 1
        self._span.update(first=first, last=entry.number)

    def erase(self, case_id: str) -> None:
        """Who acted, when and how stays. Senders often put the case id in the event's id."""
        blank = {"case_id": None, "event_id": None, "detail": "about a case since erased"}
        for key in map(str, self._by_case.pop(case_id, ())):
            self._entries[key] = self._entries[key].model_copy(update=blank)

    def erase_mentions(self, case_id: str) -> None:
        erasure.scrub(self._entries, case_id)


def read_trail(
    store: StateReader, list_id: str, *, latest_first: bool = True, before: int | None = None
) -> Iterator[AuditEntry]:
    """Reads a page at a time, so stopping early is cheap."""
    (raw,) = store.get(ACCESS_FOLD, list_id, ["span/"])
    span = parse_row(_Span, raw) or _Span()
    numbers = range(span.first, span.last + 1 if before is None else min(before, span.last + 1))
    if latest_first:
        numbers = numbers[::-1]
    for start in range(0, len(numbers), _PAGE):
        keys = [f"entry/{number}" for number in numbers[start : start + _PAGE]]
        for row in store.get(ACCESS_FOLD, list_id, keys):
            if entry := parse_row(AuditEntry, row):
                yield entry
