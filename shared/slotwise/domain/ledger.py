"""Where another case would fit among the holds. It knows no rule by name."""

import datetime as dt
from collections.abc import Callable, Hashable, Sequence

from slotwise.domain.clockwork import crowded, first_free, window
from slotwise.domain.entry import Placement
from slotwise.domain.holds import NO_LOAD, Hold, Holdings, Key, Load, days_on, rule_for
from slotwise.domain.records import Block, Case
from slotwise.domain.rulebook.shapes import Timeline
from slotwise.domain.values import DAY
from slotwise.domain.vocabulary import Rule

# Programs written against 0.1.0 take `Hold` and `Load` from here.
__all__ = ["DateCheck", "Hold", "Ledger", "Load"]

# Why the case at this position of a chain may not have this date.
DateCheck = Callable[[int, dt.date], Rule | None]


class Ledger(Holdings):
    def fit(
        self,
        cases: Sequence[Case],
        block: Block,
        at_minute: int | None = None,
        *,
        bars: DateCheck | None = None,
        overriding: bool = False,
    ) -> list[Placement] | Rule:
        """Places for `cases` back to back, from `at_minute` or the first start that works.

        Each has its operation's own date, which in a block that crosses midnight may be the next.
        `bars` can rule such a date out, and a later start is then tried.
        """
        found = self.find(cases, block, at_minute, bars=bars, overriding=overriding)
        if isinstance(found, Rule):
            return found
        block_id = block.block_id
        return [Placement(block_id=block_id, date=date, start_minute=at) for date, at in found]

    def find(
        self,
        cases: Sequence[Case],
        block: Block,
        at_minute: int | None = None,
        *,
        bars: DateCheck | None = None,
        overriding: bool = False,
    ) -> list[tuple[dt.date, int | None]] | Rule:
        """As `fit`, but only each case's date and start."""
        settings = self.schedule.settings
        opens, closes, midnights = window(block, settings.timezone)
        offsets: list[int | None] = []
        length = 0
        for case in cases:
            is_timed = case.minutes and block.start is not None
            offsets.append(length if is_timed else None)
            length += (case.minutes or 0) + settings.turnover_minutes if is_timed else 0
        first = max(opens, at_minute) if length and at_minute is not None else opens
        last = closes - length + settings.turnover_minutes if length else opens
        if length and at_minute is not None:
            last = min(last, at_minute)

        if not midnights or self.schedule.edition < 2:
            dates = [block.date] * len(cases)
            return self._find_on(cases, block, dates, offsets, first, last, bars, overriding)

        # The starts at which one of the cases passes midnight cut the block into stretches.
        passing = {at - offset for at in midnights for offset in offsets if offset is not None}
        cuts = sorted(at for at in passing if first < at <= last)
        nearest: Rule | None = None
        for begin, end in zip((first, *cuts), (*cuts, last + 1), strict=True):
            dates = [
                block.date + DAY * sum(at <= begin + offset for at in midnights)
                if offset is not None
                else block.date
                for offset in offsets
            ]
            found = self._find_on(cases, block, dates, offsets, begin, end - 1, bars, overriding)
            if not isinstance(found, Rule):
                return found
            if nearest is None or found.nearness > nearest.nearness:
                nearest = found
        return nearest or Rule.OVERLAP

    def _find_on(
        self,
        cases: Sequence[Case],
        block: Block,
        dates: Sequence[dt.date],
        offsets: Sequence[int | None],
        first: int,
        last: int,
        bars: DateCheck | None,
        overriding: bool,
    ) -> list[tuple[dt.date, int | None]] | Rule:
        for index, date in enumerate(dates):
            if rule := bars and bars(index, date):
                return rule
        start = self._over_quota(cases, block, dates, overriding) or self._start(
            cases, block, dates, offsets, first, last, overriding
        )
        if not isinstance(start, int):
            return start
        found = [(dates[n], None if at is None else start + at) for n, at in enumerate(offsets)]
        for ending in self.rules.endings[overriding]:
            added = [(at, ending.of_case(case)) for case, (_, at) in zip(cases, found, strict=True)]
            if (self._spare(ending, block, added) or 0) < 0:
                return ending.rule
        return found

    def _over_quota(
        self, cases: Sequence[Case], block: Block, dates: Sequence[dt.date], overriding: bool
    ) -> Rule | None:
        schedule = self.schedule
        wanted: dict[Key, int] = {}
        for quota in self.rules.quotas[overriding]:
            for index, case in enumerate(cases):
                for pool in quota.pools(block, dates[index], *quota.of_case(case)):
                    if (limit := quota.limit(schedule, pool)) is None:
                        continue
                    key = quota, pool
                    wanted[key] = wanted.get(key, 0) + quota.amount_of(schedule.settings, case)
                    if self._loads.get(key, NO_LOAD).amount + wanted[key] > limit:
                        return rule_for(quota, pool, dates[index])
        return None

    def _start(
        self,
        cases: Sequence[Case],
        block: Block,
        dates: Sequence[dt.date],
        offsets: Sequence[int | None],
        first: int,
        last: int,
        overriding: bool,
    ) -> int | Rule:
        """The first start from `first` to `last` that no timeline bars, or the one that does."""
        if first > last:
            return Rule.OVERLAP
        start = first
        barred: list[tuple[int, int]] = []
        for timeline in self.rules.timelines[overriding]:
            for index, case in enumerate(cases):
                offset, date = offsets[index], dates[index]
                span = self._span(timeline, case, block, None if offset is None else first + offset)
                if span is None:
                    continue
                lines, begin, end = span
                until = end if offset is None else end + last - first
                for line in lines:
                    spare = timeline.limit(self.schedule, line, date) - lines.count(line)
                    busy = self._busy(timeline, line, begin, until, block, spare)
                    if spare < 0 or (busy and offset is None):
                        return timeline.rule.naming(line, date)
                    if busy:
                        barred += [(since - end + first, to - begin + first) for since, to in busy]
                        if (start := first_free(first, barred)) > last:
                            return timeline.rule.naming(line, date)
        return start

    def _busy(
        self, timeline: Timeline, line: str, begin: int, end: int, block: Block, spare: int
    ) -> list[tuple[int, int]]:
        """When, from `begin` until `end`, others take more than `spare` units of the line."""
        shared = timeline.or_whole_block
        uses: list[tuple[int, int, int, Hashable]] = []
        for key in days_on(timeline, line, begin, end):
            for hold in self._loads.get(key, NO_LOAD).holds:
                lines, since, until = hold.spans[timeline]
                if since < end and begin < until:
                    if not shared:
                        uses.append((since, until, lines.count(line), id(hold)))
                    elif hold.place.block_id != block.block_id:
                        uses.append((since, until, lines.count(line), hold.place.block_id))
        return crowded(uses, spare) if uses else []
