"""Lives through a world with a desk, and follows what becomes of each patient."""

import datetime as dt
from collections.abc import Iterable, Sequence
from typing import NamedTuple, Protocol

from slotwise.domain.entry import Entry
from slotwise.lab.world import Entries, World
from slotwise.messages.envelope import Payload
from slotwise.messages.hospital import ClockTicked, ListConfigured


class Desk(Protocol):
    """Whoever books one list's patients."""

    def send(self, events: Sequence[Payload]) -> Entries:
        """Take in the events, plan once, and give the open cases, good until the next call."""


class Course(NamedTuple):
    """A patient as last seen, and the day on which they agreed to their booking."""

    entry: Entry
    booked_on: dt.date


class Simulation:
    def __init__(self, world: World, desk: Desk) -> None:
        self.world, self.desk = world, desk
        self.courses: dict[str, Course] = {}
        self.entries = desk.send([ListConfigured(**dict(world.settings)), *world.opening()])

    def run(self) -> dict[str, Course]:
        """Until nobody is left to come or to wait, or the theatres close."""
        for today in self.world.days():
            if today > self.world.last_arrival and not self.entries:
                break
            self.day(today)
        return self.courses

    def day(self, today: dt.date) -> None:
        for hour in self.world.behaviour.hours:
            self.hour(today, hour)
        for case_id, entry in self.entries.items():
            before = self.courses.get(case_id)
            since = before.booked_on if before and before.entry.booked == entry.booked else today
            self.courses[case_id] = Course(entry, since)

    def hour(self, today: dt.date, hour: int) -> None:
        now = self.world.settings.instant(today, dt.time(hour))
        self.send([ClockTicked(now=now), *self.world.news(self.entries, today, hour)])
        for _ in range(self.world.behaviour.rounds):
            self.answer(now)

    def answer(self, now: dt.datetime) -> None:
        self.send(self.world.answers(self.entries, now))

    def send(self, events: Iterable[Payload]) -> None:
        if batch := list(events):
            self.entries = self.desk.send(batch)
