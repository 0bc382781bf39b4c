"""Chooses who plays and with which weights, and has them play in waves."""

import datetime as dt
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from slotwise.domain.decision import Choice
from slotwise.marl.library import Library
from slotwise.marl.own import own_weights
from slotwise.marl.protocol import Bools
from slotwise.marl.weights import WeightSet
from slotwise.planning.mappo.boards import as_paper_board, board_of, usable_days
from slotwise.planning.mappo.episodes import Episode
from slotwise.planning.mappo.futures import Futures
from slotwise.planning.mappo.guard import Guard
from slotwise.planning.mappo.hospital import Hospital, is_hospital
from slotwise.planning.mappo.inflow import Inflow, inflow_of
from slotwise.planning.mappo.players import Player, booked_late, players_of
from slotwise.planning.mappo.theatres import TARGET, Theatres
from slotwise.planning.planner import Plan, Problem
from slotwise.planning.room import Match, Room
from slotwise.planning.sketch import Sketch, chains_of

# Nobody is affected by those of lower rank, so a long list can be played in waves. Each starts
# from the exact room that the guard left, and so has fewer full days to cross.
_WAVE = 64
# Held room is offered to booked patients once it is within this many days of being lost.
_RELEASE_DAYS = 2


class _Seat(NamedTuple):
    player: Player
    usable: Bools  # with no usable day there is nothing to bid for, and only the guard can help
    sits_out: bool = False

    @property
    def bids(self) -> bool:
        return not self.sits_out and bool(self.usable.any())

    @property
    def likeness(self) -> Hashable:
        """What the agent's choice depends on, beside the room that is left."""
        player = self.player
        return (
            player.category,
            player.minutes,
            player.due_in_horizon,
            player.home,
            self.usable.tobytes(),
        )


class _PassedOver(NamedTuple):
    """The blocks whose room the agents of one lane left free, and one of those cases."""

    case_id: str
    blocks: Bools


def _in_force(name: str, problem: Problem, library: Library) -> WeightSet:
    return own_weights(problem.schedule, name) or library.get(name)


class Mappo:
    name = "mappo"

    def __init__(self, library: Library) -> None:
        self._library = library
        # Of the last plan: its room, whether it expected arrivals, and what it passed over.
        self._last: tuple[Room, bool, dict[Match, _PassedOver]] | None = None
        self._hospital: Hospital | None = None

    def plan(self, problem: Problem) -> Plan:
        # Put back only on success, so that a failure cannot leave either half updated.
        last, hospital, self._last, self._hospital = self._last, self._hospital, None, None
        if is_hospital(problem.room):
            weights, rolling = (
                _in_force(n, problem, self._library) for n in ("hospital", "rolling")
            )
            is_kept = hospital and hospital.serves(problem.room, weights, rolling)
            if not (hospital and is_kept and problem.changed is not None):
                hospital = Hospital(problem.room, weights, rolling)
            plan, self._hospital = hospital.plan(problem), hospital
            return plan
        inflow, passed_over = inflow_of(problem.schedule), {}
        is_like_last = last and last[:2] == (problem.room, inflow is not None)
        if last and is_like_last and problem.reach is not None:
            passed_over = {
                lane: passed
                for lane, passed in last[2].items()
                if passed.case_id in problem.schedule.entries
                and passed.case_id not in problem.reach
            }
        else:
            problem = replace(problem, reach=None, kept_room=problem.room)
        plan = _Repair(problem, self._library, inflow, passed_over).run()
        self._last = problem.room, inflow is not None, passed_over
        return plan


