"""Agents for a live list in minutes, trained on what follows their bids in random hospitals."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from zlib import crc32

import numpy as np

from slotwise.marl.agents import Agents
from slotwise.marl.hospital.bidding import CRITIC_FEATURES, FEATURES
from slotwise.marl.hospital.game import Bidding, HospitalGame
from slotwise.marl.hospital.greedy import Greedy
from slotwise.marl.hospital.own_list import CaseMix
from slotwise.marl.hospital.reward import Reward
from slotwise.marl.hospital.scores import scores
from slotwise.marl.hospital.teams import Team, random_team
from slotwise.marl.protocol import Floats
from slotwise.marl.recipe import Hyperparameters, Recipe
from slotwise.marl.weights import WeightSet

NAME = "hospital"
TRAINING = Hyperparameters(
    iterations=260,
    hidden=48,
    learning_rate=2e-3,
    entropy_bonus=0.002,
    discount=0.98,
    gae_lambda=0.75,
    epochs=1,
    minibatches=16,
    team_share=1,
)
_GAMES, _DAYS, _LESSONS = 160, 112, 12
_HELD_OUT_GAMES = 400
_MOST_OVERRULED_PERCENT = 5
# The console shows them by these names.
_SCORES = {
    "used": "theatre_used_percent",
    "urgent": "severe_wait_days",
    "overdue": "weighted_patients_past_due",
    "offers": "offers_per_operation",
    "length": "long_wait_over_short",
    "overruled": "overruled_percent",
}

Deal = Callable[[np.random.Generator], Team]


def _held_out(deal: Deal, bidding: Bidding, reward: Reward) -> tuple[dict[str, float], Floats]:
    """On the same games for any `bidding`: a team's scores, and the reward of each game."""
    # Training's generators are seeded with pairs, so none of them deals these.
    rng = np.random.default_rng([0, 0, 1])
    game = HospitalGame([deal(rng) for _ in range(_HELD_OUT_GAMES)], rng, reward=reward)
    rewards, found = game.play(bidding), scores(game)
    found |= {"overdue": found["overdue"] / len(rewards), "reward": float(rewards.mean())}
    return {_SCORES.get(key, key): value for key, value in found.items()}, rewards


def recipe(deal: Deal = random_team, reward: Reward | None = None) -> Recipe:
    """`deal` draws one team, and so sets the case mix."""
    prices = reward or Reward()
    return Recipe(
        NAME,
        lambda rng, _: HospitalGame([deal(rng) for _ in range(_GAMES)], rng, _DAYS, prices),
        lambda agents: _held_out(deal, agents.bids, prices)[0],
        features=len(FEATURES),
        actions=1,
        training=TRAINING,
        settings={"features": list(FEATURES), "reward": vars(prices)},
        critic_features=CRITIC_FEATURES,
        teacher=Greedy(),
        lessons=_LESSONS,
    )


def fitted(mix: CaseMix, present: WeightSet) -> Recipe:
    """To go on from the `present` weights, which are scored beside the new ones."""
    prices = Reward(**present.settings["reward"])

    def score(agents: Agents) -> dict[str, float]:
        found, rewards = _held_out(mix.deal, agents.bids, prices)
        before, rewards_before = _held_out(mix.deal, present.agents.bids, prices)
        gains = rewards - rewards_before
        found["least_gain"] = float(gains.mean() - 1.96 * gains.std(ddof=1) / len(gains) ** 0.5)
        return found | {f"{name}_before": value for name, value in before.items()}

    base = recipe(mix.deal, prices)
    origin = {"tuned_from": present.label, "case_mix": crc32(mix.model_dump_json().encode())}
    training = replace(TRAINING, iterations=60, learning_rate=5e-4)
    return replace(
        base, score=score, settings={**base.settings, **origin}, training=training, lessons=0
    )


def is_better(found: Mapping[str, float]) -> bool:
    """Beyond chance, at 95%, and not by leaning on the guard."""
    most_overruled = max(_MOST_OVERRULED_PERCENT, found["overruled_percent_before"])
    return found["least_gain"] > 0 and found["overruled_percent"] <= most_overruled
