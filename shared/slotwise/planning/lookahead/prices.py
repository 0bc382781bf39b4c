"""What each block would cost each case, with the rules that do not depend on other cases."""

from collections import Counter
from collections.abc import Hashable
from functools import lru_cache
from itertools import accumulate

import numpy as np

from slotwise.domain.entry import Entry
from slotwise.domain.records import Case
from slotwise.domain.schedule import Schedule
from slotwise.planning.lookahead.forecast import Placeholder
from slotwise.planning.objective import GRAIN, Costs, Objective, Penalties
from slotwise.planning.room import Room

_MOST_CACHED = 20_000


@lru_cache(maxsize=4096)
def _stand_in(minutes: int, surgeon: str | None, specialty: str | None) -> Case:
    return Case.model_construct(
        case_id="", urgency=1, minutes=minutes, surgeon=surgeon, specialty=specialty
    )


class Prices:
    """Rows with a column for each block of the horizon, and a last one for having no place.

    A barred column is infinite. They hold while the date, settings, blocks and surgeons' days do.
    """

    def __init__(self, schedule: Schedule, penalties: Penalties, room: Room | None = None) -> None:
        self.schedule = schedule
        self.room = room or Room(schedule)
        self.objective = Objective(schedule, penalties)
        self.blocks, self.column = self.room.blocks, self.room.column
        self.nowhere = len(self.blocks)
        days = [self.objective.day(block.date) for block in self.blocks]
        self.days = np.array([*days, self.objective.unplaced_day], dtype=np.intp)
        self._bars: dict[Hashable, Costs] = {}
        self._lanes = self._share_out()

    def row(self, entry: Entry) -> Costs:
        """The cost of a new place in each block. A case that has a place can only move earlier."""
        wait, overdue, preference, move = self.objective.terms(entry)
        by_day = wait + overdue + preference + move
        row = by_day[self.days] + self._barred_blocks(entry.case) + self._barred_dates(entry)
        row[self.nowhere] += np.inf if entry.place else self.objective.left_out(entry.case)
        return row

    def by_day(self, entry: Entry) -> Costs:
        """As `row`, but by the operation's own date, as a day from today, in whatever block."""
        room = self.room
        costs: Costs = np.sum(self.objective.terms(entry), axis=0)
        costs[~np.append(room.dates_for(entry).is_open, False)] = np.inf
        for place in filter(None, (entry.place, entry.booked)):
            costs[max(0, room.day(place.date)) :] = np.inf
        return costs

    def staying(self, entry: Entry) -> float:
        """The cost of the place that the case has."""
        return self.objective.cost(entry, entry.place)

    def expected_case(self, placeholder: Placeholder) -> Case:
        lane = next(lane for upto, lane in self._lanes if placeholder.lot <= upto)
        return _stand_in(placeholder.minutes, *lane)

    def expected_by_day(self, placeholder: Placeholder) -> Costs:
        objective, weight = self.objective, round(placeholder.weight / GRAIN) * GRAIN
        costs = objective.wait(weight) + objective.overdue(weight, placeholder.due_day)
        costs[: min(placeholder.first_day, objective.unplaced_day)] = np.inf
        return costs

    def expected_row(self, placeholder: Placeholder) -> Costs:
        barred = self._barred_blocks(self.expected_case(placeholder))
        return self.expected_by_day(placeholder)[self.days] + barred

    def _barred_dates(self, entry: Entry) -> Costs:
        room = self.room
        is_open = room.dates_for(entry).is_open[room.days] | room.overnight
        # Under an open offer of a postponement, the booking itself is the way back.
        for place in filter(None, (entry.place, entry.booked)):
            is_open &= room.days < room.day(self.schedule.blocks[place.block_id].date)
        return np.where(np.append(is_open, True), 0.0, np.inf)

    def _barred_blocks(self, case: Case) -> Costs:
        """Those that a gate closes, and those where the case alone would be over a quota."""
        room = self.room
        match = room.match(case)
        key = match, room.rules.capacity_key(case)
        if (bars := self._bars.get(key)) is None:
            bars = np.where(np.append(match.takes, True), 0.0, np.inf)
            for _, amount, pools in room.claims(case):
                bars[match.columns[(room.limits_of(pools) < amount).any(axis=1)]] = np.inf
            self._remember(key, bars)
        return bars

    def _remember(self, key: Hashable, bars: Costs) -> None:
        if len(self._bars) >= _MOST_CACHED:
            self._bars.clear()
        self._bars[key] = bars

    def _share_out(self) -> list[tuple[float, tuple[str | None, str | None]]]:
        """History does not say whose patients arrive, so they follow the theatre time."""
        shares: Counter[tuple[str | None, str | None]] = Counter()
        for block in self.blocks:
            shares[block.surgeon, block.specialty] += block.minutes or 60 * (block.cases or 0)
        if set(shares) <= {(None, None)}:
            dates = {block.date for block in self.blocks}
            limits = sorted(self.schedule.surgeon_minutes.items())
            by_surgeon: Counter[tuple[str | None, str | None]] = Counter()
            for (surgeon, date), minutes in limits:
                by_surgeon[surgeon, None] += minutes if date in dates else 0
            # Where the surgeons' limits cover little of the time, most work is somebody else's.
            if 4 * by_surgeon.total() >= shares.total():
                shares = by_surgeon
        total = shares.total()
        lanes = zip(accumulate(shares.values()), shares, strict=True)
        return [*((upto / total, lane) for upto, lane in lanes if total), (1.0, (None, None))]
