"""Boards on which some patients must come on consecutive days, and their guard."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import product

import numpy as np

from slotwise.marl.board import Board, paper_board
from slotwise.marl.guard import guard
from slotwise.marl.health import K
from slotwise.marl.protocol import Bools, Ints

PAIRS = 2


@dataclass(frozen=True)
class Pairs:
    """A leader's follower is the next on the list, and must come on the day after."""

    board: Board
    leaders: Ints  # [game, pair]

    @cached_property
    def partner(self) -> Ints:
        """[game, agent]: the other of the pair, or the agent itself if it has none."""
        partner = np.tile(np.arange(self.board.agents), (self.board.games, 1))
        np.put_along_axis(partner, self.leaders, self.leaders + 1, axis=1)
        np.put_along_axis(partner, self.leaders + 1, self.leaders, axis=1)
        return partner

    @cached_property
    def linked(self) -> Bools:
        linked: Bools = self.partner != np.arange(self.board.agents)
        return linked

    def broken(self, day: Ints) -> Bools:
        """[game, pair]"""
        game = np.arange(self.board.games)[:, None]
        broken: Bools = day[game, self.leaders + 1] != day[game, self.leaders] + 1
        return broken

    def placed(self, day: Ints, first_days: Ints) -> Ints:
        """These days, with each pair moved so that it starts on its day of `first_days`."""
        day = day.copy()
        np.put_along_axis(day, self.leaders, first_days, axis=1)
        np.put_along_axis(day, self.leaders + 1, first_days + 1, axis=1)
        return day


def paired_board(rng: np.random.Generator, games: int) -> Pairs:
    """Table 1's set-up with two pairs anywhere on the list, whose first bids are in succession."""
    board = paper_board(rng, games)
    entries = rng.random((games, board.agents - PAIRS)).argsort(axis=1)[:, :PAIRS]
    leaders = np.sort(entries, axis=1) + np.arange(PAIRS)
    day = Pairs(board, leaders).placed(board.day, rng.integers(board.days - 1, size=leaders.shape))
    return Pairs(replace(board, day=day), leaders)


def guard_pairs(pairs: Pairs, bid: Ints) -> Ints:
    """The fewest moves after which every target and pair is kept. Weighted wait breaks ties."""
    board = pairs.board
    weight = K[board.category]
    one_move = int(K.max()) * board.days * board.agents

    def plan(first_days: Ints, _: Ints) -> tuple[Ints, Ints]:
        day = guard(replace(board, frozen=pairs.linked), pairs.placed(bid, first_days))
        return day, (one_move * (day != bid) + weight * day).sum(axis=1)

    return best_over_pairs(pairs, plan)


def best_over_pairs(pairs: Pairs, plan: Callable[[Ints, Ints], tuple[Ints, Ints]]) -> Ints:
    """The cheapest plan, having tried every way to place the pairs.

    `plan` is given the pairs' first days and the room that they leave, and returns everyone's
    days and each game's cost.
    """
    board = pairs.board
    best, least = board.day.copy(), np.full(board.games, np.iinfo(np.int64).max)
    for starts in product(range(board.days - 1), repeat=pairs.leaders.shape[1]):
        first_days = np.array(starts)
        room = board.target - np.bincount([*first_days, *first_days + 1], minlength=board.days)
        fits = (room >= 0).all(axis=1)
        if fits.any():
            day, cost = plan(np.broadcast_to(first_days, pairs.leaders.shape), room)
            better = fits & (cost < least)
            best[better], least[better] = day[better], cost[better]
    return best
