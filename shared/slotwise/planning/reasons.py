"""Why a case has no earlier date, or none at all. Found by trying each date against the rules."""

import datetime as dt
from collections.abc import Hashable, Iterable, Mapping
from copy import copy
from itertools import groupby

from slotwise.domain import rules
from slotwise.domain.decision import Obstacle
from slotwise.domain.entry import Entry
from slotwise.domain.records import Block, Case
from slotwise.domain.values import DAY_MINUTES
from slotwise.domain.vocabulary import Rule
from slotwise.planning.sketch import Sketch, used

_NEARNESS = {rule: rule.nearness for rule in Rule}
# Where these are the nearest miss, no block of the day suits the case, whoever the patient is.
_UNSUITABLE = {Rule.NO_BLOCK, Rule.SPECIALTY, Rule.SURGEON, Rule.NO_DURATION, Rule.TOO_LONG}


def _nearest(found: Iterable[Rule]) -> Rule:
    return max(found, key=_NEARNESS.__getitem__, default=Rule.NO_BLOCK)


class Reasons:
    """Answers for one finished sketch, as the list will stand once its offers are out.

    A day's reason is the nearest miss among its blocks. Where no hard rule is in the way, it is
    the cost that speaks against the day. Cases with the same needs share the work.
    """

    def __init__(self, sketch: Sketch, held: Mapping[str, int]) -> None:
        schedule = self._schedule = sketch.schedule
        self._sketch = _with_bookings_kept(sketch)
        self._held = held
        days = range(1, schedule.settings.horizon_days + 1)
        self._dates = [schedule.today + dt.timedelta(days=day) for day in days]
        self._room: dict[Hashable, list[Rule]] = {}
        self._suitable: dict[Hashable, tuple[list[Block], Rule]] = {}
        self._unplaced: dict[Hashable, Rule] = {}
        self._obstacles: dict[tuple[int, int, Rule], Obstacle] = {}
        self._reach: int | None = None

    def obstacles(self, entry: Entry, before: dt.date | None = None) -> tuple[Obstacle, ...]:
        """What stands against each date from tomorrow until `before`, or the horizon's end."""
        count = (before - self._schedule.today).days - 1 if before else len(self._dates)
        found, first = [], 0
        for rule, run in groupby(self._days(entry, count)):
            last = first + len(list(run)) - 1
            if (obstacle := self._obstacles.get((first, last, rule))) is None:
                obstacle = Obstacle(first=self._dates[first], last=self._dates[last], rule=rule)
                self._obstacles[first, last, rule] = obstacle
            found.append(obstacle)
            first = last + 1
        return tuple(found)

    def unplaced(self, entry: Entry) -> Rule:
        """The nearest miss over the whole horizon."""
        if rule := rules.cannot_move(self._schedule, entry):
            return rule
        case = entry.case
        likeness: Hashable = case.case_id
        if not (entry.place or self._schedule.is_linked(entry)):
            personal = case.earliest, case.unavailable, case.preferred, entry.declined, entry.vetoed
            likeness = case.surgeon, case.specialty, case.minutes, personal
        if (rule := self._unplaced.get(likeness)) is None:
            rule = self._unplaced[likeness] = _nearest(set(self._days(entry, len(self._dates))))
        return rule

    def _days(self, entry: Entry, count: int) -> list[Rule]:
        schedule, case = self._schedule, entry.case
        count = max(0, min(count, len(self._dates)))
        if self._schedule.is_linked(entry) or rules.cannot_move(schedule, entry):
            days = [self._try_day(entry, day) for day in range(count)]
        else:
            days = self._room_for(case, count)
            personal = case.earliest or case.unavailable or entry.declined or entry.vetoed
            too_soon = min(count, schedule.settings.min_notice_days)
            for day in range(count if personal or entry.booking else too_soon):
                if days[day] not in _UNSUITABLE:
                    days[day] = rules.cannot_offer(schedule, entry, self._dates[day]) or days[day]
            for day in self._near_own_places(entry, days):
                days[day] = self._try_day(entry, day)
        # Only the optimiser puts a price on a weekday.
        if case.preferred and schedule.settings.planner == "lookahead":
            for day, rule in enumerate(days):
                if rule is Rule.PLANNER and not case.prefers(self._dates[day]):
                    days[day] = Rule.PREFERENCE
        return days

    def _room_for(self, case: Case, count: int) -> list[Rule]:
        """By day, what a newcomer with this case's needs would meet."""
        known = self._room.setdefault((case.surgeon, case.specialty, case.minutes), [])
        ledger = self._sketch.ledger
        for day in range(len(known), count):
            blocks, nearest = self._blocks_for(case, day)
            for block in blocks:
                fit = rules.mismatch(case, block) or ledger.fit([case], block)
                rule = fit if isinstance(fit, Rule) else self._cost_against([case], block)
                if _NEARNESS[rule] > _NEARNESS[nearest]:
                    nearest = rule
            known.append(nearest)
        return known[:count]

    def _blocks_for(self, case: Case, day: int) -> tuple[list[Block], Rule]:
        """The day's blocks that are open to this surgeon and specialty, and why others are not."""
        key = case.surgeon, case.specialty, day
        if key not in self._suitable:
            blocks, closed = [], {Rule.NO_BLOCK}
            for block in self._schedule.blocks_on(self._dates[day]):
                rule = rules.mismatch(case, block)
                if rule is Rule.SPECIALTY or rule is Rule.SURGEON:
                    closed.add(rule)
                else:
                    blocks.append(block)
            self._suitable[key] = blocks, _nearest(closed)
        return self._suitable[key]

    def _near_own_places(self, entry: Entry, days: list[Rule]) -> set[int]:
        """Days on which a place that the case would give up may be what stands in the way."""
        near = set()
        for hold in self._sketch.ledger.holds_of(entry.case_id):
            own = (hold.place.date - self._schedule.today).days - 1
            reach = 0 if hold.place.start_minute is None else self._days_of_longest_block()
            for day in range(max(0, own - reach), min(len(days), own + reach + 1)):
                if day == own or _NEARNESS[days[day]] >= _NEARNESS[Rule.OVERLAP]:
                    near.add(day)
        return near

    def _days_of_longest_block(self) -> int:
        if self._reach is None:
            blocks = self._schedule.horizon_blocks()
            longest = max((block.minutes or DAY_MINUTES for block in blocks), default=0)
            self._reach = (longest + self._schedule.settings.turnover_minutes) // DAY_MINUTES + 1
        return self._reach

    def _try_day(self, entry: Entry, day: int) -> Rule:
        blocks = self._schedule.blocks_on(self._dates[day])
        return _nearest(self._try(entry, block) for block in blocks)

    def _try(self, entry: Entry, block: Block) -> Rule:
        chain = self._schedule.chain(entry.case_id)
        fit, culprit = self._sketch.blame(chain, block)
        if not isinstance(fit, Rule):
            with self._sketch.ledger.without([member.case_id for member in chain]):
                return self._cost_against([member.case for member in chain], block)
        if len(chain) == 1 or culprit == entry.case_id:
            return fit
        alone = self._sketch.fit((entry,), block)
        return alone if isinstance(alone, Rule) else Rule.LINKED

    def _cost_against(self, cases: list[Case], block: Block) -> Rule:
        """For a block in which the cases fit."""
        load = used(self._sketch.ledger, block) + sum(map(block.size_of, cases))
        held = self._held.get(block.block_id, 0)
        if held and (load + held > block.limit or load <= block.aim < load + held):
            return Rule.HELD
        return Rule.TARGET if load > block.aim else Rule.PLANNER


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
    twin = copy(sketch)
    twin.ledger = sketch.ledger.copy()
    for hold in kept:
        twin.ledger.add(hold)
    return twin
