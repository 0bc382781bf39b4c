"""A sketch with the room that is open to each kind of case, and the seating of one at a time."""

from collections.abc import Hashable, Iterable, Iterator
from math import ceil

import numpy as np

from slotwise.domain.entry import Placement
from slotwise.domain.records import Block
from slotwise.domain.vocabulary import Rule
from slotwise.planning.lookahead import gaps
from slotwise.planning.lookahead.gaps import Gap
from slotwise.planning.lookahead.turns import Claimant
from slotwise.planning.objective import Objective
from slotwise.planning.room import UNLIMITED, Indexes
from slotwise.planning.sketch import Chain, Sketch, keep_bookings, used

# As a reserve: all that is free.
ALL = UNLIMITED


class Diary:
    """Only the columns that have been opened can be given to anyone."""

    def __init__(self, sketch: Sketch, objective: Objective) -> None:
        self.sketch, self.room, self.schedule = sketch, sketch.room, sketch.schedule
        self._objective = objective
        self.reserve: dict[int, int] = {}
        # The columns that are all reserved only because they are far ahead.
        self.unopened: set[int] = set()
        # By column, no longer case fits: at all, and beside the reserve.
        self.longest = np.full(len(self.room.blocks), -1, np.int64)
        self.unreserved = self.longest.copy()
        self._most: tuple[int, int] | None = None
        self._pieces: dict[int, list[Gap]] = {}
        self._has_targets = self.has_freed_room = False
        # Kinds of case that have fitted nowhere since room was last freed.
        self._turned_away: set[Hashable] = set()

    def open(self, reserves: dict[int, int]) -> None:
        """Open these columns, or change their reserves."""
        self.reserve |= reserves
        for column in reserves:
            block = self.room.blocks[column]
            self._has_targets |= block.aim < block.limit
        self.measure(reserves)

    def measure(self, columns: Iterable[int]) -> None:
        ledger, room, self._most = self.sketch.ledger, self.room, None
        for column in columns:
            if (reserve := self.reserve.get(column)) is None:
                continue
            block = room.blocks[column]
            found = self._pieces[column] = gaps.pieces(ledger, block, room.windows[column].opens)
            longest = unreserved = found[-1].minutes if found else -1
            if found and reserve:
                *others, largest = self.gaps(column)
                # Up to half of a case may be in the reserve, or long ones would always wait.
                spare = max(2 * (largest.minutes - reserve), others[-1].minutes if others else 0)
                is_enough = spare >= gaps.least_slot(self.schedule, block) and reserve != ALL
                unreserved = -1 if not is_enough else min(spare, longest)
                if is_enough and block.minutes is None:
                    unreserved = longest
            if unreserved > self.unreserved[column] or longest > self.longest[column]:
                self._turned_away.clear()
            self.longest[column], self.unreserved[column] = longest, unreserved

    def gaps(self, column: int) -> list[Gap]:
        return gaps.gaps(self.sketch.ledger, self.room.blocks[column], self._pieces[column])

    def has_reserve(self, block: Block) -> bool:
        return bool(self.reserve.get(self.room.column.get(block.block_id, -1)))

    def held(self, column: int) -> int:
        """In the block's unit. It is enough to account for every case that was kept out."""
        block, reserve = self.room.blocks[column], self.reserve[column]
        if not reserve or not self._pieces[column]:
            return 0
        ledger, turnover = self.sketch.ledger, self.schedule.settings.turnover_minutes
        free, unreserved = block.limit - used(ledger, block), int(self.unreserved[column])
        if block.unit == "minutes":
            free -= turnover * len(ledger.load(block.block_id).holds)
            return max(0, min(free, max(reserve, free + turnover - unreserved)))
        if unreserved < self.longest[column]:
            return free
        return min(free, ceil(reserve / gaps.least_slot(self.schedule, block)))

    def columns_for(self, one: Claimant, *, any_room: bool, before: int | None = None) -> Indexes:
        """In order of date, those that may take it: in any room, or outside the reserves."""
        columns = self.room.match(one.chain[0].case).columns
        columns = columns[(self.longest if any_room else self.unreserved)[columns] >= one.minutes]
        if before is not None:
            columns = columns[self.room.days[columns] < before]
        if len(columns):
            is_open = self.room.dates_for(one.chain[0]).is_open[self.room.days[columns]]
            columns = columns[is_open | self.room.overnight[columns]]
        return columns

    def seat(self, one: Claimant, *, any_room: bool, before: int | None = None) -> bool:
        """Give it the best place that it fits, on a day before `before`."""
        if one.minutes > self._longest_of_all(any_room=any_room):
            return False
        if not len(columns := self.columns_for(one, any_room=any_room, before=before)):
            return False
        entry, case, rules = one.chain[0], one.chain[0].case, self.room.rules
        is_plain = before is None and len(one.chain) == 1 and not self.place_of(one)
        kind = any_room, self.room.match(case), rules.capacity_key(case), rules.date_key(entry)
        if is_plain and kind in self._turned_away:
            return False
        if self.seat_in(one, self._best_first(one, columns), before):
            return True
        if is_plain:
            self._turned_away.add(kind)
        return False

    def _longest_of_all(self, *, any_room: bool) -> int:
        if self._most is None:
            self._most = int(self.unreserved.max(initial=-1)), int(self.longest.max(initial=-1))
        return self._most[any_room]

    def seat_in(self, one: Claimant, columns: list[int], before: int | None = None) -> bool:
        """In the first of these that takes it."""
        for column in self._within_quotas(one, columns):
            places = self.fit(one, column)
            if places and (before is None or self.room.day(places[0].date) < before):
                self.put(one.chain, places)
                return True
        return False

    def _within_quotas(self, one: Claimant, columns: list[int]) -> Iterator[int]:
        """The first usually fits. If not, some quota may rule out most of the others."""
        yield from columns[:1]
        if len(columns) > 1:
            possible = set(self.sketch.columns_for(one.chain).tolist())
            yield from (column for column in columns[1:] if column in possible)

    def _best_first(self, one: Claimant, columns: Indexes) -> list[int]:
        if not self._has_targets and not any(entry.case.preferred for entry in one.chain):
            return [*columns.tolist()]
        objective, room = self._objective, self.room
        terms = [objective.terms(entry) for entry in one.chain]
        by_day = np.sum([each.wait + each.overdue + each.preference for each in terms], axis=0)

        def cost(column: int) -> float:
            block = room.blocks[column]
            size = sum(block.size_of(entry.case) for entry in one.chain)
            over = min(size, max(0, used(self.sketch.ledger, block) + size - block.aim))
            return float(by_day[room.days[column]] + over * objective.target_rate(block))

        return sorted(columns.tolist(), key=cost)

    def fit(self, one: Claimant, column: int, start: int | None = None) -> list[Placement] | None:
        """From `start`, or else in the shortest gap that will do, which keeps long ones whole."""
        block = self.room.blocks[column]
        if isinstance(places := self.sketch.fit(one.chain, block), Rule):
            return None
        if start is None:
            start = next((g.start for g in self._pieces[column] if g.minutes >= one.minutes), None)
        first = places[0].start_minute
        if start is None or first in (None, start) or self.place_of(one):
            return places
        better = self.sketch.ledger.fit([entry.case for entry in one.chain], block, start)
        if isinstance(better, Rule) or [p.date for p in better] != [p.date for p in places]:
            return places
        return better

    def place_of(self, one: Claimant) -> Placement | None:
        entry = one.chain[0]
        return self.sketch.places.get(entry.case_id, entry.place)

    def day_of(self, one: Claimant) -> int | None:
        """Of its new place, or else of the one that it has."""
        place = self.sketch.places.get(one.case_id, one.chain[-1].place)
        return self.room.day(place.date) if place else None

    def put(self, chain: Chain, places: list[Placement]) -> None:
        left = self._columns_of(chain)
        self.sketch.place(chain, places)
        keep_bookings(self.sketch, chain)
        if left:
            self._free()
        self.measure(left | self._columns_of(chain))

    def lift(self, chain: Chain) -> None:
        """Take back a place that this plan gave."""
        left = self._columns_of(chain)
        self.sketch.restore(chain)
        self._free()
        self.measure(left)

    def _free(self) -> None:
        self.has_freed_room = True
        self._turned_away.clear()

    def _columns_of(self, chain: Chain) -> set[int]:
        holds = (hold for entry in chain for hold in self.sketch.ledger.holds_of(entry.case_id))
        return {self.room.column.get(hold.place.block_id, -1) for hold in holds}
