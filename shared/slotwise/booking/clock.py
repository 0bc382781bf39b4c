"""What follows from time passing: offers expire, and the horizon shifts each local midnight."""

import datetime as dt

from slotwise.booking import cases, offers, resources
from slotwise.booking.desk import Desk, handles
from slotwise.domain.entry import Booking
from slotwise.domain.history import HISTORY_DAYS
from slotwise.messages.hospital import ClockTicked

PAST_BLOCK_DAYS = 35


@handles(ClockTicked)
def tick(desk: Desk, event: ClockTicked) -> None:
    advance(desk, event.now)


def advance(desk: Desk, now: dt.datetime) -> None:
    """Only the latest time counts, so missed, late and repeated ticks are harmless."""
    schedule = desk.schedule
    now = max(now, desk.now)
    yesterday, schedule.today = schedule.today, schedule.settings.date_of(now)
    desk.horizon.clock.update(now=now, today=schedule.today)
    offers.expire(desk)
    if schedule.today > yesterday:
        _shift(desk)


def _shift(desk: Desk) -> None:
    horizon, schedule, today = desk.horizon, desk.schedule, desk.schedule.today
    past = sorted((b.date, b.block_id) for b in schedule.blocks.values() if b.date < today)
    for date, block_id in past:
        for case_id in schedule.cases_in(block_id):
            if (booking := schedule.entries[case_id].booking) and _is_over(desk, booking, block_id):
                cases.complete_by_date(desk, case_id)
        if (today - date).days > PAST_BLOCK_DAYS:
            del horizon.blocks[block_id]
            schedule.drop_block(block_id)
    for key, day in list(horizon.surgeon_days.items()):
        if day.date < today:
            del horizon.surgeon_days[key], schedule.surgeon_minutes[day.surgeon, day.date]
    for date in [date for date in schedule.history if (today - date).days >= HISTORY_DAYS]:
        del horizon.history[date.isoformat()], schedule.history[date]
    resources.end_stays(desk)
    desk.record_day(today, open_cases=len(schedule.entries))
    desk.needs_replan = True


def _is_over(desk: Desk, booking: Booking, block_id: str) -> bool:
    return booking.place.block_id == block_id and booking.place.date < desk.schedule.today
