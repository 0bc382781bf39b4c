"""`hospital.events`: what the outside world reports. The patient service reads it."""

from typing import Annotated, ClassVar, Literal

from pydantic import Field

from slotwise.domain.entry import MissReason, OverrideReason, WithdrawalReason
from slotwise.domain.filing import Fingerprints, Flag, Word
from slotwise.domain.records import Block, Case, ListedCase, Procedure, Resource, SurgeonDay
from slotwise.domain.settings import ListSettings, TargetDays
from slotwise.domain.values import (
    CaseMinutes,
    ClockTime,
    Count,
    Date,
    Instant,
    Name,
    Spans,
    Urgency,
)
from slotwise.messages.access import Permission
from slotwise.messages.envelope import EventId, Payload

CaseIds = Annotated[tuple[Name, ...], Field(min_length=1, max_length=1000)]
APPLY_TARGETS = "Also work out again the due dates of the listed cases that have theirs by target."
_IF_UNCHANGED = "The `revision` that was read. If it is no longer so, the event is rejected."


class HospitalEvent(Payload):
    """An event that any sender may post."""

    # A new type starts out guarded.
    PERMISSION: ClassVar[Permission] = Permission.COORDINATE
    UNDOABLE: ClassVar[bool] = False

    def permission(self) -> Permission:
        """Override this where it depends on what the event says."""
        return self.PERMISSION


class AboutCase(HospitalEvent):
    case_id: Name


class ListConfigured(ListSettings, Payload):
    """Creates a list, at the event's `time`, or changes the settings that are given."""

    TYPE = "list.configured"
    WORDING = "a change of settings"
    PARTIAL = True

    target_days: TargetDays = Field({}, description="By urgency. One that is left out stays.")
    expected_revision: Count | None = Field(None, description=_IF_UNCHANGED)
    apply_targets: bool = Field(False, description=APPLY_TARGETS)


class CaseListed(Case, AboutCase):
    """A patient joins the list."""

    TYPE = "case.listed"
    WORDING = "a new case"
    UNDOABLE = True
    PERMISSION = Permission.REPORT


class _ChangesCase(Case, AboutCase):
    PARTIAL = True

    def permission(self) -> Permission:
        # A case may arrive pinned, but changing a pin is a decision.
        return Permission.COORDINATE if "pinned" in self.model_fields_set else Permission.REPORT


class CaseSet(_ChangesCase):
    """Lists the case, or changes the given fields if it is listed already. Imports use this."""

    TYPE = "case.set"
    WORDING = "a new or changed case"
    UNDOABLE = True


class CaseChanged(_ChangesCase):
    """A change of health or of any other field. Fields left out stay as they are."""

    TYPE = "case.changed"
    WORDING = "a change to a case"
    UNDOABLE = True

    # The default only makes the field optional: `given()` never holds it.
    urgency: Urgency = Field(default_factory=lambda: 1)
    expected_revision: Count | None = Field(None, description=_IF_UNCHANGED)


class CaseUnavailable(AboutCase):
    """Adds to the dates on which the patient cannot come."""

    TYPE = "case.unavailable"
    WORDING = "a change to a case"
    UNDOABLE = True
    PERMISSION = Permission.REPORT

    dates: Spans


class CaseWithdrawn(AboutCase):
    TYPE = "case.withdrawn"
    WORDING = "a case leaving the list"
    UNDOABLE = True
    PERMISSION = Permission.REPORT

    reason: WithdrawalReason | None = None


class CaseCompleted(AboutCase):
    """The operation was done. It also confirms a completion that was only assumed."""

    TYPE = "case.completed"
    WORDING = "a case leaving the list"
    UNDOABLE = True
    PERMISSION = Permission.REPORT

    actual_minutes: CaseMinutes | None = None


