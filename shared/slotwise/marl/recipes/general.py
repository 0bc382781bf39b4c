"""Agents for real lists, trained on random ones of many shapes and sizes."""

from collections.abc import Callable
from dataclasses import asdict

import numpy as np

from slotwise.domain.records import CATEGORIES
from slotwise.domain.settings import Priority
from slotwise.marl.agents import Agents
from slotwise.marl.board import Board, Quota, with_open_end
from slotwise.marl.game import Game
from slotwise.marl.health import WEIGHT
from slotwise.marl.observations import feature_names
from slotwise.marl.protocol import Bools, Floats, Ints, play
from slotwise.marl.recipe import Hyperparameters, Recipe
from slotwise.marl.recipes.paper import HELD_OUT_SEED
from slotwise.marl.rules import ACTIONS, LIST_RULES
from slotwise.marl.scores import list_scores

_AGENTS_IN_A_BATCH = 1536
_SURGEONS = 4
# Games, patients and days. Training never deals anything as large as the last.
_HELD_OUT = ((200, 12, 7), (20, 100, 14), (4, 500, 28))


def random_list(
    rng: np.random.Generator, games: int, patients: int, days: int, priority: Priority
) -> Board:
    """Lists in cases or minutes, from half empty to overloaded, with closed days and surgeons."""
    shape = (games, patients)
    in_minutes = rng.random((games, 1)) < 0.5
    size = np.where(in_minutes, 15 * rng.integers(2, 20, size=shape), 1)

    weekday = rng.integers(7, size=games)
    at_weekend = (weekday[:, None] + np.arange(days)) % 7 >= 5
    closed = at_weekend & (rng.random((games, 1)) < 0.7) | (rng.random((games, days)) < 0.1)
    shares = rng.uniform(0.4, 1.6, (games, days)) * ~closed + 1e-9
    whole = size.sum(axis=1, keepdims=True) * rng.uniform(0.6, 2, (games, 1))
    room = rounded(rng, whole * shares / shares.sum(axis=1, keepdims=True))
    fullness = rng.choice([0, 1, 4], (games, 1)) * rng.random((games, days))
    booked = rounded(rng, room.mean(axis=1, keepdims=True) * fullness * ~closed)

    surgeon = rng.integers(_SURGEONS, size=shape)
    surgeon_room = rounded(rng, room[:, None] * rng.uniform(0, 1, (games, _SURGEONS, days)))
    bound = size * (rng.random((games, 1)) < 0.5)
    surgeons = Quota(surgeon, bound, with_open_end(surgeon_room, 0))

    earliest = rng.integers(days, size=shape) * (rng.random(shape) < rng.random((games, 1)) - 0.3)
    usable = (
        (room[:, None] >= size[..., None])
        & (surgeon_room[np.arange(games)[:, None], surgeon] >= bound[..., None])
        & (np.arange(days) >= earliest[..., None])
        & (rng.random((*shape, days)) > 0.4 * rng.random((games, 1, 1)))
    )
    home = np.where(rng.random(shape) < 0.1, rng.integers(days, size=shape), -1)
    usable = with_open_end(usable & before_home(home, days), True)
    return Board(
        target=with_open_end(room + booked, 0),
        category=rng.integers(CATEGORIES, size=shape),
        day=usable.argmax(axis=-1),
        size=size,
        frozen=np.zeros(shape, bool),
        priority=priority,
        booked=with_open_end(booked, 0),
        usable=usable,
        quotas=(surgeons,),
        due=rng.integers(-2, 3 * days, size=shape),
        weekday=weekday,
        open_ended=True,
        home=home,
    )


def rounded(rng: np.random.Generator, amounts: Floats | Ints) -> Ints:
    """Up or down at random, so that small amounts keep their mean."""
    return (amounts + rng.random(amounts.shape)).astype(np.int64)


def before_home(home: Ints, days: int) -> Bools:
    """[game, agent, day]: an agent that holds a day only bids for earlier ones."""
    return np.arange(days) < np.where(home >= 0, home, days)[..., None]


def deal_list(rng: np.random.Generator) -> Board:
    patients, days = rng.choice([4, 12, 32, 96]), rng.choice([7, 14, 28])
    priority = list(WEIGHT)[rng.integers(len(WEIGHT))]
    board = random_list(rng, _AGENTS_IN_A_BATCH // patients, patients, days, priority)
    # A planner starts everyone on their first day. Other starts teach agents the way back.
    return board.rescheduled(board.day, board.frozen, rng) if rng.random() < 0.3 else board


def recipe() -> Recipe:
    def score(agents: Agents) -> dict[str, float]:
        scores: dict[str, float] = {}
        for games, patients, days in _HELD_OUT:
            rng = np.random.default_rng(HELD_OUT_SEED)
            game = Game(random_list(rng, games, patients, days, "urgency"), LIST_RULES, rng)
            play(game, agents)
            scores |= {f"{name}_{patients}": value for name, value in list_scores(game).items()}
        return scores

    return list_recipe("general", deal_list, score, iterations=300)


def list_recipe(
    name: str,
    deal: Callable[[np.random.Generator], Board],
    score: Callable[[Agents], dict[str, float]],
    iterations: int,
) -> Recipe:
    return Recipe(
        name,
        lambda rng, _: Game(deal(rng), LIST_RULES, rng),
        score,
        features=len(feature_names(LIST_RULES, 0)),
        actions=len(ACTIONS),
        training=Hyperparameters(iterations=iterations, discount=0.95, team_share=0.0),
        settings={"rules": asdict(LIST_RULES)},
    )
