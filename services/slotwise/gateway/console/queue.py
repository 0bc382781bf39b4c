"""The work that waits for a person, each kind in the order in which to do it."""

import datetime as dt
import json
from collections import Counter
from dataclasses import dataclass, field
from typing import Literal

from slotwise.domain.decision import Move
from slotwise.domain.entry import Entry
from slotwise.domain.filing import fingerprint
from slotwise.domain.outcomes import Task
from slotwise.domain.schedule import Schedule
from slotwise.domain.vocabulary import HOSPITAL_CAUSES, Rule
from slotwise.gateway import views
from slotwise.gateway.console import wording
from slotwise.gateway.console.cases import CaseRow, case_row
from slotwise.gateway.doubting import doubts_of, unchecked
from slotwise.planning.giving_way import needs_room
from slotwise.runtime.horizon import Horizon

Tab = Literal[
    "urgent",
    "tell",
    "drafts",
    "phone",
    "expiring",
    "outcomes",
    "lost",
    "review",
    "check",
    "unready",
]
ITEMS_PER_PAGE = 25


@dataclass(frozen=True)
class Work:
    # Moves in groups that commit together.
    drafts: list[tuple[Move, ...]]
    tell: list[str]
    outcomes: list[Entry] = field(default_factory=list)
    urgent: list[Entry] = field(default_factory=list)
    phone: list[Entry] = field(default_factory=list)
    expiring: list[Entry] = field(default_factory=list)
    lost: list[Entry] = field(default_factory=list)
    review: list[Entry] = field(default_factory=list)
    unready: list[Entry] = field(default_factory=list)
    check: list[Entry] = field(default_factory=list)
    # By case, what there is to check.
    doubts: dict[str, list[str]] = field(default_factory=dict)

    def fingerprints(self, case_id: str) -> list[str]:
        return [fingerprint(text) for text in self.doubts[case_id]]

    @property
    def counts(self) -> dict[Tab, int]:
        return {
            "tell": len(self.tell),
            "urgent": len(self.urgent),
            "drafts": sum(map(len, self.drafts)),
            "phone": len(self.phone),
            "expiring": len(self.expiring),
            "outcomes": len(self.outcomes),
            "lost": len(self.lost),
            "review": len(self.review),
            "check": len(self.check),
            "unready": len(self.unready),
        }

    @property
    def total(self) -> int:
        """Expiring offers are among those to phone, and lost dates among those to tell or told.

        Pre-op work is others'.
        """
        return sum(self.counts.values()) - len(self.expiring) - len(self.lost) - len(self.unready)


def expiring_minutes(schedule: Schedule) -> int:
    """An offer is expiring in its last day, or its second half if that is shorter."""
    return round(min(24, schedule.settings.offer_hours / 2) * 60)


def _pressing_first(entry: Entry) -> tuple[int, dt.date, int]:
    return -entry.case.urgency, entry.due, entry.case.serial


def _soonest_to_expire(entry: Entry) -> tuple[dt.datetime | None, tuple[int, dt.date, int]]:
    return entry.offer.expires_at if entry.offer else None, _pressing_first(entry)


def _in_running_order(entry: Entry) -> tuple[dt.date, str, int]:
    place = entry.booked
    return (place.date, place.block_id, place.start_minute or 0) if place else (dt.date.max, "", 0)


def gather(horizon: Horizon) -> Work:
    """Every page counts the work, so this is one pass over the list, and sorts nothing."""
    entries = horizon.schedule.entries
    soon = horizon.clock.value.now + dt.timedelta(minutes=expiring_minutes(horizon.schedule))
    groups = (group.moves for group in horizon.pending_groups())
    drafts = [moves for moves in groups if all(move.case_id in entries for move in moves)]
    work = Work(drafts, [id for id in horizon.tasks if id in entries or id in horizon.closed])
    doubts = doubts_of(horizon.schedule)
    for entry in entries.values():
        if texts := unchecked(horizon, doubts, entry):
            work.check.append(entry)
            work.doubts[entry.case_id] = texts
        if entry.booking and entry.status == "awaiting_outcome":
            work.outcomes.append(entry)
        if needs_room(horizon.schedule, entry):
            work.urgent.append(entry)
        if not entry.case.ready:
            work.unready.append(entry)
        if entry.review or entry.merged:
            work.review.append(entry)
        if (offer := entry.offer) is None:
            if entry.booking is None and not entry.review and entry.cause in HOSPITAL_CAUSES:
                work.lost.append(entry)
        elif not offer.accepted:
            work.phone.append(entry)
            if offer.expires_at <= soon:
                work.expiring.append(entry)
    return work


