"""A sample list as a world without end, and plain words for what the services make of it."""

import datetime as dt
import random
from collections.abc import Callable, Iterator

from slotwise.domain.entry import Entry, Offer
from slotwise.domain.values import DAY
from slotwise.domain.vocabulary import Cause
from slotwise.lab.sample import SampleList
from slotwise.lab.simulation import Desk, Simulation
from slotwise.lab.world import Behaviour, Entries, World
from slotwise.messages.envelope import Payload
from slotwise.messages.hospital import BlockCancelled, CaseReviewed

HOURS = (8, 10, 12, 14, 16)
_BEHAVIOUR = Behaviour(declines=0.2, deterioration=0.012, rises=2, hours=HOURS, rounds=1)
_CANCEL_EVERY_DAYS = 6
_NEWS = {
    Cause.LISTED: "joined the list",
    Cause.HEALTH_CHANGED: "got worse",
    Cause.DECLINED: "declined a date",
    Cause.EXPIRED: "did not answer",
    Cause.BLOCK_CANCELLED: "lost a cancelled block",
    Cause.REVIEWED: "was reviewed",
}


class DemoWorld(World):
    """`approval` gives a coordinator's approval of the draft that is waiting, if one is."""

    def __init__(
        self, sample: SampleList, seed: int, start: dt.date, approval: Callable[[], list[Payload]]
    ) -> None:
        super().__init__(seed, sample.settings, _BEHAVIOUR, start, start, ())
        self.sample, self.approval = sample, approval
        self._rng = random.Random(f"{seed} {sample.list_id}")

    def opening(self) -> Iterator[Payload]:
        for ahead in range(1, self.settings.horizon_days):
            yield from self.sample.blocks(self.start + ahead * DAY)
        waits = sorted((self._rng.randrange(21) for _ in range(self.sample.backlog)), reverse=True)
        yield from (self._arrival(self.start - wait * DAY) for wait in waits)

    def news(self, entries: Entries, today: dt.date, hour: int) -> Iterator[Payload]:
        age_days, in_turn = (today - self.start).days, sorted(entries.values(), key=_turn)
        yield from super().news(entries, today, hour)
        chance = self.sample.arrivals_per_day / len(HOURS) / 2
        yield from (self._arrival(today) for _ in range(2) if self._rng.random() < chance)
        if hour == HOURS[0]:
            yield from self.sample.blocks(today + self.settings.horizon_days * DAY)
            yield from self.approval() if age_days % 2 else ()
            if today.weekday() == 0:
                yield from (CaseReviewed(case_id=e.case_id) for e in in_turn if e.review)
        if hour == HOURS[1] and age_days % _CANCEL_EVERY_DAYS == 0:
            later = [e.booked for e in in_turn if e.booked and e.booked.date > today + 3 * DAY]
            if later:
                yield BlockCancelled(block_id=self._rng.choice(later).block_id)

    def answer(self, entry: Entry, offer: Offer, now: dt.datetime) -> bool | None:
        """Once the doors are open patients take their time, which leaves some to be phoned."""
        if now >= self.opens and (offer.made_at == now or self.chance(entry.case_id, now) >= 0.3):
            return None
        return super().answer(entry, offer, now)

    def _arrival(self, listed: dt.date) -> Payload:
        case = self.sample.case(self._rng, len(self.patients), listed)
        return self.add(case, max(listed, self.start), by_hand=True).listing()


class Demo(Simulation):
    def __init__(self, world: DemoWorld, desk: Desk) -> None:
        """Has most of the backlog booked before anyone looks."""
        super().__init__(world, desk)
        for _ in range(2):
            self.send(world.approval())
            self.answer(world.opens - DAY)

    def summary(self) -> str:
        booked = sum(entry.booking is not None for entry in self.entries.values())
        planner = self.world.settings.planner
        return f"{len(self.entries)} cases, {booked} booked, planned by {planner}"

    def tell(self, today: dt.date, hour: int) -> list[str]:
        before = dict(self.entries)
        self.hour(today, hour)
        after = sorted(self.entries.values(), key=_turn)
        return [line for entry in after for line in _news(before.get(entry.case_id), entry)]


def _turn(entry: Entry) -> tuple[dt.date, int]:
    return entry.case.turn


def spoken(date: dt.date) -> str:
    return f"{date:%a} {date.day} {date:%b}"


def _news(before: Entry | None, entry: Entry) -> Iterator[str]:
    who = f"{entry.case_id} (urgency {entry.case.urgency})"
    had_booking, had_offer = (before.booking, before.offer) if before else (None, None)
    if entry.booking and (not had_booking or had_booking.place.date != entry.booking.place.date):
        moved = f", moved from {spoken(had_booking.place.date)}" if had_booking else ""
        yield f"{who} is booked for {spoken(entry.booking.place.date)}{moved}"
    why = _NEWS.get(entry.cause, "was planned again")
    if entry.offer and (not had_offer or had_offer.offer_id != entry.offer.offer_id):
        instead = f" instead of {spoken(entry.booking.place.date)}" if entry.booking else ""
        yield f"{who} {why}: offered {spoken(entry.offer.place.date)}{instead}"
    elif entry.review and not (before and before.review):
        yield f"{who} {why}: sent for review"
    elif entry.unplaced and not (before and before.unplaced):
        yield f"{who} {why}: no date yet, as {entry.unplaced.text}"
