"""Simulated annealing over jobs that compete for limited amounts, under a fixed budget of work.

A move gives one job another option, turns out whoever is then in its way, and gives each of those
the cheapest option left. Amounts (minutes and cases) are checked on every move. Start times cost
far more to check and seldom matter, so a date is checked move by move only once it has failed.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from math import inf, log
from random import Random
from typing import NamedTuple

from slotwise.planning.lookahead.timetable import Request, Seat, Shape, Theatre, Timetable

NO_DATE = -1
_STAGES = 12
_MOST_TURNED_OUT = 4
_ATTEMPTS_IN_A_MOVE = 2
_ATTEMPTS_IN_A_STAGE = 40
# Seating one case takes about this share of a move's time.
_MOVES_PER_TRY = 0.4


class Option(NamedTuple):
    cost: float
    # Amounts by the index of what is limited.
    needs: tuple[tuple[int, int], ...]
    # A target: its index, this job's amount, and the price of each unit above it.
    soft: tuple[int, int, float] | None = None
    # Which timetable must seat it, and where. A placeholder needs no seat.
    date: int = NO_DATE
    theatres: Sequence[Theatre] = ()
    fixed: Seat | None = None
    # The block column that it stands for, or the first of several.
    column: int = -1


@dataclass
class Job:
    """A case, a chain of linked cases, or a placeholder."""

    shape: Shape
    weight: float
    # Cheapest first.
    options: list[Option]
    # The option that it starts from: its booking, or having no place.
    home: int
    is_real: bool = True


class _State(NamedTuple):
    cost: float
    chosen: list[int]
    seats: list[dict[int, Seat]]


class Search:
    def __init__(
        self, jobs: list[Job], amounts: list[int], timetables: list[Timetable], seed: int
    ) -> None:
        self.jobs = jobs
        self._amounts = amounts
        self._timetables = timetables
        self._random = Random(seed)
        self._options = [job.options for job in jobs]
        self._real = [index for index, job in enumerate(jobs) if job.is_real]
        self._floor = sum(job.options[0].cost for job in jobs)
        self._checked = set(range(len(timetables)))
        self._load(_State(0, [job.home for job in jobs], [{} for _ in timetables]))
        for date, members in enumerate(self._on_date):
            self.seats[date] = {j: seat for j in members if (seat := self._option(j).fixed)}

    def run(self, order: Sequence[int], moves: int, rounds: int) -> None:
        """Place the jobs greedily in `order`, then anneal `rounds` times and keep the best."""
        self._fill(order)
        best = self._save()
        weights = [self.jobs[index].weight for index in self._real]
        for _ in range(rounds if weights else 0):
            hot, cold = 0.45 * max(weights), 0.12 * min(weights)
            self._checked = set()
            for stage in range(_STAGES):
                if best.cost <= self._floor:
                    break
                self._anneal(moves // _STAGES, hot * (cold / hot) ** (stage / (_STAGES - 1)))
                if not self._settle():
                    self._load(best)
                    self._checked = set(range(len(self._timetables)))
                elif self.cost < best.cost:
                    best = self._save()
        self._load(best)
        self._checked = set(range(len(self._timetables)))
        self._fill(order)
        self._tidy()

    def try_swap(self, one: int, other: int, to_one: int, to_other: int) -> bool:
        """Give two jobs these options, if both fit and the plan costs no more."""
        free = self._free[:]
        change = self._release(one, free) + self._release(other, free)
        for job, choice in ((one, to_one), (other, to_other)):
            option = self._options[job][choice]
            if any(free[limit] < amount for limit, amount in option.needs):
                return False
            change += _claim(option, free)
        return change <= 0 and self._commit([(one, to_one), (other, to_other)], free, change)

    def _option(self, job: int) -> Option:
        return self._options[job][self.chosen[job]]

    def _save(self) -> _State:
        return _State(self.cost, self.chosen[:], self.seats[:])

    def _load(self, state: _State) -> None:
        self.chosen: list[int] = state.chosen[:]
        self.seats: list[dict[int, Seat]] = state.seats[:]
        self._free = self._amounts[:]
        self._users: list[list[int]] = [[] for _ in self._amounts]
        self._on_date: list[list[int]] = [[] for _ in self._timetables]
        self._unseated: set[int] = set()
        self.cost: float = 0.0
        for job in range(len(self.jobs)):
            option = self._option(job)
            self.cost += _claim(option, self._free)
            self._enter(job, option)

    def _enter(self, job: int, option: Option) -> None:
        for limit, _ in option.needs:
            self._users[limit].append(job)
        if option.date != NO_DATE:
            self._on_date[option.date].append(job)

    def _release(self, job: int, free: list[int]) -> float:
        cost, needs, soft = self._options[job][self.chosen[job]][:3]
        for limit, amount in needs:
            free[limit] += amount
        if soft:
            limit, amount, rate = soft
            cost += rate * min(amount, max(0, -free[limit]))
            free[limit] += amount
        return -cost

    def _cheapest(self, job: int, free: list[int], skip: Sequence[int] = ()) -> int | None:
        best, least = None, inf
        for choice, option in enumerate(self._options[job]):
            for limit, amount in option[1]:
                if free[limit] < amount:
                    break
            else:
                cost = option[0]
                if cost >= least:
                    break
                if choice in skip:
                    continue
                if option[2] is None:
                    return choice
                limit, amount, rate = option[2]
                cost += rate * min(amount, max(0, amount - free[limit]))
                if cost < least:
                    best, least = choice, cost
        return best

    def _fill(self, order: Sequence[int]) -> None:
        """Move each job in turn to the cheapest option that is free."""
        for job in order:
            refused: list[int] = []
            while self.chosen[job]:
                free = self._free[:]
                change = self._release(job, free)
                choice = self._cheapest(job, free, refused)
                if (
                    choice is None
                    or (change := change + _claim(self._options[job][choice], free)) >= 0
                ):
                    break
                if self._commit([(job, choice)], free, change):
                    break
                refused.append(choice)

    def _anneal(self, moves: int, temperature: float) -> None:
        random, real, chosen = self._random.random, self._real, self.chosen
        all_options, users, release = self._options, self._users, self._release
        tried = sum(timetable.tries for timetable in self._timetables)
        done = 0
        while done < moves:
            done += 1
            if not done % 64:
                tries = sum([timetable.tries for timetable in self._timetables])
                moves -= int((tries - tried) * _MOVES_PER_TRY)
                tried = tries
            job = real[int(random() * len(real))]
            options, present = all_options[job], chosen[job]
            # Mostly a near option, and now and then any earlier one.
            draw = random()
            if draw < 0.3:
                choice = int(random() * present)
            else:
                step = 1 + int(-1.5 * log(1 - random()))
                choice = present - step if draw < 0.7 else present + step
            if choice == present or not 0 <= choice < len(options):
                continue
            allowed = -temperature * log(1 - random())
            option = options[choice]
            free = self._free[:]
            change = release(job, free) + _claim(option, free)
            out = [job]
            # A lower bound on the change, were each job turned out to get its best option.
            bound = change
            for limit, _ in option[1]:
                while free[limit] < 0 and len(out) <= _MOST_TURNED_OUT:
                    others = [user for user in users[limit] if user not in out]
                    if not others:
                        break
                    other = others[int(random() * len(others))]
                    out.append(other)
                    gain = release(other, free)
                    change += gain
                    bound += gain + all_options[other][0][0]
                if free[limit] < 0:
                    bound = inf
                    break
            if len(out) == 1 and option[3] in self._checked and random() < 0.5:
                # The amounts allow it, but the start times may not.
                others = [user for user in self._on_date[option[3]] if user != job]
                if others:
                    out.append(other := others[int(random() * len(others))])
                    gain = release(other, free)
                    change += gain
                    bound += gain + all_options[other][0][0]
            moved = [(job, choice)]
            for other in out[1:]:
                if bound > allowed:
                    break
                new = self._cheapest(other, free, (chosen[other],))
                if new is None:
                    bound = inf
                    break
                cost = _claim(all_options[other][new], free)
                change += cost
                bound += cost - all_options[other][0][0]
                moved.append((other, new))
            if bound <= allowed:
                self._commit(moved, free, change)

    def _commit(self, moved: list[tuple[int, int]], free: list[int], change: float) -> bool:
        """Make the move, unless a date that is being checked cannot seat it."""
        entering = {job: self._options[job][choice] for job, choice in moved}
        dates = {option.date for option in entering.values()} - {NO_DATE}
        arranged = {}
        for date in sorted(dates & self._checked):
            seats = self._arrange(date, entering, _ATTEMPTS_IN_A_MOVE)
            if seats is None:
                return False
            arranged[date] = seats
        for job, choice in moved:
            old = self._options[job][self.chosen[job]]
            for limit, _ in old.needs:
                self._users[limit].remove(job)
            if old.date != NO_DATE:
                self._on_date[old.date].remove(job)
                # Copied, as saved states share these.
                if job in self.seats[old.date]:
                    self.seats[old.date] = dict(self.seats[old.date])
                    del self.seats[old.date][job]
            self.chosen[job] = choice
            self._enter(job, entering[job])
        for date, seats in arranged.items():
            self.seats[date] = seats
        self._unseated |= dates - self._checked
        self._free = free
        self.cost += change
        return True

    def _requests(self, date: int, entering: dict[int, Option]) -> list[Request]:
        options = {job: self._option(job) for job in self._on_date[date] if job not in entering}
        options.update((job, option) for job, option in entering.items() if option.date == date)
        return [
            Request(job, self.jobs[job].shape, option.theatres, option.fixed)
            for job, option in sorted(options.items())
        ]

    def _arrange(
        self, date: int, entering: dict[int, Option], attempts: int
    ) -> dict[int, Seat] | None:
        known = {job: seat for job, seat in self.seats[date].items() if job not in entering}
        requests = self._requests(date, entering)
        return self._timetables[date].arrange(requests, known, attempts, self._random)

    def _settle(self) -> bool:
        """Seat every date, moving jobs off those that fail. False if some booking cannot be."""
        while self._unseated:
            date = min(self._unseated)
            seats = self._arrange(date, {}, _ATTEMPTS_IN_A_STAGE)
            if seats is not None:
                self.seats[date] = seats
                self._unseated.remove(date)
                continue
            self._checked.add(date)
            exits = []
            for job in self._on_date[date]:
                free = self._free[:]
                change = self._release(job, free)
                here = [
                    choice
                    for choice, option in enumerate(self._options[job])
                    if option.date == date or option.date in self._checked
                ]
                if (choice := self._cheapest(job, free, here)) is not None:
                    change += _claim(self._options[job][choice], free)
                    exits.append((change, job, choice, free))
            if not exits:
                return False
            change, job, choice, free = min(exits)
            self._commit([(job, choice)], free, change)
        return True

    def _tidy(self) -> None:
        """Seat each date afresh where that works, which closes the gaps that moves have left."""
        for date, timetable in enumerate(self._timetables):
            if requests := self._requests(date, {}):
                seats = timetable.arrange(requests, {}, _ATTEMPTS_IN_A_MOVE, self._random)
                self.seats[date] = seats or self.seats[date]


def _claim(option: Option, free: list[int]) -> float:
    for limit, amount in option[1]:
        free[limit] -= amount
    if option[2] is None:
        return option[0]
    limit, amount, rate = option[2]
    free[limit] -= amount
    return option[0] + rate * min(amount, max(0, -free[limit]))
