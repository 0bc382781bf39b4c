"""The theatre time that the search may share out, as limited amounts and timetables."""

import datetime as dt
from collections.abc import Hashable, Sequence
from dataclasses import dataclass, field

import numpy as np

from slotwise.domain.entry import Placement
from slotwise.domain.ledger import Ledger
from slotwise.domain.records import Block, Case
from slotwise.domain.rulebook.capacities import SURGEON_DAY
from slotwise.domain.values import DAY_MINUTES
from slotwise.planning import sketch
from slotwise.planning.lookahead.prices import Prices
from slotwise.planning.lookahead.search import Option
from slotwise.planning.lookahead.timetable import (
    UNLIMITED,
    Piece,
    Seat,
    Shape,
    Theatre,
    Timetable,
    bits,
)


@dataclass
class Pool:
    """One date's blocks that take the same cases. The timetable chooses among them."""

    date: int
    block: Block
    theatres: list[Theatre] = field(default_factory=list)
    # Indexes of limited amounts, or None where there is no such limit.
    cases: int | None = None
    minutes: int | None = None
    target: int | None = None
    longest: int = 0
    widest: int = 0


def _room_of(block: Block) -> str:
    return f"room {block.room}" if block.room else f"block {block.block_id}"


def shape_of(cases: Sequence[Case], turnover: int) -> Shape:
    pieces, offset = [], 0
    for case in cases:
        if case.minutes:
            pieces.append(Piece(offset, case.minutes, case.surgeon))
            offset += case.minutes + turnover
    lengths = [case.minutes or 0 for case in cases]
    return Shape(
        len(cases), sum(lengths) + turnover * len(cases), max(lengths), tuple(pieces), offset
    )


