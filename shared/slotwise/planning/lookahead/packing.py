"""Fills a crowded team's blocks one by one, from the front of its queue, leaving few scraps.

Whoever is passed over is nearer the front for the next block, a few days later.
"""

from collections import Counter
from collections.abc import Hashable, Sequence
from math import gcd, sqrt

import numpy as np

from slotwise.planning.lookahead import gaps
from slotwise.planning.lookahead.diary import Diary
from slotwise.planning.lookahead.reserves import Reserves
from slotwise.planning.lookahead.tuning import Tuning
from slotwise.planning.lookahead.turns import Claimant
from slotwise.planning.room import UNLIMITED

_MOST_CANDIDATES = 32
_MOST_LOOKED_AT = 400
# Cases are of one queue from this long before they would have to be offered a date.
_MARGIN_DAYS = 21
# A volunteer is kept for late gaps, and a patient for a preferred weekday, up to this long.
_KEPT_DAYS = 14
_WEEK = 7


class Queue:
    """Cases that have no place and are not severe."""

    def __init__(
        self, diary: Diary, waiting: Sequence[Claimant], reserves: Reserves, tuning: Tuning
    ) -> None:
        self._diary, self._reserves, self._tuning = diary, reserves, tuning
        turns = [self._turn(one) for one in waiting]
        order = sorted(range(len(waiting)), key=turns.__getitem__)
        self._queue = [waiting[index] for index in order]
        self._turns = [turns[index] for index in order]
        self._minutes = np.array([one.minutes for one in self._queue], np.int64)
        self._is_left = np.ones(len(order), bool)
        self._is_volunteer = np.array([one.is_volunteer for one in self._queue], bool)
        self.shortest = int(self._minutes.min(initial=UNLIMITED))

    def _turn(self, one: Claimant) -> float:
        """In days, lowest first. The clock of a heavier case runs faster."""
        slack = one.called_day - self._reserves.booking_days - _MARGIN_DAYS
        return slack * sqrt(one.weight) if slack < 0 else slack / sqrt(one.weight)

    def fill(self, column: int, reserve: int, roomiest: int) -> None:
        """`roomiest` is the most that any of the team's blocks has beside its reserve."""
        found = self._diary.gaps(column)
        for gap in found:
            if gap.minutes >= self.shortest:
                self._fill(column, gap, reserve if gap is found[-1] else 0, roomiest)

    def _fill(self, column: int, gap: gaps.Gap, reserve: int, roomiest: int) -> None:
        diary, (minutes, start) = self._diary, gap
        # Once a case has proved not to fit, each kind is tried before it is chosen.
        fits: dict[Hashable, bool] | None = None
        refused: set[int] = set()
        while minutes > reserve:
            slots = self._candidates(column, minutes, fits, refused)
            if not slots:
                return
            first = next(iter(slots))
            chosen = self._choose(column, slots, minutes, reserve)
            if slots[first] > roomiest:
                # It is first in turn, and no other block would suit it better.
                chosen = [first]
            elif not chosen:
                return
            is_last = len(slots) < _MOST_CANDIDATES and slots[first] <= roomiest
            for index in chosen:
                one = self._queue[index]
                if not (places := diary.fit(one, column, start)):
                    fits, is_last = {}, False
                    refused.add(index)
                    break
                diary.put(one.chain, places)
                self._is_left[index] = False
                minutes, start = minutes - slots[index], start and start + one.minutes
            if is_last:
                return

    def _candidates(
        self, column: int, minutes: int, fits: dict[Hashable, bool] | None, refused: set[int]
    ) -> dict[int, int]:
        """The slots of the first in turn that may have the gap. Of a length, no more than fit."""
        diary, room = self._diary, self._diary.room
        block, day = room.blocks[column], int(room.days[column])
        possible = self._is_left & (self._minutes <= diary.longest[column])
        possible[list(refused)] = False
        is_late = day < self._reserves.usual_notice
        if is_late:
            possible &= self._is_volunteer
        slots: dict[int, int] = {}
        kept: list[tuple[int, int]] = []
        wanted: Counter[int] = Counter()
        for index in np.flatnonzero(possible)[:_MOST_LOOKED_AT].tolist():
            one = self._queue[index]
            entry = one.chain[0]
            slot = sum(gaps.slot(diary.schedule, block, e.case.minutes or 0) for e in one.chain)
            if wanted[slot] + slot > minutes or not self._may_have(one, column, fits):
                continue
            is_kept = (one.is_volunteer and not is_late) or not entry.case.prefers(block.date)
            if is_kept and one.due_day > self._reserves.booking_days + _WEEK:
                kept.append((index, slot))
                continue
            wanted[slot] += slot
            slots[index] = slot
            if len(slots) == _MOST_CANDIDATES:
                break
        if kept:
            front = self._turns[next(iter(slots))] if slots else np.inf
            slots |= [pair for pair in kept if self._turns[pair[0]] + _KEPT_DAYS < front]
        return dict(sorted(slots.items())[:_MOST_CANDIDATES])

    def _may_have(self, one: Claimant, column: int, fits: dict[Hashable, bool] | None) -> bool:
        diary, room, entry = self._diary, self._diary.room, one.chain[0]
        if one.case_id in diary.sketch.places or not room.match(entry.case).takes[column]:
            return False
        if not (room.dates_for(entry).is_open[room.days[column]] or room.overnight[column]):
            return False
        if fits is None:
            return True
        kind = tuple((room.rules.capacity_key(e.case), room.rules.date_key(e)) for e in one.chain)
        if kind not in fits:
            fits[kind] = diary.fit(one, column) is not None
        return fits[kind]

    def _choose(self, column: int, slots: dict[int, int], minutes: int, reserve: int) -> list[int]:
        tuning, day = self._tuning, self._diary.room.days[column]
        turnover = self._diary.schedule.settings.turnover_minutes
        indexes, front = list(slots), self._turns[next(iter(slots))]
        values = []
        for index, slot in slots.items():
            worth = 1 / (1 + (self._turns[index] - front) / tuning.patience_days)
            worth += tuning.first_bonus * (index == indexes[0])
            worth += tuning.due_bonus * (self._queue[index].due_day < day + _WEEK)
            # With turnover counted in full, short cases would be favoured; without it, long ones.
            values.append(worth * max(1, slot - turnover / 2))
        chosen = knapsack(list(slots.values()), values, minutes, reserve, tuning.overshoot)
        return [indexes[number] for number in chosen]


def knapsack(
    sizes: Sequence[int], values: Sequence[float], room: int, reserve: int, overshoot: float
) -> list[int]:
    """The items worth most, less `overshoot` for each unit by which they reach into the reserve."""
    if sum(sizes) <= room - reserve:
        return list(range(len(sizes)))
    unit = gcd(*sizes)
    best = np.full(min(room, sum(sizes)) // unit + 1, -np.inf)
    best[0] = 0
    is_taken = np.zeros((len(sizes), len(best)), bool)
    for item, (size, value) in enumerate(zip(sizes, values, strict=True)):
        with_it, without = best[: -size // unit] + value, best[size // unit :]
        is_taken[item, size // unit :] = with_it > without
        np.maximum(with_it, without, out=without)
    best -= overshoot * np.maximum(0, np.arange(len(best)) * unit - (room - reserve))
    total, chosen = int(best.argmax()), []
    for item in reversed(range(len(sizes))):
        if is_taken[item, total]:
            chosen.append(item)
            total -= sizes[item] // unit
    return chosen[::-1]
