"""Existing bookings, which spreadsheets give by block or by date, room and time."""

import datetime as dt
from collections import defaultdict
from collections.abc import Iterable, Mapping
from typing import Any

from slotwise.domain.records import MAX_BLOCK_MINUTES, Block
from slotwise.domain.values import DAY, DAY_MINUTES
from slotwise.formats.tables.faults import quoted
from slotwise.formats.tables.table import Table


def minutes_between(start: dt.time, end: dt.time) -> int:
    """On the clock, and across midnight if the end is the earlier."""
    return ((end.hour - start.hour) * 60 + end.minute - start.minute) % 1440


def block_name(date: dt.date, room: str | None, start: dt.time | None = None) -> str:
    """An id for a block that has none. It is the same at each import."""
    parts = (room and room[:100], date.isoformat(), start and f"{start:%H%M}")
    return "-".join(part for part in parts if part)


def are_all_implied(blocks: Iterable[Block]) -> bool:
    """Whether a list has no theatre timetable of its own, but at most a diary's blocks."""
    return all(block.block_id == _implied_name(block.date, block.room) for block in blocks)


def _implied_name(date: dt.date, room: str | None) -> str:
    return f"diary-{block_name(date, room)}"


def implied_blocks(table: Table, cases: Iterable[dict[str, Any]]) -> list[Block]:
    """For a diary with no blocks: one for each room and date, just large enough for its cases."""
    days = defaultdict(list)
    for case in cases:
        if "booked_date" in case and "booked_block" not in case:
            days[case["booked_date"], case.get("booked_room")].append(case)
    blocks = []
    for (date, room), booked in days.items():
        size: dict[str, Any] = {"cases": len(booked)}
        if all("booked_start" in case and "minutes" in case for case in booked):
            start = min(case["booked_start"] for case in booked)
            span = max(minutes_between(start, c["booked_start"]) + c["minutes"] for c in booked)
            minutes = max(span, sum(case["minutes"] for case in booked))
            size = {"start": start, "minutes": min(minutes, MAX_BLOCK_MINUTES)}
        try:
            blocks.append(Block(block_id=_implied_name(date, room), date=date, room=room, **size))
        except ValueError:
            table.fault(None, "booked_room", f"{quoted(room or '')} cannot be a room's name")
    if blocks:
        table.note(None, None, f"no blocks were given, so {len(blocks)} were made from bookings")
    return blocks


class BlockFinder:
    def __init__(self, blocks: Mapping[str, Block]) -> None:
        self._blocks = blocks
        self._by_day: dict[tuple[dt.date, str | None], list[Block]] = defaultdict(list)
        self._past_midnight: dict[tuple[dt.date, str | None], list[Block]] = defaultdict(list)
        for block in blocks.values():
            for room in {block.room, None}:
                self._by_day[block.date, room].append(block)
                if _last_date(block) > block.date:
                    self._past_midnight[block.date + DAY, room].append(block)

    def resolve(self, case: dict[str, Any]) -> tuple[str, str | None]:
        """Turn a case's date and room into its block. Returns a field, and its fault if any."""
        date, room = case.pop("booked_date", None), case.pop("booked_room", None)
        if block_id := case.get("booked_block"):
            if (block := self._blocks.get(block_id)) is None:
                return "booked_block", f"there is no block {quoted(block_id)}"
            if date and not block.date <= date <= _last_date(block):
                return "booked_date", f"block {quoted(block_id)} is on {block.date}, not {date}"
        elif date:
            found = self._by_day.get((date, room), [])
            start = case.get("booked_start")
            nights = self._past_midnight.get((date, room), [])
            if nights := [b for b in nights if _is_before_start(b, start) and _could_hold(b, case)]:
                # The date is the operation's own, so the next night's block is not meant.
                found = nights + [block for block in found if not _is_before_start(block, start)]
            if len(found) > 1:
                found = [block for block in found if _could_hold(block, case)]
            if len(found) != 1:
                where = f"on {date}" + (f" in room {quoted(room)}" if room else "")
                if found:
                    return "booked_date", f"several blocks fit {where}; give the room or the start"
                return "booked_date", f"no block fits {where}"
            case["booked_block"] = found[0].block_id
        else:
            case.pop("booked_start", None)
        return "booked_block", None


def _last_date(block: Block) -> dt.date:
    start = dt.datetime.combine(block.date, block.start or dt.time())
    minutes = (block.minutes or DAY_MINUTES) if block.start else 1
    return (start + dt.timedelta(minutes=minutes - 1)).date()


def _is_before_start(block: Block, time: dt.time | None) -> bool:
    return time is not None and block.start is not None and time < block.start


def _could_hold(block: Block, case: dict[str, Any]) -> bool:
    start = case.get("booked_start")
    if start and block.start and minutes_between(block.start, start) >= (block.minutes or 1440):
        return False
    owners = (("surgeon", block.surgeon), ("specialty", block.specialty))
    return all(owner is None or case.get(name, owner) == owner for name, owner in owners)
