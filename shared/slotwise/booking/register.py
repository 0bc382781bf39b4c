"""The health records of one list's open cases.

Only consent knows whether an undo or a correction holds, so it sends such records back, which
takes time. A change made meanwhile to a missing or older record is applied by consent instead.
"""

import datetime as dt
from collections.abc import Iterator, MutableMapping
from typing import Any, Self, cast

from slotwise.booking import amending
from slotwise.domain import health
from slotwise.domain.catalogue import MAX_PROCEDURES, Catalogue, key_of
from slotwise.domain.entry import Entry
from slotwise.domain.errors import Rejected
from slotwise.domain.records import ListedCase, Procedure
from slotwise.domain.revisions import check_revision, revision_of
from slotwise.domain.settings import ListSettings
from slotwise.domain.values import EPOCH, Record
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
    # It is the time that the list's creator gave on Kafka, and no gateway has ticked since.
    is_hearsay: bool = False


class _Borrowed(MutableMapping[str, ListedCase]):
    """The records within consent's entries. Taking each out would cost more than a preview."""

    def __init__(self, entries: dict[str, Entry]) -> None:
        self._rows: dict[str, Entry | ListedCase] = dict(entries)

    def __getitem__(self, key: str) -> ListedCase:
        row = self._rows[key]
        return row.case.as_given() if type(row) is Entry else cast(ListedCase, row)

    def __setitem__(self, key: str, case: ListedCase) -> None:
        self._rows[key] = case

    def __delitem__(self, key: str) -> None:
        del self._rows[key]

    def __iter__(self) -> Iterator[str]:
        return iter(self._rows)

    def __len__(self) -> int:
        return len(self._rows)


