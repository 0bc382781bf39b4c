"""A sample list as a world without end, and plain words for what the services make of it."""

import datetime as dt
import random
from collections.abc import Callable, Iterator

from slotwise.domain.entry import Entry, MissReason, Offer
from slotwise.domain.values import DAY
from slotwise.domain.vocabulary import Cause
from slotwise.lab.sample import SampleList
from slotwise.lab.simulation import Desk, Simulation
from slotwise.lab.world import Behaviour, Entries, World
from slotwise.messages.envelope import Payload
from slotwise.messages.hospital import (
    BlockCancelled,
    CaseCompleted,
    CaseMissed,
    CaseReviewed,
    CaseWithdrawn,
    ClockTicked,
)
from slotwise.messages.theatre_time import ClosureSet

HOURS = (8, 10, 12, 14, 16)
_BEHAVIOUR = Behaviour(declines=0.15, deterioration=0.003, rises=2, hours=HOURS, rounds=1)
# The past is lived on these weekdays only, each with so many days' referrals, to start sooner.
_PAST_STEPS = {0: 1, 2: 2, 4: 2}
_CANCEL_EVERY_DAYS = 6
_CANCELS_A_STEP, _LEAVES_A_DAY, _RECORDED_LATE, _MISSED = 0.1, 0.003, 0.15, 0.05
_MISSES: tuple[MissReason, ...] = ("did_not_attend", "unfit", "no_time", "no_bed")
# Of the logarithm of an operation's length.
_SPREAD = 0.18
_NEWS = {
    Cause.LISTED: "joined the list",
    Cause.HEALTH_CHANGED: "got worse",
    Cause.DECLINED: "declined a date",
    Cause.EXPIRED: "did not answer",
    Cause.BLOCK_CANCELLED: "lost a cancelled block",
    Cause.MISSED: "missed an operation",
    Cause.CANCELLED_ON_THE_DAY: "was cancelled on the day",
    Cause.REVIEWED: "was reviewed",
}


class DemoWorld(World):
    """It begins some weeks before its `doors` open, and lives through those in a few steps each.

    `approval` gives a coordinator's approval of the draft that is waiting, if one is.
    """

    def __init__(
        self,
        sample: SampleList,
        seed: int,
        start: dt.date,
        doors: dt.date,
        approval: Callable[[], list[Payload]],
    ) -> None:
        super().__init__(seed, sample.settings, _BEHAVIOUR, start, start, ())
        self.sample, self.doors, self.approval = sample, doors, approval
        self._rng = random.Random(f"{seed} {sample.list_id}")

    def opening(self) -> Iterator[Payload]:
        yield from self.sample.catalogue()
        yield from self.sample.timetables(self.start)
        for team in self.sample.teams[1:2]:
            leave = {"from": self.doors + 42 * DAY, "to": self.doors + 55 * DAY}
            yield ClosureSet.model_validate(
                {"closure_id": "leave", "surgeon": team.surgeon} | leave
            )
        for waited, urgency in self.sample.backlog(self._rng):
            yield self._arrival(self.start - waited * DAY, urgency)

    def news(self, entries: Entries, today: dt.date, hour: int) -> Iterator[Payload]:
        is_past, in_turn = today < self.doors, sorted(entries.values(), key=_turn)
        if is_past:
            # Before the rest, which may take an offer back.
            yield from self.answers(entries, self.settings.instant(today, dt.time(hour)))
        if is_past or hour == HOURS[0]:
            yield from self._morning(entries, in_turn, today)
        if hour == HOURS[-1]:
            yield from self._outcomes(in_turn, today)
        for date in _days_of_step(today) if is_past else [today]:
            referred = 7 / 5 * self.sample.referrals_a_day * (date.weekday() < 5)
            for _ in range(self.random.poisson(referred / (1 if is_past else len(HOURS)))):
                yield self._arrival(date)
        shown = hour == HOURS[1] and (today - self.doors).days % _CANCEL_EVERY_DAYS == 0
        if shown or (is_past and self._rng.random() < _CANCELS_A_STEP):
            later = [e.booked for e in in_turn if e.booked and e.booked.date > today + 3 * DAY]
            if later:
                yield BlockCancelled(block_id=self._rng.choice(later).block_id)

    def _morning(self, entries: Entries, in_turn: list[Entry], today: dt.date) -> Iterator[Payload]:
        # Once the doors are open, drafts are left for a day for whoever is watching.
        if today < self.doors or (today - self.doors).days % 2:
            yield from self.approval()
        yield from super().news(entries, today, HOURS[0])
        if today.weekday() == 0:
            yield from (CaseReviewed(case_id=e.case_id) for e in in_turn if e.review)
            if today.day <= 7:
                yield from self.sample.timetables(today)
        for entry in in_turn:
            if entry.place is None and self.chance("leaves", entry.case_id, today) < _LEAVES_A_DAY:
                yield CaseWithdrawn(case_id=entry.case_id, reason="patient_choice")

    def _outcomes(self, in_turn: list[Entry], today: dt.date) -> Iterator[Payload]:
        """A few are left until the next day, for a coordinator to record."""
        for entry in in_turn if self.settings.outcomes == "recorded" else ():
            if (date := entry.booked_on) is None or date > today:
                continue
            rng, operation = (
                random.Random(self.chance(entry.case_id, date)),
                self.sample.operations.get(entry.case.procedure or ""),
            )
            if rng.random() < _RECORDED_LATE and date == today:
                continue
            if rng.random() < _MISSED:
                yield CaseMissed(case_id=entry.case_id, reason=rng.choice(_MISSES))
            elif operation and operation.minutes:
                minutes = operation.minutes * operation.really * rng.lognormvariate(0, _SPREAD)
                yield CaseCompleted(case_id=entry.case_id, actual_minutes=round(minutes))
            else:
                yield CaseCompleted(case_id=entry.case_id)

    def answer(self, entry: Entry, offer: Offer, now: dt.datetime) -> bool | None:
        """Once the doors are open patients take their time, which leaves some to be phoned."""
        is_slow = offer.made_at == now or self.chance(entry.case_id, now) >= 0.3
        if now >= offer.expires_at or (is_slow and self.settings.date_of(now) >= self.doors):
            return None
        return super().answer(entry, offer, now)

    def _arrival(self, listed: dt.date, urgency: int = 0) -> Payload:
        case = self.sample.case(self._rng, len(self.patients), listed, urgency)
        return self.add(case, max(listed, self.start), by_hand=True).listing()


class Demo(Simulation):
    def __init__(self, world: DemoWorld, desk: Desk) -> None:
        """Has most of the backlog booked before anyone looks."""
        super().__init__(world, desk)
        for _ in range(2):
            self.send(world.approval())
            self.answer(world.opens - DAY)

    def live_past_day(self, today: dt.date) -> None:
        if today.weekday() in _PAST_STEPS:
            now = self.world.settings.instant(today, dt.time(HOURS[-1]))
            self.send([ClockTicked(now=now), *self.world.news(self.entries, today, HOURS[-1])])

    def summary(self) -> str:
        booked = sum(entry.booking is not None for entry in self.entries.values())
        planner = self.world.settings.planner
        return f"{len(self.entries)} cases, {booked} booked, planned by {planner}"

    def tell(self, today: dt.date, hour: int) -> list[str]:
        before = dict(self.entries)
        self.hour(today, hour)
        after = sorted(self.entries.values(), key=_turn)
        return [line for entry in after for line in _news(before.get(entry.case_id), entry)]


def _days_of_step(today: dt.date) -> list[dt.date]:
    return [today - back * DAY for back in reversed(range(_PAST_STEPS[today.weekday()]))]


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