class CaseMissed(AboutCase):
    """The operation did not happen on its day. The case waits again, and keeps its turn."""

    TYPE = "case.missed"
    WORDING = "an operation that did not happen"
    UNDOABLE = True
    PERMISSION = Permission.REPORT

    reason: MissReason


class CaseReinstated(AboutCase):
    """A closed case waits again, with its record, its wait and its history."""

    TYPE = "case.reinstated"
    WORDING = "a reinstated case"
    UNDOABLE = True
    PERMISSION = Permission.REPORT


class CaseTold(AboutCase):
    """The patient knows of the change to their booking."""

    TYPE = "case.told"
    PERMISSION = Permission.REPORT
    WORDING = "a patient being told"

    change_id: EventId | None = Field(
        None, description="From `/to-tell`. If a later change has come, the event is rejected."
    )


class CallUnanswered(AboutCase):
    """Someone rang the patient, and got no answer."""

    TYPE = "call.unanswered"
    WORDING = "an unanswered call"
    PERMISSION = Permission.REPORT


class DateReleased(AboutCase):
    """A date that was declined or ruled out may be offered to the case again."""

    TYPE = "date.released"
    WORDING = "a released date"
    UNDOABLE = True

    date: Date


class EventUndone(HospitalEvent):
    """Puts back what an event changed. It needs the role that the event needed."""

    TYPE = "event.undone"
    WORDING = "an undo"
    PERMISSION = Permission.REPORT

    event_id: EventId


class PlacesKept(HospitalEvent):
    """What the event freed is not offered on for two minutes. `?keep_places=true` sends it."""

    TYPE = "places.kept"
    WORDING = "the passing of time"
    PERMISSION = Permission.REPORT

    event_id: EventId


class CaseErased(AboutCase):
    """Removes a case, open or closed, from everything that is stored about the list."""

    TYPE = "case.erased"
    WORDING = "a case leaving the list"
    PERMISSION = Permission.ADMINISTER


class CaseReviewed(AboutCase):
    """A person has looked at the case: it is planned again, with its counts back at zero."""

    TYPE = "case.reviewed"
    WORDING = "a review"


class CaseChecked(AboutCase):
    """A person has found the case to be right, so these doubts leave the work queue."""

    TYPE = "case.checked"
    WORDING = "a check of a case"
    PERMISSION = Permission.REPORT

    doubts: tuple[Word, ...] = Field(max_length=20, description="Their fingerprints.")


class FileRead(HospitalEvent):
    """What an import said of open cases, for the next to be compared with. Imports send this."""

    TYPE = "file.read"
    WORDING = "an import"
    PERMISSION = Permission.REPORT

    said: dict[Name, Fingerprints] = Field({}, max_length=1000)
    flags: dict[Name, Flag | None] = Field({}, max_length=1000)


class PatientMerged(HospitalEvent):
    """Two patient records turn out to be one. All their cases and dates stay."""

    TYPE = "patient.merged"
    WORDING = "a merge of patient records"
    PERMISSION = Permission.REPORT

    patient: Name
    into: Name


class BlockSet(Block, HospitalEvent):
    """Adds a block, or replaces the one with this id."""

    TYPE = "block.set"
    WORDING = "a new or changed block"
    UNDOABLE = True
    PERMISSION = Permission.REPORT
    DETAIL = "block {block_id}"

    expected_revision: Count | None = Field(None, description=_IF_UNCHANGED)


class BlockCancelled(HospitalEvent):
    TYPE = "block.cancelled"
    WORDING = "a cancelled block"
    UNDOABLE = True
    PERMISSION = Permission.REPORT
    DETAIL = "block {block_id}"

    block_id: Name


class SurgeonSet(SurgeonDay, HospitalEvent):
    TYPE = "surgeon.set"
    WORDING = "a change to a surgeon's minutes"
    PERMISSION = Permission.REPORT


