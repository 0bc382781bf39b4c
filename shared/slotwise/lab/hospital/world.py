"""Minutes, named surgeons, a backlog, and slow, choosy patients. Every rate is a guess."""

import datetime as dt
from collections.abc import Iterator
from functools import cached_property
from math import exp, floor
from statistics import fmean
from typing import NamedTuple

from slotwise.domain.entry import Entry, Offer
from slotwise.domain.records import Block, Case
from slotwise.domain.settings import ListSettings
from slotwise.domain.values import DAY
from slotwise.lab.world import Behaviour, Entries, World
from slotwise.messages.envelope import Payload
from slotwise.messages.hospital import BlockCancelled, BookingCancelled, CaseCompleted

SETTINGS = ListSettings(
    horizon_days=42,
    turnover_minutes=15,
    offer_hours=96.0,
    max_expiries=None,
    min_notice_days=2,
    notice_days={"1": 21, "2": 14, "3": 3},
    target_days={"1": 126, "2": 84, "3": 28},
)
FULL_DAY, HALF_DAY = 480, 240
SOON_SHARE = 0.3

_MONDAY = dt.date(2027, 1, 4)
# By urgency, how long the backlog's oldest cases have waited, as a share of `backlog_weeks`.
_BACKLOG = {1: 1.5, 2: 0.6, 3: 0.1}
_STAYS_AWAY = 0.03
_CANCELS_EACH_DAY = 0.003
_BLOCK_CLOSES, _CLOSURE_WARNING = 0.03, 7 * DAY
_REFUSES_LATER, _REFUSES_EARLIER = 0.5, 0.7


class Shape(NamedTuple):
    surgeons: int = 6
    days: int = 140
    backlog_weeks: int = 11
    # Arrivals, with their turnover, as a share of theatre time.
    load: float = 0.8
    urgent: float = 0.15
    volunteers: float = 0.2
    # The chance that a date is declined however long the notice.
    declines: float = 0.1
    deterioration: float = 0.002
    # The share of offers answered on the same day, by the next, and so on. The rest never are.
    answered_by: tuple[float, ...] = (0.35, 0.65, 0.8, 0.9)
    # The surgeons take these in turn, and each of a surgeon's lengths is as likely as another.
    lengths: tuple[tuple[int, ...], ...] = (
        (30, 45, 60, 90),
        (45, 60, 90, 150),
        (60, 90, 120, 210),
    )


