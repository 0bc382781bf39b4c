"""The coming weeks, for a planning meeting: what will be under-used, and who could fill it."""

import datetime as dt
from collections import defaultdict
from collections.abc import Sequence
from itertools import islice

from pydantic import BaseModel, Field

from slotwise.domain import rules
from slotwise.domain.entry import Entry
from slotwise.domain.overlaps import overlaps_of
from slotwise.domain.records import Block
from slotwise.domain.schedule import Schedule
from slotwise.domain.values import DAY
from slotwise.gateway.loads import Load, Loads
from slotwise.runtime.horizon import Horizon

WEEKS = 6
# A block is under-used if more than this share of its target is free.
UNDER_USED = 0.25
_ADVISED = 30
_FILLERS = 3
# Of each surgeon's waiting cases, the most pressing.
_TRIED = 40


class Filler(BaseModel):
    surgeon: str
    waiting: int = Field(description="Their cases that are ready and have no date or proposal.")
    cases: int = Field(description="How many of them the block would take, were it theirs.")
    fills: int = Field(description="What those add up to, in the block's unit.")


class PlannedBlock(BaseModel):
    block: Block
    load: Load
    under_used: bool
    fillers: list[Filler] | None = Field(description=f"For the first {_ADVISED} under-used.")


class Meeting(BaseModel):
    mondays: list[dt.date]
    blocks: list[PlannedBlock]


def meeting(horizon: Horizon, first: dt.date | None, weeks: int = WEEKS) -> Meeting:
    schedule, loads = horizon.schedule, Loads(horizon)
    first = max(first or schedule.today, schedule.today)
    dates = [first + (days - first.weekday()) * DAY for days in range(7 * weeks)]
    waiting, blocks, advised = waiting_by_surgeon(schedule, loads), [], 0
    for block in (b for date in dates if date >= schedule.today for b in schedule.blocks_on(date)):
        load = loads.of(block)
        is_planned = schedule.today < block.date <= schedule.last_date and not load.is_locked
        is_under = is_planned and load.free > UNDER_USED * load.target
        # What looks free in it may be taken by the other block.
        is_under = is_under and not overlaps_of(schedule, block)
        advised += is_under
        found = fillers(schedule, block, waiting) if is_under and advised <= _ADVISED else None
        blocks.append(PlannedBlock(block=block, load=load, under_used=is_under, fillers=found))
    return Meeting(mondays=dates[::7], blocks=blocks)


def waiting_by_surgeon(schedule: Schedule, loads: Loads) -> dict[str, list[Entry]]:
    """The most pressing first."""
    found = defaultdict(list)
    entries = (schedule.entries[case_id] for case_id in schedule.waiting - loads.drafted.keys())
    for entry in sorted(entries, key=lambda entry: (-entry.case.urgency, entry.case.turn)):
        if entry.case.surgeon and not rules.cannot_move(schedule, entry):
            found[entry.case.surgeon].append(entry)
    return found


def fillers(schedule: Schedule, block: Block, waiting: dict[str, list[Entry]]) -> list[Filler]:
    """The other surgeons who are free then, by how much of the block they would fill."""
    found = []
    for surgeon, entries in waiting.items():
        theirs = block.model_copy(update={"surgeon": surgeon, "specialty": None})
        if surgeon == block.surgeon or schedule.is_shut(theirs):
            continue
        if any(other.surgeon == surgeon for other, _ in overlaps_of(schedule, theirs)):
            continue
        if sizes := _sizes_that_fit(schedule, theirs, entries):
            count, fills = len(sizes), sum(sizes)
            found.append(Filler(surgeon=surgeon, waiting=len(entries), cases=count, fills=fills))
    return sorted(found, key=lambda each: (-each.fills, -each.waiting, each.surgeon))[:_FILLERS]


def _sizes_that_fit(schedule: Schedule, block: Block, entries: Sequence[Entry]) -> list[int]:
    """An estimate, by length and by date. Beds and equipment are not looked at."""
    sizes, turnover = list[int](), schedule.settings.turnover_minutes
    left = None if block.minutes is None else block.minutes + turnover
    day = schedule.surgeon_minutes.get((block.surgeon or "", block.date))
    for entry in islice(entries, _TRIED):
        minutes = entry.case.minutes or 0
        if len(sizes) == block.cases:
            break
        if (left is not None and minutes + turnover > left) or (day is not None and day < minutes):
            continue
        if rules.mismatch(entry.case, block) or rules.cannot_offer(schedule, entry, block.date):
            continue
        sizes.append(block.size_of(entry.case))
        left = left and left - minutes - turnover
        day = day and day - minutes
    return [] if schedule.surgeon_minutes.get((block.surgeon or "", block.date)) == 0 else sizes
