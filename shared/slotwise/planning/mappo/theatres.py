"""The room left in a sketch's blocks, as arrays.

They rule out most blocks at a glance. Only the sketch can say for sure that a case fits.
"""

import datetime as dt
from collections.abc import Collection, Hashable

import numpy as np

from slotwise.domain import rules
from slotwise.domain.entry import Entry
from slotwise.domain.records import Block
from slotwise.domain.vocabulary import Rule
from slotwise.marl.protocol import Bools, Ints
from slotwise.marl.queues import BOUNDLESS
from slotwise.planning.mappo.players import Player, first_date
from slotwise.planning.sketch import Sketch

TARGET, LIMIT = 0, 1


class Theatres:
    def __init__(self, sketch: Sketch) -> None:
        self.sketch = sketch
        self.schedule = schedule = sketch.schedule
        self.first = first_date(schedule)
        self.blocks = [block for block in schedule.horizon_blocks() if block.date >= self.first]
        self.day: Ints = np.array([self.day_of(block.date) for block in self.blocks], np.int64)
        self.days = int(self.day.max(initial=-1)) + 1
        self.dates = [self.first + dt.timedelta(days=day) for day in range(self.days)]
        self.dedicated: Bools = np.array([bool(b.surgeon or b.specialty) for b in self.blocks])

        # [TARGET or LIMIT, block]. Minutes include a turnover after each case, the last one too.
        bounds = np.array([self._bounds(block) for block in self.blocks], np.int64).reshape(-1, 4).T
        self.all_cases, self.all_minutes = bounds[:2], bounds[2:]
        self.cases_left, self.minutes_left = self.all_cases.copy(), self.all_minutes.copy()
        for index in range(len(self.blocks)):
            self.recount(index)

        kinds: dict[Hashable, int] = {}
        self._kind = np.array(
            [
                kinds.setdefault((b.specialty, b.surgeon, b.minutes, b.cases is None), index)
                for index, b in enumerate(self.blocks)
            ],
            np.int64,
        )
        self._kinds = list(kinds.values())
        self._matching: dict[Hashable, tuple[Bools, Bools]] = {}
        self._offerable: dict[Hashable, Bools] = {}
        self._surgeons: dict[str, Ints] = {}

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

    def open_to(self, player: Player, bound: int) -> Bools:
        """The blocks that could take the player without passing their target, or their limit."""
        fits = self.has_room(player, bound)
        if not fits.any():
            return fits
        for case in (entry.case for entry in player.chain):
            if case.surgeon and self.schedule.surgeon_minutes:
                fits &= self.surgeon_minutes_left(case.surgeon)[self.day] >= (case.minutes or 0)
        fits &= self.suitable_for(player)
        return fits

    def suitable_for(self, player: Player) -> Bools:
        """The blocks that could be offered to the player if they were empty."""
        suitable: Bools = self.day < (self.day_of(player.home) if player.home else self.days)
        for entry in player.chain:
            suitable &= self._match(entry)[0] & self._offerable_days(entry)[self.day]
        return suitable

    def has_room(self, player: Player, bound: int) -> Bools:
        minutes = player.minutes + self.schedule.settings.turnover_minutes
        fits: Bools = self.minutes_left[bound] >= minutes
        fits &= self.cases_left[bound] >= len(player.chain)
        return fits

    def room_on(self, days: Collection[int]) -> dict[str, int]:
        """What is left of the targets of these days' blocks, by block and in its unit."""
        room = {}
        for index in np.flatnonzero(np.isin(self.day, list(days))).tolist():
            block = self.blocks[index]
            cases, minutes = self.cases_left[TARGET, index], self.minutes_left[TARGET, index]
            minutes -= self.schedule.settings.turnover_minutes
            if cases > 0 and minutes > 0:
                room[block.block_id] = int(cases if block.unit == "cases" else minutes)
        return room

    def meant_for(self, player: Player) -> Bools:
        """The blocks of the player's specialty and surgeon, with those that take anyone."""
        return self._match(player.chain[0])[1]

    def surgeon_minutes_left(self, surgeon: str) -> Ints:
        """By day, as it stood when first asked since `forget_surgeons`; -1 on a day off."""
        if surgeon not in self._surgeons:
            left = np.full(self.days, BOUNDLESS)
            for day, date in enumerate(self.dates):
                if (limit := self.schedule.surgeon_minutes.get((surgeon, date))) is not None:
                    used = self.sketch.ledger.surgeon_load(surgeon, date).minutes
                    left[day] = limit - used if limit else -1
            self._surgeons[surgeon] = left
        return self._surgeons[surgeon]

    def forget_surgeons(self) -> None:
        self._surgeons.clear()

    def _bounds(self, block: Block) -> tuple[int, int, int, int]:
        turnover = self.schedule.settings.turnover_minutes
        cases = BOUNDLESS if block.cases is None else block.cases
        minutes = BOUNDLESS if block.minutes is None else block.minutes + turnover
        if block.unit == "cases":
            return block.aim, cases, minutes, minutes
        return cases, cases, block.aim + turnover, minutes

    def _match(self, entry: Entry) -> tuple[Bools, Bools]:
        """The blocks that could take the case when empty, and those that are meant for it."""
        case = entry.case
        key = (case.specialty, case.surgeon, case.minutes)
        if key not in self._matching:
            takes, meant = np.zeros((2, len(self.blocks)), bool)
            for kind in self._kinds:
                rule = rules.mismatch(case, self.blocks[kind])
                takes[kind], meant[kind] = rule is None, rule not in (Rule.SPECIALTY, Rule.SURGEON)
            self._matching[key] = takes[self._kind], meant[self._kind]
        return self._matching[key]

    def _offerable_days(self, entry: Entry) -> Bools:
        case = entry.case
        booked = entry.booking and (
            entry.booking.place.date,
            rules.may_postpone(self.schedule, entry),
        )
        key = (case.earliest, case.unavailable, entry.declined, entry.vetoed, booked)
        if key not in self._offerable:
            barred = [rules.cannot_offer(self.schedule, entry, date) for date in self.dates]
            self._offerable[key] = np.array([rule is None for rule in barred])
        return self._offerable[key]