class _Repair:
    def __init__(
        self,
        problem: Problem,
        library: Library,
        inflow: Inflow | None,
        passed_over: dict[Match, _PassedOver],
    ) -> None:
        """`passed_over` has the lanes that are out of reach, and gains the others."""
        self._problem, self._schedule = problem, problem.schedule
        self._library = library
        self._rng = np.random.default_rng(problem.seed % 2**64)
        self._inflow = inflow
        self._weights = _in_force("rolling" if self._inflow else "general", problem, library)
        self._sketch = Sketch(problem.schedule, problem.room)
        self._passed_over = passed_over
        self._futures: Futures | None = None
        # Later waves have no more room, so the like of these would choose to wait as well.
        self._chose_to_wait: set[Hashable] = set()

    def run(self) -> Plan:
        schedule, sketch = self._schedule, self._sketch
        wanting = self._problem.reached(schedule.waiting | schedule.escalated)
        wanting -= self._join_booked_leaders(wanting)
        choices = dict.fromkeys(sketch.places, Choice(decided_by="guard"))
        players, held = players_of(schedule, wanting), {}
        if (players or self._inflow) and (theatres := Theatres(sketch)).blocks:
            guard = Guard(theatres, rolling=self._inflow is not None)
            self._futures = Futures(theatres, self._inflow) if self._inflow else None
            for wave in self._waves(theatres, players):
                self._play(theatres, guard, wave)
            if self._inflow:
                self._play(theatres, guard, self._released_to(theatres, wanting))
                passed = [each.blocks for each in self._passed_over.values()]
                held = theatres.room_in(np.logical_or.reduce(passed)) if passed else {}
            choices |= guard.choices
        return Plan(sketch.places, choices, self._weights.label, held)

    def _join_booked_leaders(self, wanting: set[str]) -> set[str]:
        """A case that follows a booked one has no day to choose, unless both must move."""
        schedule, joined = self._schedule, set[str]()
        followers = [c for c in wanting & schedule.waiting if schedule.entries[c].leader]
        for chain in chains_of(schedule, followers):
            booking = chain[0].booking
            block = booking and schedule.blocks.get(booking.place.block_id)
            if block and self._sketch.place_first(chain, [block]):
                joined |= {entry.case_id for entry in chain}
        return joined

    def _waves(self, theatres: Theatres, players: Sequence[Player]) -> Iterator[list[_Seat]]:
        """Each wave is made once the one before it has been placed."""
        wave, bidders = [], 0
        for player in players:
            seat = _Seat(player, usable_days(theatres, player))
            if seat.likeness in self._chose_to_wait:
                seat = seat._replace(sits_out=True)
            wave.append(seat)
            bidders += seat.bids
            if bidders == _WAVE:
                yield wave
                wave, bidders = [], 0
        if wave:
            yield wave

    def _released_to(self, theatres: Theatres, wanting: set[str]) -> list[_Seat]:
        """Patients with late dates may bid for near places that would otherwise go unused."""
        near = theatres.day < theatres.day[0] + _RELEASE_DAYS
        has_room = (theatres.cases_left[TARGET] > 0) & (theatres.minutes_left[TARGET] > 0)
        if not (near & has_room).any():
            return []
        last_near = int(theatres.day[near].max())
        dealt_with = wanting | self._sketch.places.keys()
        wave = []
        candidates = booked_late(self._problem, after=theatres.dates[last_near])
        for player in players_of(self._schedule, candidates):
            usable = usable_days(theatres, player) & (np.arange(theatres.days) <= last_near)
            if usable.any() and dealt_with.isdisjoint(entry.case_id for entry in player.chain):
                wave.append(_Seat(player, usable))
        return wave

    def _play(self, theatres: Theatres, guard: Guard, wave: Sequence[_Seat]) -> None:
        bidders = [seat for seat in wave if seat.bids]
        episode = self._episode(theatres, bidders) if bidders else None
        numbers = iter(range(len(bidders)))
        for seat in wave:
            player = seat.player
            if seat.sits_out:
                self._pass_over(theatres, seat, theatres.days)
                guard.turns.note(player)
                continue
            if episode is None or not seat.bids:
                guard.seat(player, None)
                continue
            day = episode.bids[number := next(numbers)]
            guard.seat(player, day if day < theatres.days else None)
            if moved := [e.case_id for e in player.chain if e.case_id in guard.choices]:
                open_end = player.home or self._schedule.last_date + dt.timedelta(days=1)
                trace = {"trace": episode.trace(number, [*theatres.dates, open_end])}
                guard.choices |= {c: guard.choices[c].model_copy(update=trace) for c in moved}
                day = min(day, theatres.day_of(self._sketch.places[moved[0]].date))
            elif day == theatres.days and self._inflow and not player.due_in_horizon:
                self._chose_to_wait.add(seat.likeness)
            self._pass_over(theatres, seat, day)
        if self._futures:
            self._futures.note(seat.player for seat in wave)

    def _pass_over(self, theatres: Theatres, seat: _Seat, day: int) -> None:
        if not self._inflow or not seat.usable[:day].any():
            return
        entry = seat.player.chain[0]
        blocks = theatres.meant_for(seat.player) & seat.usable[theatres.day] & (theatres.day < day)
        if known := self._passed_over.get(lane := self._sketch.room.match(entry.case)):
            blocks |= known.blocks
        self._passed_over[lane] = _PassedOver(entry.case_id, blocks)

    def _episode(self, theatres: Theatres, bidders: Sequence[_Seat]) -> Episode:
        players, usable, _ = zip(*bidders, strict=True)
        board = board_of(theatres, players, usable, self._futures)
        if self._inflow is None and len(players) == len(self._schedule.entries):
            paper = _in_force("paper", self._problem, self._library)
            if paper_board := as_paper_board(board, paper.settings.get("target", ()), self._rng):
                board, self._weights = paper_board, paper
        return Episode(board, self._weights, self._rng)
