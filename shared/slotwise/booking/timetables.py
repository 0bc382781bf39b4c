"""Repeating timetables. Each remembers the blocks that it gave, and never gives one twice."""

import datetime as dt
from dataclasses import dataclass, field
from itertools import count

from slotwise.booking import theatres
from slotwise.booking.desk import Desk, handles
from slotwise.domain.errors import Rejected
from slotwise.domain.records import Block
from slotwise.domain.revisions import check_revision
from slotwise.domain.timetables import MAX_REPEAT_DAYS, Repeat, Timetable
from slotwise.domain.values import DAY
from slotwise.messages.theatre_time import TimetableAdded, TimetableChanged, TimetableExtended
from slotwise.runtime.horizon import Horizon

MAX_TIMETABLES = 2000
_DETAILS = tuple(name for name in Block.model_fields if name not in ("block_id", "date"))


@dataclass
class Additions:
    new: list[Block] = field(default_factory=list)
    existing: list[Block] = field(default_factory=list)
    cancelled: list[Block] = field(default_factory=list)


def additions(horizon: Horizon, blocks: list[Block], *, repeats: bool) -> Additions:
    """Which of these blocks to add. One that is asked for by itself is meant, whatever was."""
    known, found = horizon.schedule.blocks, Additions()
    given = {b.block_id: b for each in horizon.timetables.values() for b in each.blocks}
    for block in blocks:
        day = horizon.schedule.blocks_on(block.date)
        twin = next((other for other in day if _is_twin(other, block)), None)
        holder = known.get(block.block_id)
        if twin or (repeats and holder and given.get(block.block_id) == block):
            found.existing.append(twin or block)
        elif repeats and horizon.is_cancelled(block):
            found.cancelled.append(block)
        elif holder is None:
            found.new.append(block)
        elif holder.slot == block.slot:
            raise Rejected(
                f"a different block has the id {block.block_id}, so nothing was added; change "
                "that one, or give another room or start"
            )
        else:
            # The block that was here has moved, and has taken the id with it.
            ids = (f"{block.block_id}-{number}" for number in count(2))
            free = next(block_id for block_id in ids if block_id not in known)
            found.new.append(block.model_copy(update={"block_id": free}))
    return found


def _is_twin(other: Block, block: Block) -> bool:
    is_named = block.room or other.block_id.startswith(block.block_id)
    return bool(is_named) and all(getattr(other, n) == getattr(block, n) for n in _DETAILS)


@handles(TimetableAdded)
def add(desk: Desk, event: TimetableAdded) -> str | None:
    horizon, repeat = desk.horizon, event.settled()
    if repeat.date < desk.schedule.today:
        raise Rejected("the first date has passed")
    old = horizon.timetables.get(timetable_id := repeat.identity())
    if old is None and len(horizon.timetables) >= MAX_TIMETABLES:
        raise Rejected(f"a list holds at most {MAX_TIMETABLES:,} timetables")
    found = additions(horizon, repeat.blocks(), repeats=True)
    taken = {b.block_id for each in horizon.timetables.values() for b in each.blocks}
    own = [block for block in found.existing + found.cancelled if block.block_id not in taken]
    if old and old.repeat.last >= repeat.last:
        repeat = old.repeat
    blocks = [*(old.blocks if old else ()), *own]
    return _store(desk, timetable_id, repeat, blocks, found) if blocks or found.new else None


@handles(TimetableExtended)
def extend(desk: Desk, event: TimetableExtended) -> str | None:
    old = _timetable(desk, event.timetable_id)
    repeat = old.repeat.model_copy(update={"until": event.until})
    return _change(desk, old, repeat, min(old.repeat.last, event.until) + DAY)


@handles(TimetableChanged)
def change(desk: Desk, event: TimetableChanged) -> str | None:
    old = _timetable(desk, event.timetable_id)
    check_revision("the timetable", event.expected_revision, old.revision)
    if event.date < desk.schedule.today:
        raise Rejected("the first date has passed")
    if event.date > (event.until or old.repeat.last):
        raise Rejected("the last date is before the first")
    fields = {name: getattr(event, name) for name in (*_DETAILS, "every_weeks")}
    fields |= {"until": event.until or old.repeat.last}
    fields |= {"weekdays": event.weekdays or old.repeat.weekdays}
    repeat = old.repeat.model_copy(update=fields)
    if event.every_weeks != old.repeat.every_weeks:
        repeat = repeat.model_copy(update={"date": event.date}).settled()
    return _change(desk, old, repeat, event.date)


def _timetable(desk: Desk, timetable_id: str) -> Timetable:
    if (timetable := desk.horizon.timetables.get(timetable_id)) is None:
        raise Rejected("there is no such timetable")
    return timetable


def _change(desk: Desk, old: Timetable, repeat: Repeat, since: dt.date) -> str | None:
    schedule = desk.schedule
    since = max(since, schedule.today)
    if (repeat.last - schedule.today).days > MAX_REPEAT_DAYS:
        raise Rejected(f"a timetable reaches at most {MAX_REPEAT_DAYS} days ahead")
    wanted = {block.date: block for block in repeat.blocks(since)}
    blocks = [block for block in old.blocks if block.date < since]
    changed, dropped = [], []
    for given in (block for block in old.blocks if block.date >= since):
        present, new = schedule.blocks.get(given.block_id), wanted.pop(given.date, None)
        if present is None:
            blocks.append(given)
        elif new is None:
            dropped.append(given.block_id)
        else:
            blocks.append(new.model_copy(update={"block_id": given.block_id}))
            changed.append(_with_own_changes(present, given, new))
    found = additions(desk.horizon, list(wanted.values()), repeats=True)
    _check_room(desk, found)
    for block_id in dropped:
        desk.horizon.retired[block_id] = schedule.blocks[block_id]
        theatres.take_away(desk, block_id)
    said = [theatres.put_block(desk, block) for block in changed]
    remark = _store(desk, old.timetable_id, repeat, blocks, found)
    return remark or next(filter(None, said), None)


def _with_own_changes(present: Block, given: Block, new: Block) -> Block:
    """What a person changed in one block stays, unless the timetable changes that very field."""
    changes = {n: getattr(new, n) for n in _DETAILS if getattr(new, n) != getattr(given, n)}
    try:
        return Block(**dict(present) | changes)
    except ValueError:
        text = f"the change does not go with the limit or target of the block on {present.date}"
        raise Rejected(f"{text}; change that block first") from None


def _check_room(desk: Desk, found: Additions) -> None:
    if len(desk.schedule.blocks) + len(found.new) > theatres.MAX_BLOCKS:
        raise Rejected(f"a list holds at most {theatres.MAX_BLOCKS:,} blocks")


def _store(
    desk: Desk, timetable_id: str, repeat: Repeat, blocks: list[Block], found: Additions
) -> str | None:
    _check_room(desk, found)
    overlaps = [remark for block in found.new if (remark := theatres.put_block(desk, block))]
    coming = (block for block in (*blocks, *found.new) if block.date >= desk.schedule.today)
    desk.horizon.timetables[timetable_id] = Timetable(
        timetable_id=timetable_id,
        repeat=repeat,
        blocks=tuple(sorted(coming, key=lambda block: (block.date, block.block_id))),
    )
    said = overlaps[:1]
    if overlaps[1:]:
        said.append(f"more blocks that overlap another: {len(overlaps) - 1}")
    if found.cancelled:
        said.append(f"blocks that were cancelled, and stay so: {len(found.cancelled)}")
    return "; ".join(said) or None
