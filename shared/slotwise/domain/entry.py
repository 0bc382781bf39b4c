"""Where one case stands: its booking, its open offer and what it has been through."""

import datetime as dt
from typing import Literal

from slotwise.domain.records import ListedCase
from slotwise.domain.values import Record
from slotwise.domain.vocabulary import Cause, Rule

Status = Literal["waiting", "offered", "booked", "review", "awaiting_outcome"]
Review = Literal["declines", "silence"]
Outcome = Literal["completed", "withdrawn"]
OverrideReason = Literal[
    "imported", "clinical_need", "patient_request", "theatre_use", "correction", "other"
]
MissReason = Literal[
    "did_not_attend", "unfit", "no_time", "no_bed", "no_staff", "no_equipment", "other"
]
WithdrawalReason = Literal[
    "patient_choice",
    "clinical",
    "treated_elsewhere",
    "no_contact",
    "died",
    "listed_in_error",
    "other",
]
# These are the hospital's own cancellations.
HOSPITAL_MISSES = frozenset({"no_time", "no_bed", "no_staff", "no_equipment"})
_LINKS_KEPT = 4


class Placement(Record):
    block_id: str
    # The operation's own, which is after its block's if it starts past midnight.
    date: dt.date
    # Minutes since 1970 UTC; see `ListSettings.local`. Null without a block start or a duration.
    start_minute: int | None = None


class Booking(Record):
    """An accepted offer or a recorded override: exactly one of `offer_id` and `override` is set."""

    place: Placement
    revision: int
    offer_id: str | None = None
    override: OverrideReason | None = None
    # When the patient was first given this date, unless that happened elsewhere.
    told_on: dt.date | None = None


class Offer(Record):
    place: Placement
    revision: int
    offer_id: str
    made_at: dt.datetime
    expires_at: dt.datetime
    # The other cases whose offers commit together with this one, or not at all.
    partners: tuple[str, ...] = ()
    # Set while the patient has agreed and a partner has yet to.
    accepted: bool = False
    # It puts a booking off, and a more urgent case is among the partners.
    for_urgent: bool = False


class Loss(Record):
    """A booking or an offer that has ended."""

    date: dt.date
    cause: Cause
    offer_id: str | None = None
    # Of an offer: the patient had said yes.
    accepted: bool = False


class Past(Record):
    """What a case has been through. It is kept when the case closes, in case it comes back."""

    declined: tuple[dt.date, ...] = ()
    # Dates that the hospital has ruled out.
    vetoed: tuple[dt.date, ...] = ()
    declines: int = 0
    silences: int = 0
    offers: int = 0
    postponements: int = 0
    refused_postponement: bool = False
    # The revision at which the case last became more pressing.
    escalated_at: int = 0
    guaranteed_by: dt.date | None = None
    # Why its operation last did not happen on the day.
    missed: MissReason | None = None
    undos: int = 0
    # Its first offers. The first release sent a link for each offer, and those still work.
    links: tuple[str, ...] = ()
    # How often the patient's link has been replaced.
    link_renewals: int = 0
    # The places let go through that link, since any review.
    given_up: int = 0
    # What the patient's page must still say, until the next booking.
    lost_booking: Loss | None = None
    lost_offer: Loss | None = None


class Entry(Past):
    case: ListedCase
    booking: Booking | None = None
    offer: Offer | None = None
    cause: Cause = Cause.LISTED
    unplaced: Rule | None = None
    review: Review | None = None
    # The case that this one follows: `case.after`, until that case leaves the list.
    leader: str | None = None
    # The booking's time has passed, and nobody has said what happened.
    awaiting: bool = False
    # Since the patient last answered or was told.
    unanswered_calls: int = 0
    last_called_at: dt.datetime | None = None
    # The patient's record was merged with another, and no coordinator has looked yet.
    merged: bool = False
    # The hospital's own file says that it has left the list, and nobody has decided yet.
    queried: bool = False
    # Its booking's block has moved to this date, and is to be offered to it first.
    follows: Placement | None = None
    # The id of the input behind the latest event about this case.
    last_input: str = ""
    # Of the event that last made the case need a date; its offer and booking carry it on.
    correlation_id: str = ""

    @property
    def case_id(self) -> str:
        return self.case.case_id

    @property
    def place(self) -> Placement | None:
        """Where the case will be if its open offer is accepted."""
        held = self.offer or self.booking
        return held.place if held else None

    @property
    def booked(self) -> Placement | None:
        return self.booking.place if self.booking else None

    @property
    def booked_on(self) -> dt.date | None:
        return self.booking.place.date if self.booking else None

    @property
    def offer_ids(self) -> tuple[str, ...]:
        """`links`, then those of its booking and its offer."""
        held = (each.offer_id for each in (self.booking, self.offer) if each and each.offer_id)
        return tuple(dict.fromkeys((*self.links, *held)))

    @property
    def lasting_links(self) -> tuple[str, ...]:
        return self.offer_ids[:_LINKS_KEPT]

    @property
    def follows_to(self) -> dt.date | None:
        return self.follows.date if self.follows else None

    @property
    def cause_of_move(self) -> Cause:
        """Why a planner would give it a new place now."""
        return Cause.REPLANNED if self.booking and not self.wants_earlier else self.cause

    @property
    def due(self) -> dt.date:
        return min(self.case.due, self.guaranteed_by or self.case.due)

    @property
    def status(self) -> Status:
        if self.booking:
            return "awaiting_outcome" if self.awaiting else "booked"
        if self.offer:
            return "offered"
        return "review" if self.review else "waiting"

    @property
    def wants_earlier(self) -> bool:
        """The case has become more pressing since its date was chosen."""
        held = self.offer or self.booking
        return held is not None and held.revision < self.escalated_at and not self.awaiting

    def past(self) -> Past:
        return Past(**{name: getattr(self, name) for name in Past.model_fields})


class ClosedCase(Record):
    case: ListedCase
    outcome: Outcome
    on: dt.date
    booking: Booking | None = None
    # Null in the first edition's records: see `is_assumed`.
    assumed: bool | None = None
    reason: WithdrawalReason | None = None
    actual_minutes: int | None = None
    past: Past | None = None

    @property
    def is_assumed(self) -> bool:
        """Nobody has said that it was done: its date has only passed."""
        if self.assumed is not None:
            return self.assumed
        # The first edition closed it that night, unless someone had done so on the day.
        passed = self.booking is not None and self.booking.place.date < self.on
        return self.outcome == "completed" and passed

    def as_entry(self) -> Entry:
        return Entry(case=self.case, booking=self.booking, **dict(self.past or {}))
