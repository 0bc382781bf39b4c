"""Why a case has no earlier date, or none at all. Found by trying each date against the rules."""

import datetime as dt
from collections.abc import Hashable, Iterable, Mapping, Sequence
from itertools import groupby
from operator import attrgetter

from slotwise.domain import rules
from slotwise.domain.decision import Obstacle
from slotwise.domain.entry import Entry
from slotwise.domain.records import Block, Case
from slotwise.domain.vocabulary import Rule
from slotwise.planning.sketch import Sketch, is_held, used

_NEARNESS = attrgetter("nearness")


def _nearest(found: Iterable[Rule]) -> Rule:
    """Of equally near misses, the first."""
    return max(found, key=_NEARNESS, default=Rule.NO_BLOCK)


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
        self._held, self._unopened = held, frozenset(unopened)
        self._dates = self._room.dates[1:]
        # By what a case needs and then by column, what a newcomer would meet.
        self._met: dict[Hashable, dict[int, Rule]] = {}
        self._unplaced: dict[Hashable, Rule] = {}
        self._obstacles: dict[tuple[int, int, Rule], Obstacle] = {}

    def obstacles(self, entry: Entry, before: dt.date | None = None) -> tuple[Obstacle, ...]:
        """What stands against each date from tomorrow until `before`, or the horizon's end."""
        count = (before - self._schedule.today).days - 1 if before else len(self._dates)
        found, first = [], 0
        for rule, run in groupby(self._days(entry, max(0, min(count, len(self._dates))))):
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
        room, case = self._room, entry.case
        for need in case.needs:
            # However full the blocks are, nothing else would help.
            if not need.is_none and need.resource not in self._schedule.resources:
                rule = Rule.NO_BED if need.days else Rule.NO_EQUIPMENT
                return rule.naming(need.resource, self._dates[0])
        if entry.place or self._schedule.is_linked(entry):
            return _nearest(self._days(entry, len(self._dates)))
        keys = room.match(case), room.rules.capacity_key(case), room.rules.date_key(entry)
        likeness = *keys, case.preferred
        if (rule := self._unplaced.get(likeness)) is None:
            rule = self._best_choice(entry) or _nearest(self._days(entry, len(self._dates)))
            self._unplaced[likeness] = rule
        return rule

    def _best_choice(self, entry: Entry) -> Rule | None:
        """The nearest miss among the blocks in which it fits, found by trying few of them."""
        room, case = self._room, entry.case
        blocks = (room.blocks[at] for at in self._sketch.columns_for((entry,)).tolist())
        costs = [(self._cost_against([case], block), block) for block in blocks]
        costs = [(self._unless_disliked(case, block.date, rule), block) for rule, block in costs]
        for rule, block in sorted(costs, key=lambda pair: -pair[0].nearness):
            if not isinstance(self._sketch.fit((entry,), block), Rule):
                return rule
        return None

    def _days(self, entry: Entry, count: int) -> list[Rule]:
        schedule, case = self._schedule, entry.case
        if rule := rules.cannot_move(schedule, entry):
            return [rule if schedule.blocks_on(d) else Rule.NO_BLOCK for d in self._dates[:count]]
        days = self._nearest_by_day(entry, count)
        if case.preferred:
            days = [self._unless_disliked(case, self._dates[n], r) for n, r in enumerate(days)]
        return days

    def _nearest_by_day(self, entry: Entry, count: int) -> list[Rule]:
        room, case, ledger = self._room, entry.case, self._sketch.ledger
        match, closed = room.match(case), room.dates_for(entry).rules
        met = self._met.setdefault(room.rules.capacity_key(case), {})
        holds = ledger.holds_of(case.case_id)
        own = {hold.place.block_id for hold in holds}
        is_linked = self._schedule.is_linked(entry)
        days = match.misses[:count]
        for day, columns in enumerate(match.on_day[:count]):
            for column in columns:
                block = room.blocks[column]
                rule = closed[day + 1] or met.get(column) or self._meet(case, column, met)
                # What the case would give up may be all that stands in its way.
                may_be_own = holds and Rule.FULL.nearness < rule.nearness < Rule.LINKED.nearness
                if is_linked or may_be_own or block.block_id in own or room.overnight[column]:
                    rule = self._try(entry, block, self._dates[day])
                if rule.nearness > days[day].nearness:
                    days[day] = rule
        return days

    def _meet(self, case: Case, column: int, met: dict[int, Rule]) -> Rule:
        block = self._room.blocks[column]
        fit = self._sketch.ledger.find([case], block)
        met[column] = fit if isinstance(fit, Rule) else self._cost_against([case], block)
        return met[column]

    def _try(self, entry: Entry, block: Block, on: dt.date) -> Rule:
        chain = self._schedule.chain(entry.case_id)
        fit, culprit = self._sketch.blame(chain, block, on)
        if not isinstance(fit, Rule):
            with self._sketch.ledger.without([member.case_id for member in chain]):
                return self._cost_against([member.case for member in chain], block)
        if len(chain) == 1 or culprit == entry.case_id:
            return fit
        alone, _ = self._sketch.blame((entry,), block, on)
        return alone if isinstance(alone, Rule) else Rule.LINKED

    def _cost_against(self, cases: Sequence[Case], block: Block) -> Rule:
        """For a block in which the cases fit."""
        ledger = self._sketch.ledger
        load = used(ledger, block) + sum(map(block.size_of, cases))
        held = self._held.get(block.block_id, 0)
        if held and (is_held(ledger, block, cases, held) or load <= block.aim < load + held):
            is_far = block.block_id in self._unopened
            return Rule.HELD_BACK if is_far else Rule.HELD
        return Rule.TARGET if load > block.aim else Rule.PLANNER

    def _unless_disliked(self, case: Case, date: dt.date, rule: Rule) -> Rule:
        """Only the optimiser puts a price on a weekday."""
        is_priced = rule is Rule.PLANNER and self._schedule.settings.planner == "lookahead"
        return Rule.PREFERENCE if is_priced and not case.prefers(date) else rule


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
