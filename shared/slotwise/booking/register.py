"""The health records of one list's open cases."""

import datetime as dt
from collections.abc import Mapping
from typing import Any, Self

from slotwise.domain import health
from slotwise.domain.catalogue import MAX_PROCEDURES, Catalogue, key_of
from slotwise.domain.errors import Rejected
from slotwise.domain.records import MAX_LINKED_CASES, ListedCase, Procedure
from slotwise.domain.settings import ListSettings
from slotwise.domain.values import EPOCH, MAX_UNAVAILABLE_SPANS, Record, merge_spans
from slotwise.messages import hospital
from slotwise.messages.envelope import Payload
from slotwise.messages.inputs import CaseAmended, CaseRecorded, ListRecorded
from slotwise.runtime.handlers import ListState
from slotwise.runtime.horizon import Horizon
from slotwise.runtime.ports import Changes

MAX_OPEN_CASES = 200_000
_NOTICE_SETTINGS = {"horizon_days", "min_notice_days", "notice_days"}


class _Count(Record):
    listed: int = 0


class _Clock(Record):
    now: dt.datetime = EPOCH


class Register(ListState):
    def __init__(self) -> None:
        super().__init__()
        self.settings = self.cell("settings", ListSettings())
        self.clock = self.cell("clock", _Clock())
        self._cases = self.table("case", ListedCase)
        self._count = self.cell("count", _Count())
        self._procedures = self.table("procedure", Procedure)
        self._catalogue: Catalogue | None = None
        self._followers: dict[str, str] = {}

    @classmethod
    def behind(cls, horizon: Horizon) -> Self:
        """The register as it stands when consent has caught up with it."""
        register, cases = cls(), {key: e.case for key, e in horizon.schedule.entries.items()}
        register.settings.update(**dict(horizon.schedule.settings))
        register.clock.update(now=horizon.clock.value.now)
        register._cases.fill(cases)
        register._procedures.fill(horizon.procedures)
        register._count.update(listed=max([case.serial for case in cases.values()], default=-1) + 1)
        register._reindex()
        return register

    def load(self, records: Changes) -> None:
        super().load(records)
        self._reindex()

    @property
    def catalogue(self) -> Catalogue:
        self._catalogue = self._catalogue or Catalogue(self._procedures.values())
        return self._catalogue

    def _reindex(self) -> None:
        self._catalogue = None
        self._followers = {case.after: case.case_id for case in self._cases.values() if case.after}

    def apply(self, event: Payload) -> list[Payload]:
        """What consent is to be told. The last item answers for the event itself."""
        settings, now = self.settings.value, self.clock.value.now
        today = settings.date_of(now)
        match event:
            case hospital.ListConfigured():
                targets = settings.target_days | event.target_days
                given = event.given() | {"target_days": targets}
                if self.edition >= 2 and given.keys() & _NOTICE_SETTINGS:
                    settings.model_copy(update=given).check_notice()
                self.settings.update(**given)
                changed = self.settings.value
                amended = self._reconfigure(settings, changed)
                return [*amended, ListRecorded(settings=changed, now=now)]
            case hospital.ClockTicked():
                self.clock.update(now=max(now, event.now))
            case hospital.CaseListed() | hospital.CaseSet() if event.case_id not in self._cases:
                if len(self._cases) >= MAX_OPEN_CASES:
                    raise Rejected(f"a list holds at most {MAX_OPEN_CASES:,} open cases")
                case = health.admit(
                    event, settings, today, self._count.value.listed, self.catalogue
                )
                self._store(case)
                self._count.update(listed=case.serial + 1)
                books = case.booked_block is not None
                return [CaseRecorded(event_type=event.TYPE, case=case, is_new=True, books=books)]
            case hospital.CaseListed():
                raise Rejected("this case is listed already; send case.changed to change it")
            case hospital.CaseSet() | hospital.CaseChanged():
                return [self._amend(event, event.given(), settings, today)]
            case hospital.CaseUnavailable():
                spans = merge_spans(self._open(event.case_id).unavailable + event.dates)
                if len(spans) > MAX_UNAVAILABLE_SPANS:
                    raise Rejected(f"a case has at most {MAX_UNAVAILABLE_SPANS} unavailable ranges")
                return [self._amend(event, {"unavailable": spans}, settings, today)]
            case hospital.CaseWithdrawn() | hospital.CaseCompleted():
                self._drop(event.case_id)
            case hospital.CaseErased():
                self._drop(event.case_id)
                if follower := self._followers.get(event.case_id):
                    return [CaseAmended(case=self._revise(follower, after=None)), event]
            case hospital.PatientMerged():
                return [*self._merge(event), event]
            case hospital.ProcedureSet():
                return [*self._set_procedure(Procedure(**dict(event))), event]
            case hospital.ProcedureRemoved():
                if self._procedures.pop(key_of(event.procedure), None) is None:
                    raise Rejected("there is no such procedure")
                self._catalogue = None
        return [event]

    def close(self, closed: hospital.CaseClosed) -> None:
        # A case listed again under the same id has another serial.
        if (case := self._cases.get(closed.case_id)) and case.serial == closed.serial:
            self._drop(closed.case_id)

    def _reconfigure(self, old: ListSettings, new: ListSettings) -> list[Payload]:
        if old.unavailability_stops_clock == new.unavailability_stops_clock:
            return []
        return [
            CaseAmended(case=self._revise(case_id, due=due))
            for case_id, case in sorted(self._cases.items())
            if (due := health.with_clock_stops(case, new).due) != case.due
        ]

    def _set_procedure(self, procedure: Procedure) -> list[Payload]:
        key = key_of(procedure.procedure)
        if key not in self._procedures and len(self._procedures) >= MAX_PROCEDURES:
            raise Rejected(f"a catalogue holds at most {MAX_PROCEDURES:,} procedures")
        self._procedures[key], self._catalogue = procedure, None
        names = {key, key_of(procedure.name or key)}
        named = [c for c in self._cases.values() if c.procedure and key_of(c.procedure) in names]
        return [
            CaseAmended(case=self._renew(completed))
            for case in sorted(named, key=lambda case: case.turn)
            if (completed := self.catalogue.complete(case)) != case
        ]

    def _open(self, case_id: str) -> ListedCase:
        if case_id not in self._cases:
            raise Rejected("there is no such open case")
        return self._cases[case_id]

    def _amend(
        self,
        event: hospital.AboutCase,
        changes: Mapping[str, Any],
        settings: ListSettings,
        today: dt.date,
    ) -> CaseRecorded:
        before = self._open(event.case_id)
        if changes.get("booked_block", before.booked_block) != before.booked_block:
            changes = {"booked_start": None, **changes}
        case = health.amend(before, changes, settings, today, self.catalogue)
        self._store(case)
        # A file imported again repeats a booking that may since have been moved, with consent.
        repeats = isinstance(event, hospital.CaseSet) and (
            (case.booked_block, case.booked_start) == (before.booked_block, before.booked_start)
        )
        books = bool(changes.get("booked_block")) and not repeats
        return CaseRecorded(event_type=event.TYPE, case=case, is_new=False, books=books)

    def _merge(self, event: hospital.PatientMerged) -> list[Payload]:
        keys = (event.patient, event.into)
        cases = sorted(case.case_id for case in self._cases.values() if case.patient in keys)
        if not cases:
            raise Rejected("neither patient has an open case on this list")
        return [CaseAmended(case=self._revise(c, patient=event.into), merged=True) for c in cases]

    def _revise(self, case_id: str, **fields: Any) -> ListedCase:
        return self._renew(self._cases[case_id].model_copy(update=fields))

    def _renew(self, case: ListedCase) -> ListedCase:
        case = case.model_copy(update={"revision": case.revision + 1})
        self._store(case)
        return case

    def _store(self, case: ListedCase) -> None:
        if case.after:
            self._check_link(case.case_id, case.after)
        self._drop(case.case_id)
        self._cases[case.case_id] = case
        if case.after:
            self._followers[case.after] = case.case_id

    def _drop(self, case_id: str) -> None:
        if (case := self._cases.pop(case_id, None)) and case.after:
            del self._followers[case.after]

    def _check_link(self, case_id: str, leader: str) -> None:
        if self._followers.get(leader, case_id) != case_id:
            raise Rejected("another case already follows the case in `after`")
        length = 1
        ahead: str | None = leader
        while ahead:
            if ahead == case_id:
                raise Rejected("`after` would make the case follow itself")
            length += 1
            ahead = self._cases[ahead].after if ahead in self._cases else None
        behind: str | None = case_id
        while behind := self._followers.get(behind or ""):
            length += 1
        if length > MAX_LINKED_CASES:
            raise Rejected(f"at most {MAX_LINKED_CASES} cases can be linked in a row")
