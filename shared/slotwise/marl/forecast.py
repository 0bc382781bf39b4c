"""Patients who have yet to be listed: what agents expect of them, and what agents cost them.

Both follow one queue. Arrivals join it, and each day treats as many as there is room for.
Each agent counts only the bids of those who outrank it, so the agents' costs add up to the whole.
"""

from typing import NamedTuple

import numpy as np

from slotwise.marl.health import WEIGHT
from slotwise.marl.position import Position
from slotwise.marl.protocol import Floats, Ints


class Outlook(NamedTuple):
    """[2, flattened agent]: for all expected arrivals, and for those that outweigh the agent."""

    share_of_room: Floats  # their load, against the days' targets
    spare: Floats  # what they would leave of the agent's day beside its own place, from -1 to 1


def outlook(position: Position, inflow: Floats) -> Outlook:
    board, day = position.board, position.day.ravel()
    agent, weights = np.arange(day.size), WEIGHT[board.priority]
    game = agent // board.agents
    above = (inflow @ (weights[:, None] > weights))[game, position.category.ravel()]
    daily = np.stack([inflow.sum(axis=1)[game], above]).astype(np.float32)

    room = position.room_by_day()
    # Nobody who has yet to be listed can be treated on the first day.
    growth = daily * (np.arange(len(room)) > 0)[:, None, None] - room[:, None]
    queue = _queue(growth)
    today = np.minimum(day, len(room) - 1)
    carried = np.where(today > 0, queue[today - 1, :, agent].T, 0)
    size = np.maximum(board.size.ravel(), 1)
    spare = -growth[today, :, agent].T - carried - size
    # In units of the chance variation in arrivals, which is what makes a small margin unsafe.
    spare /= 2 * np.sqrt(size * (daily + size))
    mean_target = np.maximum(board.target.sum(axis=1) / len(room), 1e-3)[game]
    return Outlook(daily / mean_target, spare / (1 + np.abs(spare)))


def delay_to_others(position: Position, arrivals: Ints, day: Ints) -> Floats:
    """[game, agent]: the weighted days that later arrivals lose if the agent takes this day.

    They are treated heaviest first. So for each weight, those of at least that weight form a
    queue that lighter ones do not affect, and the total wait is a sum over these queues.
    """
    board, weights = position.board, WEIGHT[position.board.priority]
    levels = np.unique(weights)
    room = position.room_by_day().reshape(-1, board.games, board.agents)
    days = np.arange(len(room))[:, None, None]
    if board.home is not None:
        room = room + board.size * (days == board.home)
    taken = np.minimum(room, board.size * (days == day)).astype(np.float32)

    # [day, future, level, game, agent]
    at_least = (weights >= levels[:, None]).astype(np.float32)
    coming = (at_least @ arrivals[..., : len(room)].astype(np.float32)).transpose(3, 1, 2, 0)
    growth = coming[..., None] - room.astype(np.float32)[:, None, None]
    longer = (_queue(growth + taken[:, None, None]) - _queue(growth)).sum(axis=0).mean(axis=0)
    typical_size = board.size.sum(axis=1) / np.maximum((board.size > 0).sum(axis=1), 1)
    delay = np.tensordot(np.diff(levels, prepend=0), longer, axes=1)
    return delay / np.maximum(typical_size, 1)[:, None]


def _queue(growth: Floats) -> Floats:
    """The length at the end of each day, along the first axis. It never falls below nothing."""
    queue = np.empty_like(growth)
    np.maximum(growth[0], 0, out=queue[0])
    for day in range(1, len(growth)):
        np.maximum(queue[day - 1] + growth[day], 0, out=queue[day])
    return queue
