"""Keeps a sample list moving, and tells in plain words what the services made of it."""

import datetime as dt
import random
from collections.abc import Iterator, Sequence

from slotwise.cli.simulation.hospital import Hospital
from slotwise.cli.simulation.patients import Patients
from slotwise.cli.simulation.sample import SampleList
from slotwise.domain.entry import Entry
from slotwise.domain.values import DAY
from slotwise.domain.vocabulary import Cause
from slotwise.gateway.core import Gateway
from slotwise.messages.envelope import Payload
from slotwise.messages.hospital import BlockCancelled, CaseReviewed, DraftApproved

HOURS = (8, 10, 12, 14, 16)
_CANCEL_EVERY_DAYS = 6
_NEWS = {
    Cause.LISTED: "joined the list",
    Cause.HEALTH_CHANGED: "got worse",
    Cause.DECLINED: "declined a date",
    Cause.EXPIRED: "did not answer",
    Cause.BLOCK_CANCELLED: "lost a cancelled block",
    Cause.REVIEWED: "was reviewed",
}


class DemoList:
    def __init__(self, gateway: Gateway, sample: SampleList, seed: int, start: dt.date) -> None:
        patients = Patients(seed, decline=0.2, worsen=0.012)
        self._hospital = Hospital(gateway, sample.list_id, sample.settings, patients)
        self._sample = sample
        self._start = start
        self._rng = random.Random(f"{seed} {sample.list_id}")
        self._listed = 0
        self._seen: dict[str, Entry] = {}

    async def open(self) -> str:
        """Load the backlog, and have most of it booked before anyone looks."""
        hospital, sample = self._hospital, self._sample
        await hospital.open()
        dates = [self._start + ahead * DAY for ahead in range(1, sample.settings.horizon_days)]
        waits = sorted((self._rng.randrange(21) for _ in range(sample.backlog)), reverse=True)
        await hospital.report(
            [block for date in dates for block in sample.blocks(date)]
            + [self._arrival(self._start - wait * DAY) for wait in waits]
        )
        for _ in range(2):
            await hospital.report(self._approval())
            await hospital.report(hospital.answers(hospital.entries()))
        self._seen = {entry.case_id: entry for entry in hospital.entries()}
        booked = sum(entry.booking is not None for entry in self._seen.values())
        planner = sample.settings.planner
        return f"{sample.list_id}: {len(self._seen)} cases, {booked} booked, planned by {planner}"

    async def step(self, today: dt.date, hour: int) -> list[str]:
        hospital = self._hospital
        await hospital.report([hospital.tick(today, dt.time(hour)), *self._events(today, hour)])
        # A person at the console may get there first, so the simulation's refusals mean nothing.
        hospital.refusals.clear()
        before, self._seen = self._seen, {entry.case_id: entry for entry in hospital.entries()}
        return [line for key, entry in self._seen.items() for line in _news(before.get(key), entry)]

    def _events(self, today: dt.date, hour: int) -> Sequence[Payload]:
        hospital, sample, age_days = self._hospital, self._sample, (today - self._start).days
        entries = hospital.entries()
        # Patients take their time, which leaves a coordinator some to phone.
        answering = (e for e in entries if hospital.patients.chance(e.case_id, today, hour) < 0.3)
        events = hospital.answers(answering)
        chance = sample.arrivals_per_day / len(HOURS) / 2
        events += [self._arrival(today) for _ in range(2) if self._rng.random() < chance]
        if hour == HOURS[0]:
            events += sample.blocks(today + sample.settings.horizon_days * DAY)
            events += hospital.health_changes(today)
            events += self._approval() if age_days % 2 else []
            if today.weekday() == 0:
                events += [CaseReviewed(case_id=e.case_id) for e in entries if e.review]
        if hour == HOURS[1] and age_days % _CANCEL_EVERY_DAYS == 0:
            booked = [e.booking.place for e in entries if e.booking]
            if later := [place for place in booked if place.date > today + 3 * DAY]:
                events.append(BlockCancelled(block_id=self._rng.choice(later).block_id))
        return events

    def _arrival(self, listed: dt.date) -> Payload:
        self._listed += 1
        return self._sample.case(self._rng, self._listed - 1, listed)

    def _approval(self) -> list[Payload]:
        with self._hospital.gateway.horizon(self._sample.list_id) as horizon:
            draft_id = horizon.pending_draft_id
        return [DraftApproved(draft_id=draft_id)] if draft_id else []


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
