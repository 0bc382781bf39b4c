"""A careful booking clerk with a diary, who uses nothing of Slotwise's handlers or planners."""

import datetime as dt
from collections import Counter, defaultdict
from collections.abc import Sequence
from itertools import count
from typing import Any

from slotwise.domain import health
from slotwise.domain.entry import Booking, Entry, Offer, Placement
from slotwise.domain.records import Block
from slotwise.lab.world import Entries, World
from slotwise.messages import hospital
from slotwise.messages.envelope import Payload

# This share of each block is for urgent cases alone, until so many days before it.
KEPT_SHARE, RELEASE_DAYS = 0.25, 5


class Clerk:
    """Books urgent cases first and the rest by due date, each in the first block with room.

    Nobody is postponed. Only an urgent patient whose date is past due is asked to come sooner.
    The diary counts minutes and turnover, and start times are left until the day.
    """

    def __init__(self, world: World) -> None:
        self._settings, self._now = world.settings, world.opens
        self._entries: dict[str, Entry] = {}
        self._blocks: dict[str, Block] = {}
        self._numbers = count()

    def send(self, events: Sequence[Payload]) -> Entries:
        for event in events:
            self._hear(event)
        self._offer_dates()
        return self._entries

    @property
    def _today(self) -> dt.date:
        return self._settings.date_of(self._now)

    def _note(self, entry: Entry, **fields: Any) -> None:
        self._entries[entry.case_id] = entry.model_copy(update=fields)

    def _hear(self, event: Payload) -> None:
        match event:
            case hospital.ClockTicked():
                self._now = event.now
                for entry in self._entries.values():
                    if entry.offer and entry.offer.expires_at <= self._now:
                        self._note(entry, offer=None)
            case hospital.BlockSet():
                self._blocks[event.block_id] = event
            case hospital.BlockCancelled():
                self._close(event.block_id)
            case hospital.CaseListed():
                case = health.admit(event, self._settings, self._today, next(self._numbers))
                self._entries[case.case_id] = Entry(case=case)
            case hospital.AboutCase():
                self._hear_about(self._entries[event.case_id], event)

    def _hear_about(self, entry: Entry, event: hospital.AboutCase) -> None:
        match event:
            case hospital.CaseChanged():
                worse = {"urgency": event.urgency}
                self._note(entry, case=health.amend(entry.case, worse, self._settings, self._today))
            case hospital.CaseCompleted():
                del self._entries[entry.case_id]
            case hospital.BookingCancelled():
                declined = (*entry.declined, entry.booked_on)
                self._note(entry, booking=None, offer=None, declined=declined)
            case hospital.OfferAccepted() if entry.offer:
                booking = Booking(place=entry.offer.place, revision=1, offer_id=event.offer_id)
                self._note(entry, booking=booking, offer=None)
            case hospital.OfferDeclined() if entry.offer:
                self._note(entry, offer=None, declined=(*entry.declined, entry.offer.place.date))

    def _close(self, block_id: str) -> None:
        del self._blocks[block_id]
        for entry in self._entries.values():
            held = {"booking": entry.booked, "offer": entry.offer.place if entry.offer else None}
            if lost := [name for name, at in held.items() if at and at.block_id == block_id]:
                self._note(entry, **dict.fromkeys(lost))

    def _offer_dates(self) -> None:
        settings, today = self._settings, self._today
        # Minutes by block, with a turnover after each case: of everyone, and of all but the urgent.
        taken, by_others = Counter[str](), Counter[str]()

        def take(entry: Entry, block_id: str) -> None:
            taken[block_id] += (minutes := self._minutes(entry))
            by_others[block_id] += minutes * (entry.case.urgency < 3)

        for entry in self._entries.values():
            for held in (entry.booking, entry.offer):
                if held:
                    take(entry, held.place.block_id)
        diary = defaultdict(list)
        for block in sorted(self._blocks.values(), key=lambda block: block.date):
            if 0 < (days := (block.date - today).days) <= settings.horizon_days:
                room = block.limit + settings.turnover_minutes
                for_others = room * (1 - KEPT_SHARE) if days > RELEASE_DAYS else room
                diary[block.surgeon].append((block, days, room, for_others))

        wanting = filter(_wants_a_date, self._entries.values())
        for entry in sorted(wanting, key=lambda entry: (entry.case.urgency < 3, entry.due)):
            case, minutes = entry.case, self._minutes(entry)
            notice = settings.notice(case.urgency, case.short_notice)
            for block, days, room, for_others in diary[case.surgeon]:
                if (
                    days >= notice
                    and (case.urgency == 3 or by_others[block.block_id] + minutes <= for_others)
                    and taken[block.block_id] + minutes <= room
                    and block.date not in entry.declined
                    and block.date < (entry.booked_on or dt.date.max)
                ):
                    self._offer(entry, block)
                    take(entry, block.block_id)
                    break

    def _minutes(self, entry: Entry) -> int:
        return (entry.case.minutes or 0) + self._settings.turnover_minutes

    def _offer(self, entry: Entry, block: Block) -> None:
        deadline = self._now + dt.timedelta(hours=self._settings.offer_hours)
        offer = Offer(
            place=Placement(block_id=block.block_id, date=block.date),
            revision=1,
            offer_id=f"clerk-{next(self._numbers)}",
            made_at=self._now,
            expires_at=min(deadline, self._settings.instant(block.date)),
        )
        self._note(entry, offer=offer)


def _wants_a_date(entry: Entry) -> bool:
    if entry.offer:
        return False
    return entry.booked_on is None or (entry.case.urgency == 3 and entry.booked_on > entry.due)
