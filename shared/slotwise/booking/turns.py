"""Who has waited longest among equals, kept current so that no operation searches the list."""

import datetime as dt
from bisect import bisect_left, insort
from collections import defaultdict
from collections.abc import Iterable

from slotwise.domain.entry import HOSPITAL_MISSES, Entry
from slotwise.domain.records import ListedCase

_Equals = tuple[str | None, str | None, int]


def _equals(case: ListedCase) -> _Equals:
    return case.surgeon, None if case.surgeon else case.specialty, case.urgency


def _has_a_claim(entry: Entry) -> bool:
    """A patient who cannot come, or has let a date go, is not passed over by the next."""
    let_go = entry.declined or entry.silences or entry.missed not in (None, *HOSPITAL_MISSES)
    return entry.case.ready and not (entry.awaiting or entry.review or entry.queried or let_go)


class Turns:
    def __init__(self, entries: Iterable[Entry]) -> None:
        self._entries = {entry.case_id: entry for entry in entries if _has_a_claim(entry)}
        self._queues: defaultdict[_Equals, list[tuple[dt.date, str]]] = defaultdict(list)
        for case_id, entry in self._entries.items():
            self._queues[_equals(entry.case)].append((entry.case.listed, case_id))
        for queue in self._queues.values():
            queue.sort()

    def put(self, case_id: str, entry: Entry | None) -> None:
        if old := self._entries.pop(case_id, None):
            queue = self._queues[_equals(old.case)]
            del queue[bisect_left(queue, (old.case.listed, case_id))]
        if entry and _has_a_claim(entry):
            self._entries[case_id] = entry
            insort(self._queues[_equals(entry.case)], (entry.case.listed, case_id))

    def is_in_turn(self, case: ListedCase, date: dt.date) -> bool:
        """Whether an operation on this date leaves nobody who was listed earlier for later."""
        for listed, case_id in self._queues.get(_equals(case), ()):
            if listed >= case.listed:
                break
            other = self._entries[case_id]
            is_away = any(first <= date <= last for first, last in other.case.unavailable)
            can_come = not is_away and (other.case.earliest or date) <= date
            if can_come and (other.booked_on or dt.date.max) > date:
                return False
        return True
