"""Where the offer behind a link stands now."""

import datetime as dt
from dataclasses import dataclass
from typing import Literal
from zoneinfo import ZoneInfo

from slotwise.domain.entry import Entry, Placement
from slotwise.domain.schedule import Schedule
from slotwise.domain.vocabulary import Cause
from slotwise.formats.appointments import Appointment, appointment_of
from slotwise.gateway.access.links import OfferLink
from slotwise.gateway.access.state import Ending
from slotwise.gateway.access.trail import ACCESS_FOLD
from slotwise.gateway.core import Gateway
from slotwise.runtime.tables import parse_row

# `too_old` is the link's own end; `expired` is the offer's.
Ended = Literal["declined", "expired", "withdrawn", "too_old"]
_ENDINGS: dict[Cause, Ended] = {Cause.DECLINED: "declined", Cause.EXPIRED: "expired"}


@dataclass(frozen=True)
class Live:
    """The offer still holds its place, or has become the case's booking."""

    state: Literal["open", "waiting", "booked"]
    entry: Entry
    appointment: Appointment
    # The booking that accepting would replace.
    current: Appointment | None
    # In the list's time zone.
    answer_by: dt.datetime | None
    today: dt.date


def standing_of(gateway: Gateway, link: OfferLink) -> Live | Ended:
    """It blocks. An offer that has ended shows nothing more about the patient."""
    with gateway.horizon(link.list_id) as horizon:
        if (today := horizon.schedule.today) > link.last_day:
            return "too_old"
        if live := _find(horizon.schedule, link.offer_id):
            return live
    ending = ending_of(gateway, link)
    if ending and ending.cause in _ENDINGS:
        return _ENDINGS[ending.cause]
    # By now the patient may have had this very operation, and should not hear that it fell through.
    return "too_old" if today == link.last_day else "withdrawn"


def ending_of(gateway: Gateway, link: OfferLink) -> Ending | None:
    (row,) = gateway.backend.get(ACCESS_FOLD, link.list_id, [f"ending/{link.offer_id}"])
    return parse_row(Ending, row)


def _find(schedule: Schedule, offer_id: str) -> Live | None:
    for entry in schedule.entries.values():
        offer, booking = entry.offer, entry.booking
        if booking and booking.offer_id == offer_id:
            booked = _appointment(schedule, entry, booking.place, booked=True)
            return Live("booked", entry, booked, None, None, schedule.today)
        if offer and offer.offer_id == offer_id:
            return Live(
                "waiting" if offer.accepted else "open",
                entry,
                _appointment(schedule, entry, offer.place, booked=False),
                _appointment(schedule, entry, booking.place, booked=True) if booking else None,
                offer.expires_at.astimezone(ZoneInfo(schedule.settings.timezone)),
                schedule.today,
            )
    return None


def _appointment(
    schedule: Schedule, entry: Entry, place: Placement, *, booked: bool
) -> Appointment:
    block = schedule.blocks.get(place.block_id)
    return appointment_of(schedule.settings, entry.case, place, block, booked=booked)
