"""The game's guard: the fewest moves after which no day is over its target."""

import numpy as np

from slotwise.marl.board import Board
from slotwise.marl.health import WEIGHT
from slotwise.marl.protocol import Ints

UNPLACED = -1


def guard(board: Board, day: Ints) -> Ints:
    """The agents' days, with those ranked past a day's target moved to the earliest free places.

    Rank follows the board's starting health. Whoever fits nowhere gets `UNPLACED`. Quotas are
    not looked at: real lists have their own guard, which knows every hard rule.
    """
    game = np.arange(board.games)
    claim = WEIGHT[board.priority][board.category]
    in_turn = np.lexsort((-claim, ~board.frozen)).T
    room = board.target - (0 if board.booked is None else board.booked)
    guarded = day.copy()

    for agent in in_turn:
        bid, size = day[game, agent], board.size[game, agent]
        keeps = (room[game, bid] >= size) | board.frozen[game, agent]
        room[game, bid] -= size * keeps
        guarded[game[~keeps], agent[~keeps]] = UNPLACED

    for agent in in_turn:
        size = board.size[game, agent]
        free = room >= size[:, None]
        if board.usable is not None:
            free &= board.usable[game, agent]
        moves = (guarded[game, agent] == UNPLACED) & free.any(axis=1)
        earliest = free.argmax(axis=1)
        room[game, earliest] -= size * moves
        guarded[game[moves], agent[moves]] = earliest[moves]
    return guarded
