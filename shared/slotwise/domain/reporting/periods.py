"""The records of a stretch of dates, ready to be measured, whole or by week and surgeon."""

import datetime as dt
from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterable
from typing import Self, TypeVar

from slotwise.domain.reporting.facts import Fact, JudgedLoss, Loss, Operation, Session, Sitting
from slotwise.domain.reporting.measures import MEASURES, Figure, Source

K = TypeVar("K", bound=Hashable)


def monday_of(date: dt.date) -> dt.date:
    return date - dt.timedelta(days=date.weekday())


class Period:
    def __init__(self) -> None:
        self.facts: defaultdict[Source, list[Fact]] = defaultdict(list)

    @classmethod
    def of(cls, facts: Iterable[Fact], since: dt.date, today: dt.date) -> Self:
        """`since` is when the list's records begin."""
        period, sessions = cls(), []
        by_block: defaultdict[tuple[dt.date, str | None], list[Operation]] = defaultdict(list)
        for fact in facts:
            if isinstance(fact, Operation):
                period.facts["awaiting" if fact.outcome == "awaiting" else "operations"] += [fact]
                by_block[fact.date, fact.block_id].append(fact)
            elif isinstance(fact, Loss):
                period.facts["losses"] += [JudgedLoss(**dict(fact), is_kept=fact.guarantee(today))]
            elif isinstance(fact, Session):
                sessions.append(fact)
        for session in sessions:
            operations = by_block[session.date, session.block_id]
            # An empty block was wasted only if it is over, and we were there to see.
            has_run = bool(operations) or since <= session.date < today
            if has_run and all(each.outcome != "awaiting" for each in operations):
                period.facts["sittings"].append(Sitting.of(session, operations))
        return period

    def split(self, key: Callable[[Fact], K]) -> "defaultdict[K, Period]":
        parts: defaultdict[K, Period] = defaultdict(Period)
        for source, facts in self.facts.items():
            for fact in facts:
                parts[key(fact)].facts[source].append(fact)
        return parts

    def figures(self) -> dict[str, Figure]:
        return {name: each.figure(self.facts[each.source]) for name, each in MEASURES.items()}

    def reasons(self) -> dict[str, int]:
        """Dates lost, the commonest reason first."""
        counts = Counter(loss.reason for loss in self.facts["losses"] if isinstance(loss, Loss))
        return dict(sorted(counts.items(), key=lambda item: (-item[1], item[0])))
