"""How much room each day has for each agent, given who outranks whom.

Agents are flattened over games here, so that a whole batch is one running sum.
"""

from typing import NamedTuple

import numpy as np

from slotwise.marl.board import Quota
from slotwise.marl.protocol import Floats, Ints

# The room of a day that has no limit.
BOUNDLESS = 1 << 30


class Room(NamedTuple):
    """Room left once the agent has its place, in multiples of its own size. Below 0 it is over."""

    by_rank: Floats  # counting only those who outrank it
    by_all: Floats  # counting everyone


class Queue:
    """The agents who share one allowance, in order of rank within each group."""

    def __init__(self, quota: Quota, rank: Ints) -> None:
        """`rank` is [game, agent], and the lowest goes first."""
        group, size, room = quota.group, quota.size, quota.room
        games, groups, days = room.shape
        group = (group + np.arange(games)[:, None] * groups).ravel()
        order = np.argsort(group * (int(rank.max()) + 1) + rank.ravel(), kind="stable")
        members = np.bincount(group, minlength=games * groups)
        ends = np.cumsum(members)

        self._size = size.ravel()
        self._unit = np.maximum(self._size, 1).astype(np.float32)
        self._exempt = self._size == 0
        self._place = np.empty_like(order)
        self._place[order] = np.arange(order.size)
        self._first, self._end = (ends - members)[group], ends[group]
        self._days = days
        self._row = group * days
        self._room = room.ravel()
        self._room_before: Ints = (np.cumsum(room, axis=-1) - room).ravel()
        demand = np.concatenate([[0], np.cumsum(self._size[order])])
        self.demand_ahead: Ints = demand[self._place] - demand[self._first]

    def room(self, day: Ints, asked: Ints) -> Room:
        """The room on the `asked` days, [slot, agent], while the agents are on `day`."""
        running, start = self._running_load(day), asked * day.size
        left = self._room[self._row + asked] + running[start + self._first] - self._size
        by_rank = left - running[start + self._place]
        by_all = left - running[start + self._end] + self._size * (asked == day)
        return Room(self._in_own_size(by_rank), self._in_own_size(by_all))

    def room_by_day(self, day: Ints, asked: Ints) -> Floats:
        """What those who outrank leave of the `asked` days, in the board's unit."""
        running, start = self._running_load(day), asked * day.size
        ahead = running[start + self._place] - running[start + self._first]
        left: Floats = np.maximum(self._room[self._row + asked] - ahead, 0, dtype=np.float32)
        return left

    def room_before(self, day: Ints) -> Ints:
        """The allowance of all earlier days."""
        before: Ints = self._room_before[self._row + day]
        return before

    def room_in_turn(self, day: Ints) -> Floats:
        """The room before `day` and up to it, [2, agent], if all who outrank came first."""
        before = self.room_before(day) - self.demand_ahead - self._size
        return self._in_own_size(np.stack([before, before + self._room[self._row + day]]))

    def _running_load(self, day: Ints) -> Ints:
        """The load so far, going through the days, and through the agents in turn on each."""
        running = np.zeros(self._days * day.size + 1, np.int64)
        running[day * day.size + self._place + 1] = self._size
        return np.cumsum(running, out=running)

    def _in_own_size(self, room: Ints) -> Floats:
        scaled = room.astype(np.float32)
        scaled /= self._unit
        if self._exempt.any():
            scaled[:, self._exempt] = BOUNDLESS
        return scaled
