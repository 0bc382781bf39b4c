"""`schedule.events`: what consent has decided."""

import datetime as dt
from typing import Literal

from slotwise.domain.decision import Decision, Move
from slotwise.domain.entry import Booking, Entry, Offer, Placement, WithdrawalReason
from slotwise.domain.history import Edit
from slotwise.domain.records import Block
from slotwise.domain.settings import Priority
from slotwise.domain.vocabulary import Cause
from slotwise.messages.envelope import Payload

EventStatus = Literal["applied", "duplicate", "rejected"]
Note = Literal["awaiting", "reopened", "undone", "told", "called", "date_released"]


class EventSettled(Payload):
    """The outcome of one event from outside. The envelope says who sent it."""

    TYPE = "event.settled"

    event_id: str
    event_type: str
    status: EventStatus
    reason: str | None = None
    case_id: str | None = None
    # What else was acted on, for the audit trail. Never health data or a case id.
    detail: str | None = None


class ReplanRequested(Payload):
    TYPE = "replan.requested"

    number: int


class DraftEdited(Edit, Payload):
    TYPE = "draft.edited"


class CaseEvent(Payload):
    """Carries the case as it stands after the event, so that no reader needs the horizon."""

    entry: Entry
    today: dt.date
    timezone: str
    priority: Priority
    # The type of the input behind it, such as `draft.approved`, and its detail in the audit trail.
    action: str | None = None
    detail: str | None = None


class CaseUpdated(CaseEvent):
    """The case was listed, or its record or standing changed."""

    TYPE = "case.updated"

    # What happened, if not a listing or a change of the record. `date` is the one released.
    note: Note | None = None
    date: dt.date | None = None


class CaseUnplaced(CaseEvent):
    """No date could be found; `entry.unplaced` says why."""

    TYPE = "case.unplaced"

    decision: Decision


class CaseReferred(CaseEvent):
    """Planning stops until a person reviews the case; `entry.review` says why."""

    TYPE = "case.referred"


class CaseLeft(CaseEvent):
    """The case is off the list. `entry.booking` is the booking that it had."""

    TYPE = "case.left"

    outcome: Literal["completed", "withdrawn"]
    # Its date has passed, and nobody has said that it was done.
    assumed: bool = False
    reason: WithdrawalReason | None = None
    actual_minutes: int | None = None


class CaseForgotten(Payload):
    """The case was erased: readers must drop all that they hold about it."""

    TYPE = "case.forgotten"

    case_id: str


class MoveDrafted(CaseEvent):
    """A move waits for a coordinator's approval."""

    TYPE = "move.drafted"

    draft_id: str
    move: Move


class MoveDropped(CaseEvent):
    """A drafted move no longer waits, and was not offered."""

    TYPE = "move.dropped"


class OfferMade(CaseEvent):
    TYPE = "offer.made"

    offer: Offer
    block: Block
    draft_id: str
    decision: Decision
    # The types of the events that the plan answered.
    triggers: tuple[str, ...]
    # By an undo. It is an offer that was made before, with the same id.
    restored: bool = False


class OfferAgreed(CaseEvent):
    """The patient accepted, and the booking waits for the offer's partners to accept theirs."""

    TYPE = "offer.agreed"


class OfferClosed(CaseEvent):
    """The offer ended without a booking."""

    TYPE = "offer.closed"

    offer: Offer
    cause: Cause


class BookingMade(CaseEvent):
    TYPE = "booking.made"

    booking: Booking
    block: Block
    previous: Placement | None
    # By an undo.
    restored: bool = False


class BookingRetimed(CaseEvent):
    """The block and date stand; the start, the room or the length has changed."""

    TYPE = "booking.retimed"

    booking: Booking
    block: Block
    previous: Placement
    cause: Cause


class BookingReleased(CaseEvent):
    """The case has lost its booking, and stays listed."""

    TYPE = "booking.released"

    booking: Booking
    cause: Cause
