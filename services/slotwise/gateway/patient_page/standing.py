"""Where a patient stands. It holds only what is theirs to know."""

import datetime as dt
from dataclasses import dataclass
from typing import Literal, NamedTuple, Self
from zoneinfo import ZoneInfo

from slotwise.booking.offers import is_for_urgent
from slotwise.domain.entry import ClosedCase, Entry, Loss, Placement
from slotwise.domain.outcomes import Task
from slotwise.domain.records import Block
from slotwise.domain.settings import ListSettings
from slotwise.domain.vocabulary import Cause
from slotwise.runtime.horizon import Horizon

State = Literal[
    "waiting",
    "not_ready",
    "review",
    "cancelled",
    "offered",
    # To move a booking, with nothing for the patient to gain by it.
    "asked",
    # They have said yes, and a partner has yet to.
    "agreed",
    "booked",
    # The date has passed, and nobody has said what happened.
    "unconfirmed",
    "done",
    "withdrawn",
    "died",
]


class Day(NamedTuple):
    """The operation's own date, and its times in the list's zone."""

    date: dt.date
    starts_at: dt.datetime | None
    arrive_at: dt.datetime | None

    @classmethod
    def of(cls, settings: ListSettings, block: Block | None, place: Placement) -> Self:
        own = first = place.start_minute
        if own is None and block and block.start:
            first = settings.minute(block.date, block.start)
        starts_at = None if own is None else settings.local(own)
        date, arrival = starts_at.date() if starts_at else place.date, None
        if settings.arrival_minutes is not None and first is not None:
            arrival = first - settings.arrival_minutes
        elif settings.arrival_time:
            usual = settings.minute(date, settings.arrival_time)
            arrival = usual if first is None or usual <= first else None
        return cls(date, starts_at, None if arrival is None else settings.local(arrival))


@dataclass(frozen=True, kw_only=True)
class Standing:
    state: State
    place: str | None = None
    booked: Day | None = None
    offered: Day | None = None
    answer_by: dt.datetime | None = None
    has_partners: bool = False
    for_urgent: bool = False
    lost_booking: Loss | None = None
    lost_offer: Loss | None = None
    # What the patient has yet to hear of.
    change: Task | None = None

    @property
    def day(self) -> Day | None:
        """The one that the patient's attention is on."""
        return self.offered or self.booked


def offer_state(booked: Day | None, offered: Day) -> State:
    return "asked" if booked and offered.date >= booked.date else "offered"


def standing_of(horizon: Horizon, record: Entry | ClosedCase) -> Standing:
    schedule, settings = horizon.schedule, horizon.schedule.settings
    change = horizon.tasks.get(record.case.case_id)

    def day(place: Placement) -> Day:
        return Day.of(settings, schedule.blocks.get(place.block_id), place)

    booked = day(record.booking.place) if record.booking else None
    if isinstance(record, ClosedCase):
        return _closed(record, booked, change)
    entry, offer = record, record.offer
    offered = day(offer.place) if offer else None
    state: State
    if offer and offered:
        state = "agreed" if offer.accepted else offer_state(booked, offered)
    elif entry.booking:
        state = "unconfirmed" if entry.awaiting else "booked"
    elif entry.review:
        state = "review"
    elif entry.lost_booking and not entry.lost_offer:
        state = "cancelled"
    else:
        state = "waiting" if entry.case.ready else "not_ready"
    return Standing(
        state=state,
        place=settings.place,
        booked=booked,
        offered=offered,
        answer_by=offer.expires_at.astimezone(ZoneInfo(settings.timezone)) if offer else None,
        has_partners=bool(offer and offer.partners),
        for_urgent=bool(offer and is_for_urgent(schedule, entry, offer.place, offer.partners)),
        lost_booking=entry.lost_booking,
        lost_offer=entry.lost_offer,
        change=change,
    )


def _closed(closed: ClosedCase, booked: Day | None, change: Task | None) -> Standing:
    if closed.outcome == "completed":
        if closed.is_assumed:
            return Standing(state="unconfirmed", booked=booked)
        return Standing(state="done")
    if closed.reason == "died":
        return Standing(state="died")
    lost = closed.past.lost_booking if closed.past else None
    if booked:
        cause = Cause.PATIENT_CANCELLED if closed.reason == "patient_choice" else Cause.CASE_CLOSED
        lost = Loss(date=booked.date, cause=cause)
    return Standing(state="withdrawn", lost_booking=lost, change=change)
