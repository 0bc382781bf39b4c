"""Who takes what of each capacity. It knows no rule by name."""

import datetime as dt
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from copy import copy
from typing import NamedTuple, Self

from slotwise.domain.clockwork import Span, window
from slotwise.domain.entry import Placement
from slotwise.domain.records import Block, Case
from slotwise.domain.rulebook.capacities import BLOCK_CASES, BLOCK_MINUTES
from slotwise.domain.rulebook.shapes import (
    Ending,
    Limits,
    Pool,
    Quota,
    Rulebook,
    Timeline,
    Values,
    rulebook_of,
)
from slotwise.domain.values import DAY_MINUTES
from slotwise.domain.vocabulary import Rule

# A quota with its pool, a timeline with a line and a UTC day, or None with a block.
Key = tuple[Quota | Timeline | None, Pool]


class Hold(NamedTuple):
    """What a booking, an offer or a stay takes."""

    case_id: str
    is_offer: bool
    place: Placement
    minutes: int
    amounts: dict[Key, int]
    spans: dict[Timeline, Span]
    # The case's fields under each of the rulebook's endings.
    endings: tuple[Values, ...] = ()


class Load(NamedTuple):
    holds: tuple[Hold, ...] = ()
    # In the capacity's own unit. For a block, the minutes of its operations.
    amount: int = 0


class Spare(NamedTuple):
    """What is left of a pool that a case would draw on for the `times`-th time."""

    # The quota's place in the rulebook.
    quota: int
    times: int
    left: int
    rule: Rule
    key: Key


NO_LOAD = Load()


def days_on(timeline: Timeline, line: str, begin: int, end: int) -> list[Key]:
    first, last = begin // DAY_MINUTES, (end - 1) // DAY_MINUTES
    if first == last:
        return [(timeline, (line, first))]
    return [(timeline, (line, day)) for day in range(first, last + 1)]


def rule_for(quota: Quota, pool: Pool, date: dt.date) -> Rule:
    name, period = pool
    return quota.rule.naming(name, period if isinstance(period, dt.date) else date)