class Register(ListState):
    def __init__(self) -> None:
        super().__init__()
        self.settings = self.cell("settings", ListSettings())
        self.clock = self.cell("clock", _Clock())
        self._cases: MutableMapping[str, ListedCase] = self.table("case", ListedCase)
        self._count = self.cell("count", _Count())
        self._procedures = self.table("procedure", Procedure)
        # Both are made when first needed.
        self._catalogue: Catalogue | None = None
        self._links: dict[str, str] | None = None

    @classmethod
    def behind(cls, horizon: Horizon) -> Self:
        """The register as it stands when consent has caught up with it."""
        register = cls()
        register.settings.update(**dict(horizon.schedule.settings))
        register.clock.update(now=horizon.clock.value.now)
        register._cases = _Borrowed(horizon.schedule.entries)
        register._procedures.fill(horizon.procedures)
        return register

    def load(self, records: Changes) -> None:
        super().load(records)
        self._catalogue = self._links = None

    @property
    def catalogue(self) -> Catalogue:
        self._catalogue = self._catalogue or Catalogue(self._procedures.values())
        return self._catalogue

    @property
    def _followers(self) -> dict[str, str]:
        if self._links is None:
            cases = sorted((c for c in self._cases.values() if c.after), key=lambda c: c.case_id)
            self._links = {case.after or "": case.case_id for case in cases}
        return self._links

    def _next_serial(self) -> int:
        if not self._count.is_set:
            return max((case.serial for case in self._cases.values()), default=-1) + 1
        return self._count.value.listed

    def apply(self, event: Payload) -> list[Payload]:
        """What consent is to be told. The last item answers for the event itself."""
        settings, now = self.settings.value, self.clock.value.now
        today = settings.date_of(now)
        match event:
            case hospital.ListConfigured():
                targets = settings.target_days | event.target_days
                given = event.given() | {"target_days": targets}
                given.pop("expected_revision", None)
                given.pop("apply_targets", None)
                check_revision("a setting", event.expected_revision, revision_of(settings))
                if self.edition >= 2 and given.keys() & _NOTICE_SETTINGS:
                    settings.model_copy(update=given).check_notice()
                self.settings.update(**given)
                changed = self.settings.value
                amended = self._reconfigure(settings, changed, event.apply_targets)
                return [*amended, ListRecorded(settings=changed, now=now)]
            case hospital.ClockTicked():
                self.clock.update(now=max(now, event.now), is_hearsay=False)
            case hospital.ClockCorrected():
                return [*self._set_clock(event.now or now), event]
            case hospital.CaseListed() | hospital.CaseSet() if event.case_id not in self._cases:
                if len(self._cases) >= MAX_OPEN_CASES:
                    raise Rejected(f"a list holds at most {MAX_OPEN_CASES:,} open cases")
                case = health.admit(event, settings, today, self._next_serial(), self.catalogue)
                self._store(case)
                self._count.update(listed=case.serial + 1)
                books = case.booked_block is not None
                return [_recorded(event, case, is_new=True, books=books)]
            case hospital.CaseListed():
                raise Rejected(amending.LISTED_ALREADY)
            case hospital.CaseSet() | hospital.CaseChanged() | hospital.CaseUnavailable():
                return [self._amend(event, settings, today)]
            case hospital.CaseWithdrawn() | hospital.CaseCompleted():
                self._drop(event.case_id)
            case hospital.CaseErased():
                self._drop(event.case_id)
                if follower := self._followers.get(event.case_id):
                    return [self._revise(follower, after=None), event]
            case hospital.PatientMerged():
                return [*self._merge(event), event]
            case hospital.ProcedureSet():
                return [*self._set_procedure(Procedure(**dict(event))), event]
            case hospital.ProcedureRemoved():
                if self._procedures.pop(key_of(event.procedure), None) is None:
                    raise Rejected("there is no such procedure")
                self._catalogue = None
        return [event]

    def correct(self, corrected: hospital.CaseCorrected) -> None:
        self._put(corrected.case)

    def close(self, closed: hospital.CaseClosed) -> None:
        # A case listed again under the same id has another serial.
        if (case := self._cases.get(closed.case_id)) and case.serial == closed.serial:
            self._drop(closed.case_id)

    def _reconfigure(self, old: ListSettings, new: ListSettings, retargets: bool) -> list[Payload]:
        if retargets:
            return [
                self._renew(fresh)
                for _, case in sorted(self._cases.items())
                if (fresh := health.retargeted(case, new)) != case
            ]
        if old.unavailability_stops_clock == new.unavailability_stops_clock:
            return []
        return [
            self._revise(case_id, due=due)
            for case_id, case in sorted(self._cases.items())
            if (due := health.with_clock_stops(case, new).due) != case.due
        ]

    def _set_clock(self, now: dt.datetime) -> list[Payload]:
        settings, clock = self.settings.value, self.clock.value
        if now >= clock.now and not clock.is_hearsay:
            raise Rejected("the list's clock is not ahead")
        self.clock.update(now=now, is_hearsay=False)
        wrong, today = settings.date_of(clock.now), settings.date_of(now)
        return [
            self._renew(fresh)
            for _, case in sorted(self._cases.items())
            if wrong != today and (fresh := health.redated(case, settings, wrong, today)) != case
        ]

    def _set_procedure(self, procedure: Procedure) -> list[Payload]:
        key = key_of(procedure.procedure)
        if key not in self._procedures and len(self._procedures) >= MAX_PROCEDURES:
            raise Rejected(f"a catalogue holds at most {MAX_PROCEDURES:,} procedures")
        self._procedures[key], self._catalogue = procedure, None
        names = {key, key_of(procedure.name or key)}
        named = [c for c in self._cases.values() if c.procedure and key_of(c.procedure) in names]
        return [
            self._renew(completed)
            for case in sorted(named, key=lambda case: case.turn)
            if (completed := self.catalogue.complete(case)) != case
        ]

    def _amend(self, event: amending.Change, settings: ListSettings, today: dt.date) -> Payload:
        before = self._cases.get(event.case_id)
        if before is None and self.edition < 2:
            raise Rejected("there is no such open case")
        if before is None or vars(event).get("expected_revision") not in (None, before.revision):
            return event
        case, books = amending.amend(before, event, settings, today, self.catalogue, self.edition)
        self._store(case)
        return _recorded(event, case, is_new=False, books=books)

    def _merge(self, event: hospital.PatientMerged) -> list[Payload]:
        keys = (event.patient, event.into)
        cases = sorted(case.case_id for case in self._cases.values() if case.patient in keys)
        if not cases:
            raise Rejected("neither patient has an open case on this list")
        return [self._revise(c, merged=True, patient=event.into) for c in cases]

    def _revise(self, case_id: str, *, merged: bool = False, **fields: Any) -> CaseAmended:
        return self._renew(self._cases[case_id].model_copy(update=fields), merged=merged)

    def _renew(self, case: ListedCase, *, merged: bool = False) -> CaseAmended:
        old = self._cases[case.case_id]
        fields = tuple(name for name, value in case if value != getattr(old, name))
        case = case.model_copy(update={"revision": case.revision + 1})
        self._put(case)
        return CaseAmended(case=case, merged=merged, fields=fields)

    def _store(self, case: ListedCase) -> None:
        def leader_of(case_id: str) -> str | None:
            return self._cases[case_id].after if case_id in self._cases else None

        if case.after and (
            fault := amending.link_fault(case.case_id, case.after, leader_of, self._followers)
        ):
            raise Rejected(fault)
        self._put(case)

    def _put(self, case: ListedCase) -> None:
        self._drop(case.case_id)
        self._cases[case.case_id] = case
        if case.after and self._links is not None:
            self._links[case.after] = case.case_id

    def _drop(self, case_id: str) -> None:
        case = self._cases.pop(case_id, None)
        if case and case.after and self._links and self._links.get(case.after) == case_id:
            del self._links[case.after]


def _recorded(event: hospital.AboutCase, case: ListedCase, **flags: Any) -> CaseRecorded:
    is_listing = isinstance(event, hospital.CaseListed)
    sent = {} if is_listing else event.model_dump(mode="json", exclude_unset=True)
    return CaseRecorded(event_type=event.TYPE, case=case, sent=sent, **flags)
