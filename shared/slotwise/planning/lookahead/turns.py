"""Who goes first. A case's length has no say in it."""

import datetime as dt
from collections.abc import Iterable
from dataclasses import dataclass
from operator import attrgetter

from slotwise.domain import rules
from slotwise.domain.entry import Entry
from slotwise.domain.schedule import Schedule
from slotwise.planning.sketch import Chain

BY_RANK = attrgetter("rank")
_SERIALS = 2**32


def precedence(schedule: Schedule, entry: Entry) -> float:
    """Breaks the objective's ties: by listing under `treat_in_turn`, and else by due date."""
    date = entry.case.listed if schedule.settings.treat_in_turn else entry.due
    return float(date.toordinal() * _SERIALS + entry.case.serial % _SERIALS)


@dataclass(frozen=True, slots=True, eq=False)
class Claimant:
    """A case, or linked cases, that a planner may place or move. Days count from today."""

    chain: Chain
    # Of its last case, which is in every move of the chain.
    case_id: str
    # Lowest first: severe cases, then the overdue, each by weight and then by listing.
    rank: tuple[bool, bool, int, dt.date, int]
    weight: int
    is_severe: bool
    due_day: int
    # The day by which its urgency and its wait call for it, even if it is due later.
    called_day: int
    # Of the earliest place that it has.
    placed_day: int | None
    is_waiting: bool
    # It will come sooner than others of its urgency.
    is_volunteer: bool
    # With one turnover to each case that has a length.
    minutes: int


def claimant(schedule: Schedule, chain: Chain) -> Claimant | None:
    # A follower can still join a leader whose booking may not be moved.
    waiting = [entry for entry in chain if entry.place is None]
    if any(rules.cannot_move(schedule, entry) for entry in waiting or chain):
        return None
    settings, today = schedule.settings, schedule.today
    cases = [entry.case for entry in chain]
    weight, is_severe = max(map(settings.weight, cases)), any(map(settings.is_severe, cases))
    due = min(entry.due for entry in chain)
    by_target = [c.listed + settings.target(c.urgency) for c in cases if c.target_due is None]
    dates = [place.date for entry in chain for place in (entry.place, entry.booked) if place]
    return Claimant(
        chain=chain,
        case_id=chain[-1].case_id,
        rank=(not is_severe, due > today, -weight, *min(case.turn for case in cases)),
        weight=weight,
        is_severe=is_severe,
        due_day=(due - today).days,
        called_day=(min([due, *by_target]) - today).days,
        placed_day=(min(dates) - today).days if dates else None,
        is_waiting=bool(waiting),
        is_volunteer=all(
            case.short_notice and settings.notice(case.urgency) > settings.min_notice_days
            for case in cases
        ),
        minutes=sum(case.minutes + settings.turnover_minutes for case in cases if case.minutes),
    )


class Claimants:
    """Remembers each case's claim for as long as its entry is the same, and the date."""

    def __init__(self, schedule: Schedule) -> None:
        self._schedule = schedule
        self._known: dict[str, tuple[Entry, Claimant | None]] = {}

    def among(self, case_ids: Iterable[str]) -> list[Claimant]:
        """In turn. A chain is found by its first case."""
        schedule, found = self._schedule, []
        for case_id in case_ids:
            entry = schedule.entries[case_id]
            if entry.leader or case_id in schedule.followers:
                chain = schedule.chain(case_id)
                found.append(claimant(schedule, chain) if chain[0] is entry else None)
                continue
            known = self._known.get(case_id)
            if known is None or known[0] is not entry:
                known = self._known[case_id] = entry, claimant(schedule, (entry,))
            found.append(known[1])
        return sorted(filter(None, found), key=BY_RANK)
