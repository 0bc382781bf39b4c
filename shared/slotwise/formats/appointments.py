"""A case's place as the outside world sees it: a room and real instants."""

import datetime as dt

from slotwise.domain.entry import Placement
from slotwise.domain.records import Block, Case
from slotwise.domain.schedule import Schedule
from slotwise.domain.settings import ListSettings
from slotwise.domain.values import DAY_MINUTES, Needs, Record


class Appointment(Record):
    """Only a theatre system may be sent its procedure and needs, which tell of health."""

    case_id: str
    minutes: int | None
    specialty: str | None
    block_id: str
    date: dt.date
    # In the list's time zone. Null unless the case has minutes and the block a start.
    start: dt.datetime | None
    end: dt.datetime | None
    room: str | None
    surgeon: str | None
    # False for an offer or a plan.
    booked: bool
    procedure: str | None = None
    needs: Needs = ()


def appointment_of(
    settings: ListSettings, case: Case, place: Placement, block: Block | None, *, booked: bool
) -> Appointment:
    start = end = None
    if place.start_minute is not None:
        start = settings.local(place.start_minute)
        end = settings.local(place.start_minute + (case.minutes or 0))
    room, surgeon = (block.room, block.surgeon) if block else (None, None)
    return Appointment(
        case_id=case.case_id,
        minutes=case.minutes,
        specialty=case.specialty,
        block_id=place.block_id,
        date=place.date,
        start=start,
        end=end,
        room=room,
        surgeon=case.surgeon or surgeon,
        booked=booked,
        procedure=case.procedure,
        needs=tuple(need for need in case.needs if not need.is_none),
    )


def block_covers(schedule: Schedule, block: Block, start: dt.datetime) -> bool:
    """`start` is local. A block without times covers its date."""
    if block.start is None:
        return block.date == start.date()
    opens, minute = schedule.settings.minute(block.date, block.start), start.timestamp() // 60
    if block.minutes is None:
        return block.date == start.date() and opens <= minute
    return opens <= minute < opens + min(block.minutes, DAY_MINUTES)
