"""How the API shows a list's state."""

import datetime as dt

from pydantic import BaseModel, Field

from slotwise.booking.visits import visits_on
from slotwise.domain.entry import Booking, Entry, Offer, OverrideReason, Placement, Review, Status
from slotwise.domain.estimates import Estimate
from slotwise.domain.outcomes import Spot
from slotwise.domain.records import Block
from slotwise.domain.revisions import revision_of
from slotwise.domain.schedule import Schedule
from slotwise.domain.vocabulary import Rule
from slotwise.gateway.finishes import FinishView, finish_of
from slotwise.planning.giving_way import is_shut_out
from slotwise.runtime.horizon import Horizon


class PlaceView(BaseModel):
    date: dt.date = Field(description="The block's date.")
    operation_date: dt.date = Field(description="The date to tell the patient.")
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
    late: bool = Field(
        description="The due date has passed, the case's date is after it, or the case is urgent "
        "and no date could be found."
    )
    pinned: bool
    procedure: str | None
    minutes: int | None = Field(description="What it is planned with.")
    estimate: Estimate | None
    ready: bool
    short_notice: bool
    needs: list[str] = Field(description="Its own, or else its procedure's usual ones.")
    booking: BookingView | None
    offer: OfferView | None
    reason: str | None = Field(description="Why the case has no date, if it has none.")
    rule: Rule | None = Field(description="The same as a code.")
    resource: str | None = Field(description="The resource that ran out, if that is why.")
    review: Review | None
    merged: bool = Field(description="The patient's record was merged; `case.reviewed` clears it.")


class BlockView(Block):
    booked: int = Field(description="Like `offered` and `held`, in the unit of the target.")
    offered: int
    held: int
    revision: int = Field(description="For `expected_revision` in `block.set`.")
    finish: FinishView | None = Field(description="Null unless it has cases, each with a length.")


def block_load(horizon: Horizon, block: Block) -> tuple[int, int, int]:
    """What is booked, offered and held in the block, in its unit."""
    schedule, sizes = horizon.schedule, {False: 0, True: 0}
    for hold in schedule.ledger.load(block.block_id).holds:
        sizes[hold.is_offer] += block.size_of(schedule.entries[hold.case_id].case)
    for visit in visits_on(horizon, block.date) if block.date <= schedule.today else ():
        if visit.place.block_id == block.block_id and visit.outcome != "missed":
            sizes[False] += block.size_of(visit.case)
    # Room stays marked as held until the next plan, even if a person has just booked it.
    free = max(0, block.limit - sum(sizes.values()))
    return sizes[False], sizes[True], min(free, horizon.held.value.by_block.get(block.block_id, 0))


def block_view(horizon: Horizon, block: Block) -> BlockView:
    booked, offered, held = block_load(horizon, block)
    return BlockView(
        **dict(block),
        booked=booked,
        offered=offered,
        held=held,
        revision=revision_of(block),
        finish=finish_of(horizon, block),
    )


def place_view(schedule: Schedule, place: Placement) -> PlaceView:
    spot = Spot.of(schedule.settings, schedule.blocks.get(place.block_id), place)
    return PlaceView(**vars(spot), start=spot.start)


def spot_view(spot: Spot | None) -> PlaceView | None:
    return PlaceView(**vars(spot), start=spot.start) if spot else None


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
        late=(held.place.date if held else schedule.today) > entry.due or is_shut_out(entry),
        pinned=entry.case.pinned,
        procedure=entry.case.procedure,
        minutes=entry.case.minutes,
        estimate=entry.case.estimate,
        ready=entry.case.ready,
        short_notice=entry.case.short_notice,
        needs=[str(need) for need in entry.case.needs if not need.is_none],
        booking=booking_view(schedule, entry.booking) if entry.booking else None,
        offer=offer_view(schedule, entry.offer) if entry.offer else None,
        reason=rule.text if rule else None,
        rule=rule and rule.code,
        resource=rule.resource if rule else None,
        review=entry.review,
        merged=entry.merged,
    )
