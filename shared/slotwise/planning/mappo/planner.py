"""Chooses who plays and with which weights, and has them play in waves."""

import datetime as dt
from collections.abc import Hashable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from slotwise.domain.decision import Choice
from slotwise.marl.library import Library
from slotwise.marl.protocol import Bools
from slotwise.planning.mappo.boards import as_paper_board, board_of, usable_days
from slotwise.planning.mappo.episodes import Episode
from slotwise.planning.mappo.guard import guard
from slotwise.planning.mappo.inflow import inflow_of
from slotwise.planning.mappo.players import Player, booked_late, players_of
from slotwise.planning.mappo.theatres import TARGET, Theatres
from slotwise.planning.planner import Plan, Problem
from slotwise.planning.sketch import Sketch, chains_of

# Nobody is affected by those of lower rank, so a long list can be played in waves. Each starts
# from the exact room that the guard left, and so has fewer full days to cross.
_WAVE = 64
# Held room is offered to booked patients once it is within this many days of being lost.
_RELEASE_DAYS = 2


class _Seat(NamedTuple):
    player: Player
    usable: Bools  # with no usable day there is nothing to bid for, and only the guard can help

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


class Mappo:
    name = "mappo"

    def __init__(self, library: Library) -> None:
        self._library = library

    def plan(self, problem: Problem) -> Plan:
        return _Repair(problem, self._library).run()


class _Repair:
    def __init__(self, problem: Problem, library: Library) -> None:
        self._schedule = problem.schedule
        self._library = library
        self._rng = np.random.default_rng(problem.seed % 2**64)
        self._inflow = inflow_of(problem.schedule)
        self._weights = library.get("rolling" if self._inflow else "general")
        self._sketch = Sketch(problem.schedule, problem.room)
        self._choices: dict[str, Choice] = {}
        self._passed_over: set[int] = set()
        # Later waves have no more room, so the like of these would choose to wait as well.
        self._chose_to_wait: set[Hashable] = set()

    def run(self) -> Plan:
        schedule = self._schedule
        wanting = (schedule.waiting | schedule.escalated) - self._join_booked_leaders()
        players = players_of(schedule, wanting)
        held = {}
        if (players or self._inflow) and (theatres := Theatres(self._sketch)).blocks:
            for wave in self._waves(theatres, players):
                self._play(theatres, wave)
            if self._inflow:
                self._release(theatres, wanting)
                held = theatres.room_on(self._passed_over)
        return Plan(self._sketch.places, self._choices, self._weights.label, held)

    def _join_booked_leaders(self) -> set[str]:
        """A case that follows a booked one has no day to choose, unless both must move."""
        schedule, joined = self._schedule, set[str]()
        followers = [case_id for case_id in schedule.waiting if schedule.entries[case_id].leader]
        for chain in chains_of(schedule, followers):
            booking = chain[0].booking
            block = booking and schedule.blocks.get(booking.place.block_id)
            if block and self._sketch.place_first(chain, [block]):
                joined |= {entry.case_id for entry in chain}
        self._choices |= dict.fromkeys(self._sketch.places, Choice(decided_by="guard"))
        return joined

    def _waves(self, theatres: Theatres, players: Sequence[Player]) -> Iterator[list[_Seat]]:
        """Each wave is made once the one before it has been placed."""
        wave, bidders = [], 0
        for player in players:
            seat = _Seat(player, usable_days(theatres, player))
            if seat.likeness in self._chose_to_wait:
                continue
            wave.append(seat)
            bidders += bool(seat.usable.any())
            if bidders == _WAVE:
                yield wave
                wave, bidders = [], 0
        if wave:
            yield wave

    def _release(self, theatres: Theatres, wanting: set[str]) -> None:
        """Let patients with late dates bid for near places that would otherwise go unused."""
        near = theatres.day < theatres.day[0] + _RELEASE_DAYS
        has_room = (theatres.cases_left[TARGET] > 0) & (theatres.minutes_left[TARGET] > 0)
        if not (near & has_room).any():
            return
        last_near = int(theatres.day[near].max())
        dealt_with = wanting | self._sketch.places.keys()
        wave = []
        candidates = booked_late(self._schedule, after=theatres.dates[last_near])
        for player in players_of(self._schedule, candidates):
            usable = usable_days(theatres, player) & (np.arange(theatres.days) <= last_near)
            if usable.any() and dealt_with.isdisjoint(entry.case_id for entry in player.chain):
                wave.append(_Seat(player, usable))
        self._play(theatres, wave)

    def _play(self, theatres: Theatres, wave: Sequence[_Seat]) -> None:
        bidders = [seat for seat in wave if seat.usable.any()]
        episode = self._episode(theatres, bidders) if bidders else None
        numbers, rolling = iter(range(len(bidders))), self._inflow is not None
        for seat in wave:
            player, usable = seat
            if episode is None or not usable.any():
                self._choices |= guard(
                    theatres, player, None, may_wait=bool(player.home), rolling=rolling
                )
                continue
            number = next(numbers)
            day = episode.bids[number]
            self._passed_over.update(np.flatnonzero(usable[:day]).tolist())
            bid = day if day < theatres.days else None
            # Whatever its agent bids, a severe case gets a date if there is one.
            may_wait = bool(player.home) or (rolling and not player.is_severe)
            choices = guard(theatres, player, bid, may_wait=may_wait, rolling=rolling)
            if choices:
                open_end = player.home or self._schedule.last_date + dt.timedelta(days=1)
                trace = {"trace": episode.trace(number, [*theatres.dates, open_end])}
                for entry in player.chain:
                    choices[entry.case_id] = choices[entry.case_id].model_copy(update=trace)
            elif bid is None and rolling and not player.due_in_horizon:
                self._chose_to_wait.add(seat.likeness)
            self._choices |= choices

    def _episode(self, theatres: Theatres, bidders: Sequence[_Seat]) -> Episode:
        players, usable = zip(*bidders, strict=True)
        board = board_of(theatres, players, usable, self._inflow, self._rng)
        if self._inflow is None and len(players) == len(self._schedule.entries):
            paper = self._library.get("paper")
            if paper_board := as_paper_board(board, paper.settings.get("target", ()), self._rng):
                board, self._weights = paper_board, paper
        return Episode(board, self._weights, self._rng)
