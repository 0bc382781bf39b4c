"""The block and the start that an SIU names."""

import datetime as dt
from zoneinfo import ZoneInfo

from slotwise.domain import rules
from slotwise.domain.entry import Placement
from slotwise.domain.records import Block, Case
from slotwise.domain.schedule import Schedule
from slotwise.domain.values import DAY
from slotwise.formats.appointments import block_covers
from slotwise.formats.endings import BOOKING, Start
from slotwise.formats.hl7v2 import fields
from slotwise.formats.hl7v2.message import Segments, has_time, read_time
from slotwise.formats.translation import Refusal, Translation
from slotwise.messages import hospital


def appointment_id(translation: Translation, message: Segments) -> str:
    text = message.get("SCH-2")
    return translation.patient_key(f"appointment {text}")[:12] if text else ""


def take_place(
    translation: Translation,
    message: Segments,
    case: Case,
    starts: list[Start],
    booked: Placement | None,
) -> None:
    schedule, case_id = translation.schedule, case.case_id
    codes = translation.profile.codes.get("room", {})
    paths = fields.paths_for(translation, "siu")["room"]
    groups = message.each("AIL")[1:]
    named = [fields.checked(r, at) for g in (message, *groups) for at in paths if (r := g.get(at))]
    rooms = [str(codes.get(room, room)) for room in named]
    if starts:
        start = _agreed_start(translation, starts, case)
    elif rooms and booked:
        # Only the room has changed.
        minute, settings = booked.start_minute, schedule.settings
        at = settings.local(minute or settings.minute(booked.date, dt.time()))
        start = Start("AIL-3", at, minute is not None)
    else:
        return
    block = _block_at(schedule, case, start, rooms, booked)
    fixed = start.is_timed and block.start and case.minutes
    minute = int(start.at.timestamp() // 60) if fixed else None
    time = start.at.time().replace(second=0, microsecond=0, fold=0) if fixed else None
    translation.stamp(case_id, [BOOKING])
    named_id = appointment_id(translation, message)
    translation.remember(case_id, start_minute=minute, appointment=named_id)
    if order := translation.doubtful(case_id):
        translation.revise_doubtful(order, booked_block=block.block_id, booked_start=time)
    elif not (
        booked and booked.block_id == block.block_id and minute in (None, booked.start_minute)
    ):
        translation.events.append(
            hospital.BookingOverridden(
                case_id=case_id, block_id=block.block_id, start=time, reason="imported"
            )
        )


def starts_of(translation: Translation, message: Segments) -> list[Start]:
    zone = ZoneInfo(translation.schedule.settings.timezone)
    return [
        Start(path, read_time(text, zone, path), has_time(text))
        for path in fields.paths_for(translation, "siu")["start"]
        if (text := message.get(path).strip('"'))
    ]


def _agreed_start(translation: Translation, starts: list[Start], case: Case) -> Start:
    """The first. A resource may join later, but another date is a contradiction."""
    first, *others = starts
    for other in others:
        says = (
            f"{first.where} starts at {first.at:%Y-%m-%d %H:%M}"
            f" but {other.where} at {other.at:%Y-%m-%d %H:%M}"
        )
        replaced = (first.where, other.where) == ("TQ1-7", "SCH-11.4")
        joins = first.at < other.at < first.at + dt.timedelta(minutes=case.minutes or 0)
        if other.at.date() != first.at.date() and not (replaced or joins):
            raise Refusal("conflict", f"{says}; name the one to trust in the profile's siu.start")
        if other.at != first.at:
            translation.warn(f"{says}; {first.where} was used")
    return first


def _block_at(
    schedule: Schedule, case: Case, start: Start, rooms: list[str], booked: Placement | None
) -> Block:
    date = start.at.date()
    blocks = schedule.blocks_on(date)
    if start.is_timed:
        near = [*schedule.blocks_on(date - DAY), *blocks]
        blocks = [block for block in near if block_covers(schedule, block, start.at)]
    if rooms:
        # The first room that has a block: an appointment may also name a ward or a recovery bay.
        named = ([b for b in blocks if (b.room or "").casefold() == r.casefold()] for r in rooms)
        blocks = next(filter(None, named), [block for block in blocks if block.room is None])
    # If none suits the case, consent will say which rule the booking breaks.
    blocks = [block for block in blocks if not rules.mismatch(case, block)] or blocks
    blocks = [block for block in blocks if booked and block.block_id == booked.block_id] or blocks
    if len(blocks) == 1:
        return blocks[0]
    place = f"{start.at:%Y-%m-%d %H:%M}" if start.is_timed else str(date)
    place += f" in room {rooms[0][:40]}" if rooms else ""
    if blocks:
        raise Refusal("conflict", f"several blocks cover {place}; name the room", "AIL-3")
    raise Refusal("unknown", f"no block of this list covers {place}", start.where)
