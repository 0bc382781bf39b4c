"""Blocks that want one room, or one surgeon, at one time."""

from collections.abc import Iterable

from slotwise.domain.clockwork import window
from slotwise.domain.records import Block
from slotwise.domain.schedule import Schedule
from slotwise.domain.values import DAY, DAY_MINUTES


def _lines(block: Block) -> set[str]:
    """None without hours. A block that is longer than a day pools several rooms' time."""
    if block.start is None or not block.minutes or block.minutes > DAY_MINUTES:
        return set()
    named = {"room": block.room, "surgeon": block.surgeon}
    return {f"{kind} {name}" for kind, name in named.items() if name}


def overlaps_of(schedule: Schedule, block: Block) -> list[tuple[Block, str]]:
    """Each block that runs at the same time as this one, with what both want."""
    timezone, lines = schedule.settings.timezone, _lines(block)
    opens, closes, _ = window(block, timezone)
    return [
        (other, " and ".join(sorted(shared)))
        for days in ((-1, 0, 1) if lines else ())
        for other in schedule.blocks_on(block.date + days * DAY)
        if (other.room == block.room or other.surgeon == block.surgeon)
        and other.block_id != block.block_id
        and (shared := lines & _lines(other))
        and (hours := window(other, timezone)).opens < closes
        and opens < hours.closes
    ]


def doubled_minutes(blocks: Iterable[Block], timezone: str) -> dict[str, int]:
    """By block, the minutes that one which starts no later has counted already."""
    timed = [(window(b, timezone), b.block_id, lines) for b in blocks if (lines := _lines(b))]
    taken_until: dict[str, int] = {}
    doubled = {}
    for (opens, closes, _), block_id, lines in sorted(timed, key=lambda each: each[:2]):
        free_from = min(closes, max(taken_until.get(line, opens) for line in lines))
        if free_from > opens:
            doubled[block_id] = free_from - opens
        for line in lines if free_from < closes else ():
            taken_until[line] = closes
    return doubled


def real_limit(block: Block, doubled: int) -> int:
    """In the block's unit, without the share of it that overlaps."""
    if not doubled or not block.minutes:
        return block.limit
    return block.limit * (block.minutes - doubled) // block.minutes
