"""The rulebook compiled for one horizon, as arrays with a column for each block.

It holds until something other than a case changes. It rules most blocks out at a glance, and
only a sketch can say for sure that a case fits: start times are not looked at here.
"""

import datetime as dt
from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from slotwise.domain.clockwork import window
from slotwise.domain.entry import Entry
from slotwise.domain.holds import Key
from slotwise.domain.ledger import Ledger
from slotwise.domain.records import Case
from slotwise.domain.rulebook.shapes import BlockGate, DateGate, Pool, Quota, Values
from slotwise.domain.schedule import Schedule
from slotwise.domain.values import DAY
from slotwise.domain.vocabulary import Rule

Indexes = NDArray[np.intp]
Amounts = NDArray[np.int64]
Bools = NDArray[np.bool_]

UNLIMITED = 2**40
# The pool that pads a table. It has no limit.
NO_POOL = 0


@dataclass(frozen=True, eq=False)
class Match:
    """The blocks that some cases could have when empty, dates aside. Such cases share this."""

    columns: Indexes
    takes: Bools
    # Each day from tomorrow with each column that is open on it, and whether that is overnight.
    by_day: list[tuple[int, int, bool]]
    # By day from tomorrow, the nearest miss among the other columns.
    misses: list[Rule]


class Dates(NamedTuple):
    """By day from today, what keeps a case from that date. Equal ones are the same object."""

    rules: list[Rule | None]
    is_open: Bools


class Claim(NamedTuple):
    """What a case takes under one quota: `amount` from each pool in a column's row of `pools`."""

    quota: Quota
    amount: int
    pools: Indexes


