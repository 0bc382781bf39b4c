"""What HL7 v2 and FHIR have in common: an order, a booking or an answer becomes our events."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any, Literal

from pydantic import ValidationError

from slotwise.domain.entry import ClosedCase, Entry, Outcome
from slotwise.domain.errors import InputError, describe
from slotwise.domain.records import Case
from slotwise.domain.schedule import Schedule
from slotwise.messages import hospital
from slotwise.messages.profiles import Profile

Reason = Literal[
    "structure", "required", "value", "code", "unsupported", "unknown", "conflict", "unavailable"
]


class Refusal(InputError):
    """A message cannot be used. The cause quotes codes and case ids, never personal details."""

    def __init__(self, reason: Reason, cause: str, where: str = "") -> None:
        super().__init__(f"{where}: {cause}" if where else cause)
        self.reason, self.where = reason, where


@dataclass
class Translation:
    """One message's events and warnings, as they gather. The schedule is only read."""

    schedule: Schedule
    closed: Mapping[str, ClosedCase]
    profile: Profile
    # Hides a patient's number, or a reference to their record, behind an opaque key.
    patient_key: Callable[[str], str]
    events: list[hospital.HospitalEvent] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)

    def warn(self, text: str) -> None:
        if text not in self.warnings:
            self.warnings.append(text)

    def entry(self, case_id: str, where: str) -> Entry:
        self._refuse_closed(case_id, where)
        if (entry := self.schedule.entries.get(case_id)) is None:
            raise Refusal("unknown", f"there is no open case {case_id[:128]} on this list", where)
        return entry

    def _refuse_closed(self, case_id: str, where: str) -> None:
        # An old order, sent again, must not list a patient who has had their operation.
        if closed := self.closed.get(case_id):
            raise Refusal("conflict", f"case {case_id} was {closed.outcome} on {closed.on}", where)

    def close_case(self, case_id: str, outcome: Outcome, where: str) -> None:
        if (closed := self.closed.get(case_id)) and closed.outcome == outcome:
            self.warn(f"case {case_id} was {outcome} already")
            return
        self.entry(case_id, where)
        event = hospital.CaseWithdrawn if outcome == "withdrawn" else hospital.CaseCompleted
        self.events.append(event(case_id=case_id))

    def check_patient(self, case_id: str, patient: str | None, where: str) -> None:
        """Two senders may use one order number. Their patients must never be taken for one."""
        entry = self.schedule.entries.get(case_id)
        known = entry.case.patient if entry else None
        # A key's first letter says what was hashed; a number and a reference cannot be compared.
        if known and patient and known[:2] == patient[:2] and known != patient:
            raise Refusal("conflict", f"case {case_id} belongs to another patient", where)

    def number_key(self, number: str) -> str:
        return number_key(self.patient_key, number)

    def set_case(
        self, case_id: str, fields: dict[str, Any], procedure: str | None, where: str
    ) -> Case:
        """List a case, or change only these fields of an open one. Returns it as it will be."""
        self._refuse_closed(case_id, where)
        entry = self.schedule.entries.get(case_id)
        if entry is None:
            fields = self._defaults(case_id, fields, procedure) | fields
        else:
            # An amendment carries its own date, which must not cost the patient their turn.
            fields = {name: value for name, value in fields.items() if name != "listed"}
            if entry.case.patient:
                fields.pop("patient", None)
        before = entry.case.model_dump(include=set(Case.model_fields)) if entry else {}
        try:
            case = Case(**before | fields | {"case_id": case_id})
        except ValidationError as error:
            raise Refusal("value", describe(error), where) from None
        if fields.get("due") and case.due and case.due < self.schedule.today:
            self.warn(f"case {case_id} was due on {case.due}, so it is overdue already")
        data = case.model_dump(mode="json", include={"case_id", *fields})
        if entry is None:
            self.events.append(hospital.CaseSet(**data))
        elif any(getattr(case, name) != getattr(entry.case, name) for name in fields):
            self.events.append(hospital.CaseChanged(**data))
        return case

    def doubt_procedure(self, case_id: str, why: str) -> None:
        """Only a site knows which of its codes are operations. Until it says, point out doubts."""
        if not self.profile.procedures and case_id not in self.schedule.entries:
            self.warn(f"case {case_id} may be no operation, as {why}; see the profile's procedures")

    def _defaults(
        self, case_id: str, fields: dict[str, Any], procedure: str | None
    ) -> dict[str, Any]:
        profile = self.profile
        if profile.procedures and procedure not in profile.procedures:
            cause = f"procedure {(procedure or '(none)')[:20]} is not one that this list takes"
            raise Refusal("code", cause)
        defaults = profile.defaults.model_dump(exclude_none=True)
        if minutes := profile.procedures.get(procedure or ""):
            defaults["minutes"] = minutes
        if "urgency" not in fields:
            if "urgency" not in defaults:
                raise Refusal("required", f"case {case_id[:128]} needs a priority")
            self.warn(f"case {case_id} has no priority, so it has urgency {defaults['urgency']}")
        return defaults


def number_key(patient_key: Callable[[str], str], number: str) -> str:
    """The key of a hospital number, the same from a spreadsheet, HL7 or FHIR."""
    # Spreadsheets drop leading zeros.
    return "n-" + patient_key("".join(number.split()).upper().lstrip("0"))
