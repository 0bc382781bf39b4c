"""`hospital.events`: what the outside world reports. The patient service reads it."""

from typing import Annotated, Literal

from pydantic import Field

from slotwise.domain.entry import OverrideReason
from slotwise.domain.records import Block, Case, SurgeonDay
from slotwise.domain.settings import ListSettings, TargetDays
from slotwise.domain.values import ClockTime, Instant, Name, Spans, Urgency
from slotwise.messages.envelope import Payload

CaseIds = Annotated[tuple[Name, ...], Field(min_length=1, max_length=1000)]


class HospitalEvent(Payload):
    """An event that any sender may post."""


class AboutCase(HospitalEvent):
    case_id: Name


class ListConfigured(ListSettings, Payload):
    """Creates a list, at the event's `time`, or changes the settings that are given."""

    TYPE = "list.configured"
    PARTIAL = True

    target_days: TargetDays = Field({}, description="By urgency. One that is left out stays.")


class CaseListed(Case, AboutCase):
    """A patient joins the list."""

    TYPE = "case.listed"


class CaseSet(Case, AboutCase):
    """Lists the case, or changes the given fields if it is listed already. Imports use this."""

    TYPE = "case.set"
    PARTIAL = True


class CaseChanged(Case, AboutCase):
    """A change of health or of any other field. Fields left out stay as they are."""

    TYPE = "case.changed"
    PARTIAL = True

    # The default only makes the field optional: `given()` never holds it.
    urgency: Urgency = Field(default_factory=lambda: 1)


class CaseUnavailable(AboutCase):
    """Adds to the dates on which the patient cannot come."""

    TYPE = "case.unavailable"

    dates: Spans


class CaseWithdrawn(AboutCase):
    TYPE = "case.withdrawn"


class CaseCompleted(AboutCase):
    TYPE = "case.completed"


class CaseErased(AboutCase):
    """Removes a case, open or closed, from everything that is stored about the list."""

    TYPE = "case.erased"


class CaseReviewed(AboutCase):
    """A person has looked at the case: it is planned again, with its counts back at zero."""

    TYPE = "case.reviewed"


class PatientMerged(HospitalEvent):
    """Two patient records turn out to be one. All their cases and dates stay."""

    TYPE = "patient.merged"

    patient: Name
    into: Name


class BlockSet(Block, HospitalEvent):
    """Adds a block, or replaces the one with this id."""

    TYPE = "block.set"


class BlockCancelled(HospitalEvent):
    TYPE = "block.cancelled"

    block_id: Name


class SurgeonSet(SurgeonDay, HospitalEvent):
    TYPE = "surgeon.set"


class OfferAccepted(AboutCase):
    TYPE = "offer.accepted"

    offer_id: Name


class OfferDeclined(AboutCase):
    TYPE = "offer.declined"

    offer_id: Name


class BookingOverridden(AboutCase):
    """A coordinator books a case without an offer. It cannot overbook."""

    TYPE = "booking.overridden"

    block_id: Name
    start: ClockTime | None = None
    reason: OverrideReason


class BookingCancelled(AboutCase):
    """The booking is given up, and the case stays listed for another date."""

    TYPE = "booking.cancelled"

    by: Literal["patient", "hospital"]


class DraftApproved(HospitalEvent):
    """Offers the draft's moves. Any that a later draft has changed stay pending."""

    TYPE = "draft.approved"

    draft_id: Name
    only: CaseIds | None = Field(None, description="Just the moves of these cases.")
    edits: dict[Name, Name] = Field(
        {}, max_length=1000, description="By case, a block to offer instead."
    )


class DraftRejected(HospitalEvent):
    """Discards the draft. The next change to the list brings a new one."""

    TYPE = "draft.rejected"

    draft_id: Name
    only: CaseIds | None = Field(
        None, description="Just these cases' moves. They are planned again, for other dates."
    )


class PlanRequested(HospitalEvent):
    """Plans the list again although nothing has changed."""

    TYPE = "plan.requested"


class ClockTicked(HospitalEvent):
    """Time passes. Accepted from outside only under a manual clock."""

    TYPE = "clock.ticked"

    now: Instant


class CaseClosed(Payload):
    """From consent, which alone sees a booked date pass: the health record can go."""

    TYPE = "case.closed"

    case_id: str
    serial: int
