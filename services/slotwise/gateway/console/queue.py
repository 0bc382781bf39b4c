"""The work that waits for a person, each kind in the order in which to do it."""

import datetime as dt
from collections import Counter
from dataclasses import dataclass
from typing import Literal

from slotwise.domain.decision import Move
from slotwise.domain.entry import Entry
from slotwise.domain.schedule import Schedule
from slotwise.domain.vocabulary import Cause, Rule
from slotwise.gateway import views
from slotwise.gateway.console import wording
from slotwise.gateway.console.cases import CaseRow, case_row
from slotwise.runtime.horizon import Horizon

Tab = Literal["drafts", "phone", "expiring", "lost", "review"]
ITEMS_PER_PAGE = 25

_HOSPITALS_DOING = {
    Cause.BLOCK_CANCELLED,
    Cause.BLOCK_CHANGED,
    Cause.SURGEON_CHANGED,
    Cause.SETTINGS_CHANGED,
    Cause.HOSPITAL_CANCELLED,
}


@dataclass(frozen=True)
class Work:
    # Moves in groups that commit together.
    drafts: list[tuple[Move, ...]]
    phone: list[Entry]
    expiring: list[Entry]
    lost: list[Entry]
    review: list[Entry]

    @property
    def counts(self) -> dict[Tab, int]:
        return {
            "drafts": sum(map(len, self.drafts)),
            "phone": len(self.phone),
            "expiring": len(self.expiring),
            "lost": len(self.lost),
            "review": len(self.review),
        }

    @property
    def total(self) -> int:
        """Expiring offers are among those to phone, and count once."""
        return sum(self.counts.values()) - len(self.expiring)


def expiring_minutes(schedule: Schedule) -> int:
    """An offer is expiring in its last day, or its second half if that is shorter."""
    return round(min(24, schedule.settings.offer_hours / 2) * 60)


def _pressing_first(entry: Entry) -> tuple[int, dt.date, int]:
    return -entry.case.urgency, entry.due, entry.case.serial


def gather(horizon: Horizon) -> Work:
    schedule = horizon.schedule
    entries = schedule.entries
    soon = horizon.clock.value.now + dt.timedelta(minutes=expiring_minutes(schedule))
    expiries = {
        case_id: offer.expires_at
        for case_id in schedule.offered
        if (offer := entries[case_id].offer) and not offer.accepted
    }
    phone = sorted((entries[case_id] for case_id in expiries), key=_pressing_first)
    expiring = [entry for entry in phone if expiries[entry.case_id] <= soon]
    lost = [entries[c] for c in schedule.waiting if entries[c].cause in _HOSPITALS_DOING]
    return Work(
        drafts=[
            group.moves
            for group in horizon.pending_groups()
            if all(move.case_id in entries for move in group.moves)
        ],
        phone=phone,
        expiring=sorted(expiring, key=lambda entry: expiries[entry.case_id]),
        lost=sorted(lost, key=_pressing_first),
        review=sorted((e for e in entries.values() if e.review or e.merged), key=_pressing_first),
    )


@dataclass(frozen=True)
class MoveRow:
    row: CaseRow
    before: views.PlaceView | None
    after: views.PlaceView
    why: str


def _why_not_sooner(move: Move) -> str:
    days: Counter[Rule] = Counter()
    for obstacle in move.decision.obstacles:
        days[obstacle.rule] += (obstacle.last - obstacle.first).days + 1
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
    moves_anyway = move.booked is not None and not entry.wants_earlier
    cause = Cause.REPLANNED if moves_anyway else entry.cause
    return f"{wording.CAUSES[cause]}. {_why_not_sooner(move)}"


def drafted_move(schedule: Schedule, work: Work, case_id: str) -> MoveRow | None:
    for moves in work.drafts:
        if any(move.case_id == case_id for move in moves):
            return next(m for m in move_rows(schedule, moves) if m.row.case.case_id == case_id)
    return None


def move_rows(schedule: Schedule, moves: tuple[Move, ...]) -> list[MoveRow]:
    return [
        MoveRow(
            case_row(schedule, schedule.entries[move.case_id]),
            move.booked and views.place_view(schedule, move.booked),
            views.place_view(schedule, move.to),
            _why(schedule.entries[move.case_id], move, moves),
        )
        for move in moves
    ]
