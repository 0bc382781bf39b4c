"""How the console says dates, amounts and coded values. Templates use these by name."""

import datetime as dt
import re
from collections.abc import Iterable
from functools import cache
from typing import Any
from zoneinfo import ZoneInfo, available_timezones

from slotwise.domain import values
from slotwise.domain.entry import Entry, MissReason, OverrideReason, Review, WithdrawalReason
from slotwise.domain.fields import Column, columns_of, sentence_case
from slotwise.domain.records import Block, Case
from slotwise.domain.settings import ListSettings
from slotwise.domain.vocabulary import Cause
from slotwise.explaining import words

# Words, because 1 is the most urgent on many countries' scales and the least urgent on ours.
URGENCIES = columns_of(Case)["urgency"].choices
SETTINGS = columns_of(ListSettings)
STATUSES = {
    "waiting": "No date",
    "offered": "Offered",
    "booked": "Booked",
    "review": "In review",
    "awaiting_outcome": "Awaiting outcome",
    "completed": "Completed",
    "assumed": "Assumed done",
    "withdrawn": "Withdrawn",
}
WEEKDAYS = dict(zip(values.WEEKDAYS, map(str.title, values.FULL_WEEKDAYS), strict=True))
OVERRIDES: dict[OverrideReason, str] = {
    "clinical_need": "Clinical need",
    "patient_request": "The patient asked",
    "theatre_use": "Better use of theatre time",
    "correction": "Correcting a mistake",
    "other": "Another reason",
    "imported": "Booked in another system",
}
MISSES: dict[MissReason, str] = {
    "did_not_attend": "The patient did not attend",
    "unfit": "The patient was unfit",
    "no_time": "The list ran out of time",
    "no_bed": "There was no bed",
    "no_staff": "Staff were missing",
    "no_equipment": "Equipment was missing",
    "other": "Another reason",
}
WITHDRAWALS: dict[WithdrawalReason, str] = {
    "patient_choice": "The patient no longer wants it",
    "clinical": "A clinical decision",
    "treated_elsewhere": "Treated elsewhere",
    "no_contact": "The patient cannot be reached",
    "died": "The patient has died",
    "listed_in_error": "Listed by mistake",
    "other": "Another reason",
}
_REVIEWS: dict[Review, str] = {
    "declines": "The patient has declined too many dates.",
    "silence": "The patient has not answered several offers in a row.",
}
CAUSES = {
    Cause.LISTED: "Waiting for a first date",
    Cause.HEALTH_CHANGED: "The patient’s health changed",
    Cause.CASE_CHANGED: "The case’s details changed",
    Cause.DECLINED: "The patient declined the last date",
    Cause.EXPIRED: "The last offer expired",
    Cause.BLOCK_CANCELLED: "The block was cancelled",
    Cause.BLOCK_CHANGED: "The block changed",
    Cause.CLOSED: "Leave or a closure",
    Cause.RESOURCE_CHANGED: "A bed, equipment or staff ran short",
    Cause.SURGEON_CHANGED: "The surgeon’s time changed",
    Cause.SETTINGS_CHANGED: "The list’s settings changed",
    Cause.PARTNER_CHANGED: "A move that it depended on changed",
    Cause.PATIENT_CANCELLED: "The patient cancelled",
    Cause.HOSPITAL_CANCELLED: "The hospital cancelled",
    Cause.REVIEWED: "Back from review",
    Cause.REPLANNED: "The list was planned again",
    Cause.OVERRIDDEN: "Booked by a person",
    Cause.CASE_CLOSED: "The case was closed",
    Cause.MISSED: "The operation did not take place",
    Cause.CANCELLED_ON_THE_DAY: "The hospital cancelled on the day",
    Cause.UNDONE: "A mistake was undone",
    Cause.REINSTATED: "Put back on the list",
}
_ACTIONS = {
    "draft.proposed": "Planning",
    "clock.ticked": "Time passed",
    "case.amended": "Followed from a change to the list",
}
count, long_day = words.counted, words.long_day

