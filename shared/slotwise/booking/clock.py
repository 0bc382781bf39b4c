"""What follows from time passing: offers expire, and the horizon shifts each local midnight."""

import datetime as dt

from slotwise.booking import closing, keeping, offers, resources, visits
from slotwise.booking.desk import Desk, handles
from slotwise.domain.clockwork import window
from slotwise.domain.entry import Entry
from slotwise.domain.history import HISTORY_DAYS
from slotwise.domain.records import Block
from slotwise.domain.values import DAY_MINUTES
from slotwise.domain.vocabulary import Cause
from slotwise.messages import events
from slotwise.messages.hospital import ClockCorrected, ClockTicked


@handles(ClockTicked)
def tick(desk: Desk, event: ClockTicked) -> None:
    advance(desk, event.now)


@handles(ClockCorrected)
def correct(desk: Desk, event: ClockCorrected) -> None:
    """Whatever waits for a wrong time in the future would otherwise wait for years."""
    horizon, schedule, now = desk.horizon, desk.schedule, event.now or desk.now
    today = schedule.settings.date_of(now)
    if schedule.created_on == schedule.today:
        schedule.created_on = today
        horizon.head.update(created_on=today)
    if now < desk.now:
        schedule.today = today
        horizon.clock.update(now=now, today=today, next_end=None)
        since = horizon.replanning.value.outstanding_since
        horizon.replanning.update(batch_open_at=None, outstanding_since=since and now)
        keeping.let_go(desk, lambda _: True)
        for date in [date for date in schedule.history if date > today]:
            del horizon.history[date.isoformat()], schedule.history[date]
        for case_id in sorted(schedule.offered):
            offer = schedule.entries[case_id].offer
            if offer and (offer.place.date - today).days > schedule.settings.horizon_days:
                offers.close_offer(desk, case_id, Cause.SETTINGS_CHANGED)
    advance(desk, now)
    desk.needs_replan = True


def advance(desk: Desk, now: dt.datetime) -> None:
    """Only the latest time counts, so missed, late and repeated ticks are harmless."""
    schedule = desk.schedule
    now = max(now, desk.now)
    yesterday, schedule.today = schedule.today, schedule.settings.date_of(now)
    desk.horizon.clock.update(now=now, today=schedule.today)
    offers.expire(desk)
    keeping.let_go(desk, lambda kept: kept.until <= now)
    next_end = desk.horizon.clock.value.next_end
    if schedule.today > yesterday:
        _shift(desk)
    elif next_end is not None and next_end <= visits.minute_now(desk):
        _end_past_bookings(desk)


def _shift(desk: Desk) -> None:
    horizon, schedule, today = desk.horizon, desk.schedule, desk.schedule.today
    _end_past_bookings(desk)
    for block in list(schedule.blocks.values()):
        # A block stays for as long as a case in it awaits its outcome.
        if (today - block.date).days > visits.PAST_DAYS and not schedule.cases_in(block.block_id):
            desk.drop_block(block.block_id)
    visits.drop_old(desk)
    _forget_past_plans(desk)
    for key, day in list(horizon.surgeon_days.items()):
        if day.date < today:
            del horizon.surgeon_days[key], schedule.surgeon_minutes[day.surgeon, day.date]
    for date in [date for date in schedule.history if (today - date).days >= HISTORY_DAYS]:
        del horizon.history[date.isoformat()], schedule.history[date]
    resources.end_stays(desk)
    desk.record_day(today, open_cases=len(schedule.entries))
    desk.needs_replan = True


def _forget_past_plans(desk: Desk) -> None:
    horizon, since = desk.horizon, desk.schedule.today - dt.timedelta(days=visits.PAST_DAYS)
    for closure in [each for each in horizon.closures.values() if each.last < since]:
        desk.put_closure(closure.closure_id, None)
    for gone in (horizon.cancelled, horizon.retired):
        for block in [each for each in gone.values() if each.date < since]:
            del gone[block.block_id]
    for timetable in [each for each in horizon.timetables.values() if each.repeat.last < since]:
        del horizon.timetables[timetable.timetable_id]


def _end_past_bookings(desk: Desk) -> None:
    schedule, today, still_running = desk.schedule, desk.schedule.today, []
    past = [block for block in schedule.blocks.values() if block.date < today]
    for block in sorted(past, key=lambda block: (block.date, block.block_id)):
        for case_id in schedule.cases_in(block.block_id):
            place = (entry := schedule.entries[case_id]).booked
            if (
                not place
                or place.block_id != block.block_id
                or place.date >= today
                or entry.awaiting
            ):
                continue
            if schedule.edition >= 2 and (end := _end(desk, entry, block)) > visits.minute_now(
                desk
            ):
                still_running.append(end)
            elif schedule.settings.outcomes == "recorded":
                entry = desk.update(case_id, awaiting=True)
                desk.announce(events.CaseUpdated, entry, note="awaiting")
            else:
                closing.close(desk, case_id, "completed", assumed=True)
    desk.horizon.clock.update(next_end=min(still_running, default=None))


def _end(desk: Desk, entry: Entry, block: Block) -> int:
    """A case with no start of its own may be the last of its block."""
    if entry.booked and entry.booked.start_minute is not None:
        return entry.booked.start_minute + (entry.case.minutes or 0)
    # One that is longer than a day pools several rooms' time, and says nothing of the night.
    is_one_room = block.minutes is not None and block.minutes <= DAY_MINUTES
    return window(block, desk.schedule.settings.timezone).closes if is_one_room else 0