class Room:
    def __init__(self, schedule: Schedule) -> None:
        self.schedule = schedule
        self.rules = schedule.ledger.rules
        self.blocks = schedule.horizon_blocks()
        self.column = {block.block_id: index for index, block in enumerate(self.blocks)}
        self.days: Indexes = np.array(
            [(b.date - schedule.today).days for b in self.blocks], np.intp
        )
        self.windows = [window(block, schedule.settings.timezone) for block in self.blocks]
        # An operation in one of these may fall on a later date than the block.
        self.overnight: Bools = np.array([bool(w.midnights) for w in self.windows], bool)
        self.dates = [schedule.today + n * DAY for n in range(schedule.settings.horizon_days + 1)]

        # Pools are numbered as they are met. Each has its limit, and the columns that draw on it.
        self.pools: list[tuple[Quota | None, Pool]] = [(None, ("", None))]
        self.limits: list[int] = [UNLIMITED]
        self.drawn_by: list[set[int]] = [set()]
        self.pool_index: dict[Key, int] = {}

        self._kinds: dict[BlockGate, tuple[list[Values], Indexes]] = {}
        self._barred: dict[tuple[BlockGate, Values], bytes] = {}
        self._matches: dict[tuple[bytes, ...], Match] = {}
        self._match_of: dict[Values, Match] = {}
        self._closed: dict[tuple[DateGate, Values], list[int]] = {}
        self._dates: dict[tuple[Rule | None, ...], Dates] = {}
        self._dates_of: dict[Values, Dates] = {}
        self._limits: Amounts = np.empty(0, np.int64)
        self._tables: dict[Hashable, Indexes] = {}

    def match(self, case: Case) -> Match:
        key = self.rules.block_key(case)
        if (match := self._match_of.get(key)) is None:
            masks = tuple(self._barred_by(gate, case) for gate in self.rules.block_gates.all)
            if (match := self._matches.get(masks)) is None:
                match = self._matches[masks] = self._new_match(masks)
            self._match_of[key] = match
        return match

    def dates_for(self, entry: Entry) -> Dates:
        key = self.rules.date_key(entry)
        if (dates := self._dates_of.get(key)) is None:
            found: list[Rule | None] = [None] * len(self.dates)
            for gate in reversed(self.rules.date_gates.all):
                for day in self._closed_by(gate, gate.of_entry(entry)):
                    found[day] = gate.rule
            dates = Dates(found, np.array([rule is None for rule in found]))
            dates = self._dates_of[key] = self._dates.setdefault(tuple(found), dates)
        return dates

    def suitable(self, chain: Sequence[Entry]) -> Indexes:
        """The columns that no gate closes to any of these cases, in order of date."""
        columns = self.match(chain[0].case).columns
        for entry in chain:
            is_open = self.dates_for(entry).is_open[self.days[columns]] | self.overnight[columns]
            if entry is not chain[0]:
                is_open &= self.match(entry.case).takes[columns]
            columns = columns[is_open]
        return columns

    def claims(self, case: Case) -> list[Claim]:
        """Under each quota that limits it. The rows are those of `match(case).columns`."""
        match, found = self.match(case), []
        for quota in self.rules.quotas.all:
            key = quota, match, quota.of_case(case)
            if (table := self._tables.get(key)) is None:
                table = self._tables[key] = self._table(quota, match, key[2])
            if table.size:
                found.append(Claim(quota, quota.amount_of(self.schedule.settings, case), table))
        return found

    def pool(self, quota: Quota, pool: Pool) -> int:
        """Its number, or `NO_POOL` if it has no limit."""
        if (index := self.pool_index.get((quota, pool))) is None:
            limit = quota.limit(self.schedule, pool)
            index = self.pool_index[quota, pool] = NO_POOL if limit is None else len(self.pools)
            if limit is not None:
                self.pools.append((quota, pool))
                self.limits.append(limit)
                self.drawn_by.append(set())
        return index

    def limits_of(self, pools: Indexes) -> Amounts:
        if len(self._limits) < len(self.limits):
            self._limits = np.append(self._limits, self.limits[len(self._limits) :])
        return self._limits[pools]

    def _table(self, quota: Quota, match: Match, values: Values) -> Indexes:
        rows = []
        for column in match.columns.tolist():
            block = self.blocks[column]
            # Overnight, a pool is sure to be drawn on only if it is on either date.
            dates = [block.date + n * DAY for n in range(len(self.windows[column].midnights) + 1)]
            by_date = [[self.pool(quota, p) for p in quota.pools(block, d, *values)] for d in dates]
            for indexes in by_date:
                for index in indexes:
                    self.drawn_by[index].add(column)
            rows.append([i for i in by_date[0] if i and all(i in other for other in by_date[1:])])
        width = max(map(len, rows), default=0)
        padded = [row + [NO_POOL] * (width - len(row)) for row in rows]
        return np.array(padded, np.intp).reshape(len(rows), width)

    def _barred_by(self, gate: BlockGate, case: Case) -> bytes:
        key = gate, gate.of_case(case)
        if (mask := self._barred.get(key)) is None:
            if gate not in self._kinds:
                kinds: dict[Values, int] = {}
                kind = [kinds.setdefault(gate.of_block(b), len(kinds)) for b in self.blocks]
                self._kinds[gate] = list(kinds), np.array(kind, np.intp)
            values, kind_of = self._kinds[gate]
            barred = np.array([bool(gate.bars(*each, *key[1])) for each in values], bool)
            mask = self._barred[key] = barred[kind_of].tobytes()
        return mask

    def _new_match(self, masks: Sequence[bytes]) -> Match:
        gates = self.rules.block_gates.all
        first_barring = np.full(len(self.blocks), len(gates))
        for number in reversed(range(len(gates))):
            first_barring[np.frombuffer(masks[number], bool)] = number
        takes = first_barring == len(gates)
        nearest = np.full(len(self.dates) - 1, -1)
        np.maximum.at(nearest, self.days[~takes] - 1, first_barring[~takes])
        columns = np.flatnonzero(takes)
        by_day = sorted(
            (day - 1 + later, column, nights > 0)
            for column, day in zip(columns.tolist(), self.days[columns].tolist(), strict=True)
            for nights in [len(self.windows[column].midnights)]
            for later in range(nights + 1)
        )
        misses = [gates[at].rule if at >= 0 else Rule.NO_BLOCK for at in nearest.tolist()]
        return Match(columns, takes, by_day, misses)

    def _closed_by(self, gate: DateGate, values: Values) -> list[int]:
        if (days := self._closed.get((gate, values))) is None:
            days = self._closed[gate, values] = [
                day
                for day, date in enumerate(self.dates)
                if gate.bars(self.schedule, date, *values)
            ]
        return days

    def day(self, date: dt.date) -> int:
        return (date - self.schedule.today).days


class Free:
    """What a ledger leaves of each of a room's pools. It follows that ledger by difference."""

    def __init__(self, room: Room, ledger: Ledger) -> None:
        self._room, self._ledger = room, ledger
        self._touched = ledger.touched = set[Key]()
        self._amounts: Amounts = np.empty(0, np.int64)
        self._is_known: Bools = np.empty(0, bool)

    def of(self, pools: Indexes) -> Amounts:
        room = self._room
        if (more := len(room.pools) - len(self._amounts)) > 0:
            more = max(more, len(self._amounts))
            self._amounts = np.append(self._amounts, np.zeros(more, np.int64))
            self._is_known = np.append(self._is_known, np.zeros(more, bool))
        for key in self._touched:
            if index := room.pool_index.get(key):
                self._is_known[index] = False
        self._touched.clear()
        for index in pools[~self._is_known[pools]].tolist():
            self._amounts[index] = self._ledger.left(room.pools[index], room.limits[index])
            self._is_known[index] = True
        return self._amounts[pools]

    def columns_for(self, chain: Sequence[Entry]) -> Indexes:
        """The suitable columns in which each case would by itself be within every quota."""
        room = self._room
        columns = room.suitable(chain)
        for entry in chain:
            own = room.match(entry.case).columns
            for _, amount, pools in room.claims(entry.case) if len(columns) else ():
                rows = pools[np.searchsorted(own, columns)]
                columns = columns[(self.of(rows) >= amount).all(axis=1)]
        return columns
