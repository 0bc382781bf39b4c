"""Where a case stands and why, as coded facts. Every text is made from these alone."""

import datetime as dt
from collections.abc import Mapping
from typing import Literal
from zoneinfo import ZoneInfo

from slotwise.domain.decision import Decider, Obstacle, Trace
from slotwise.domain.entry import Entry, Outcome, OverrideReason, Placement, Review, Status
from slotwise.domain.values import EPOCH, Record
from slotwise.domain.vocabulary import Cause, Rule
from slotwise.explaining.files import CaseFile, Grounds, Moment

Direction = Literal["earlier", "later", "same_day"]


class Slot(Record):
    date: dt.date
    block_id: str
    starts_at: dt.datetime | None = None


class Reasoning(Record):
    """One decision of a planner, as things stood on the day that it was made."""

    on: dt.date
    draft_id: str | None
    planner: str
    weights: str | None
    cause: Cause
    triggers: tuple[str, ...]
    urgency_change: tuple[int, int] | None
    approved_by: str | None
    decided_by: Decider | None
    bid: dt.date | None
    overruled_by: Rule | None
    costs: dict[str, float]
    why_not_earlier: tuple[Obstacle, ...]
    trace: Trace | None


class Ended(Record):
    date: dt.date
    cause: Cause


class Facts(Record):
    case_id: str
    today: dt.date
    status: Status | Outcome
    urgency: int
    category: int
    due: dt.date
    late: bool
    pinned: bool
    # The offered date, or else the booked one; and the booked date that it replaces.
    date: dt.date | None
    previous_date: dt.date | None
    direction: Direction | None
    booking: Slot | None
    offer: Slot | None
    answer_by: dt.datetime | None
    accepted: bool
    partners: tuple[str, ...]
    override: OverrideReason | None
    booked_by: str | None
    retimed: Cause | None
    wants_earlier: bool
    lost_booking: Ended | None
    closed_offer: Ended | None
    cause: Cause
    urgency_change: tuple[int, int] | None
    unplaced: Rule | None
    review: Review | None
    # Behind the offer, or else the booking, or else the lack of both.
    reasoning: Reasoning | None
    # A move that waits for approval, which the patient knows nothing of.
    drafted: Slot | None
    draft_reasoning: Reasoning | None
    # What stands against each date today, where that was looked at.
    obstacles_today: tuple[Obstacle, ...] | None = None
    # It counts as completed only because its date has passed.
    assumed: bool = False
    # The offer would put the booking off for a more urgent case.
    for_urgent: bool = False

    @property
    def is_open(self) -> bool:
        return self.status not in ("completed", "withdrawn")

    @property
    def is_settled(self) -> bool:
        """Booked, with no offer open. Any `closed_offer` then came after the booking."""
        return self.booking is not None and self.offer is None

    @property
    def latest(self) -> Reasoning | None:
        return self.draft_reasoning or self.reasoning


def direction_of(previous: dt.date, date: dt.date) -> Direction:
    return "same_day" if date == previous else "earlier" if date < previous else "later"


def gather(
    file: CaseFile,
    grounds: Mapping[int, Grounds],
    *,
    today: dt.date,
    timezone: str,
    outcome: Outcome | None = None,
    assumed: bool = False,
) -> Facts:
    entry, zone = file.entry, ZoneInfo(timezone)
    offer, booking, place = entry.offer, entry.booking, entry.place
    standing = grounds.get(
        (file.offer if offer else file.booking if booking else file.unplaced) or 0
    )
    # A restored file may have missed events, and reasons for another date would be false.
    if standing and (standing.to and standing.to.date) != (place and place.date):
        standing = None
    drafted = grounds.get(file.drafted or 0)
    previous = _previous_date(file)
    return Facts(
        case_id=entry.case_id,
        today=today,
        status=outcome or entry.status,
        assumed=assumed,
        urgency=entry.case.urgency,
        category=entry.case.category,
        due=entry.due,
        late=outcome is None and (place.date if place else today) > entry.due,
        pinned=entry.case.pinned,
        date=place.date if place else None,
        previous_date=previous,
        direction=direction_of(previous, place.date) if previous and place else None,
        booking=_slot(booking.place, zone) if booking else None,
        offer=_slot(offer.place, zone) if offer else None,
        answer_by=offer.expires_at.astimezone(zone) if offer else None,
        accepted=bool(offer and offer.accepted),
        partners=offer.partners if offer else (),
        for_urgent=bool(offer and offer.for_urgent),
        override=booking.override if booking else None,
        booked_by=_booked_by(entry, file.last_booked),
        retimed=file.retimed.cause if file.retimed else None,
        wants_earlier=entry.wants_earlier,
        lost_booking=_ended(file.lost_booking),
        closed_offer=_ended(file.closed_offer),
        cause=entry.cause,
        urgency_change=file.urgency_change,
        unplaced=None if place else entry.unplaced,
        review=entry.review,
        reasoning=_reasoning(standing),
        drafted=_slot(drafted.to, zone) if drafted and drafted.to else None,
        draft_reasoning=_reasoning(drafted),
    )


def _previous_date(file: CaseFile) -> dt.date | None:
    entry = file.entry
    if entry.offer and entry.booking:
        return entry.booking.place.date
    if entry.booking:
        return file.last_booked.previous_date if file.last_booked else None
    return file.lost_booking.date if file.lost_booking else None


def _booked_by(entry: Entry, booked: Moment | None) -> str | None:
    by_hand = entry.booking and entry.booking.override
    return booked.actor or None if by_hand and booked else None


def _slot(place: Placement, zone: ZoneInfo) -> Slot:
    minute = place.start_minute
    starts_at = None if minute is None else (EPOCH + dt.timedelta(minutes=minute)).astimezone(zone)
    return Slot(date=place.date, block_id=place.block_id, starts_at=starts_at)


def _ended(moment: Moment | None) -> Ended | None:
    if moment and moment.date and moment.cause:
        return Ended(date=moment.date, cause=moment.cause)
    return None


def _reasoning(grounds: Grounds | None) -> Reasoning | None:
    if grounds is None:
        return None
    decision, choice = grounds.decision, grounds.decision.choice
    return Reasoning(
        on=grounds.on,
        draft_id=grounds.draft_id,
        planner=decision.planner,
        weights=decision.weights,
        cause=grounds.cause,
        triggers=grounds.triggers,
        urgency_change=grounds.urgency,
        approved_by=grounds.approved_by,
        decided_by=choice.decided_by if choice else None,
        bid=choice.bid if choice else None,
        overruled_by=choice.overruled_by if choice else None,
        costs=choice.costs if choice else {},
        why_not_earlier=decision.obstacles,
        trace=choice.trace if choice else None,
    )