_NEAR_DAYS = 180
# Not one that is part of an id, such as `T1-2027-01-04`.
_LONE_DATE = re.compile(r"(?<![^\s(])(?<![Cc]ase )(?<!block )\d{4}-\d\d-\d\d(?![\w/-])")


@cache
def timezones() -> list[str]:
    return sorted(available_timezones())


def sentence(text: str) -> str:
    return f"{text[:1].upper()}{text[1:].rstrip('.')}."


def day(date: dt.date, today: dt.date | None = None) -> str:
    """`Mon 4 Jan`, with the year unless it is this one and the date is near."""
    is_near = today and date.year == today.year and abs((date - today).days) <= _NEAR_DAYS
    year = "" if is_near else f" {date.year}"
    return f"{date:%a} {date.day} {date:%b}{year}"


def moment(instant: dt.datetime, timezone: str) -> str:
    local = instant.astimezone(ZoneInfo(timezone))
    return f"{day(local.date())}, {local:%H:%M}"


def readable(text: str, today: dt.date) -> str:
    """Explanations give ISO dates, which suit programs better than people."""

    def spell(match: re.Match[str]) -> str:
        try:
            return day(dt.date.fromisoformat(match[0]), today)
        except ValueError:
            return match[0]

    return _LONE_DATE.sub(spell, text)


def spans(ranges: Iterable[tuple[dt.date, dt.date]], today: dt.date) -> str:
    return ", ".join(
        day(first, today) + ("" if first == last else f" to {day(last, today)}")
        for first, last in ranges
    )


def duration(minutes: int) -> str:
    hours, rest = divmod(minutes, 60)
    parts = [f"{hours} h"] * (hours > 0) + [f"{rest} min"] * (rest > 0 or hours == 0)
    return " ".join(parts)


def chance(share: float) -> str:
    """Nothing about an operation is certain."""
    return "under 1%" if share < 0.005 else "over 99%" if share > 0.995 else f"{share:.0%}"


def value(field: Column, held: Any, today: dt.date) -> str:
    if isinstance(held, tuple):
        return ", ".join(map(str.title if field.holds is values.Holds.WEEKDAYS else str, held))
    if isinstance(held, dt.date | dt.time):
        return day(held, today) if isinstance(held, dt.date) else f"{held:%H:%M}"
    said = duration(held) if field.holds is values.Holds.MINUTES else field.choices.get(held, held)
    return str(said[0] if isinstance(said, tuple) else said)


def time_left(until: dt.datetime, now: dt.datetime) -> str:
    """Rounded down, so that nobody counts on time that they do not have."""
    minutes = int((until - now).total_seconds() // 60)
    if minutes < 60:
        return count(minutes, "minute") if minutes > 0 else "under a minute"
    return count(minutes // 60, "hour") if minutes < 72 * 60 else count(minutes // 1440, "day")


def shift(before: dt.date, after: dt.date) -> str:
    days = (after - before).days
    if days == 0:
        return "same day"
    return f"{count(abs(days), 'day')} {'later' if days > 0 else 'earlier'}"


def approved(offers: int) -> str:
    return "Approved. The offer is out." if offers == 1 else f"Approved. {offers:,} offers are out."


def action(name: str) -> str:
    """`Draft approved`, from an event's type."""
    return _ACTIONS.get(name) or sentence_case(name.replace(".", " "))


def review(entry: Entry) -> str:
    merged = "The patient’s record was merged with another. Check for a duplicate case."
    reasons = [_REVIEWS[entry.review]] if entry.review else []
    return " ".join([*reasons, merged] if entry.merged else reasons)


def as_options(names: Iterable[str]) -> dict[str, str]:
    return {name: name for name in names}


def block_name(block: Block) -> str:
    return block.room or f"Block {block.block_id}"


def block_limit(block: Block) -> str:
    cases = [] if block.cases is None else [count(block.cases, "case")]
    return " or ".join(cases + ([] if block.minutes is None else [duration(block.minutes)]))