def in_order(work: Work, tab: Tab) -> list[Entry]:
    """The cases of any tab but the drafts and those to tell."""
    entries: list[Entry] = getattr(work, tab)
    if tab == "expiring":
        return sorted(entries, key=_soonest_to_expire)
    if tab == "outcomes":
        return sorted(entries, key=_in_running_order)
    if tab == "unready":
        return sorted(entries, key=lambda entry: (entry.due, _pressing_first(entry)))
    return sorted(entries, key=_pressing_first)


@dataclass(frozen=True)
class TellRow:
    row: CaseRow
    task: Task


def soonest_to_tell(horizon: Horizon, work: Work) -> list[str]:
    """Whoever would turn up first, for nothing or at the wrong time."""

    def expected_on(case_id: str) -> tuple[bool, dt.date, str]:
        task = horizon.tasks[case_id]
        return task.held == "offer", task.before.date if task.before else dt.date.max, case_id

    return sorted(work.tell, key=expected_on)


def tell_row(horizon: Horizon, case_id: str) -> TellRow:
    task, schedule = horizon.tasks[case_id], horizon.schedule
    row = case_row(schedule, schedule.entries.get(case_id) or horizon.closed[case_id])
    return TellRow(row, task)


@dataclass(frozen=True)
class MoveRow:
    row: CaseRow
    before: views.PlaceView | None
    after: views.PlaceView
    why: str


def _why_not_sooner(move: Move) -> str:
    days: Counter[Rule] = Counter()
    # A resource that is short on several dates is one reason, which names the first.
    first: dict[tuple[Rule, str | None], Rule] = {}
    for obstacle in move.decision.obstacles:
        rule = first.setdefault((obstacle.rule.code, obstacle.rule.resource), obstacle.rule)
        days[rule] += (obstacle.last - obstacle.first).days + 1
    del days[Rule.NO_BLOCK]
    if not days:
        return "It is the first date with theatre time."
    reasons = [f"{rule.text} ({wording.count(n, 'day')})" for rule, n in days.most_common(3)]
    return f"Not sooner, as {'; '.join(reasons)}."


def _why(entry: Entry, move: Move, group: tuple[Move, ...]) -> str:
    if move.booked and move.to.date > move.booked.date:
        takers = [other.case_id for other in group if other.to.date == move.booked.date]
        if takers:
            return f"Gives up its place for {', '.join(takers)}."
    return f"{wording.CAUSES[entry.cause_of_move]}. {_why_not_sooner(move)}"


def drafted_group(schedule: Schedule, work: Work, case_id: str) -> list[MoveRow]:
    """The case's proposed move and those that are decided with it, its own first."""
    for moves in work.drafts:
        if any(move.case_id == case_id for move in moves):
            return sorted(move_rows(schedule, moves), key=lambda m: m.row.case.case_id != case_id)
    return []


def approving(moves: list[MoveRow]) -> dict[str, str]:
    """Tells a form which moves the page has shown, and how many offers should follow."""
    shown = [move.row.case.case_id for move in moves]
    return {"offers": str(len(shown)), "shown": json.dumps(shown)}


def move_rows(schedule: Schedule, moves: tuple[Move, ...]) -> list[MoveRow]:
    return [
        MoveRow(
            case_row(schedule, schedule.entries[move.case_id]),
            views.place_view(schedule, move.booked) if move.booked else None,
            views.place_view(schedule, move.to),
            _why(schedule.entries[move.case_id], move, moves),
        )
        for move in moves
    ]
