"""What a plan costs, in weighted days: one day's wait of a case of weight 1 costs 1."""

import datetime as dt
from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from slotwise.domain.entry import Entry, Placement
from slotwise.domain.records import Block, Case
from slotwise.domain.schedule import Schedule
from slotwise.domain.values import WEEKDAYS

Costs = NDArray[np.float64]

# Every cost is a multiple of this. Floats then add up exactly, so ties are real ties.
GRAIN = 1 / 64
# The slope of a long-overdue case stops growing here, when it already outweighs everything else.
_OLDEST_OVERDUE_DAYS = 365


@dataclass(frozen=True)
class Penalties:
    # Times the case's weight, once, for a date past the due date.
    missed_due: float = 100
    # For each day past due. The price of a day grows with each one, so that nobody starves.
    overdue_day: float = 3
    overdue_growth: float = 1 / 8
    # A routine case waits up to six days for a preferred weekday; an urgent one does not wait.
    missed_preference: float = 6.5
    case_over_target: float = 8
    minute_over_target: float = 1 / 8
    # Asking a booked patient to come sooner, and more for each date that they have turned down.
    earlier_offer: float = 2.5
    declined_date: float = 1
    # Instead of that, for a patient who has become more urgent since the date was chosen.
    escalated_offer: float = 0.5
    postponement: float = 26.5


class Terms(NamedTuple):
    """One case's costs by day from today. The day after the horizon stands for no place."""

    wait: Costs
    overdue: Costs
    preference: Costs
    move: Costs


class Objective:
    """The costs on one schedule, for as long as its date, settings and blocks stay the same."""

    def __init__(self, schedule: Schedule, penalties: Penalties | None = None) -> None:
        self.schedule = schedule
        self.penalties = penalties or Penalties()
        self.unplaced_day = schedule.settings.horizon_days + 1
        self._days = np.arange(self.unplaced_day + 1, dtype=np.float64)
        self._weekdays = (np.arange(self.unplaced_day + 1) + schedule.today.weekday()) % 7
        self._nothing = np.zeros_like(self._days)
        self._overdue: dict[tuple[float, int], Costs] = {}
        blocks = schedule.horizon_blocks()
        self._soft = {block.unit: block for block in blocks if block.aim < block.limit}

    def day(self, date: dt.date) -> int:
        return (date - self.schedule.today).days

    def wait(self, weight: float) -> Costs:
        return weight * self._days

    def overdue(self, weight: float, due_day: int) -> Costs:
        if due_day >= self.unplaced_day:
            return self._nothing
        key = weight, max(due_day, -_OLDEST_OVERDUE_DAYS)
        if (costs := self._overdue.get(key)) is None:
            price = self.penalties
            late = np.maximum(self._days - key[1], 0)
            costs = self._overdue[key] = (
                price.missed_due * weight * (late > 0)
                + price.overdue_day * late
                + price.overdue_growth * late**2
            )
        return costs

    def terms(self, entry: Entry) -> Terms:
        """The costs of a place other than the one that the case has."""
        weight = self.schedule.settings.weight(entry.case)
        return Terms(
            self.wait(weight),
            self.overdue(weight, self.day(entry.due)),
            self._preference(entry.case),
            self._move(entry),
        )

    def _preference(self, case: Case) -> Costs:
        if not case.preferred:
            return self._nothing
        missed = np.array([name not in case.preferred for name in WEEKDAYS])[self._weekdays]
        missed[self.unplaced_day] = True
        return np.where(missed, self.penalties.missed_preference, 0.0)

    def _move(self, entry: Entry) -> Costs:
        if (place := entry.place) is None:
            return self._nothing
        price = self.penalties
        earlier = price.earlier_offer + price.declined_date * len(entry.declined)
        if entry.wants_earlier:
            earlier = price.escalated_offer
        day = self.day(place.date)
        costs = np.where(self._days < day, earlier, price.postponement * (1 + entry.postponements))
        costs[self._days == day] = max(earlier, price.earlier_offer)
        return costs

    def target_rate(self, block: Block) -> float:
        """The price of each case or minute above the block's target."""
        price = self.penalties
        return price.case_over_target if block.unit == "cases" else price.minute_over_target

    def left_out(self, case: Case) -> float:
        """A target is soft, so having no place costs at least as much as exceeding one."""
        blocks = self._soft.values()
        return max((self.target_rate(b) * b.size_of(case) for b in blocks), default=0.0)

    def breakdown(self, entry: Entry, place: Placement | None) -> dict[str, float]:
        """The case's own costs at this place, by name. All but `wait` are left out when zero."""
        day = self.unplaced_day if place is None else self.day(place.date)
        day = min(max(day, 0), self.unplaced_day)
        costs = {name: float(by_day[day]) for name, by_day in self.terms(entry)._asdict().items()}
        if place == entry.place:
            costs["move"] = 0
        if place is None:
            costs["target"] = self.left_out(entry.case)
        return {name: cost for name, cost in costs.items() if cost or name == "wait"}

    def cost(self, entry: Entry, place: Placement | None) -> float:
        return sum(self.breakdown(entry, place).values())

    def cost_anywhere(self, entry: Entry, place: Placement | None) -> float:
        """As `cost`, but a place beyond the horizon costs more the later it is."""
        cost, day = self.cost(entry, place), self.day(place.date) if place else 0
        if day < self.unplaced_day:
            return cost
        is_missed = self.unplaced_day <= self.day(entry.due) < day
        days = day - self.unplaced_day + self.penalties.missed_due * is_missed
        return cost + self.schedule.settings.weight(entry.case) * days

    def total(self, places: Mapping[str, Placement]) -> float:
        """The cost of the whole list, if these new places were taken."""
        total = 0.0
        loads: dict[str, int] = {}
        for case_id, entry in self.schedule.entries.items():
            place = places.get(case_id, entry.place)
            total += self.cost(entry, place)
            if place and (block := self.schedule.blocks.get(place.block_id)):
                loads[block.block_id] = loads.get(block.block_id, 0) + block.size_of(entry.case)
        for block in self.schedule.horizon_blocks():
            total += self.target_rate(block) * max(0, loads.get(block.block_id, 0) - block.aim)
        return total
