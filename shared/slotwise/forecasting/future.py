"""Lives through one possible future of a list, block by block."""

import math
import random
from collections import Counter
from collections.abc import Iterable
from itertools import groupby
from statistics import NormalDist
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from slotwise.forecasting.model import NEVER, Cases, Model, Numbers, Session, Share
from slotwise.forecasting.reserve import SHORT_NOTICE_DAYS, shares_held

# How long, on average, a case stays not ready or in review. No list records it.
HELD_UP_DAYS = 28
# As `lookahead` orders a crowded team: by due date, and a heavier case's clock runs faster.
_PACE = np.sqrt([1, 1, 3, 9])
_MARGIN_DAYS = 21
# A gap is given up once so many cases have been too long for it.
_MOST_PASSED_OVER = 24
# A block that is to be cancelled is usually cancelled within this many days of its date.
_WARNING_DAYS = 14
# A planner takes longer than the notice and the answers alone explain: this share of the notice
# more, give or take as much again.
_SLOWER, _SLOWER_DEVIATION = 0.05, 0.05
# A block that nobody could book ahead wastes as much as if only this share of it were left.
_FILLED_LATE = 0.2


class Fates(NamedTuple):
    """What became of each case, and on which day."""

    cases: Cases
    operated: Numbers
    leaves: Numbers
    worsens: Numbers
    # Its due date from that day on.
    due_after: Numbers
    # By limit, how often it ran out.
    turned_away: Counter[str]
    # A measure of the work done, which is the same on any machine.
    steps: int


def live(model: Model, number: int, luck: float | None) -> Fates:
    """The same number gives the same future.

    `luck`, from 0 to 1, ranks it among all by its referrals, so that a few futures can be spread
    evenly. With None, it is a middling one, in which every rate is what it is expected to be.
    """
    return _Future(model, number, luck).run()


def _referred(model: Model, rng: np.random.Generator, luck: float | None) -> Cases:
    referrals = model.referrals
    weights, mean = referrals.daily, referrals.daily.sum() * model.days
    if referrals.is_guess:
        count = 2 * mean * (luck or 0)
    else:
        deviation = np.sqrt(referrals.dispersion * (mean + referrals.doubt * mean**2))
        count = mean + NormalDist().inv_cdf(luck or 0.5) * deviation
    if (count := round(count)) <= 0 or referrals.are_listed:
        return referrals.kinds[:0]
    if luck is None:
        places = rng.permutation(np.arange(count) + rng.random()) / count
        days = 1 + np.arange(count) * model.days // count
    else:
        # The Bayesian bootstrap: each surgeon's rate varies by as much as it is in doubt.
        weights = weights * rng.exponential(size=len(weights))
        places, days = rng.random(count), rng.integers(1, model.days + 1, count)
    cases: Cases = referrals.kinds[np.searchsorted(weights.cumsum(), places * weights.sum())]
    for field in ("joins", "listed", "due", "earliest"):
        cases[field] += days
    return cases


