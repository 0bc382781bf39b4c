"""Chooses who plays and with which weights, and has them play in waves."""

import datetime as dt
from collections.abc import Iterator, Sequence

import numpy as np

from slotwise.domain.decision import Choice
from slotwise.marl.library import Library
from slotwise.marl.protocol import Bools
from slotwise.planning.mappo.boards import as_paper_board, board_of, usable_days
from slotwise.planning.mappo.episodes import Episode
from slotwise.planning.mappo.guard import settle
from slotwise.planning.mappo.players import Player, players_of
from slotwise.planning.mappo.theatres import Theatres
from slotwise.planning.planner import Plan, Problem
from slotwise.planning.sketch import Sketch, chains_of

# Nobody is affected by those of lower rank, so a long list can be played in waves. Each starts
# from the exact room that the guard left, and so has fewer full days to cross.
WAVE = 64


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
        self._inflow = None
        self._weights = library.get("rolling" if self._inflow else "general")
        self._sketch = Sketch(problem.schedule)
        self._choices: dict[str, Choice] = {}

    def run(self) -> Plan:
        schedule = self._schedule
        joined = self._join_booked_leaders()
        if players := players_of(schedule, (schedule.waiting | schedule.escalated) - joined):
            theatres = Theatres(self._sketch)
            for wave in self._waves(theatres, players):
                self._play(theatres, wave)
        return Plan(self._sketch.places, self._choices, self._weights.label)

    def _join_booked_leaders(self) -> set[str]:
        """A case that follows a booked one has no day to choose, unless both must move."""
        schedule, joined = self._schedule, set()
        followers = [
            case_id for case_id in schedule.followers.values() if case_id in schedule.waiting
        ]
        for chain in chains_of(schedule, followers):
            booking = chain[0].booking
            if booking and self._sketch.place_first(
                chain, [schedule.blocks[booking.place.block_id]]
            ):
                joined |= {entry.case_id for entry in chain}
        self._choices |= dict.fromkeys(self._sketch.places, Choice(decided_by="guard"))
        return joined

    @staticmethod
    def _waves(
        theatres: Theatres, players: Sequence[Player]
    ) -> Iterator[list[tuple[Player, Bools]]]:
        """Each wave is made once the one before it has been placed."""
        wave, playing = [], 0
        for player in players if theatres.blocks else ():
            usable = usable_days(theatres, player)
            wave.append((player, usable))
            playing += bool(usable.any())
            if playing == WAVE:
                yield wave
                wave, playing = [], 0
                theatres.forget_surgeons()
        if wave:
            yield wave

    def _play(self, theatres: Theatres, wave: Sequence[tuple[Player, Bools]]) -> None:
        playing = [(player, usable) for player, usable in wave if usable.any()]
        episode = self._episode(theatres, playing) if playing else None
        seats = iter(range(len(playing)))
        for player, usable in wave:
            seat = next(seats) if usable.any() else None
            day = theatres.days if episode is None or seat is None else episode.bids[seat]
            bid = day if day < theatres.days else None
            may_wait = bool(player.home or (self._inflow and seat is not None))
            choice = settle(theatres, player, bid, may_wait=may_wait)
            if choice is None:
                continue
            if episode and seat is not None:
                open_end = player.home or self._schedule.last_date + dt.timedelta(days=1)
                trace = episode.trace(seat, [*theatres.dates, open_end])
                choice = choice.model_copy(update={"trace": trace})
            self._choices |= {entry.case_id: choice for entry in player.chain}

    def _episode(self, theatres: Theatres, playing: Sequence[tuple[Player, Bools]]) -> Episode:
        players, usable = zip(*playing, strict=True)
        board = board_of(theatres, players, usable, self._inflow)
        if self._inflow is None and len(players) == len(self._schedule.entries) < WAVE:
            paper = self._library.get("paper")
            if paper_board := as_paper_board(board, paper.settings.get("target", ()), self._rng):
                board, self._weights = paper_board, paper
        return Episode(board, self._weights, self._rng)
