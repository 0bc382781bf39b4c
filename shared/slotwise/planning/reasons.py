"""Why a case has no earlier date, or none at all. Found by trying each date against the rules."""

import datetime as dt
from collections.abc import Hashable, Mapping

from slotwise.domain import rules
from slotwise.domain.decision import Obstacle
from slotwise.domain.entry import Entry
from slotwise.domain.records import Block
from slotwise.domain.vocabulary import Rule
from slotwise.planning.sketch import Sketch

_DAY = dt.timedelta(days=1)


class Reasons:
    """Answers for one finished sketch. Cases that the rules cannot tell apart share the work."""

    def __init__(self, sketch: Sketch, held: Mapping[str, int]) -> None:
        self._sketch = sketch
        self._schedule = sketch.schedule
        self._held = held
        self._by_day: dict[Hashable, list[Rule]] = {}

    def obstacles(self, entry: Entry, before: dt.date | None = None) -> tuple[Obstacle, ...]:
        """What stands against each date from tomorrow until `before`, or the horizon's end."""
        runs: list[tuple[int, int, Rule]] = []
        for day, rule in enumerate(self._days(entry, before), start=1):
            if runs and runs[-1][2] is rule:
                runs[-1] = (runs[-1][0], day, rule)
            else:
                runs.append((day, day, rule))
        today = self._schedule.today
        return tuple(
            Obstacle(first=today + first * _DAY, last=today + last * _DAY, rule=rule)
            for first, last, rule in runs
        )

    def unplaced(self, entry: Entry) -> Rule:
        """The nearest miss over the whole horizon."""
        if rule := rules.cannot_move(self._schedule, entry):
            return rule
        return max(set(self._days(entry, None)), key=lambda rule: rule.nearness)

    def _days(self, entry: Entry, before: dt.date | None) -> list[Rule]:
        schedule = self._schedule
        count = (before - schedule.today).days - 1 if before else schedule.settings.horizon_days
        known = self._by_day.setdefault(self._likeness(entry), [])
        for day in range(len(known), count):
            blocks = schedule.blocks_on(schedule.today + (day + 1) * _DAY)
            tried = (self._try(entry, block) for block in blocks)
            known.append(max(tried, key=lambda rule: rule.nearness, default=Rule.NO_BLOCK))
        return known[:count]

    def _try(self, entry: Entry, block: Block) -> Rule:
        chain = self._schedule.chain(entry.case_id)
        fit, culprit = self._sketch.blame(chain, block)
        if not isinstance(fit, Rule):
            return Rule.HELD if self._held.get(block.block_id) else Rule.PLANNER
        if len(chain) == 1 or culprit == entry.case_id:
            return fit
        alone = self._sketch.fit((entry,), block)
        return alone if isinstance(alone, Rule) else Rule.LINKED

    def _likeness(self, entry: Entry) -> Hashable:
        case = entry.case
        # A case's own place can stand in its way on the day before, where blocks cross midnight.
        timed = any(hold.place.start_minute for hold in self._sketch.ledger.holds_of(case.case_id))
        if timed or entry.place or entry.leader or case.case_id in self._schedule.followers:
            return case.case_id
        return (
            case.surgeon,
            case.specialty,
            case.minutes,
            case.earliest,
            case.unavailable,
            entry.declined,
            entry.vetoed,
        )