class Hospital(World):
    """It remembers nothing of a run, so one instance serves any number of desks."""

    def __init__(self, seed: int, shape: Shape, settings: ListSettings = SETTINGS) -> None:
        # Answers come with the news, twice a day, so there are no rounds.
        behaviour = Behaviour(shape.declines, shape.deterioration, 2, hours=(9, 15), rounds=0)
        super().__init__(seed, settings, behaviour, _MONDAY, _MONDAY + (shape.days - 1) * DAY, [])
        self.shape = shape
        self.blocks = [block for number in range(shape.surgeons) for block in self._staff(number)]
        self.closures = {
            block.block_id: block.date - _CLOSURE_WARNING
            for block in self.blocks
            if self.chance("closes", block.block_id) < _BLOCK_CLOSES
            and self.start <= block.date - _CLOSURE_WARNING
        }

    @cached_property
    def end(self) -> dt.date:
        """The blocks go on for a horizon more, so that the last days are like any other."""
        return self.last_arrival + DAY

    def _staff(self, number: int) -> list[Block]:
        """Refers a surgeon's patients, and gives the surgeon's two blocks of each week."""
        surgeon, shape = f"Surgeon {number + 1}", self.shape
        weekdays = self.random.choice(5, 2, replace=False).tolist()
        week = dict(zip(weekdays, (FULL_DAY, HALF_DAY if number % 2 else FULL_DAY), strict=True))
        self._refer(surgeon, shape.lengths[number % len(shape.lengths)], sum(week.values()) / 7)
        dates = (self.start + (n + 1) * DAY for n in range(shape.days + self.settings.horizon_days))
        return [
            Block(
                block_id=f"{date}-{number + 1}",
                date=date,
                room=f"Theatre {number + 1}",
                start=dt.time(8, 30),
                minutes=week[date.weekday()],
                surgeon=surgeon,
            )
            for date in dates
            if date.weekday() in week
        ]

    def _refer(self, surgeon: str, lengths: tuple[int, ...], daily_minutes: float) -> None:
        shape, random = self.shape, self.random
        daily = shape.load * daily_minutes / (fmean(lengths) + self.settings.turnover_minutes)
        shares = {1: 1 - SOON_SHARE - shape.urgent, 2: SOON_SHARE, 3: shape.urgent}
        referrals = []
        for urgency, share in shares.items():
            first = -floor(7 * shape.backlog_weeks * _BACKLOG[urgency])
            count = random.poisson(daily * max(share, 0) * (shape.days - first))
            referrals += [(day, urgency) for day in random.uniform(first, shape.days, count)]
        for day, urgency in sorted(referrals):
            listed = self.start + floor(day) * DAY
            case = Case(
                case_id=f"p{len(self.patients)}",
                urgency=urgency,
                listed=listed,
                minutes=int(random.choice(lengths)),
                surgeon=surgeon,
                short_notice=bool(random.random() < shape.volunteers),
            )
            self.add(case, max(listed, self.start))

    def news(self, entries: Entries, today: dt.date, hour: int) -> Iterator[Payload]:
        """Answers come first, as the rest may take an offer back."""
        now = self.settings.instant(today, dt.time(hour))
        if hour != self.behaviour.hours[0]:
            yield from self.answers(entries, now)
            return
        ended = list(self._bookings_ended(entries, today))
        closed = [block_id for block_id, date in self.closures.items() if date == today]
        gone = {event.case_id for event in ended}
        still_asked = {
            case_id: entry
            for case_id, entry in entries.items()
            if entry.offer and case_id not in gone and entry.offer.place.block_id not in closed
        }
        yield from self.answers(still_asked, now)
        yield from ended
        yield from (BlockCancelled(block_id=block_id) for block_id in closed)
        # Whoever stayed away is still waiting, and may get worse like anyone else.
        done = {event.case_id for event in ended if isinstance(event, CaseCompleted)}
        yield from self.diary(today, lambda case_id: case_id in entries and case_id not in done)

    def _bookings_ended(
        self, entries: Entries, today: dt.date
    ) -> Iterator[CaseCompleted | BookingCancelled]:
        booked = sorted((c, entry.booked_on) for c, entry in entries.items() if entry.booking)
        for case_id, date in booked:
            risk = _STAYS_AWAY if date == today else _CANCELS_EACH_DAY
            if self.chance("cancels", case_id, today) < risk:
                yield BookingCancelled(case_id=case_id, by="patient")
            elif date == today:
                yield CaseCompleted(case_id=case_id)

    def answer(self, entry: Entry, offer: Offer, now: dt.datetime) -> bool | None:
        asked, date = self.settings.date_of(offer.made_at), offer.place.date
        promptness = self.chance("answers", entry.case_id, date, asked)
        shares = self.shape.answered_by[: (self.settings.date_of(now) - asked).days + 1]
        if promptness >= shares[-1] or now >= offer.expires_at:
            return None
        return self.chance(entry.case_id, date) >= self._refusal(entry, date, (date - asked).days)

    def _refusal(self, entry: Entry, date: dt.date, notice: int) -> float:
        """Short notice puts people off, unless they are urgent or have volunteered for it."""
        is_keen = entry.case.urgency == 3 or entry.case.short_notice
        put_off, fades_in_days = (0.25, 3) if is_keen else (0.75, 6)
        chance = self.shape.declines + put_off * exp(-(notice - 1) / fades_in_days)
        if entry.booked_on is None:
            return chance
        if date > entry.booked_on:
            return _REFUSES_LATER
        return chance if is_keen else max(chance, _REFUSES_EARLIER)