class ResourceSet(Resource, HospitalEvent):
    """Sets a resource's capacity on these dates, whatever earlier records said of them."""

    TYPE = "resource.set"
    WORDING = "a change to a resource"
    PERMISSION = Permission.REPORT
    DETAIL = "{resource}, capacity {capacity}"


class ProcedureSet(Procedure, HospitalEvent):
    """Adds a procedure to the catalogue, or replaces it. Cases that rely on it follow."""

    TYPE = "procedure.set"
    WORDING = "a change to the catalogue"
    PERMISSION = Permission.REPORT


class ProcedureRemoved(HospitalEvent):
    """Cases keep the minutes and needs that it gave them."""

    TYPE = "procedure.removed"
    WORDING = "a change to the catalogue"
    PERMISSION = Permission.REPORT

    procedure: Name


class OfferAccepted(AboutCase):
    TYPE = "offer.accepted"
    WORDING = "an accepted offer"
    UNDOABLE = True
    PERMISSION = Permission.REPORT

    offer_id: Name


class OfferDeclined(AboutCase):
    TYPE = "offer.declined"
    WORDING = "a declined offer"
    UNDOABLE = True
    PERMISSION = Permission.REPORT

    offer_id: Name


class BookingOverridden(AboutCase):
    """A coordinator books a case without an offer. It cannot overbook."""

    TYPE = "booking.overridden"
    WORDING = "an override"
    UNDOABLE = True
    DETAIL = "block {block_id}, reason {reason}"

    block_id: Name
    start: ClockTime | None = None
    reason: OverrideReason

    def permission(self) -> Permission:
        return Permission.REPORT if self.reason == "imported" else Permission.COORDINATE


class BookingCancelled(AboutCase):
    """The booking is given up, and the case stays listed for another date."""

    TYPE = "booking.cancelled"
    WORDING = "a cancelled booking"
    UNDOABLE = True
    PERMISSION = Permission.REPORT
    DETAIL = "by the {by}"

    by: Literal["patient", "hospital"]
    date: Date | None = Field(None, description="It is rejected unless the booking is on this.")


class DraftApproved(HospitalEvent):
    """Offers the draft's moves. Any that a later draft has changed stay pending."""

    TYPE = "draft.approved"
    WORDING = "an approved draft"
    DETAIL = "{draft_id}"

    draft_id: Name
    only: CaseIds | None = Field(None, description="Just the moves of these cases.")
    edits: dict[Name, Name] = Field(
        {}, max_length=1000, description="By case, a block to offer instead."
    )


class DraftRejected(HospitalEvent):
    """Discards the draft. The next change to the list brings a new one."""

    TYPE = "draft.rejected"
    WORDING = "a rejected draft"
    DETAIL = "{draft_id}"

    draft_id: Name
    only: CaseIds | None = Field(
        None, description="Just these cases' moves. They are planned again, for other dates."
    )


class PlanRequested(HospitalEvent):
    """Plans the list again although nothing has changed."""

    TYPE = "plan.requested"
    WORDING = "a request to plan again"
    PERMISSION = Permission.REPORT


class ClockTicked(HospitalEvent):
    """Time passes. Accepted from outside only under a manual clock."""

    TYPE = "clock.ticked"
    WORDING = "the passing of time"
    PERMISSION = Permission.ADMINISTER

    now: Instant


class ClockCorrected(HospitalEvent):
    """Sets a clock that is ahead back to the gateway's time. It is taken only through the API."""

    TYPE = "clock.corrected"
    WORDING = "a correction of the clock"
    PERMISSION = Permission.ADMINISTER

    now: Instant | None = Field(None, description="Leave it out, as Slotwise fills it in.")


class CaseClosed(Payload):
    """From consent, which alone sees a booked date pass: the health record can go."""

    TYPE = "case.closed"

    case_id: str
    serial: int


class CaseCorrected(Payload):
    """From consent, which alone knows whether an undo or a correction holds: the record now."""

    TYPE = "case.corrected"

    case: ListedCase
