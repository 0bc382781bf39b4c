"""Plays one batch of games with the present actors, and works out what each action was worth."""

from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from slotwise.marl.protocol import BatchedGame
from slotwise.marl.recipe import Hyperparameters
from slotwise.marl.training.networks import Networks


@dataclass(frozen=True)
class Rollout:
    """Tensors are [moment, agent, ...], a moment being one step of one unfinished game."""

    features: Tensor
    category: Tensor
    active: Tensor
    action: Tensor
    log_probability: Tensor
    advantage: Tensor
    returns: Tensor
    episode_reward: float  # the mean over players
    episode_steps: float


def advantages(
    reward: Tensor,
    value: Tensor,
    next_value: Tensor,
    goes_on: Tensor,
    discount: float,
    decay: float,
) -> Tensor:
    """Generalised advantage estimates along the first axis.

    `next_value` is 0 after a termination and the critic's estimate after a truncation, and
    `goes_on` is false after either.
    """
    estimates = reward + discount * next_value - value
    for step in reversed(range(len(estimates) - 1)):
        estimates[step] += discount * decay * goes_on[step] * estimates[step + 1]
    return estimates


@torch.no_grad()
def collect(
    game: BatchedGame, networks: Networks, settings: Hyperparameters, rng: np.random.Generator
) -> Rollout:
    steps: list[tuple[Tensor, ...]] = []
    view = game.observe()
    features = torch.from_numpy(np.ascontiguousarray(view.features))
    value = networks.critic.values(features, torch.from_numpy(view.active))
    while view.active.any():
        active, category = torch.tensor(view.active), torch.tensor(view.category)
        log_probabilities = networks.actor(features[active], category[active])
        noise = torch.from_numpy(rng.gumbel(size=log_probabilities.shape))
        chosen = (log_probabilities + noise).argmax(-1)
        action, log_probability = torch.zeros_like(category), torch.zeros_like(value)
        action[active] = chosen
        log_probability[active] = log_probabilities.gather(-1, chosen[:, None])[:, 0]

        outcome = game.step(action.numpy())
        view = game.observe()
        next_features = torch.from_numpy(np.ascontiguousarray(view.features))
        goes_on = torch.tensor(view.active)
        # A truncated game is valued as if its players could go on.
        valued = goes_on | (active & torch.from_numpy(outcome.truncated)[:, None])
        live = valued.any(-1)
        next_value = torch.zeros_like(value)
        next_value[live] = networks.critic.values(next_features[live], valued[live]) * valued[live]
        reward = torch.from_numpy(outcome.reward).float() * active
        steps.append(
            (
                features,
                category,
                active,
                action,
                log_probability,
                reward,
                value,
                next_value,
                goes_on,
            )
        )
        features, value = next_features, next_value

    features, category, active, action, log_probability, reward, value, next_value, goes_on = (
        torch.stack(column) for column in zip(*steps, strict=True)
    )
    team_reward = reward.sum(-1, keepdim=True) / active.sum(-1, keepdim=True).clamp(min=1)
    advantage = advantages(
        reward.lerp(team_reward, settings.team_share),
        value,
        next_value,
        goes_on,
        settings.discount,
        settings.gae_lambda,
    )
    played = active.any(-1)
    return Rollout(
        features[played],
        category[played],
        active[played],
        action[played],
        log_probability[played],
        advantage[played],
        (advantage + value)[played],
        episode_reward=float(reward.sum() / active[0].sum()),
        episode_steps=float(played.sum() / played[0].sum()),
    )
