"""The room left in a sketch's blocks, as arrays.

They rule out most blocks at a glance. Only the sketch can say for sure that a case fits.
"""

import datetime as dt
from collections.abc import Hashable, Iterable, Sequence
from weakref import WeakKeyDictionary

import numpy as np

from slotwise.domain.entry import Placement
from slotwise.domain.records import Block
from slotwise.marl.protocol import Bools, Ints
from slotwise.marl.queues import BOUNDLESS
from slotwise.planning.mappo.players import Player, first_date
from slotwise.planning.room import Room
from slotwise.planning.sketch import Sketch, keep_bookings

TARGET, LIMIT = 0, 1
# Which blocks are dedicated, and their bounds. They hold for as long as the room does.
_fixed: WeakKeyDictionary[Room, tuple[Bools, Ints]] = WeakKeyDictionary()


class Theatres:
    def __init__(self, sketch: Sketch) -> None:
        self.sketch = sketch
        self.schedule = schedule = sketch.schedule
        self.first = first_date(schedule)
        # The room's columns before this one are too soon for anybody.
        room, first_day = sketch.room, sketch.room.day(self.first)
        self._skipped = int((room.days < first_day).sum())
        self.blocks = room.blocks[self._skipped :]
        self.day: Ints = room.days[self._skipped :].astype(np.int64) - first_day
        self.days = int(self.day.max(initial=-1)) + 1
        self.dates = [self.first + dt.timedelta(days=day) for day in range(self.days)]
        if room not in _fixed:
            bounds = np.array([self._bounds(block) for block in self.blocks], np.int64)
            dedicated = np.array([bool(b.surgeon or b.specialty) for b in self.blocks])
            _fixed[room] = dedicated, bounds.reshape(-1, 4).T
        self.dedicated, bounds = _fixed[room]

        # [TARGET or LIMIT, block]. Minutes include a turnover after each case, the last one too.
        self.all_cases, self.all_minutes = bounds[:2], bounds[2:]
        self.in_minutes = bool((self.all_cases[TARGET] == BOUNDLESS).all())
        loads = [sketch.ledger.load(block.block_id) for block in self.blocks]
        cases = np.array([len(load.holds) for load in loads], np.int64)
        minutes = np.array([load.amount for load in loads], np.int64)
        self.cases_left = self.all_cases - cases
        self.minutes_left = self.all_minutes - minutes - schedule.settings.turnover_minutes * cases

    def day_of(self, date: dt.date) -> int:
        return (date - self.first).days

    def by_day(self, by_block: Ints | Bools) -> Ints:
        return np.bincount(self.day, by_block, self.days).astype(np.int64)

    def recount(self, index: int) -> None:
        """Take in a change to this block's load."""
        holds, minutes = self.sketch.ledger.load(self.blocks[index].block_id)
        minutes += self.schedule.settings.turnover_minutes * len(holds)
        for bound in (TARGET, LIMIT):
            self.cases_left[bound, index] = self.all_cases[bound, index] - len(holds)
            self.minutes_left[bound, index] = self.all_minutes[bound, index] - minutes

    def place(self, player: Player, places: Sequence[Placement]) -> None:
        """A booked patient keeps the old place too, until they accept."""
        left = [self.sketch.places.get(entry.case_id) or entry.place for entry in player.chain]
        self.sketch.place(player.chain, places)
        keep_bookings(self.sketch, player.chain)
        self.recount_at(place for place in (*left, *places) if place)

    def recount_at(self, places: Iterable[Placement]) -> None:
        for block_id in {place.block_id for place in places}:
            if (index := self.sketch.room.column.get(block_id, -1) - self._skipped) >= 0:
                self.recount(index)

    def planned(self, player: Player) -> dt.date | None:
        place = self.sketch.places.get(player.chain[-1].case_id)
        return place.date if place else player.home

    def open_to(self, player: Player, bound: int) -> Bools:
        """The blocks that could take the player without passing their target, or their limit."""
        fits = self.has_room(player, bound)
        return fits & self._before_home(player, self.sketch.columns_for(player.chain))

    def _before_home(self, player: Player, columns: Ints) -> Bools:
        chosen = np.zeros(len(self.blocks), bool)
        chosen[columns[columns >= self._skipped] - self._skipped] = True
        return chosen & (self.day < self.day_of(player.before)) if player.before else chosen

    def has_room(self, player: Player, bound: int) -> Bools:
        minutes = player.minutes + self.schedule.settings.turnover_minutes
        fits: Bools = self.minutes_left[bound] >= minutes
        fits &= self.cases_left[bound] >= len(player.chain)
        return fits

    def room_in(self, chosen: Bools) -> dict[str, int]:
        """What is left of the targets of these blocks, by block and in its unit."""
        room = {}
        for index in np.flatnonzero(chosen).tolist():
            block = self.blocks[index]
            cases, minutes = self.cases_left[TARGET, index], self.minutes_left[TARGET, index]
            minutes -= self.schedule.settings.turnover_minutes
            if cases > 0 and minutes > 0:
                room[block.block_id] = int(cases if block.unit == "cases" else minutes)
        return room

    def meant_for(self, player: Player) -> Bools:
        """The blocks that take the player's kind of case."""
        return self.sketch.room.match(player.chain[0].case).takes[self._skipped :]

    def daily_limit(self, player: Player) -> tuple[Hashable, int, Ints] | None:
        """The tightest limit that the player draws on for its day alone, beside its block's.

        Gives what it is, the player's amount, and what is left of it by day.
        """
        room, case = self.sketch.room, player.chain[0].case
        days = room.days[room.match(case).columns] - room.day(self.first)
        found = []
        for quota, amount, pools in room.claims(case):
            name, period = room.pools[pools.max()][1]
            if pools.shape[1] == 1 and period is not None:
                left = np.full(self.days, BOUNDLESS)
                free = self.sketch.free.of(pools[days >= 0, 0])
                left[days[days >= 0]] = np.minimum(free, BOUNDLESS)
                found.append(((quota, name), amount, left))
        return min(found, key=lambda each: each[2].sum() / max(each[1], 1), default=None)

    def _bounds(self, block: Block) -> tuple[int, int, int, int]:
        turnover = self.schedule.settings.turnover_minutes
        cases = BOUNDLESS if block.cases is None else block.cases
        minutes = BOUNDLESS if block.minutes is None else block.minutes + turnover
        if block.unit == "cases":
            return block.aim, cases, minutes, minutes
        return cases, cases, block.aim + turnover, minutes
