"""Agents for lists that keep receiving patients. They learn to leave early places free.

A board is one day of such a list: bookings made so far, the cases that now want a date, and a few
possible futures. An agent's reward counts the wait that its place costs all the other patients.
"""

from dataclasses import replace

import numpy as np

from slotwise.domain.records import CATEGORIES
from slotwise.domain.settings import Priority
from slotwise.marl.agents import Agents
from slotwise.marl.board import Board, Rivals, with_open_end
from slotwise.marl.forecast import sample_arrivals
from slotwise.marl.game import Game
from slotwise.marl.health import URGENCY, WEIGHT
from slotwise.marl.position import Position, claims
from slotwise.marl.protocol import Bools, Floats, Ints, play
from slotwise.marl.recipe import Recipe
from slotwise.marl.recipes.general import before_home, list_recipe, rounded
from slotwise.marl.recipes.paper import HELD_OUT_SEED
from slotwise.marl.rewards import place_cost
from slotwise.marl.rules import LIST_RULES
from slotwise.marl.scores import days_in_turn

_AGENTS_IN_A_BATCH = 768
_FUTURES = 4
_TYPICAL_MINUTES = 120
_TARGET_DAYS = np.array([[56, 21, 7], [365, 90, 30]])


def rolling_list(
    rng: np.random.Generator, games: int, patients: int, days: int, priority: Priority
) -> Board:
    """Clinics of 3 to 24 cases a day, most of them expecting about as many as they can treat."""
    shape = (games, patients)

    def chance(share: float) -> Bools:
        return rng.random((games, 1)) < share

    unit = np.where(chance(0.25), _TYPICAL_MINUTES, 1)
    size = np.where(unit > 1, 15 * rng.integers(2, 15, size=shape), 1)
    weekday = rng.integers(7, size=games)
    at_weekend = (weekday[:, None] + np.arange(days)) % 7 >= 5
    closed = at_weekend & chance(0.8) | (rng.random((games, days)) < 0.2) & chance(0.2)
    target = rounded(rng, 3 * 8 ** rng.random((games, 1))) * unit * ~closed

    # Near days have been open to bookings for longer.
    nearness = np.exp(-np.arange(days) / rng.uniform(0.5, 12, (games, 1)))
    level = rng.random((games, 1)) * rng.uniform(0.3, 1.2, (games, 1))
    fullness = (
        level + rng.uniform(0, 1.2, (games, 1)) * nearness + rng.normal(0, 0.12, target.shape)
    )
    booked = np.minimum(rounded(rng, target * np.maximum(fullness, 0)), target)

    load = np.where(
        chance(0.7), rng.normal(0.95, 0.15, (games, 1)), rng.uniform(0, 1.5, (games, 1))
    )
    mix = rng.gamma(np.where(chance(0.6), 20, 1), size=(games, CATEGORIES))
    mix *= WEIGHT[priority] ** -(rng.uniform(0, 1.5, (games, 1)) * chance(0.3))
    mix /= mix.sum(axis=1, keepdims=True)
    daily_cases = load * target.mean(axis=1, keepdims=True) / unit * mix
    arrivals = sample_arrivals(rng, daily_cases, unit, _FUTURES, days)

    # Light cases pile up, as they are the ones left waiting.
    left_waiting = mix * WEIGHT[priority] ** -(2.0 * chance(0.4))
    category = _draw(rng, left_waiting, patients)
    target_days = _TARGET_DAYS[int(rng.random() < 0.3), URGENCY - 1]
    waited = rng.integers(30, size=shape) * (rng.random(shape) < 0.3)
    home = np.where(rng.random(shape) < 0.2, rng.integers(2, days, size=shape), -1)
    usable = (target - booked)[:, None] >= size[..., None]
    usable &= before_home(home, days) & (
        rng.random(usable.shape) > 0.3 * rng.random((*shape, 1)) ** 2
    )
    usable = with_open_end(usable, True)
    undated = target.mean(axis=1, keepdims=True) * rng.uniform(0, 12, (games, 1)) * chance(0.7)
    undated = undated * left_waiting / left_waiting.sum(axis=1, keepdims=True)
    np.add.at(undated, (np.arange(games)[:, None], category), size * (home < 0))
    next_day = np.tile(rng.choice([1, 1, 2, 3], (games, 1)), CATEGORIES)
    return Board(
        target=with_open_end(target, 0),
        category=category,
        day=usable.argmax(axis=-1),
        size=size,
        frozen=np.zeros(shape, bool),
        priority=priority,
        booked=with_open_end(booked, 0),
        usable=usable,
        due=target_days[category] - 1 - waited,
        weekday=weekday,
        open_ended=True,
        home=home,
        arrivals=arrivals,
        rivals=Rivals(claims(priority, target_days, days), undated, next_day),
    )


def _draw(rng: np.random.Generator, odds: Floats, count: int) -> Ints:
    """[game, count] of indexes, each as likely as its odds."""
    noise = rng.gumbel(size=(len(odds), count, odds.shape[1]))
    drawn: Ints = (np.log(odds + 1e-12)[:, None] + noise).argmax(axis=-1)
    return drawn


def deal_rolling(rng: np.random.Generator) -> Board:
    patients, days = rng.choice([2, 6, 16, 48]), rng.choice([14, 28, 28])
    priority = list(WEIGHT)[rng.integers(len(WEIGHT))]
    board = rolling_list(rng, _AGENTS_IN_A_BATCH // patients, patients, days, priority)
    return board.rescheduled(board.day, board.frozen, rng) if rng.random() < 0.2 else board


def recipe() -> Recipe:
    def score(agents: Agents) -> dict[str, float]:
        """The fall in a case's weighted cost, in days, from giving each the first free day."""
        scores = {}
        for priority in WEIGHT:
            rng = np.random.default_rng(HELD_OUT_SEED)
            game = Game(rolling_list(rng, 300, 12, 28, priority), LIST_RULES, rng)
            play(game, agents)
            in_turn = Position(replace(game.board, day=days_in_turn(game)), LIST_RULES.window)
            saved = (place_cost(in_turn) - place_cost(game.position)) * in_turn.weight
            scores[f"days_saved_{priority}"] = float(saved.mean() * game.board.days)
        return scores

    return list_recipe("rolling", deal_rolling, score, iterations=250)