class Supply:
    """What `ledger` leaves free. Minutes include one turnover for each case, and one spare."""

    def __init__(self, prices: Prices, ledger: Ledger) -> None:
        self._prices, self._ledger = prices, ledger
        self._settings = prices.schedule.settings
        self.amounts: list[int] = []
        self.pools: list[Pool] = []
        self.pool_of: list[Pool] = []
        self.timetables: list[Timetable] = []
        self._theatres: list[Theatre] = []
        self._dates: dict[dt.date, int] = {}
        self._origins: list[int] = []
        self._lengths: list[int | None] = []
        self._surgeons: dict[tuple[str, int], int | None] = {}
        for block in prices.blocks:
            if block.date not in self._dates:
                self._add_date(block.date)
        indexes = {id(pool): index for index, pool in enumerate(self.pools)}
        self.pool_indexes = np.array([indexes[id(pool)] for pool in self.pool_of], dtype=np.intp)

    def option(self, cases: Sequence[Case], shape: Shape, pool: Pool, cost: float) -> Option | None:
        """A place somewhere in the pool, or None if there could never be room."""
        if shape.longest > pool.longest or shape.minutes > pool.widest:
            return None
        needs = self._needs_of(cases, shape, pool)
        for limit, amount in needs:
            if amount > self.amounts[limit]:
                return None
        return Option(
            cost,
            needs,
            self._soft(cases, pool),
            pool.date,
            pool.theatres,
            None,
            pool.theatres[0].column,
        )

    def staying(
        self, cases: Sequence[Case], shape: Shape, place: Placement, start: int | None, cost: float
    ) -> Option:
        column = self._prices.column[place.block_id]
        pool = self.pool_of[column]
        begin = None if start is None else start - self._origins[pool.date]
        seat = Seat(self._theatres[column], begin)
        needs, soft = self._needs_of(cases, shape, pool), self._soft(cases, pool)
        return Option(cost, needs, soft, pool.date, (), seat, column)

    def start_minute(self, seat: Seat) -> int | None:
        origin = self._origins[self.pool_of[seat.theatre.column].date]
        return None if seat.start is None else origin + seat.start

    def _soft(self, cases: Sequence[Case], pool: Pool) -> tuple[int, int, float] | None:
        if pool.target is None:
            return None
        size = sum(pool.block.size_of(case) for case in cases)
        return pool.target, size, self._prices.objective.target_rate(pool.block)

    def _needs_of(
        self, cases: Sequence[Case], shape: Shape, pool: Pool
    ) -> tuple[tuple[int, int], ...]:
        needs: dict[int, int] = {}
        for case in cases:
            if case.minutes and (surgeon := case.surgeon or pool.block.surgeon):
                if (surgeon, pool.date) not in self._surgeons:
                    self._add_surgeon(surgeon, pool)
                if (limit := self._surgeons[surgeon, pool.date]) is not None:
                    needs[limit] = needs.get(limit, 0) + case.minutes
        if pool.minutes is not None:
            needs[pool.minutes] = shape.minutes
        if pool.cases is not None:
            needs[pool.cases] = shape.cases
        return tuple(needs.items())

    def _limit(self, amount: int) -> int:
        self.amounts.append(amount)
        return len(self.amounts) - 1

    def _add_surgeon(self, surgeon: str, pool: Pool) -> None:
        date = pool.block.date
        given = self._prices.schedule.surgeon_minutes.get((surgeon, date))
        limits = [limit for limit in (given, self._lengths[pool.date]) if limit is not None]
        used = self._ledger.load_of(SURGEON_DAY, (surgeon, date)).amount
        self._surgeons[surgeon, pool.date] = self._limit(min(limits) - used) if limits else None

    def _add_date(self, date: dt.date) -> None:
        schedule, turnover = self._prices.schedule, self._settings.turnover_minutes
        index = self._dates[date] = len(self.timetables)
        blocks = schedule.blocks_on(date)
        opens = {
            b.block_id: self._settings.minute(date, b.start) for b in blocks if b.start is not None
        }
        origin = min(opens.values(), default=0)
        closes = [
            opens[b.block_id] + (b.minutes or DAY_MINUTES) for b in blocks if b.block_id in opens
        ]
        self._origins.append(origin)
        # Nobody can operate for longer than the theatres are open.
        self._lengths.append(max(closes) - origin if len(opens) == len(blocks) else None)
        self.timetables.append(self._timetable(date, origin) if opens else Timetable())

        pools: dict[Hashable, Pool] = {}
        for block in blocks:
            load = self._ledger.load(block.block_id)
            used = load.amount + turnover * len(load.holds)
            window = 0
            if block.block_id in opens:
                length = (block.minutes or DAY_MINUTES) + turnover
                window = bits(opens[block.block_id] - origin, length)
            theatre = Theatre(
                column=len(self._theatres),
                cases=UNLIMITED if block.cases is None else block.cases - len(load.holds),
                minutes=UNLIMITED if block.minutes is None else block.minutes + turnover - used,
                longest=UNLIMITED if block.minutes is None else block.minutes,
                room=_room_of(block),
                surgeon=block.surgeon,
                window=window,
            )
            own = block.block_id if block.aim < block.limit else None
            key = own, block.surgeon, block.specialty, block.cases is None, block.minutes is None
            pool = pools.setdefault(key, Pool(index, block))
            pool.theatres.append(theatre)
            self._theatres.append(theatre)
            self.pool_of.append(pool)
        for pool in pools.values():
            self._add_limits(pool)
            self.pools.append(pool)

    def _add_limits(self, pool: Pool) -> None:
        block = pool.block
        pool.longest = max(theatre.longest for theatre in pool.theatres)
        pool.widest = max(theatre.minutes for theatre in pool.theatres)
        if block.cases is not None:
            pool.cases = self._limit(sum(max(0, theatre.cases) for theatre in pool.theatres))
        if block.minutes is not None:
            pool.minutes = self._limit(sum(max(0, theatre.minutes) for theatre in pool.theatres))
        if block.aim < block.limit:
            pool.target = self._limit(max(0, block.aim - sketch.used(self._ledger, block)))

    def _timetable(self, date: dt.date, origin: int) -> Timetable:
        """With the cases of the dates on either side, as blocks may cross midnight."""
        table, turnover = Timetable(), self._settings.turnover_minutes
        entries = self._prices.schedule.entries
        for offset in (-1, 0, 1):
            for block in self._prices.schedule.blocks_on(date + dt.timedelta(days=offset)):
                for hold in self._ledger.load(block.block_id).holds:
                    if hold.place.start_minute is None:
                        continue
                    start = hold.place.start_minute - origin
                    if busy := bits(start, hold.minutes + turnover):
                        table.rooms[_room_of(block)] = table.rooms.get(_room_of(block), 0) | busy
                        if surgeon := entries[hold.case_id].case.surgeon or block.surgeon:
                            busy = bits(start, hold.minutes)
                            table.surgeons[surgeon] = table.surgeons.get(surgeon, 0) | busy
        return table
