"""Where the agents stand in a batch of games, and what follows from that alone."""

from functools import reduce

import numpy as np

from slotwise.domain.settings import Priority
from slotwise.marl.board import Board, Quota
from slotwise.marl.forecast import Left, delay_to_others
from slotwise.marl.health import WEIGHT
from slotwise.marl.protocol import Floats, Ints
from slotwise.marl.queues import BOUNDLESS, Queue, Room

# A day past due costs as much as a day's wait at this weight.
LATE_WEIGHT = 3
# In days at weight 1: being left without a date, and being asked to take another.
_NO_DATE_DAYS = 2
_NEW_DATE_DAYS = 2


def claims(priority: Priority, target_days: Ints, days: int) -> Floats:
    """`Rivals.claim`, from how many days each category may wait before it is due."""
    claim: Floats = WEIGHT[priority] + LATE_WEIGHT * np.maximum(0, 1 - target_days / days)
    return claim


class Position:
    """Each agent walks a ring of the days that it can use, so closed days are never in its way."""

    def __init__(self, board: Board, window: int) -> None:
        self.board = board
        self._offsets = np.arange(window)[:, None] - window // 2
        self.own_slot = window // 2
        open_room = board.target if board.booked is None else board.target - board.booked
        days = Quota(np.zeros_like(board.size), board.size, open_room[:, None])
        self.allowances = [_for_players(board, quota) for quota in (days, *board.quotas)]
        # [game, day]: what bookings and frozen agents leave of the targets.
        self.room_left: Ints = self.allowances[0].room[:, 0] % BOUNDLESS
        self._ring: Ints | None = None
        self._ring_length: Ints | int = board.days
        self._index = board.day.ravel()
        if board.usable is not None:
            usable = board.usable.reshape(-1, board.days)
            if not usable[np.arange(len(usable)), self._index].all():
                raise ValueError("an agent starts on a day that it cannot use")
            self._ring = np.nonzero(usable)[1]
            self._ring_length = length = usable.sum(axis=1)
            self._ring_start = np.cumsum(length) - length
            self._index = (usable & (np.arange(board.days) < self._index[:, None])).sum(axis=1)
        self._queues: list[Queue] = []
        self._room: Room | None = None
        self._delay: Floats | None = None
        self._set_health(board.category)
        self.move(np.zeros_like(board.day))

    def move(self, steps: Ints) -> None:
        """Take each agent so many days round its ring."""
        self._index = (self._index + steps.ravel()) % self._ring_length
        seen = (self._index + self._offsets) % self._ring_length
        # [slot, flattened agent]: the days in each agent's window, its own in the middle.
        self.window: Ints = seen if self._ring is None else self._ring[self._ring_start + seen]
        self.day: Ints = self.window[self.own_slot].reshape(steps.shape)
        self.loads = self.board.loads(self.day)
        self._room = self._delay = None

    def change_health(self, category: Ints) -> None:
        if (category != self.category).any():
            self._set_health(category)

    @property
    def queues(self) -> list[Queue]:
        """The queue for the days' targets, then one for each quota."""
        if not self._queues:
            claim = self.claim()
            rank = claim.max() - claim
            self._queues = [Queue(quota, rank) for quota in self.allowances]
        return self._queues

    @property
    def room(self) -> Room:
        """[slot, flattened agent]: the room in the window, by the tightest allowance."""
        if self._room is None:
            rooms = [queue.room(self.day.ravel(), self.window) for queue in self.queues]
            self._room = Room(
                reduce(np.minimum, (room.by_rank for room in rooms)),
                reduce(np.minimum, (room.by_all for room in rooms)),
            )
        return self._room

    @property
    def waits(self) -> Ints:
        """[slot, flattened agent]: the wait on each day of the window."""
        if self.board.home is None:
            return self.window
        home = self.board.home.ravel()
        return np.where((self.window == self.board.days - 1) & (home >= 0), home, self.window)

    def days_lost(self, day: Ints) -> Floats:
        """What these days, [slot, flattened agent], of an open-ended board cost, in own days.

        That is its own wait, the trouble of a new date or of none, and any delay to later arrivals.
        """
        board, weight = self.board, self.weight.ravel()
        open_end = board.days - 1
        home = np.full(weight.shape, -1) if board.home is None else board.home.ravel()
        placed = day < open_end
        day = np.where(placed | (home < 0), day, home)
        # On a rolling list there is another plan tomorrow, so it is no loss to wait for it.
        no_date = _NO_DATE_DAYS if board.arrivals is None else 0
        weighted = np.where(home >= 0, _NEW_DATE_DAYS * placed, no_date * ~placed)
        if board.arrivals is not None:
            weighted = weighted + self._delays(board.arrivals)[day, np.arange(weight.size)]
        lost: Floats = self.days_waited(day) + weighted / weight
        return lost

    def days_waited(self, day: Ints) -> Floats:
        """The wait for these days, [slot, flattened agent], those past due counting for more."""
        due = self.board.due
        late = 0 if due is None else np.maximum(day - np.maximum(due.ravel(), 0), 0)
        waited: Floats = day + LATE_WEIGHT * late / self.weight.ravel()
        return waited

    def room_in_turn(self) -> Floats:
        return reduce(np.minimum, (queue.room_in_turn(self.day.ravel()) for queue in self.queues))

    def turn(self) -> Ints:
        """[game, agent]: the first day with room for the agent, if all who outrank came first."""
        needed = self.queues[0].demand_ahead.reshape(self.day.shape) + self.board.size
        room_so_far = np.cumsum(self.room_left, axis=1)[:, None, :-1]
        days_too_full: Ints = (room_so_far < needed[..., None]).sum(axis=-1)
        return days_too_full

    def steps(self, start: Ints, end: Ints) -> Ints:
        """The shorter way round the horizon, forward if above 0. A frozen agent has none to go."""
        half = self.board.days // 2
        way: Ints = ((end - start + half) % self.board.days - half) * ~self.board.frozen
        return way

    @property
    def overbooked(self) -> Ints:
        """[game]: the load beyond the days' targets."""
        excess: Ints = np.maximum(self.loads - self.board.target, 0).sum(axis=1)
        return excess

    def claim(self) -> Ints:
        """[game, agent]: what one more day's wait would cost. The higher claim goes first."""
        due = self.board.due
        return self.weight if due is None else self.weight + LATE_WEIGHT * (due <= 0)

    def _delays(self, arrivals: Floats) -> Floats:
        """[day, flattened agent]"""
        if self._delay is None:
            delay = delay_to_others(self.board, arrivals, self.category, self._left())
            self._delay = np.pad(delay.reshape(len(delay), -1), ((0, 1), (0, 0)))
        return self._delay

    def _left(self) -> Left:
        board, days = self.board, np.arange(self.board.days - 1)[:, None, None]
        rooms = [
            queue.room_by_day(self.day.ravel(), days[:, 0]).reshape(-1, *self.day.shape)
            for queue in self.queues
        ]
        fits = [room >= quota.size for room, quota in zip(rooms, self.allowances, strict=True)]
        if board.usable is not None:
            fits.append(board.usable[..., :-1].transpose(2, 0, 1))
        taken = self.room_left[:, :-1].sum(axis=1, keepdims=True) - rooms[0].sum(axis=0)
        if board.home is not None:
            rooms[0] += board.size * (days == board.home)
        return Left(rooms[0], reduce(np.logical_and, fits), taken)

    def _set_health(self, category: Ints) -> None:
        self.category = category
        self.weight: Ints = WEIGHT[self.board.priority][category]
        self._queues = []
        self._room = self._delay = None


def _for_players(board: Board, quota: Quota) -> Quota:
    """The quota once the frozen agents have had their share."""
    room = quota.room.astype(np.int64)
    game, agent = np.nonzero(board.frozen)
    np.subtract.at(
        room, (game, quota.group[game, agent], board.day[game, agent]), quota.size[game, agent]
    )
    np.maximum(room, 0, out=room)
    if board.open_ended:
        room[..., -1] = BOUNDLESS
    return Quota(quota.group, quota.size * ~board.frozen, room)
