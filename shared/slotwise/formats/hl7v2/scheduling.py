"""Another system's appointments (SIU) as our bookings and cancellations."""

import datetime as dt
from zoneinfo import ZoneInfo

from slotwise.domain import rules
from slotwise.domain.records import Block, Case
from slotwise.domain.schedule import Schedule
from slotwise.formats.hl7v2 import fields
from slotwise.formats.hl7v2.message import Segments, has_time, read_time
from slotwise.formats.translation import Refusal, Translation
from slotwise.messages import hospital

_MINUTE = dt.timedelta(minutes=1)


def _identify(translation: Translation, message: Segments) -> tuple[str, str, str | None]:
    paths = fields.paths_for(translation, "siu")["case_id"]
    where, case_id = fields.case_id_of(translation, message, paths)
    patient = fields.patient_of(translation, message)
    translation.check_patient(case_id, patient, "PID-3")
    return where, case_id, patient


def cancel(translation: Translation, message: Segments) -> None:
    """The trigger decides: senders often leave the status as booked."""
    where, case_id, _ = _identify(translation, message)
    entry = translation.entry(case_id, where)
    no_show = message.get("MSH-9.2").upper() == "S26"
    if translation.profile.s15_withdraws and not no_show:
        translation.events.append(hospital.CaseWithdrawn(case_id=case_id))
        return
    if entry.booking is None:
        translation.warn(f"case {case_id} has no booking, so nothing changed")
        return
    # A late cancellation of an old date must not take away the new one.
    starts = _starts(translation, message)
    booked = entry.booking.place.date
    if starts and all((start.date() - booked).days not in (0, 1) for start in starts.values()):
        path, start = next(iter(starts.items()))
        raise Refusal(
            "conflict", f"case {case_id} is booked for {booked}, not {start.date()}", path
        )
    own_wish = no_show or message.get("SCH-6") in translation.profile.patient_reasons
    translation.events.append(
        hospital.BookingCancelled(case_id=case_id, by="patient" if own_wish else "hospital")
    )


def book(translation: Translation, message: Segments) -> None:
    """A booking made elsewhere is a recorded override. It lists its case if that is new."""
    paths = fields.paths_for(translation, "siu")
    where, case_id, patient = _identify(translation, message)
    trigger = message.get("MSH-9.2").upper()
    schedule = translation.schedule
    entry = schedule.entries.get(case_id) if trigger == "S12" else translation.entry(case_id, where)
    given = fields.case_fields(translation, message, paths)
    given |= {"patient": patient} if patient else {}
    if "minutes" not in translation.profile.siu and (minutes := _duration(schedule, message)):
        given.setdefault("minutes", minutes)
    starts = _starts(translation, message)
    if not starts and trigger != "S14":
        raise Refusal("required", f"there is no start in {', '.join(paths['start'])}", "SCH-11")
    case = translation.set_case(case_id, given, message.first(paths["procedure"])[1], where)
    if not starts:
        return

    path, start = _agreed_start(translation, starts)
    timed = has_time(message.get(path))
    codes = translation.profile.codes.get("room", {})
    named = [fields.checked(room, at) for at in paths["room"] if (room := message.get(at))]
    rooms = [str(codes.get(room, room)) for room in named]
    booked = entry.booking.place if entry and entry.booking else None
    blocks = _blocks_at(schedule, case, start, timed, rooms)
    blocks = [block for block in blocks if booked and block.block_id == booked.block_id] or blocks
    if len(blocks) != 1:
        place = f"{start:%Y-%m-%d %H:%M}" if timed else str(start.date())
        place += f" in room {rooms[0][:40]}" if rooms else ""
        if blocks:
            raise Refusal("conflict", f"several blocks cover {place}; name the room", "AIL-3")
        raise Refusal("unknown", f"no block of this list covers {place}", path)

    block = blocks[0]
    fixed = timed and block.start and case.minutes
    minute = schedule.settings.minute(start.date(), start.time()) if fixed else None
    if not (booked and booked.block_id == block.block_id and minute in (None, booked.start_minute)):
        time = start.time().replace(second=0, microsecond=0) if fixed else None
        translation.events.append(
            hospital.BookingOverridden(
                case_id=case_id,
                block_id=block.block_id,
                start=time,
                reason="imported",
            )
        )


def _starts(translation: Translation, message: Segments) -> dict[str, dt.datetime]:
    zone = ZoneInfo(translation.schedule.settings.timezone)
    paths = fields.paths_for(translation, "siu")["start"]
    return {p: read_time(text, zone, p) for p in paths if (text := message.get(p).strip('"'))}


def _agreed_start(
    translation: Translation, starts: dict[str, dt.datetime]
) -> tuple[str, dt.datetime]:
    """The first. A resource may join later in the day, but another date is a contradiction."""
    (path, start), *others = starts.items()
    for other_path, other in others:
        says = f"{path} starts at {start:%Y-%m-%d %H:%M} but {other_path} at {other:%Y-%m-%d %H:%M}"
        replaced = (path, other_path) == ("TQ1-7", "SCH-11.4")
        if other.date() != start.date() and not replaced:
            raise Refusal("conflict", f"{says}; name the one to trust in the profile's siu.start")
        if other != start:
            translation.warn(f"{says}; {path} was used")
    return path, start


def _duration(schedule: Schedule, message: Segments) -> int | None:
    """In the order in which the standard's versions replaced one another."""
    zone = ZoneInfo(schedule.settings.timezone)
    for span, amount in ((("TQ1-7", "TQ1-8"), "AIS-7"), (("SCH-11.4", "SCH-11.5"), "SCH-9")):
        if all(has_time(message.get(path)) for path in span):
            start, end = (read_time(message.get(p), zone, p).astimezone(dt.UTC) for p in span)
            if not 1 <= (minutes := (end - start) // _MINUTE) <= 1440:
                cause = "the end must be after the start, and within a day of it"
                raise Refusal("value", cause, span[1])
            return minutes
        if message.get(amount).strip('"'):
            return fields.duration_at(message, amount)
    return None


def _blocks_at(
    schedule: Schedule, case: Case, start: dt.datetime, timed: bool, rooms: list[str]
) -> list[Block]:
    settings, date = schedule.settings, start.date()
    minute = settings.minute(date, start.time())

    def covers(block: Block) -> bool:
        if not (timed and block.start):
            return block.date == date
        opens = settings.minute(block.date, block.start)
        if block.minutes is None:
            return block.date == date and opens <= minute
        return opens <= minute < opens + min(block.minutes, 1440)

    near = [*schedule.blocks_on(date - dt.timedelta(days=1)), *schedule.blocks_on(date)]
    blocks = [block for block in near if covers(block)]
    if names := {room.casefold() for room in rooms}:
        named = [block for block in blocks if block.room and block.room.casefold() in names]
        blocks = named or [block for block in blocks if block.room is None]
    # If none suits the case, consent will say which rule the booking breaks.
    return [block for block in blocks if not rules.mismatch(case, block)] or blocks
