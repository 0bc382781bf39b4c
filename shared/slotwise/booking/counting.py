"""Keeps the daily counts from which planners learn. No event depends on them."""

import datetime as dt

from slotwise.booking.desk import Desk
from slotwise.domain.entry import Offer
from slotwise.domain.history import HISTORY_DAYS, Demand, notice_band
from slotwise.domain.records import ListedCase

_MINUTE = dt.timedelta(minutes=1)


def _plus(counts: tuple[int, ...], index: int, amount: int = 1) -> tuple[int, ...]:
    return (*counts[:index], counts[index] + amount, *counts[index + 1 :])


def arrival(desk: Desk, case: ListedCase) -> None:
    schedule = desk.schedule
    date = min(case.listed, schedule.today)
    if (schedule.today - date).days >= HISTORY_DAYS:
        return
    day = desk.day(date)
    if date > schedule.created_on:
        desk.record_day(
            date,
            arrivals=_plus(day.arrivals, case.category),
            arrival_minutes=_plus(day.arrival_minutes, case.category, case.minutes or 0),
        )
    if schedule.edition < 2:
        return
    if date <= schedule.created_on:
        desk.record_day(date, backlog=_plus(day.backlog, case.category))
    if case.short_notice:
        desk.record_day(date, volunteers=day.volunteers + 1)
    # A backlog that came without its listing dates has the list's first day for them all.
    if schedule.settings.is_severe(case) and date != schedule.created_on:
        _severe(desk, date, case)


def escalation(desk: Desk, old: ListedCase, new: ListedCase) -> None:
    today, is_severe = desk.schedule.today, desk.schedule.settings.is_severe
    desk.record_day(today, escalations=desk.day(today).escalations + 1)
    if desk.schedule.edition >= 2 and is_severe(new) and not is_severe(old):
        _severe(desk, today, new)


def _severe(desk: Desk, date: dt.date, case: ListedCase) -> None:
    by_owner = {(each.surgeon, each.specialty): each for each in desk.day(date).severe}
    before = by_owner.get((case.surgeon, case.specialty), Demand())
    by_owner[case.surgeon, case.specialty] = Demand(
        surgeon=case.surgeon,
        specialty=case.specialty,
        cases=before.cases + 1,
        minutes=before.minutes + (case.minutes or 0),
    )
    desk.record_day(date, severe=tuple(by_owner.values()))


def answer(desk: Desk, offer: Offer, *, accepted: bool) -> None:
    """Of a patient who had no booking. An expiry is a refusal."""
    schedule = desk.schedule
    day = desk.day(schedule.today)
    desk.record_day(
        day.date, accepts=day.accepts + accepted, declines=day.declines + (not accepted)
    )
    if schedule.edition >= 2:
        band = notice_band((offer.place.date - schedule.settings.date_of(offer.made_at)).days)
        minutes = (min(desk.now, offer.expires_at) - offer.made_at) // _MINUTE
        desk.record_day(
            day.date,
            offers_ended=_plus(day.offers_ended, band),
            offers_taken=_plus(day.offers_taken, band, accepted),
            offer_minutes=day.offer_minutes + minutes,
        )
