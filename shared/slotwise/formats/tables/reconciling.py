"""A file of cases against the live list: what differs, and what only a person may decide."""

from collections import defaultdict
from dataclasses import dataclass, field
from itertools import islice
from typing import Literal, NamedTuple

from pydantic import Field

from slotwise.domain.entry import ClosedCase, Entry
from slotwise.domain.filing import FLAG_TEXTS, Filed, Flag, fingerprint
from slotwise.domain.names import id_key
from slotwise.domain.records import Case
from slotwise.domain.values import Name, Record
from slotwise.formats.tables.merging import Difference, Merge, Side
from slotwise.formats.tables.reader import WaitingList
from slotwise.messages import hospital
from slotwise.runtime.horizon import Horizon

Verdict = Literal["keep", "withdraw", "complete", "reinstate"]
# So that an event stays well within a message, whatever its ids and columns.
_CASES_PER_EVENT = 250
_MOST_MISSING = 0.25


class Decisions(Record):
    """A person's answers to a preview. One that does not fit its case is ignored."""

    cases: dict[Name, Verdict] = Field({}, description="For missing, removed and closed cases.")
    values: dict[Name, dict[Name, Side]] = Field({}, description="By case and field, whose holds.")
    same_as: dict[Name, Name] = Field({}, description="By an id in the file, the list's own.")
    restore: frozenset[Name] = Field(frozenset(), description="Cancelled blocks to bring back.")
    whole_list: bool | None = Field(None, description="Whether the file has every waiting case.")


class Changed(NamedTuple):
    case_id: str
    row: int
    differences: list[Difference]


class Unsettled(NamedTuple):
    """An open case that the file lacks, or says has left."""

    entry: Entry
    row: int | None
    flag: Flag


class Lookalike(NamedTuple):
    case_id: str
    row: int
    listed_as: str


@dataclass
class Reconciliation:
    changed: list[Changed] = field(default_factory=list)
    missing: list[Unsettled] = field(default_factory=list)
    removed: list[Unsettled] = field(default_factory=list)
    closed: list[tuple[int, ClosedCase]] = field(default_factory=list)
    lookalikes: list[Lookalike] = field(default_factory=list)
    is_partial: bool = False


class Reconciler:
    def __init__(self, files: WaitingList, horizon: Horizon, decisions: Decisions) -> None:
        self._files, self._horizon, self._decisions = files, horizon, decisions
        self._table, self._entries = files.tables["cases"], horizon.schedule.entries
        self._merge = Merge(self._table, horizon.schedule)
        self.found = Reconciliation()
        self._find_missing()
        self._find_lookalikes()
        for case_id, (row, _) in files.closed.items():
            flag = files.standings[row]
            if flag != "waiting" and (entry := self._entries.get(case_id)):
                self.found.removed.append(Unsettled(entry, row, flag))

    def _find_missing(self) -> None:
        files, entries = self._files, self._entries
        absent = [e for c, e in entries.items() if c not in files.rows and c not in files.closed]
        few = max(_MOST_MISSING * len(entries), min(2, len(entries) / 2))
        is_whole = self._decisions.whole_list
        if is_whole is None:
            is_whole = len(absent) <= few
        # A row that could not be read may be anybody's.
        rows_read = len(files.rows) >= len(self._table.rows) and self._table.whole
        self.found.is_partial = not (is_whole and rows_read)
        absent.sort(key=lambda entry: (entry.place is None, entry.case.turn))
        self.found.missing = [Unsettled(entry, None, "missing") for entry in absent]

    def _find_lookalikes(self) -> None:
        absent = defaultdict(list)
        for entry, _, _ in self.found.missing:
            absent[id_key(entry.case_id)].append(entry.case_id)
        rows = self._files.rows | self._files.closed if absent else {}
        for case_id, (row, _) in rows.items():
            is_new = case_id not in self._entries and case_id not in self._horizon.closed
            if is_new and len(alike := absent.get(id_key(case_id), [])) == 1:
                self.found.lookalikes.append(Lookalike(case_id, row, alike.pop()))

    def _last_said(self, case_id: str) -> dict[str, str]:
        return self._horizon.filed.get(case_id, Filed()).said

    def compare(self, case: Case, entry: Entry, row: int) -> list[Difference]:
        sides = self._decisions.values.get(case.case_id, {})
        differences = self._merge.differences(
            case, entry, row, self._last_said(case.case_id), sides
        )
        if differences:
            self.found.changed.append(Changed(case.case_id, row, differences))
        return differences

    def reinstates(self, closed: ClosedCase, row: int) -> bool:
        self.found.closed.append((row, closed))
        return self._decisions.cases.get(closed.case.case_id) == "reinstate"

    def closings(self) -> list[tuple[int | None, hospital.HospitalEvent]]:
        """Only those that a person has asked for, case by case."""
        events = {"withdraw": hospital.CaseWithdrawn, "complete": hospital.CaseCompleted}
        return [
            (row, event(case_id=entry.case_id))
            for entry, row, _ in (*self.found.missing, *self.found.removed)
            if (event := events.get(self._decisions.cases.get(entry.case_id, "")))
        ]

    def records(self) -> list[hospital.FileRead | hospital.CaseChecked]:
        """What the list is to remember once the changes are applied, if it is news."""
        cases, said = self._files.cases, {}
        for case in cases:
            last = self._last_said(case.case_id)
            now = last | self._merge.said(case, self._files.rows[case.case_id][0])
            is_back = self._decisions.cases.get(case.case_id) == "reinstate"
            if now != last and (is_back or case.case_id not in self._horizon.closed):
                said[case.case_id] = now
        flags, events = self._flags(cases), []
        ids = iter(sorted({*said, *flags}))
        while part := list(islice(ids, _CASES_PER_EVENT)):
            events.append(
                hospital.FileRead(
                    said={case_id: said[case_id] for case_id in part if case_id in said},
                    flags={case_id: flags[case_id] for case_id in part if case_id in flags},
                )
            )
        kept = [
            hospital.CaseChecked(case_id=entry.case_id, doubts=(fingerprint(FLAG_TEXTS[flag]),))
            for entry, _, flag in (*self.found.missing, *self.found.removed)
            if self._decisions.cases.get(entry.case_id) == "keep"
        ]
        return [*events, *kept]

    def _flags(self, cases: list[Case]) -> dict[str, Flag | None]:
        """What is left undecided waits in the queue. An export has no news of the hospital's."""
        absent = [] if self.found.is_partial or self._table.is_export else self.found.missing
        flags: dict[str, Flag | None] = {
            entry.case_id: flag for entry, _, flag in (*absent, *self.found.removed)
        }
        if self._decisions.whole_list:
            # One that no file has had may be newer than this file.
            filed = (e.case_id for e, _, _ in absent if e.case_id in self._horizon.filed)
            flags.update((case_id, "gone") for case_id in filed)
        held = {case_id: query.flag for case_id, query in self._horizon.queries.items()}
        has_status = bool(self._table.columns.keys() & {"status", "removed"})
        for case in [] if self._table.is_export else cases:
            case_id, (row, _) = case.case_id, self._files.rows[case.case_id]
            is_new = case_id not in self._entries or held.get(case_id) == "hidden"
            if row in self._files.standings:
                flags[case_id] = "unclear"
            elif is_new and row in self._table.hidden:
                flags[case_id] = "hidden"
            elif case_id in held and (has_status or held[case_id] in ("missing", "gone", "hidden")):
                flags[case_id] = None
        return {case_id: flag for case_id, flag in flags.items() if flag != held.get(case_id)}
