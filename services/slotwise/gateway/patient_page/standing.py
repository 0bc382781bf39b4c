"""Where the offer behind a link stands now."""

import datetime as dt
from dataclasses import dataclass
from typing import Literal, NamedTuple
from zoneinfo import ZoneInfo

from slotwise.domain.entry import Entry, Placement
from slotwise.domain.outcomes import Task
from slotwise.domain.schedule import Schedule
from slotwise.domain.values import DAY
from slotwise.domain.vocabulary import Cause
from slotwise.formats.appointments import Appointment, appointment_of
from slotwise.gateway.access.links import OfferLink
from slotwise.gateway.access.state import Ending
from slotwise.gateway.access.trail import ACCESS_FOLD
from slotwise.gateway.core import Gateway
from slotwise.runtime.tables import parse_row

# `too_old` is the link's own end; `expired` is the offer's.
Ended = Literal["declined", "expired", "withdrawn", "cancelled", "fell_through", "too_old"]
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


class Sight(NamedTuple):
    standing: Live | Ended
    # The case, and the change that the page shows and that the patient had yet to hear of.
    case_id: str | None = None
    change: Task | None = None


def standing_of(gateway: Gateway, link: OfferLink) -> Live | Ended:
    return look_up(gateway, link).standing


def look_up(gateway: Gateway, link: OfferLink) -> Sight:
    """It blocks. A link whose offer has ended shows the present booking, and nothing more."""
    with gateway.horizon(link.list_id) as horizon:
        schedule = horizon.schedule
        if (today := schedule.today) > link.last_day:
            return Sight("too_old")
        if live := _find(schedule, link.offer_id):
            return Sight(live, live.entry.case_id, horizon.tasks.get(live.entry.case_id))
        entry = next((e for e in schedule.entries.values() if link.offer_id in e.links), None)
        task = horizon.tasks.get(entry.case_id) if entry else None
        live = _booked(schedule, entry) if entry and not entry.awaiting else None
    ending = ending_of(gateway, link)
    # An undo may have opened the offer again since it was declined.
    if ending and entry and entry.undos and link.last_day - DAY not in entry.declined:
        ending = None if ending.cause is Cause.DECLINED else ending
    if ending and ending.cause in _ENDINGS:
        return Sight(_ENDINGS[ending.cause])
    if entry and live:
        return Sight(live, entry.case_id, task)
    if entry and task and not entry.booking:
        return Sight("fell_through" if task.held == "offer" else "cancelled", entry.case_id, task)
    if entry and not (ending or entry.booking):
        return Sight("cancelled")
    # By now the patient may have had this very operation, and should not hear that it fell through.
    return Sight("too_old" if today == link.last_day else "withdrawn")


def ending_of(gateway: Gateway, link: OfferLink) -> Ending | None:
    (row,) = gateway.backend.get(ACCESS_FOLD, link.list_id, [f"ending/{link.offer_id}"])
    return parse_row(Ending, row)


def _find(schedule: Schedule, offer_id: str) -> Live | None:
    for entry in schedule.entries.values():
        offer, booking = entry.offer, entry.booking
        if booking and booking.offer_id == offer_id:
            return _booked(schedule, entry)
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


def _booked(schedule: Schedule, entry: Entry) -> Live | None:
    if entry.booked is None:
        return None
    booked = _appointment(schedule, entry, entry.booked, booked=True)
    return Live("booked", entry, booked, None, None, schedule.today)


def _appointment(
    schedule: Schedule, entry: Entry, place: Placement, *, booked: bool
) -> Appointment:
    block = schedule.blocks.get(place.block_id)
    return appointment_of(schedule.settings, entry.case, place, block, booked=booked)
