"""Why a case has no earlier date, or none at all. Found by trying each date against the rules."""

import datetime as dt
from collections.abc import Hashable, Iterable, Mapping
from contextlib import nullcontext
from functools import lru_cache
from itertools import pairwise
from operator import attrgetter

from slotwise.domain import rules
from slotwise.domain.decision import Obstacle
from slotwise.domain.entry import Entry
from slotwise.domain.holds import Hold, Key
from slotwise.domain.records import Block, Case
from slotwise.domain.values import DAY
from slotwise.domain.vocabulary import Rule
from slotwise.planning.sketch import Sketch
from slotwise.planning.vacancies import Vacancies

_NEARNESS = attrgetter("nearness")
# A reason for each day from tomorrow.
_Days = tuple[Rule, ...]


def _nearest(found: Iterable[Rule]) -> Rule:
    """Of equally near misses, the first."""
    return max(found, key=_NEARNESS, default=Rule.NO_BLOCK)


@lru_cache(maxsize=16_384)
def _obstacle(today: dt.date, first_day: int, last_day: int, rule: Rule) -> Obstacle:
    return Obstacle(first=today + first_day * DAY, last=today + last_day * DAY, rule=rule)


class Reasons:
    """Answers for one finished sketch, as the list will stand once its offers are out.

    A day's reason is the nearest miss among its blocks. Where no hard rule is in the way, it is
    the cost that speaks against the day. Cases with the same needs share the work.
    """

    def __init__(
        self, sketch: Sketch, held: Mapping[str, int], unopened: Iterable[str] = ()
    ) -> None:
        self._schedule, self._room = sketch.schedule, sketch.room
        self._sketch = _with_bookings_kept(sketch)
        self._vacancies = Vacancies(self._sketch, held, unopened)
        self._dates = self._room.dates[1:]
        # For cases with no place and no link: each day's reason, and the nearest of them.
        self._of_newcomers: dict[Hashable, tuple[_Days, Rule]] = {}
        self._shut = self._schedule.horizon_blocks(shut=True)
        self._shut_days: dict[Hashable, tuple[int, ...]] = {}
        self._obstacles: dict[_Days, tuple[Obstacle, ...]] = {}

    def obstacles(self, entry: Entry, before: dt.date | None = None) -> tuple[Obstacle, ...]:
        """What stands against each date from tomorrow until `before`, or the horizon's end."""
        count = self._room.day(before) - 1 if before else len(self._dates)
        if before or rules.cannot_move(self._schedule, entry) or not self._is_newcomer(entry):
            days = self._days(entry, max(0, min(count, len(self._dates))))
        else:
            days, _ = self._newcomer(entry)
        if (found := self._obstacles.get(days)) is None:
            starts = [n for n, rule in enumerate(days) if not n or rule != days[n - 1]]
            today = self._schedule.today
            found = self._obstacles[days] = tuple(
                [_obstacle(today, n + 1, end, days[n]) for n, end in pairwise([*starts, len(days)])]
            )
        return found

    def unplaced(self, entry: Entry) -> Rule:
        """The nearest miss over the whole horizon."""
        if rule := rules.cannot_move(self._schedule, entry):
            return rule
        for need in entry.case.needs:
            # However full the blocks are, nothing else would help.
            if not need.is_none and need.resource not in self._schedule.resources:
                rule = Rule.NO_BED if need.days else Rule.NO_EQUIPMENT
                return rule.naming(need.resource, self._dates[0])
        if self._is_newcomer(entry):
            return self._newcomer(entry)[1]
        return _nearest(self._days(entry, len(self._dates)))

    def _is_newcomer(self, entry: Entry) -> bool:
        return not (self._sketch.ledger.holds_of(entry.case_id) or self._schedule.is_linked(entry))

    def _newcomer(self, entry: Entry) -> tuple[_Days, Rule]:
        room, case = self._room, entry.case
        closed = id(room.dates_for(entry))
        lane = room.match(case), self._closed_days(case)
        likeness = lane, self._vacancies.kind(case), closed, case.preferred
        if (found := self._of_newcomers.get(likeness)) is None:
            days = self._days(entry, len(self._dates))
            found = self._of_newcomers[likeness] = days, _nearest(dict.fromkeys(days))
        return found

    def _days(self, entry: Entry, count: int) -> _Days:
        schedule, case = self._schedule, entry.case
        if rule := rules.cannot_move(schedule, entry):
            days = [rule if schedule.blocks_on(d) else Rule.NO_BLOCK for d in self._dates[:count]]
            return tuple(days)
        days = self._nearest_by_day(entry, count)
        if case.preferred:
            days = [self._unless_disliked(case, self._dates[n], r) for n, r in enumerate(days)]
        return tuple(days)

    def _nearest_by_day(self, entry: Entry, count: int) -> list[Rule]:
        room, case, vacancies = self._room, entry.case, self._vacancies
        match, closed, kind = room.match(case), room.dates_for(entry).rules, vacancies.kind(case)
        holds = self._sketch.ledger.holds_of(case.case_id)
        own = {hold.place.block_id for hold in holds}
        is_linked = self._schedule.is_linked(entry)
        days = match.misses[:count]
        for day in self._closed_days(case):
            if day < count:
                days[day] = Rule.CLOSED
        to_try = []
        for day, column, is_overnight in match.by_day:
            if day >= count:
                break
            if is_linked or is_overnight or room.blocks[column].block_id in own:
                to_try.append((day, column))
                continue
            rule = closed[day + 1] or kind.met.get(column) or vacancies.meet(case, kind, column)
            # What the case would give up may be all that stands in its way.
            if (
                own
                and Rule.FULL.nearness < rule.nearness < Rule.LINKED.nearness
                and ((pool := kind.short_of.get(column)) is None or _takes(holds, pool))
            ):
                to_try.append((day, column))
            elif rule.nearness > days[day].nearness:
                days[day] = rule
        # Lifted once for all, as lifting a long stay costs more than trying a block.
        with self._sketch.ledger.without([case.case_id]) if to_try else nullcontext():
            for day, column in to_try:
                rule = self._try(entry, room.blocks[column], self._dates[day])
                days[day] = _nearest((days[day], rule))
        return days

    def _closed_days(self, case: Case) -> tuple[int, ...]:
        """From tomorrow, the days of the shut blocks that would have suited. They are no room."""
        if not self._shut:
            return ()
        if (days := self._shut_days.get(key := self._room.rules.block_key(case))) is None:
            suited = (block for block in self._shut if not rules.mismatch(case, block))
            days = self._shut_days[key] = tuple(self._room.day(b.date) - 1 for b in suited)
        return days

    def _try(self, entry: Entry, block: Block, on: dt.date) -> Rule:
        chain = self._schedule.chain(entry.case_id)
        fit, culprit = self._sketch.blame(chain, block, on)
        if not isinstance(fit, Rule):
            with self._sketch.ledger.without([member.case_id for member in chain]):
                return self._vacancies.cost_against([member.case for member in chain], block)
        if len(chain) == 1 or culprit == entry.case_id:
            return fit
        alone, _ = self._sketch.blame((entry,), block, on)
        return alone if isinstance(alone, Rule) else Rule.LINKED

    def _unless_disliked(self, case: Case, date: dt.date, rule: Rule) -> Rule:
        """Only the optimiser puts a price on a weekday."""
        is_priced = rule is Rule.PLANNER and self._schedule.settings.planner == "lookahead"
        return Rule.PREFERENCE if is_priced and not case.prefers(date) else rule


def _takes(holds: Iterable[Hold], pool: Key) -> bool:
    return any(pool in hold.amounts for hold in holds)


def _with_bookings_kept(sketch: Sketch) -> Sketch:
    """A patient keeps the old place until they accept the new one, so nobody else can have it."""
    schedule = sketch.schedule
    kept = [
        hold
        for case_id in sketch.places
        for hold in schedule.ledger.holds_of(case_id)
        if not hold.is_offer
    ]
    if not kept:
        return sketch
    twin = Sketch(schedule, sketch.room)
    twin.ledger, twin.places = sketch.ledger.copy(), sketch.places
    for hold in kept:
        twin.ledger.add(hold)
    return twin
