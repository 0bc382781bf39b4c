"""How the API shows a list's state."""

import datetime as dt

from pydantic import BaseModel, Field

from slotwise.domain.entry import Booking, Entry, Offer, OverrideReason, Placement, Review, Status
from slotwise.domain.schedule import Schedule
from slotwise.domain.vocabulary import Rule


class PlaceView(BaseModel):
    date: dt.date = Field(description="The block's date.")
    block_id: str
    room: str | None
    start: str | None = Field(description="Local time, as HH:MM.")
    starts_at: dt.datetime | None = Field(description="Past midnight, this is on the next date.")


class BookingView(PlaceView):
    offer_id: str | None = Field(description="The offer that the patient accepted.")
    override: OverrideReason | None = Field(description="Or why a person booked without one.")


class OfferView(PlaceView):
    offer_id: str
    expires_at: dt.datetime
    accepted: bool = Field(description="The patient has agreed, and a partner has yet to.")
    partners: list[str] = Field(description="Cases whose offers commit together with this one.")


class CaseView(BaseModel):
    case_id: str
    status: Status
    urgency: int
    listed: dt.date
    due: dt.date
    late: bool = Field(description="The due date has passed, or the case's date is after it.")
    pinned: bool
    booking: BookingView | None
    offer: OfferView | None
    reason: str | None = Field(description="Why the case has no date, if it has none.")
    rule: Rule | None = Field(description="The same as a code.")
    review: Review | None
    merged: bool = Field(description="The patient's record was merged; `case.reviewed` clears it.")


def place_view(schedule: Schedule, place: Placement) -> PlaceView:
    block = schedule.blocks.get(place.block_id)
    starts_at = None if place.start_minute is None else schedule.settings.local(place.start_minute)
    return PlaceView(
        date=place.date,
        block_id=place.block_id,
        room=block.room if block else None,
        start=starts_at.strftime("%H:%M") if starts_at else None,
        starts_at=starts_at,
    )


def booking_view(schedule: Schedule, booking: Booking) -> BookingView:
    place = vars(place_view(schedule, booking.place))
    return BookingView(**place, offer_id=booking.offer_id, override=booking.override)


def offer_view(schedule: Schedule, offer: Offer) -> OfferView:
    return OfferView(
        **vars(place_view(schedule, offer.place)),
        offer_id=offer.offer_id,
        expires_at=offer.expires_at,
        accepted=offer.accepted,
        partners=list(offer.partners),
    )


def case_view(schedule: Schedule, entry: Entry) -> CaseView:
    rule = {"review": Rule.IN_REVIEW, "waiting": entry.unplaced}.get(entry.status)
    held = entry.booking or entry.offer
    return CaseView(
        case_id=entry.case_id,
        status=entry.status,
        urgency=entry.case.urgency,
        listed=entry.case.listed,
        due=entry.due,
        late=(held.place.date if held else schedule.today) > entry.due,
        pinned=entry.case.pinned,
        booking=booking_view(schedule, entry.booking) if entry.booking else None,
        offer=offer_view(schedule, entry.offer) if entry.offer else None,
        reason=rule.text if rule else None,
        rule=rule,
        review=entry.review,
        merged=entry.merged,
    )
