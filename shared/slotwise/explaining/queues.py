"""The queue that a case is in: the theatre time that suits it, and who else wants that time.

Work is in minutes with turnover, as `lookahead.gaps` counts it. Days count from today.
"""

import datetime as dt
from collections import Counter
from collections.abc import Sequence
from functools import cached_property
from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from slotwise.domain import rules
from slotwise.domain.entry import Entry
from slotwise.domain.records import NOMINAL_MINUTES, Block, Case
from slotwise.domain.schedule import Schedule
from slotwise.planning.lookahead import gaps

Floats = NDArray[np.float64]
Order = Literal["listing", "due_date", "urgency"]
# A surgeon and a specialty.
_Team = tuple[str | None, str | None]

# `lookahead.packing` runs a case's clock from this long before the case is due.
_MARGIN_DAYS = 21
# Where urgency decides, a due date this near still goes first.
_PRESSING_DAYS = 3
_FAR = 1e6


class Claims(NamedTuple):
    """What decides the order of some cases, an array for each."""

    weight: Floats
    is_severe: Floats
    listed: Floats
    due: Floats

    def turns(self, order: Order, days: Floats) -> Floats:
        """For a block on each of these days, a row of the cases' turns. The lowest goes first."""
        slack = self.due - days[:, None]
        if order == "listing":
            return self.listed + 0 * slack
        if order == "urgency":
            heaviest_first = self.listed - self.weight * _FAR / 100
            turns = np.where(slack <= _PRESSING_DAYS, self.due - _FAR / 2, heaviest_first)
        else:
            slack, speed = slack - _MARGIN_DAYS, np.sqrt(self.weight)
            turns = np.where(slack < 0, slack * speed, slack / speed) + self.listed / _FAR
        return np.where(self.is_severe, self.listed - _FAR, turns)


class Queue:
    def __init__(self, schedule: Schedule, entry: Entry) -> None:
        self.schedule, self.entry = schedule, entry
        self._teams: dict[_Team, list[Block]] = {}
        for block in schedule.blocks.values():
            if block.date > schedule.today:
                self._teams.setdefault((block.surgeon, block.specialty), []).append(block)
        self._own = self._teams_of(entry.case)
        self._shares: dict[_Team, float] = {}
        self.blocks = sorted(
            (block for team in self._own for block in self._teams[team]),
            key=lambda block: (block.date, block.block_id),
        )
        self._longest = max(self.blocks, key=lambda b: gaps.size(schedule, b), default=None)

    @cached_property
    def rivals(self) -> list[Entry]:
        """The other open cases that could use any of the blocks."""
        return [
            other
            for other in self.schedule.entries.values()
            if self.share(other.case) and other.case_id != self.entry.case_id
        ]

    @cached_property
    def undated(self) -> list[Entry]:
        """Those rivals who wait for a date, and could be given one."""
        waiting = (other for other in self.rivals if other.case_id in self.schedule.waiting)
        return [other for other in waiting if not rules.cannot_move(self.schedule, other)]

    @cached_property
    def order(self) -> Order:
        settings = self.schedule.settings
        if settings.planner == "fifo":
            return "listing"
        is_timed = any(block.unit == "minutes" for block in self.blocks)
        is_in_turn = settings.planner == "lookahead" and settings.treat_in_turn
        return "due_date" if is_timed and is_in_turn else "urgency"

    def dated_ahead(self) -> list[Entry]:
        """Those whose date and time come before the case's own, if it has any. Soonest first."""

        def time(entry: Entry) -> tuple[dt.date, int]:
            place = entry.booked or entry.place
            return (place.date, place.start_minute or 0) if place else (dt.date.max, 0)

        own = time(self.entry)
        ahead = (other for other in self.rivals if time(other) < own and not other.awaiting)
        return sorted(ahead, key=lambda other: (time(other), other.case.serial))

    def undated_ahead(self) -> list[Entry]:
        """Those who would be offered the next free date before this case. The first is first."""
        if self.entry.place:
            return []
        everyone = [*self.undated, self.entry]
        next_day = np.array([max(self.schedule.settings.notice(1), _MARGIN_DAYS)], float)
        day = next_day if self.order == "due_date" else np.zeros(1)
        ranked: list[int] = np.argsort(self.claims(everyone).turns(self.order, day)[0]).tolist()
        return [everyone[index] for index in ranked[: ranked.index(len(everyone) - 1)]]

    def claims(self, entries: Sequence[Entry]) -> Claims:
        settings, today = self.schedule.settings, self.schedule.today
        rows = [
            (
                settings.weight(case),
                settings.is_severe(case),
                (case.listed - today).days + case.serial / _FAR,
                (min(entry.due, case.target_due or by_target) - today).days,
            )
            for entry in entries
            for case in [entry.case]
            for by_target in [case.listed + settings.target(case.urgency)]
        ]
        return Claims(*np.array(rows, float).reshape(-1, len(Claims._fields)).T)

    def work(self, case: Case) -> int:
        minutes = case.minutes or NOMINAL_MINUTES
        return gaps.slot(self.schedule, self._longest, minutes) if self._longest else minutes

    def share(self, case: Case) -> float:
        """How much of the time that would suit such a case is this queue's."""
        if (share := self._shares.get(key := (case.surgeon, case.specialty))) is None:
            common = self._teams_of(case, self._own)
            whole = self._time(self._teams_of(case)) if common else 1
            share = self._shares[key] = self._time(common) / max(1, whole)
        return share

    @property
    def share_of_list(self) -> float:
        return self._time(self._own) / max(1, self._sizes.total())

    def _teams_of(self, case: Case, among: Sequence[_Team] | None = None) -> list[_Team]:
        # Who owns the time is all that counts here, so the case is given a length that fits any.
        brief = case.model_copy(update={"minutes": 0})
        teams = self._teams if among is None else among
        return [team for team in teams if not rules.mismatch(brief, self._teams[team][0])]

    def _time(self, teams: Sequence[_Team]) -> int:
        return sum(self._sizes[team] for team in teams)

    @cached_property
    def _sizes(self) -> Counter[_Team]:
        """Within the horizon, as timetables run ahead by different lengths."""
        schedule, sizes = self.schedule, Counter[_Team]()
        for team, blocks in self._teams.items():
            near = [block for block in blocks if block.date <= schedule.last_date] or blocks[:1]
            sizes[team] = sum(gaps.size(schedule, block) for block in near)
        return sizes
