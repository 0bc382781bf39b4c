"""The cases that get an agent. Linked cases share one."""

import datetime as dt
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import islice

from slotwise.domain import rules
from slotwise.domain.schedule import Schedule
from slotwise.domain.values import DAY
from slotwise.marl.position import LATE_WEIGHT
from slotwise.planning.lookahead.restraint import worth_asking_before
from slotwise.planning.planner import Problem
from slotwise.planning.sketch import Chain, chains_of

_LATEST = 48
# Someone who has turned down this many dates is left in peace with the one that they have.
_ENOUGH_DECLINES = 3


@dataclass(frozen=True)
class Player:
    chain: Chain
    category: int  # that of the heaviest member
    weight: int
    is_severe: bool
    due: dt.date
    due_in_horizon: bool
    home: dt.date | None  # the date that it holds, and keeps unless it finds an earlier one
    before: dt.date | None  # only a date before this is worth leaving `home` for
    minutes: int  # with the turnovers inside the chain

    def is_late_on(self, date: dt.date | None) -> bool:
        """With no date, it is treated after the horizon at best."""
        return date > self.due if date else self.due_in_horizon


def players_of(schedule: Schedule, case_ids: Iterable[str]) -> list[Player]:
    """Those of these cases that may be moved, in the order in which the game ranks them."""
    players = [
        _player(schedule, chain)
        for chain in chains_of(schedule, case_ids)
        if not any(rules.cannot_move(schedule, entry) for entry in chain)
    ]
    first, after_last = first_date(schedule), schedule.last_date + dt.timedelta(days=1)

    def rank(player: Player) -> tuple[int, dt.date, dt.date, int]:
        claim = player.weight + LATE_WEIGHT * (player.due <= first)
        listed, serial = min(entry.case.turn for entry in player.chain)
        if schedule.settings.treat_in_turn:
            return -claim, min(player.due, after_last), listed, serial
        # Of those listed on one day, short cases go first, which treats more patients sooner.
        # Where a due date is at stake the long ones do, as they are the hardest to fit.
        length = -player.minutes if player.due_in_horizon else player.minutes
        return -claim, min(player.due, after_last), listed, length

    return sorted(players, key=rank)


def booked_late(problem: Problem, after: dt.date) -> list[str]:
    """A few of those with the latest dates who could come by `after`. They stand to gain most."""
    schedule, reach = problem.schedule, problem.reach
    entries = (
        schedule.entries[case_id]
        for block in reversed(problem.room.blocks)
        if block.date > after
        for case_id in schedule.cases_in(block.block_id)
        if reach is None or case_id in reach
    )
    days, notice = (after - schedule.today).days, schedule.settings.notice
    able = (e for e in entries if notice(e.case.urgency, e.case.short_notice) <= days)
    return [
        entry.case_id
        for entry in islice(able, _LATEST)
        if not entry.offer and len(entry.declined) < _ENOUGH_DECLINES
    ]


def first_date(schedule: Schedule) -> dt.date:
    """The game's day 0: the first date that may be offered."""
    return schedule.today + dt.timedelta(days=max(1, schedule.settings.min_notice_days))


def _player(schedule: Schedule, chain: Chain) -> Player:
    settings = schedule.settings
    heaviest = max((entry.case for entry in chain), key=settings.weight)
    dates = [entry.place.date for entry in chain if entry.place]
    is_placed = len(dates) == len(chain)
    due = min(entry.due for entry in chain)
    minutes = sum(entry.case.minutes or 0 for entry in chain)
    return Player(
        chain,
        heaviest.category,
        settings.weight(heaviest),
        settings.is_severe(heaviest),
        due=due,
        due_in_horizon=due <= schedule.last_date,
        home=min(dates) if is_placed else None,
        before=schedule.today + worth_asking_before(schedule, chain) * DAY if is_placed else None,
        minutes=minutes + settings.turnover_minutes * (len(chain) - 1),
    )