class _Future:
    def __init__(self, model: Model, number: int, luck: float | None) -> None:
        self._model, habits = model, model.habits
        rng, self._chance = np.random.default_rng(number), random.Random(number).random

        def draw(share: Share) -> float:
            return share.mean if luck is None else share.draw(rng)

        def vary(mean: float, deviation: float) -> float:
            return mean if luck is None else rng.normal(mean, deviation)

        # Drawn before the referrals, so that a scenario with more of them has the same rates.
        removed, worsens = draw(habits.removed), draw(habits.worsens)
        self._falls, self._missed = draw(habits.falls_through), draw(habits.missed)
        self._waste, slower = vary(*habits.waste), vary(_SLOWER, _SLOWER_DEVIATION)
        cancels = draw(habits.blocks_cancelled)
        self._is_cancelled = [
            self._chance() < cancels * min(1, session.day / _WARNING_DAYS)
            for session in model.sessions
        ]
        cases = self._cases = np.concatenate([model.cases, _referred(model, rng, luck)])

        def first_day(daily: float) -> Numbers:
            waits = rng.geometric(daily, len(cases)).clip(0, NEVER) if daily else NEVER
            days: Numbers = np.minimum(cases["joins"] + waits, NEVER)
            return days

        urgency, kind = cases["urgency"], (cases["urgency"], cases["short_notice"])
        self._removed = first_day(removed)
        self._worsens = np.where(urgency < 3, first_day(worsens), NEVER)
        target = np.array(model.targets)[np.minimum(urgency + 1, 3)]
        self._due_after = np.minimum(cases["due"], self._worsens + target)
        notice = np.array(model.notices)[kind]
        is_known = cases["joins"] <= 0
        lead = notice + ~is_known * np.floor(slower * notice + rng.random(len(cases))).astype(int)
        asked = np.where(cases["held_up"], first_day(1 / HELD_UP_DAYS), cases["joins"])
        # The first day that it could have, which is NEVER once it has one.
        self._ready = np.maximum(asked + lead, cases["earliest"])
        self._operated = np.full(len(cases), NEVER)

        # One item is read far faster from a list than from an array.
        minutes = cases["minutes"]
        self._slots = np.where(minutes, minutes + model.turnover, 0).tolist()
        shortest = np.full(len(model.owners), NEVER)
        np.minimum.at(shortest, cases["owner"], self._slots)
        self._shortest = np.where(model.takes, shortest, NEVER).min(axis=1).tolist()
        self._notice, self._refused = notice.tolist(), np.array(habits.refused)[kind].tolist()
        self._owner, self._needs = cases["owner"].tolist(), cases["needs"].tolist()
        self._away = cases["away"].tolist()
        self._left = list(model.pools)
        self._room = [session.minutes for session in model.sessions]
        self._places = [session.places for session in model.sessions]
        self._held, self._is_keen = shares_held(model), notice <= SHORT_NOTICE_DAYS
        self._keen = (self._is_keen | (urgency == 3)).tolist()
        # By session, what the others have booked, and by team, how much more they may have.
        self._booked, self._allowance = [0] * len(model.sessions), [0.0] * len(model.teams)
        # By pool, how often it fell short, and the needs that cannot be met today.
        self._short: Counter[int] = Counter()
        self._used_up: set[int] = set()
        self._steps = len(cases) + len(model.sessions)

    def run(self) -> Fates:
        model = self._model
        self._keep_bookings()
        usable = (
            (number, session)
            for number, session in enumerate(model.sessions)
            if session.day > 0 and session.longest and session.places
            if not (session.is_locked or self._is_cancelled[number])
        )
        for week, sessions in groupby(usable, lambda each: each[1].day // 7):
            self._live_week(7 * week, sessions)
        turned_away = Counter[str]()
        for pool, times in self._short.items():
            turned_away[model.limit_of(pool)] += times
        leaves = np.minimum(self._removed, self._operated + model.habits.days_to_close)
        fates = self._operated, np.maximum(leaves, 1), self._worsens, self._due_after
        return Fates(self._cases, *fates, turned_away, self._steps)

    def _live_week(self, first_day: int, sessions: Iterable[tuple[int, Session]]) -> None:
        in_turn = self._in_turn(first_day)
        owners = self._cases["owner"][in_turn]
        # By team, its queue and that of its volunteers, each with the next in turn at the end.
        queues: dict[int, tuple[list[int], list[int]]] = {}
        for _, same_day in groupby(sessions, lambda each: each[1].day):
            not_today: dict[int, tuple[list[int], list[int]]] = {}
            self._used_up.clear()
            # No team is always the first to the day's beds.
            for number, session in sorted(same_day, key=lambda _: self._chance()):
                if (team := session.team) not in queues:
                    own = in_turn[self._model.takes[team][owners]]
                    keen = own[self._is_keen[own]].tolist() if self._held[team] else []
                    queues[team] = own.tolist(), keen
                waste, aside = self._open(number, session), not_today.setdefault(team, ([], []))
                for queue, its_own in zip(queues[team], aside, strict=True):
                    self._fill(number, waste, queue, its_own)
            for team, aside in not_today.items():
                for queue, its_own in zip(queues[team], aside, strict=True):
                    queue += reversed(its_own)
        self._steps += len(in_turn) * (10 + len(queues)) // 100

    def _open(self, number: int, session: Session) -> float:
        """Gives its team the session's unheld share, and the chance that a place is wasted."""
        model, team, held = self._model, session.team, self._held[session.team]
        share = max(0, (1 - held) * session.size - self._booked[number]) if held else math.inf
        # What one block took beyond its share is made up in the next, as cases come whole.
        self._allowance[team] = share + min(self._allowance[team], 0)
        # All of the waste falls on the part of a block that is not booked yet.
        free = min(self._room[number] / session.minutes, self._places[number] / session.places)
        if held and session.day < model.opened + model.usual_notice:
            free = min(free, _FILLED_LATE)
        return self._waste / max(free, 1e-9)

    def _in_turn(self, day: int) -> NDArray[np.intp]:
        """Those who could be operated on in the week from this day, last first."""
        found = np.flatnonzero((self._ready < day + 7) & (self._removed > day + 3))
        if self._model.is_fifo:
            turns = self._cases["listed"][found]
        else:
            is_worse = self._worsens[found] <= day
            urgency = self._cases["urgency"][found] + is_worse
            due = np.where(is_worse, self._due_after[found], self._cases["due"][found])
            slack, pace = due - day - _MARGIN_DAYS, _PACE[urgency]
            turns = np.where(slack < 0, slack * pace, slack / pace) - NEVER * (urgency == 3)
        return found[np.argsort(turns, kind="stable")[::-1]]

    def _keep_bookings(self) -> None:
        """Today's bookings and offers stand, unless chance takes them away."""
        model, chance, ready = self._model, self._chance, self._ready.data
        placed = np.flatnonzero(self._cases["placed"] < NEVER)
        held = self._cases[placed][["placed", "session", "agreed"]].tolist()
        for case, (day, number, agreed) in zip(placed.tolist(), held, strict=True):
            notice = self._notice[case]
            if number < 0 or day <= 0:
                self._operated[case], ready[case] = day, NEVER
            elif not agreed and chance() < self._refused[case]:
                ready[case] += self._days_to_refuse()
            elif self._is_cancelled[number]:
                ready[case] = max(0, day - _WARNING_DAYS // 2) + notice
            elif chance() < self._falls * min(1, day / notice):
                ready[case] = round(chance() * day) + notice
            elif self._removed[case] >= day:
                self._room[number] -= self._slots[case]
                self._places[number] -= 1
                if not self._keen[case]:
                    is_counted = model.sessions[number].places < NEVER
                    self._booked[number] += 1 if is_counted else self._slots[case]
                for pool, amount in self._takes(case, model.sessions[number]):
                    self._left[pool] -= amount
                if chance() < self._missed:
                    ready[case] = day + notice
                else:
                    self._operated[case], ready[case] = day, NEVER

    def _days_to_refuse(self) -> int:
        return round(3 * self._model.habits.days_to_answer * self._chance())

    def _takes(self, case: int, session: Session) -> list[tuple[int, int]]:
        model = self._model
        takes = [(pool + session.day, amount) for amount, pool in model.needs[self._needs[case]]]
        if (
            session.surgeon_pools
            and (name := self._surgeon(case, session)) in session.surgeon_pools
        ):
            takes.append((session.surgeon_pools[name], max(0, self._slots[case] - model.turnover)))
        return takes

    def _surgeon(self, case: int, session: Session) -> str | None:
        own = self._model.owners[self._owner[case]].surgeon
        return own or self._model.teams[session.team].owner.surgeon

    def _fill(self, number: int, waste: float, queue: list[int], not_today: list[int]) -> None:
        """Each case in turn that fits. This is where the time goes, so it is one function."""
        session, room, places = (
            self._model.sessions[number],
            self._room[number],
            self._places[number],
        )
        day, shortest = session.day, self._shortest[session.team]
        if not queue or places <= 0 or room < shortest:
            return
        ready, operated, allowance = (
            self._ready.data,
            self._operated.data,
            self._allowance[session.team],
        )
        slots, needs, away, keen = self._slots, self._needs, self._away, self._keen
        chance, left, used_up = self._chance, self._left, self._used_up
        is_counted, longest = session.places < NEVER, session.longest + self._model.turnover
        passed_over, patience, before = [], _MOST_PASSED_OVER, len(queue)
        while queue and places and room >= shortest and patience:
            case = queue.pop()
            if ready[case] > day or (away[case] and self._is_away(case, day)):
                if ready[case] < NEVER:
                    not_today.append(case)
                continue
            if allowance <= 0 and not keen[case]:
                queue.append(case)
                break
            slot = slots[case]
            if slot > room or slot > longest or not (slot or is_counted):
                passed_over.append(case)
                patience -= 0 < slot <= longest
                continue
            if needs[case] in used_up:
                not_today.append(case)
                continue
            takes = self._takes(case, session) if needs[case] or session.surgeon_pools else ()
            if takes and (short := [pool for pool, amount in takes if left[pool] < amount]):
                self._short[short[0]] += 1
                if short[0] != session.surgeon_pools.get(self._surgeon(case, session)):
                    used_up.add(needs[case])
                not_today.append(case)
                continue
            if chance() < self._refused[case]:
                ready[case] = max(day + 1, ready[case] + self._days_to_refuse())
            elif chance() < self._falls:
                ready[case] = day + 1 + round(chance() * self._notice[case])
            else:
                room, places = room - slot, places - 1
                allowance -= 0 if keen[case] else 1 if is_counted else slot
                if chance() < waste:
                    not_today.append(case)
                    continue
                for pool, amount in takes:
                    left[pool] -= amount
                if chance() >= self._missed:
                    operated[case], ready[case] = day, NEVER
                    continue
                ready[case] = day + self._notice[case]
            not_today.append(case)
        self._room[number], self._places[number] = room, places
        self._allowance[session.team] = allowance
        self._steps += before - len(queue)
        queue += reversed(passed_over)

    def _is_away(self, case: int, day: int) -> bool:
        return any(first <= day <= last for first, last in self._model.away[self._away[case]])
