"""Brings a list's records up to a new edition of the rules, at its place in the log."""

from typing import TypeVar

from slotwise.booking import visits
from slotwise.booking.desk import Desk
from slotwise.domain.entry import Booking, Offer
from slotwise.messages import events

Held = TypeVar("Held", Booking, Offer)


def adopt(desk: Desk, edition: int) -> None:
    horizon, schedule = desk.horizon, desk.schedule
    schedule.configure(schedule.settings, edition)
    if not horizon.exists or (reached := horizon.head.value.edition) >= edition:
        return
    if reached < 2:
        _give_operations_their_own_dates(desk)
        _fill_in_past_days(desk)
    horizon.head.update(edition=edition)


def _fill_in_past_days(desk: Desk) -> None:
    """The first edition kept no day's list, but its closed cases have their bookings."""
    for closed in desk.horizon.closed.values():
        # One that was done ahead of its booked date never came on that date.
        booked = closed.booking and closed.booking.place.date
        if closed.outcome == "completed" and booked and booked <= closed.on:
            visits.record(desk, closed.as_entry(), "assumed" if closed.is_assumed else "completed")


def _give_operations_their_own_dates(desk: Desk) -> None:
    """The first edition gave an operation past midnight its block's date."""

    def dated(held: Held | None) -> Held | None:
        if held is None or held.place.start_minute is None:
            return held
        date = desk.schedule.settings.local(held.place.start_minute).date()
        return held.model_copy(update={"place": held.place.model_copy(update={"date": date})})

    for case_id, entry in sorted(desk.schedule.entries.items()):
        booking, offer = dated(entry.booking), dated(entry.offer)
        if (booking, offer) != (entry.booking, entry.offer):
            desk.announce(events.CaseUpdated, desk.update(case_id, booking=booking, offer=offer))
