"""The paper's measures (its equations 11 to 13) over a batch of finished games."""

import numpy as np

from slotwise.domain.metrics import kl_divergence_bits, target_violation
from slotwise.marl.board import Board
from slotwise.marl.game import Game
from slotwise.marl.health import SEVERE
from slotwise.marl.protocol import Ints


def table_scores(board: Board, day: Ints) -> dict[str, float]:
    """Table 1's row for these final days, by starting health, with overbooking beside it.

    KL and V_P compare the mean loads with the mean targets. Days with no target are left out of
    both, and what is placed on them counts as overbooked.
    """
    loads = board.loads(day)
    load, target = loads.mean(axis=0).tolist(), board.target.mean(axis=0).tolist()
    severe, seated = SEVERE[board.priority][board.category], board.size > 0

    def mean(values: Ints) -> float:
        return float(values.mean()) if values.size else 0.0

    return {
        "kl": kl_divergence_bits(load, target),
        "v_p": target_violation(load, target),
        "awt_severe": mean(day[seated & severe]),
        "awt_other": mean(day[seated & ~severe]),
        "overbooked": mean(np.maximum(loads - board.target, 0).sum(axis=1)),
    }


def list_scores(game: Game) -> dict[str, float]:
    """How a finished open-ended game compares with giving each, in turn, the first free day.

    `displaced` is the share of agents left on a day that has no room for them. They count as
    unplaced in `wait_ratio`, the weighted wait over that of the plan made in turn.
    """
    board, position = game.board, game.position
    displaced = position.room.by_rank[position.own_slot].reshape(game.day.shape) < 0
    last = board.days - 1
    fallback = last if board.home is None else np.where(board.home >= 0, board.home, last)

    def weighted_wait(day: Ints) -> float:
        return float(np.sum(position.weight * (1 + np.where(day == last, fallback, day))))

    ratio = weighted_wait(np.where(displaced, last, game.day)) / weighted_wait(days_in_turn(game))
    return {"displaced": float(displaced.mean()), "wait_ratio": ratio}


def days_in_turn(game: Game) -> Ints:
    """Each agent of an open-ended game, in order of rank, on its first day with room."""
    board, games = game.board, np.arange(game.board.games)
    allowances = [(quota, quota.room.copy()) for quota in game.position.allowances]
    day = np.empty_like(board.day)
    for agent in np.argsort(-game.position.claim(), axis=1, kind="stable").T:
        seat = (games, agent)
        free = np.ones(board.target.shape, bool) if board.usable is None else board.usable[seat]
        for quota, room in allowances:
            free &= room[games, quota.group[seat]] >= quota.size[seat][:, None]
        day[seat] = free.argmax(axis=1)
        for quota, room in allowances:
            room[games, quota.group[seat], day[seat]] -= quota.size[seat]
    return day