class Holdings:
    """Each query costs what one day holds."""

    def __init__(self, schedule: Limits) -> None:
        self.schedule = schedule
        self.rules: Rulebook = rulebook_of(schedule)
        # Where it is set, the keys whose loads change are noted in it.
        self.touched: set[Key] | None = None
        self._loads: dict[Key, Load] = {}
        self._by_case: dict[str, tuple[Hold, ...]] = {}
        # How many holds are on each personal line, at whatever time.
        self._on_personal: dict[str, int] = {}

    def copy(self) -> Self:
        twin = copy(self)
        twin._loads, twin._by_case, twin.touched = self._loads.copy(), self._by_case.copy(), None
        twin._on_personal = self._on_personal.copy()
        return twin

    def hold(self, case: Case, place: Placement, *, is_offer: bool) -> Hold:
        """What the case would take there. Nothing is recorded."""
        minutes = case.minutes or 0
        hold = Hold(
            case.case_id, is_offer, place, minutes, {(None, (place.block_id, None)): minutes}, {}
        )
        if block := self.schedule.blocks.get(place.block_id):
            self._count(hold.amounts, self.rules.counted, case, block, place.date)
            for timeline in self.rules.timelines.all:
                if span := self._span(timeline, case, block, place.start_minute):
                    hold.spans[timeline] = span
                    for line in span.lines:
                        for key in days_on(timeline, line, span.begin, span.end):
                            hold.amounts[key] = 0
        if endings := self.rules.endings.all:
            return hold._replace(endings=tuple([ending.of_case(case) for ending in endings]))
        return hold

    def stay(self, key: str, case: Case, block: Block, date: dt.date) -> Hold:
        """What the case still takes once its operation is done."""
        hold = Hold(key, False, Placement(block_id=block.block_id, date=date), 0, {}, {})
        lasting = [quota for quota in self.rules.quotas.all if quota.outlives_case]
        self._count(hold.amounts, lasting, case, block, date)
        return hold

    def take(self, case: Case, place: Placement, *, is_offer: bool) -> None:
        """Record a place, unchecked. Ask `fit` first."""
        self.add(self.hold(case, place, is_offer=is_offer))

    def add(self, hold: Hold) -> None:
        loads = self._loads
        self._by_case[hold.case_id] = (*self.holds_of(hold.case_id), hold)
        for key, amount in hold.amounts.items():
            holds, total = loads.get(key, NO_LOAD)
            loads[key] = Load((*holds, hold), total + amount)
        self._note(hold, 1)

    def remove(self, hold: Hold) -> None:
        loads = self._loads
        if others := tuple(other for other in self._by_case[hold.case_id] if other is not hold):
            self._by_case[hold.case_id] = others
        else:
            del self._by_case[hold.case_id]
        for key, amount in hold.amounts.items():
            holds, total = loads[key]
            if others := tuple([other for other in holds if other is not hold]):
                loads[key] = Load(others, total - amount)
            else:
                del loads[key]
        self._note(hold, -1)

    def _note(self, hold: Hold, change: int) -> None:
        if self.touched is not None:
            self.touched.update(hold.amounts)
        for timeline in self.rules.personal:
            for line in span.lines if (span := hold.spans.get(timeline)) else ():
                if count := self._on_personal.pop(line, 0) + change:
                    self._on_personal[line] = count

    def release(self, case_ids: Iterable[str]) -> list[Hold]:
        holds = [hold for case_id in case_ids for hold in self.holds_of(case_id)]
        for hold in holds:
            self.remove(hold)
        return holds

    @contextmanager
    def without(self, case_ids: Sequence[str]) -> Iterator[None]:
        """Set these cases' holds aside. Holds added for them meanwhile are dropped at the end."""
        holds = self.release(case_ids)
        try:
            yield
        finally:
            self.release(case_ids)
            for hold in holds:
                self.add(hold)

    def holds_of(self, case_id: str) -> tuple[Hold, ...]:
        return self._by_case.get(case_id, ())

    def load(self, block_id: str) -> Load:
        return self._loads.get((None, (block_id, None)), NO_LOAD)

    def amount(self, key: Key) -> int:
        return self._loads.get(key, NO_LOAD).amount

    def left(self, key: Key, limit: int) -> int:
        """Of a pool with this limit. No case that takes more of it fits."""
        left = limit - self.amount(key)
        for ending in self.rules.endings.all:
            if ending.quota is key[0]:
                spare = self._spare(ending, self.schedule.blocks[key[1][0]], [], is_timed=False)
                left = left if spare is None else min(left, int(spare // 1))
        return left

    def load_of(self, quota: Quota, pool: Pool) -> Load:
        return self._loads.get((quota, pool), NO_LOAD)

    def drawing_on(self, name: str) -> dict[Key, Load]:
        """The loads of every pool and line of this name, in no order. It reads the whole ledger."""
        return {key: load for key, load in self._loads.items() if key[0] and key[1][0] == name}

    def on_line(self, timeline: Timeline, line: str, begin: int, end: int) -> list[Hold]:
        """The holds that are on this line at some time from `begin` until `end`."""
        found = {
            id(hold): hold
            for key in days_on(timeline, line, begin, end)
            for hold in self._loads.get(key, NO_LOAD).holds
            if (span := hold.spans[timeline]).begin < end and begin < span.end
        }
        return list(found.values())

    def rivals(self, hold: Hold) -> list[Hold]:
        """Holds that share a limit with this one: those in its own block first."""
        return [other for key in hold.amounts for other in self._loads.get(key, NO_LOAD).holds]

    def in_the_way(self, hold: Hold) -> list[Hold]:
        """Those that keep this hold, which is not recorded, from fitting: on the clock first."""
        found = [
            other
            for timeline, span in hold.spans.items()
            for line in span.lines
            for others in [self.on_line(timeline, line, span.begin, span.end)]
            if len(others) + span.lines.count(line)
            > timeline.limit(self.schedule, line, hold.place.date)
            for other in others
        ]
        for (quota, pool), amount in hold.amounts.items():
            if isinstance(quota, Quota) and self._exceeds(quota, pool, amount):
                found += self._loads.get((quota, pool), NO_LOAD).holds
        return found

    def personal_lines_shared(self, case: Case) -> Values:
        """The case's fields under each personal timeline on which it may meet another case."""
        shared = []
        for timeline in self.rules.personal:
            values, own = timeline.of_case(case), self.holds_of(case.case_id)
            for line in timeline.lines(None, *values):
                mine = sum([timeline in hold.spans for hold in own]) if own else 0
                if self._on_personal.get(line, 0) > mine:
                    shared.append((timeline, values))
        return tuple(shared)

    def spares(self, case: Case, block: Block) -> list[Spare]:
        """Of the limited pools that it would draw on there, in the order in which `find` checks."""
        found = []
        for number, quota in enumerate(self.rules.quotas.all):
            pools = quota.pools(block, block.date, *quota.of_case(case))
            for at, pool in enumerate(pools):
                if (limit := quota.limit(self.schedule, pool)) is not None:
                    key, times = (quota, pool), pools[: at + 1].count(pool)
                    rule = rule_for(quota, pool, block.date)
                    found.append(Spare(number, times, self.left(key, limit), rule, key))
        return found

    def has_room(self, block: Block, cases: int = 1, minutes: int = 1) -> bool:
        """Whether the block's own limits allow this much more."""
        pool, turnovers = (block.block_id, None), self.schedule.settings.turnover_minutes * cases
        return not (
            (block.cases is not None and self._exceeds(BLOCK_CASES, pool, cases))
            or (
                block.minutes is not None
                and self._exceeds(BLOCK_MINUTES, pool, minutes + turnovers)
            )
        )

    def left_by_endings(self, block: Block) -> int | None:
        """The most minutes that the block's list could gain, turnover included. None for any."""
        spares = (self._spare(each, block, [], is_timed=False) for each in self.rules.endings.all)
        return min((int(spare // 1) for spare in spares if spare is not None), default=None)

    def _spare(
        self,
        ending: Ending,
        block: Block,
        added: list[tuple[int | None, Values]],
        *,
        is_timed: bool = True,
    ) -> float | None:
        number, holds = self.rules.endings.all.index(ending), self.load(block.block_id).holds
        seats = [(hold.place.start_minute, hold.endings[number]) for hold in holds] + added
        opens = window(block, self.schedule.settings.timezone).opens
        seats = [(at - opens if is_timed and at else None, values) for at, values in seats]
        return ending.spare(self.schedule, block, seats)

    def _count(
        self,
        amounts: dict[Key, int],
        quotas: Iterable[Quota],
        case: Case,
        block: Block,
        date: dt.date,
    ) -> None:
        for quota in quotas:
            if pools := quota.pools(block, date, *quota.of_case(case)):
                amount = quota.amount_of(self.schedule.settings, case)
                for pool in pools:
                    amounts[quota, pool] = amounts.get((quota, pool), 0) + amount

    def _exceeds(self, quota: Quota, pool: Pool, amount: int) -> bool:
        limit = quota.limit(self.schedule, pool)
        return limit is not None and self._loads.get((quota, pool), NO_LOAD)[1] + amount > limit

    def _span(self, timeline: Timeline, case: Case, block: Block, start: int | None) -> Span | None:
        if start is None and not timeline.or_whole_block:
            return None
        if not (lines := timeline.lines(block, *timeline.of_case(case))):
            return None
        settings = self.schedule.settings
        if start is None:
            opens, closes, _ = window(block, settings.timezone)
            return Span(lines, opens, closes)
        turnover = settings.turnover_minutes if timeline.with_turnover else 0
        return Span(lines, start, start + (case.minutes or 0) + turnover)
