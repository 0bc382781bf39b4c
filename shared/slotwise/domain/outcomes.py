"""What became of bookings: on the day itself, and before it without the patient's asking."""

import datetime as dt
from typing import Literal, Self

from slotwise.domain.entry import MissReason, Placement
from slotwise.domain.records import Block, ListedCase
from slotwise.domain.schedule import Schedule
from slotwise.domain.settings import ListSettings
from slotwise.domain.values import Record
from slotwise.domain.vocabulary import Cause

Held = Literal["booking", "offer"]
VisitOutcome = Literal["completed", "assumed", "missed"]


class Spot(Record):
    """A place as a patient is told it. It stays true when its block or the time zone changes."""

    date: dt.date
    operation_date: dt.date
    block_id: str
    room: str | None
    starts_at: dt.datetime | None

    @classmethod
    def of(cls, settings: ListSettings, block: Block | None, place: Placement) -> Self:
        starts_at = None if place.start_minute is None else settings.local(place.start_minute)
        return cls(
            date=block.date if block else place.date,
            operation_date=starts_at.date() if starts_at else place.date,
            block_id=place.block_id,
            room=block.room if block else None,
            starts_at=starts_at,
        )

    @classmethod
    def now(cls, schedule: Schedule, place: Placement | None) -> Self | None:
        if place is None:
            return None
        return cls.of(schedule.settings, schedule.blocks.get(place.block_id), place)

    @property
    def start(self) -> str | None:
        return f"{self.starts_at:%H:%M}" if self.starts_at else None


def is_same(one: Spot | None, other: Spot | None) -> bool:
    """By the wall clock, which is what a patient goes by."""
    told = [s and (s.operation_date, s.block_id, s.room, s.start) for s in (one, other)]
    return told[0] == told[1]


class Task(Record):
    """A patient who has yet to be told. `before` is what they last knew."""

    before: Spot | None
    # An offer only if they had said yes to it.
    held: Held = "booking"
    cause: Cause
    since: dt.datetime
    # Of the latest change, so that news of an earlier one does not pass for news of this.
    change_id: str


class Visit(Record):
    """A booking whose day has come, once the case has left it."""

    case: ListedCase
    place: Placement
    spot: Spot
    outcome: VisitOutcome
    reason: MissReason | None = None
    actual_minutes: int | None = None

    @property
    def block_date(self) -> dt.date:
        return self.spot.date
