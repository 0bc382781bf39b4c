"""How full each block is: booked, offered, drafted and held, against its real room."""

import datetime as dt
from collections import Counter
from dataclasses import dataclass

from slotwise.domain.entry import Placement
from slotwise.domain.overlaps import doubled_minutes, real_limit
from slotwise.domain.records import Block
from slotwise.domain.values import DAY
from slotwise.gateway import views
from slotwise.gateway.finishes import FinishView, finish_of
from slotwise.runtime.horizon import Horizon


@dataclass(frozen=True)
class Load:
    """All in `unit`, but for `urgent`, which counts cases, and `overlap`, which counts minutes.

    A booked case with an offered or drafted move counts once, at its new place. Its booking
    still takes room, as `leaving`. The target and limit leave out what is closed or overlaps.
    """

    unit: str
    booked: int
    offered: int
    drafted: int
    held: int
    leaving: int
    # The time between its cases.
    turnover: int
    target: int
    limit: int
    urgent: int
    overlap: int
    # What is held is only too far ahead to be offered yet.
    is_unopened: bool
    is_closed: bool
    is_locked: bool
    finish: FinishView | None

    @property
    def used(self) -> int:
        return self.booked + self.offered + self.drafted

    @property
    def free(self) -> int:
        return max(0, self.target - self.used - self.turnover - self.held)


class Loads:
    """Make one for a whole page, as it reads the draft once."""

    def __init__(self, horizon: Horizon) -> None:
        self._horizon, entries = horizon, horizon.schedule.entries
        self.drafted: dict[str, Placement] = {
            move.case_id: move.to
            for group in horizon.pending.values()
            for move in group.moves
            if move.case_id in entries
        }
        self._drafted_into: dict[str, list[str]] = {}
        for case_id, place in self.drafted.items():
            self._drafted_into.setdefault(place.block_id, []).append(case_id)
        self._doubled: dict[dt.date, dict[str, int]] = {}

    def of(self, block: Block) -> Load:
        horizon, schedule, block_id = self._horizon, self._horizon.schedule, block.block_id
        booked, offered, held = views.block_load(horizon, block)
        coming = [schedule.entries[c].case for c in self._drafted_into.get(block_id, ())]
        drafted, leaving = sum(map(block.size_of, coming)), Counter[bool]()
        for hold in schedule.ledger.load(block_id).holds:
            entry = schedule.entries[hold.case_id]
            if hold.case_id in self.drafted or (entry.offer and not hold.is_offer):
                leaving[hold.is_offer] += block.size_of(entry.case)
            else:
                coming.append(entry.case)
        is_closed, is_locked = schedule.is_shut(block), block_id in schedule.locked
        overlap = self._doubled_on(block.date).get(block_id, 0)
        limit = 0 if is_closed else real_limit(block, overlap)
        between = max(0, len(coming) - 1) if block.unit == "minutes" else 0
        places = [(c, self.drafted[c]) for c in self._drafted_into.get(block_id, ())]
        return Load(
            unit=block.unit,
            booked=booked - leaving[False],
            offered=offered - leaving[True],
            drafted=drafted,
            held=0 if is_locked else max(0, min(held, limit - booked - offered - drafted)),
            leaving=leaving.total(),
            turnover=between * schedule.settings.turnover_minutes,
            target=min(block.aim, limit),
            limit=limit,
            urgent=sum(case.urgency == 3 for case in coming),
            overlap=overlap,
            is_unopened=block_id in horizon.held.value.unopened,
            is_closed=is_closed,
            is_locked=is_locked,
            finish=finish_of(horizon, block, places),
        )

    def _doubled_on(self, date: dt.date) -> dict[str, int]:
        if date not in self._doubled:
            schedule = self._horizon.schedule
            near = (*schedule.blocks_on(date - DAY), *schedule.blocks_on(date))
            in_use = (block for block in near if not schedule.is_shut(block))
            self._doubled[date] = doubled_minutes(in_use, schedule.settings.timezone)
        return self._doubled[date]
