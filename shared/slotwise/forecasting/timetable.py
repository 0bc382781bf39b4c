"""The blocks of the weeks to come: those that are set, and those presumed after the last."""

import datetime as dt
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import pairwise
from math import ceil
from statistics import median_low
from typing import NamedTuple

from slotwise.domain.records import Block
from slotwise.domain.values import DAY
from slotwise.explaining.words import series
from slotwise.forecasting.model import Owner
from slotwise.forecasting.records import Records

_CYCLE_DAYS = 28
_NAMES_SAID = 8


class Dated(NamedTuple):
    """A block, on its own date or on a later one to which it is presumed to repeat."""

    date: dt.date
    block: Block


class _Pattern(NamedTuple):
    """A timetable, or one team's single blocks."""

    owner: Owner
    first: dt.date
    last: dt.date
    # The blocks of its last so many days.
    days: int
    blocks: Sequence[Block]


def owner_of(block: Block) -> Owner:
    return Owner(block.surgeon, block.specialty)


def _of_timetables(records: Records) -> Iterator[_Pattern]:
    for repeat in (timetable.repeat for timetable in records.timetables):
        days = 7 * repeat.every_weeks
        if blocks := repeat.blocks(repeat.last - (days - 1) * DAY):
            yield _Pattern(owner_of(repeat), repeat.date, repeat.last, days, blocks)


def _of_single_blocks(records: Records) -> Iterator[_Pattern]:
    repeating = {block.block_id for each in records.timetables for block in each.blocks}
    every = records.schedule.blocks.values()
    by_owner: dict[Owner, list[Block]] = defaultdict(list)
    for block in every:
        by_owner[owner_of(block)] += [block] * (block.block_id not in repeating)
    is_long = bool(every) and (max(b.date for b in every) - min(b.date for b in every)).days >= 27
    for owner, blocks in by_owner.items():
        dates = _without_strays(sorted({block.date for block in blocks}))
        if len(dates) < (3 if is_long else 1):
            continue
        days = min(_CYCLE_DAYS, 7 * ceil(((dates[-1] - dates[0]).days + _usual_gap(dates)) / 7))
        # A cancellation is no part of the pattern, unless another block has taken its place.
        lost = (b for b in records.cancelled if b.block_id not in repeating and b.date not in dates)
        blocks += [block for block in lost if owner_of(block) == owner]
        last = [block for block in blocks if 0 <= (dates[-1] - block.date).days < days]
        yield _Pattern(owner, dates[0], dates[-1], days, last)


def _usual_gap(dates: Sequence[dt.date]) -> int:
    return median_low([(later - date).days for date, later in pairwise(dates)] or [1])


def _without_strays(dates: list[dt.date]) -> list[dt.date]:
    """A date or two that lie well beyond the others do not make the timetable that long."""
    usual = max(7, _usual_gap(dates))
    for end in range(max(3, len(dates) - 2), len(dates)):
        if (dates[end] - dates[end - 1]).days > 2 * usual:
            return dates[:end]
    return dates


def blocks_until(records: Records, last: dt.date, *, repeat: bool) -> tuple[list[Dated], list[str]]:
    """From today, and what was presumed."""
    today, every = records.schedule.today, records.schedule.blocks.values()
    dated = [Dated(block.date, block) for block in every if today <= block.date <= last]
    patterns = [*_of_timetables(records), *_of_single_blocks(records)] if repeat else []
    going_on, stopping = _sorted_out(patterns)
    taken = {(owner_of(block), block.slot) for block in (*every, *records.cancelled)}
    presumed = [
        Dated(date, block)
        for pattern in going_on
        for block in pattern.blocks
        for days in range(pattern.days, (last - block.date).days + 1, pattern.days)
        if (date := block.date + days * DAY) > today
        and (pattern.owner, (date, block.room, block.start)) not in taken
    ]
    said = [_how_it_goes_on(going_on, presumed, max((b.date for b in every), default=None))]
    if ended := sorted((p.last, p.owner.name) for p in stopping if today <= p.last < last):
        names = [f"{name} on {date}" for date, name in ended[:_NAMES_SAID]]
        said.append(
            "These blocks end well before the others, and so are not presumed to go on: "
            f"{series([*names, 'more'] if ended[_NAMES_SAID:] else names)}."
        )
    return sorted(dated + presumed, key=lambda each: (each.date, each.block.block_id)), said


def _sorted_out(patterns: Sequence[_Pattern]) -> tuple[list[_Pattern], list[_Pattern]]:
    """Those that last as long as most do, and those that stop. One that is replaced is neither."""
    begins: dict[Owner, dt.date] = {}
    for each in patterns:
        begins[each.owner] = max(each.first, begins.get(each.owner, each.first))
    latest = [
        each
        for each in patterns
        if each.first == begins[each.owner] or begins[each.owner] <= each.last - 7 * DAY
    ]
    ends = [each.last for each in latest for _ in range(ceil(56 * len(each.blocks) / each.days))]
    going_on: list[_Pattern] = []
    stopping: list[_Pattern] = []
    usual_end = median_low(ends) if ends else dt.date.min
    for each in latest:
        stops = (usual_end - each.last).days > max(_CYCLE_DAYS, each.days)
        (stopping if stops else going_on).append(each)
    return going_on, stopping


def _how_it_goes_on(
    patterns: Sequence[_Pattern], presumed: Sequence[Dated], end: dt.date | None
) -> str:
    leave = "There is no leave or closure but what is recorded."
    if end is None:
        return "The list has no blocks, so nobody is treated."
    if not presumed:
        return f"Only the blocks that are set are used, of which the last is on {end}. {leave}"
    weekly = sum(7 * len(each.blocks) / each.days for each in patterns)
    return (
        f"From {min(each.date for each in presumed)}, where the blocks that are set run out, each "
        f"timetable is presumed to go on, and single blocks to repeat their last four weeks: "
        f"{weekly:.3g} blocks a week in all. {leave}"
    )
