"""How much of a block is free, and in what pieces. Only a sketch can say for sure what fits.

Everything is in minutes, with one turnover to each case and one to spare in the block. A block
that counts cases gives each an equal share of its time, at the least.
"""

from typing import NamedTuple

from slotwise.domain.ledger import Ledger
from slotwise.domain.records import NOMINAL_MINUTES, Block
from slotwise.domain.rulebook.shapes import Limits
from slotwise.planning.room import UNLIMITED


class Gap(NamedTuple):
    minutes: int
    start: int | None


def size(schedule: Limits, block: Block) -> int:
    if block.minutes is None or block.cases == 0:
        return NOMINAL_MINUTES * (block.cases or 0)
    return block.minutes + schedule.settings.turnover_minutes


def least_slot(schedule: Limits, block: Block) -> int:
    return max(1, size(schedule, block) // block.cases if block.cases else 0)


def slot(schedule: Limits, block: Block, minutes: int) -> int:
    """What a case of this length takes of the block."""
    own = 0 if block.minutes is None else minutes + schedule.settings.turnover_minutes
    return max(own, least_slot(schedule, block))


def pieces(ledger: Ledger, block: Block, opens: int) -> list[Gap]:
    """The stretches of free time, shortest first. No case that is longer than the last fits."""
    holds, turnover = ledger.load(block.block_id).holds, ledger.schedule.settings.turnover_minutes
    if block.cases is not None and len(holds) >= block.cases:
        return []
    if block.minutes is None:
        return [Gap(UNLIMITED, None)]
    left = block.minutes + turnover - sum(hold.minutes + turnover for hold in holds)
    if ledger.rules.endings.all and (most := ledger.left_by_endings(block)) is not None:
        left = min(left, most)
    if block.start is None:
        return [Gap(left, None)] if left >= 0 else []
    starts = [(h.place.start_minute, h.minutes) for h in holds if h.place.start_minute is not None]
    found, at = [Gap(0, None)], opens
    for begin, minutes in [*sorted(starts), (opens + block.minutes + turnover, 0)]:
        if begin > at:
            found.append(Gap(min(begin - at, left), at))
        at = max(at, begin + minutes + turnover)
    return sorted(found, key=lambda gap: gap.minutes) if left >= 0 else []


def gaps(ledger: Ledger, block: Block, found: list[Gap]) -> list[Gap]:
    """Those `pieces`, in the measure of `slot`."""
    if block.cases is None:
        return found
    schedule, holds = ledger.schedule, ledger.load(block.block_id).holds
    left = size(schedule, block) - sum(slot(schedule, block, hold.minutes) for hold in holds)
    return [Gap(max(0, min(gap.minutes, left)), gap.start) for gap in found]
