"""The link and the text message that go with a notice."""

import datetime as dt
from functools import cache
from zoneinfo import ZoneInfo

from slotwise.domain.entry import Loss, Placement
from slotwise.domain.outcomes import Spot, Task
from slotwise.domain.schedule import Schedule
from slotwise.domain.values import EPOCH
from slotwise.domain.vocabulary import Cause
from slotwise.gateway.access.config import AccessConfig
from slotwise.gateway.access.links import case_link, patient_link
from slotwise.gateway.core import Gateway
from slotwise.gateway.integrations.outbox import Notice
from slotwise.gateway.integrations.states import states_of
from slotwise.gateway.patient_page.standing import Day, Standing, State, offer_state

_config = cache(AccessConfig.from_environment)


def for_the_patient(
    gateway: Gateway, list_id: str, notice: Notice, base: str
) -> dict[str, str | None]:
    """It blocks. The text is made from the notice, as the stored list may not have got so far."""
    case_id, key = notice.appointment.case_id, gateway.secret_key
    with gateway.horizon(list_id) as horizon:
        standing, code = _standing(horizon.schedule, notice), horizon.schedule.settings.language
        entry = horizon.entries.get(case_id)
    if notice.serial is not None:
        is_same = entry and entry.case.serial == notice.serial
        renewals = max(notice.link_renewals, entry.link_renewals if entry and is_same else 0)
        link = case_link(key, list_id, case_id, notice.serial, renewals, base)
    else:
        link = patient_link(key, list_id, notice.offer, base) if notice.offer else ""
    composer = states_of(gateway).composer(list_id, code, _config())
    text = composer.write("sms", standing, link, case_id) if standing and link else None
    return {"link": link or None, "text": text}


def _standing(schedule: Schedule, notice: Notice) -> Standing | None:
    """None for a withdrawal, which is for a person to tell: the patient may have died."""
    settings, at, previous = schedule.settings, notice.appointment, notice.previous

    def day(place: Placement) -> Day:
        return Day.of(settings, schedule.blocks.get(place.block_id), place)

    minute = (at.start - EPOCH) // dt.timedelta(minutes=1) if at.start else None
    own = day(Placement(block_id=at.block_id, date=at.date, start_minute=minute))
    booked = day(previous) if previous else None
    if notice.cause == "withdrawn":
        return None
    cause = Cause(notice.cause or Cause.REPLANNED)
    if offer := notice.offer:
        return Standing(
            state=offer_state(booked, own),
            place=settings.place,
            booked=booked,
            offered=own,
            answer_by=offer.expires_at.astimezone(ZoneInfo(settings.timezone)),
            for_urgent=offer.for_urgent,
        )
    if notice.type == "offer.withdrawn":
        lost = Loss(date=own.date, cause=cause, accepted=True)
        state: State = "booked" if booked else "waiting"
        return Standing(state=state, place=settings.place, booked=booked, lost_offer=lost)
    if notice.type == "booking.cancelled":
        return Standing(state="cancelled", lost_booking=Loss(date=own.date, cause=cause))
    # A booking that is recorded after its day is nothing to come to.
    if own.date < schedule.today:
        return None
    change = None
    if previous and booked != own:
        before = Spot.of(settings, None, previous)
        change = Task(before=before, cause=cause, since=EPOCH, change_id=notice.id)
    return Standing(state="booked", place=settings.place, booked=own, change=change)
