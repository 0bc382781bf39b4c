"""Each case's latest booking, kept after it ends so that calendars and FHIR can say how it did."""

import datetime as dt
from collections.abc import Iterator
from typing import Literal, NamedTuple

from slotwise.domain.entry import Booking
from slotwise.domain.records import Block
from slotwise.domain.schedule import Schedule
from slotwise.domain.settings import ListSettings
from slotwise.domain.values import DAY, EPOCH, Record
from slotwise.domain.vocabulary import Cause
from slotwise.formats.appointments import Appointment, appointment_of
from slotwise.messages import events
from slotwise.messages.envelope import Payload
from slotwise.runtime.tables import Tables

# After a closed case's last booking.
DAYS_KEPT = 35
_MOVES_KEPT = 5

# "passed" is a date that went by with nobody saying what happened.
Standing = Literal["booked", "cancelled", "no_show", "done", "passed"]


class Version(Record):
    appointment: Appointment
    sequence: int


class Page(Version):
    booking: Booking
    standing: Standing
    is_closed: bool = False
    # As it was when it left each of its earlier rooms or surgeons, whose calendars still show it.
    earlier: tuple[Version, ...] = ()


class Shown(NamedTuple):
    """What a calendar shows."""

    appointment: Appointment
    sequence: int = 0
    is_cancelled: bool = False


class _Swept(Record):
    on: dt.date = EPOCH.date()


def _as_shown(appointment: Appointment) -> Appointment:
    return appointment.model_copy(update={"procedure": None, "needs": ()})


def _turned(
    page: Page | None, now: Appointment, standing: Standing, first: int
) -> tuple[int, tuple[Version, ...]]:
    """The sequence and the earlier versions after a change. `first` is for a case with no page."""
    if page is None:
        return first, ()
    old = page.appointment
    is_off, was_off = (each in ("cancelled", "no_show") for each in (standing, page.standing))
    if (_as_shown(now), is_off) == (old, was_off):
        return page.sequence, page.earlier
    earlier = page.earlier
    if (now.room, now.surgeon) != (old.room, old.surgeon):
        earlier = (*earlier, Version(appointment=old, sequence=page.sequence + 1))[-_MOVES_KEPT:]
    return page.sequence + 1, earlier


class Diary:
    def __init__(self, tables: Tables) -> None:
        self.pages = tables.table("diary", Page)
        self._swept = tables.cell("swept", _Swept())

    def follow(self, event: Payload) -> None:
        match event:
            case events.CaseForgotten():
                self.pages.pop(event.case_id, None)
            case events.BookingMade() | events.BookingRetimed():
                self._write(event, event.booking, "booked", event.block)
            case events.BookingReleased():
                absent = event.cause is Cause.MISSED and event.entry.missed == "did_not_attend"
                self._write(event, event.booking, "no_show" if absent else "cancelled", None)
            case events.CaseLeft() if event.entry.booking:
                done: Standing = "passed" if event.assumed else "done"
                standing = "cancelled" if event.outcome == "withdrawn" else done
                self._write(event, event.entry.booking, standing, None)
            case events.CaseLeft() if page := self.pages.get(event.entry.case_id):
                self.pages[event.entry.case_id] = page.model_copy(update={"is_closed": True})

    def _write(
        self, event: events.CaseEvent, booking: Booking, standing: Standing, block: Block | None
    ) -> None:
        case, settings = event.entry.case, ListSettings(timezone=event.timezone)
        page = self.pages.get(case.case_id)
        now = appointment_of(settings, case, booking.place, block, booked=True)
        if block is None and page and page.booking.place == booking.place:
            now = page.appointment
        # A booking from before the diary began was shown with the sequence 0.
        is_first = isinstance(event, events.BookingMade) and event.previous is None
        sequence, earlier = _turned(page, now, standing, 0 if is_first else 1)
        self.pages[case.case_id] = Page(
            appointment=_as_shown(now),
            sequence=sequence,
            booking=booking,
            standing=standing,
            is_closed=isinstance(event, events.CaseLeft),
            earlier=earlier,
        )
        if event.today > self._swept.value.on:
            self._swept.update(on=event.today)
            since = event.today - DAYS_KEPT * DAY
            for case_id, each in list(self.pages.items()):
                if each.is_closed and each.appointment.date < since and case_id != case.case_id:
                    del self.pages[case_id]

    def sequence(self, appointment: Appointment) -> int:
        """Of a live booking. It is right even while the diary is one change behind the list."""
        return _turned(self.pages.get(appointment.case_id), appointment, "booked", 0)[0]

    def shown(self, case_id: str, live: Appointment | None) -> Shown | None:
        """For the patient's own calendar: the live booking, or else the last as cancelled."""
        if live:
            return Shown(live, self.sequence(live))
        if (page := self.pages.get(case_id)) is None or page.standing in ("done", "passed"):
            return None
        return Shown(page.appointment, _turned(page, page.appointment, "cancelled", 0)[0], True)

    def calendar(
        self, schedule: Schedule, live: list[Appointment], surgeon: str | None, room: str | None
    ) -> Iterator[Shown]:
        """The live appointments, then as cancelled those that this calendar has lost."""

        def is_wanted(each: Appointment) -> bool:
            return surgeon in (None, each.surgeon) and room in (None, each.room)

        booked = {each.case_id: each for each in live if each.booked}
        for each in filter(is_wanted, live):
            offers = schedule.entries[each.case_id].offers
            yield Shown(each, self.sequence(each) if each.booked else offers)
        for case_id, page in sorted(self.pages.items()):
            if (now := booked.get(case_id)) and is_wanted(now):
                continue
            is_on = now is not None or page.standing in ("done", "passed")
            # A case that the list has just closed may have been done.
            if page.standing == "booked" and case_id not in schedule.entries:
                is_on = True
            last = now or page.appointment
            sequence, earlier = _turned(page, last, "booked" if is_on else "cancelled", 0)
            versions = [
                *earlier,
                *([] if is_on else [Version(appointment=last, sequence=sequence)]),
            ]
            shown = [version for version in versions if is_wanted(version.appointment)]
            if not shown or (is_on and is_wanted(last)):
                continue
            if (schedule.today - shown[-1].appointment.date).days <= DAYS_KEPT:
                yield Shown(shown[-1].appointment, shown[-1].sequence, is_cancelled=True)
