"""Day and time (the paper's section 6.2): a maze of places, seen through a 3 × 3 window.

The game is played on an ordinary `Board` whose "days" are the week's places in order of time.
A free place has a target of 1 and a booked one, a wall, has 0.
"""

from dataclasses import asdict, replace

import numpy as np

from slotwise.domain.records import CATEGORIES
from slotwise.marl.agents import Agents
from slotwise.marl.board import Board, Quota
from slotwise.marl.guard import guard
from slotwise.marl.health import K
from slotwise.marl.protocol import Floats, Ints, Outcome, View, play
from slotwise.marl.queues import Queue
from slotwise.marl.recipe import Hyperparameters, Recipe
from slotwise.marl.recipes.paper import HELD_OUT_SEED
from slotwise.marl.rules import LIST_RULES
from slotwise.marl.scores import table_scores

DAYS, TIMES = 7, 4
PLACES = DAYS * TIMES
PATIENTS = 20
RULES = replace(LIST_RULES, window=3, max_steps=14)

NEXT_DAY, PREVIOUS_DAY, STAY, LATER, EARLIER = range(5)
ACTIONS = ("next day", "previous day", "stay", "later", "earlier")

_MOVE = 0.02
_OUT_OF_TURN = 0.5
_DISPLACED = 0.3


def _neighbours(*steps: tuple[int, int]) -> Ints:
    """[step, place]: where each step of (days, times) leads. Both axes are cyclic."""
    day, time = np.divmod(np.arange(PLACES), TIMES)
    return np.stack([(day + days) % DAYS * TIMES + (time + times) % TIMES for days, times in steps])


_DESTINATION = _neighbours((1, 0), (-1, 0), (0, 0), (0, 1), (0, -1))
_WINDOW = _neighbours(*((days, times) for days in (-1, 0, 1) for times in (-1, 0, 1)))
_OWN_CELL = len(_WINDOW) // 2
FEATURES = 5 * len(_WINDOW) + 4 + TIMES


def grid_board(rng: np.random.Generator, games: int) -> Board:
    """Walls at random, as many free places as patients, and first bids on any of those."""
    free = rng.permuted(np.tile(np.arange(PLACES), (games, 1)), axis=1)[:, :PATIENTS]
    target = np.zeros((games, PLACES), int)
    np.put_along_axis(target, free, 1, axis=1)
    shape = (games, PATIENTS)
    return Board(
        target=target,
        category=rng.integers(CATEGORIES, size=shape),
        day=np.take_along_axis(free, rng.integers(PATIENTS, size=shape), axis=1),
        size=np.ones(shape, int),
        frozen=np.zeros(shape, bool),
    )


class GridGame:
    """Bids may share a place and pass through each other. A step into a wall goes nowhere."""

    def __init__(self, board: Board) -> None:
        self.board = board
        self.day: Ints = board.day  # [game, agent]: the place bid for
        self._steps = 0
        self._finished = np.zeros(board.games, bool)
        self._weight = K[board.category]
        everyone = Quota(np.zeros_like(board.size), board.size, board.target[:, None])
        self._queue = Queue(everyone, K.max() - self._weight)
        self._look()

    def observe(self) -> View:
        board, place, free = self.board, self.day.ravel(), self._free
        cells = (
            ~free,
            free & (self._room.by_rank >= 0),
            free & (self._room.by_all >= 0),
            free & (self._past_turn >= 0),
            self._past_turn / 6,
        )
        own = (
            np.log(self._weight.ravel()) / np.log(K.max()),
            place / PLACES,
            self._queue.demand_ahead / board.agents,
            self._past_turn[_OWN_CELL] / board.agents,
        )
        time = place % TIMES == np.arange(TIMES)[:, None]
        seen = np.vstack([*cells, *own, time], dtype=np.float32).clip(-1, 1)
        active = np.repeat(~self._finished[:, None], board.agents, axis=1)
        return View(seen.T.reshape(board.games, board.agents, -1), board.category, active)

    def step(self, actions: Ints) -> Outcome:
        playing = ~self._finished
        actions = np.where(playing[:, None], actions, STAY)
        wanted = _DESTINATION[actions, self.day]
        is_free = np.take_along_axis(self.board.target, wanted, axis=1) > 0
        self.day = np.where(is_free, wanted, self.day)
        self._steps += 1
        cost_before = self._cost
        self._look()

        terminated = playing & (actions == STAY).all(axis=1)
        truncated = playing & ~terminated & (self._steps == RULES.max_steps)
        self._finished = self._finished | terminated | truncated
        reward = cost_before - self._cost - _MOVE * (actions != STAY)
        return Outcome(reward.astype(np.float32), terminated, truncated)

    def _look(self) -> None:
        """Survey each agent's window, as [cell, flattened agent], and price its own place."""
        board, place, queue = self.board, self.day.ravel(), self._queue
        window = _WINDOW[:, place]
        self._free = board.target[np.arange(place.size) // board.agents, window] > 0
        self._room = queue.room(place, window)
        # Below 0, those of higher rank need every free place up to this one.
        self._past_turn = queue.room_before(window) - queue.demand_ahead
        past_turn = self._past_turn[_OWN_CELL]
        cost = (
            np.abs(past_turn) / board.agents
            + _OUT_OF_TURN * (past_turn != 0)
            + _DISPLACED * (self._room.by_rank[_OWN_CELL] < 0)
        )
        self._cost: Floats = cost.reshape(self.day.shape)


def by_day(board: Board) -> Board:
    """The same week with a target for each day: its number of free places."""
    target = board.target.reshape(board.games, DAYS, TIMES).sum(axis=-1)
    return replace(board, target=target, day=board.day // TIMES)


def grid_scores(board: Board, place: Ints) -> dict[str, float]:
    """Table 1's measures by day, but for `overbooked`, which counts those who share a place."""
    overbooked = table_scores(board, place)["overbooked"]
    return {**table_scores(by_day(board), place // TIMES), "overbooked": overbooked}


def recipe() -> Recipe:
    def score(agents: Agents) -> dict[str, float]:
        game = GridGame(grid_board(np.random.default_rng(HELD_OUT_SEED), 2000))
        play(game, agents)
        guarded = grid_scores(game.board, guard(game.board, game.day))
        return {**grid_scores(game.board, game.day), "awt_severe_guarded": guarded["awt_severe"]}

    return Recipe(
        "grid",
        lambda rng, _: GridGame(grid_board(rng, 64)),
        score,
        features=FEATURES,
        actions=len(ACTIONS),
        training=Hyperparameters(iterations=500, team_share=0.3),
        settings={"rules": asdict(RULES), "days": DAYS, "times": TIMES, "patients": PATIENTS},
    )
