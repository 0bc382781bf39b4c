"""Multi-agent PPO: decentralised actors, trained against one centralised critic."""

import time
from collections.abc import Iterator, Mapping
from dataclasses import asdict

import numpy as np
import torch

from slotwise.marl.agents import Agents
from slotwise.marl.hospital.game import HospitalGame
from slotwise.marl.protocol import Floats
from slotwise.marl.recipe import Recipe
from slotwise.marl.training.auctions import Auctions
from slotwise.marl.training.networks import Networks
from slotwise.marl.training.rollout import Rollout, collect
from slotwise.marl.weights import WeightSet


class Trainer:
    """The same recipe and seed give the same weights."""

    def __init__(
        self, recipe: Recipe, seed: int, start: Mapping[str, Floats] | None = None
    ) -> None:
        """`start` holds trained networks to go on from."""
        # The matrices are too small for threads to pay, and one thread gives one result.
        torch.set_num_threads(1)
        torch.manual_seed(seed)
        self.recipe, self.settings, self.seed = recipe, recipe.training, seed
        shape = recipe.features, recipe.actions, recipe.categories
        self.networks = (
            Networks(*shape, recipe.training.hidden, recipe.critic_features)
            if start is None
            else Networks.of(start)
        )
        self.optimiser = torch.optim.Adam(self.networks.parameters(), eps=1e-5, fused=True)
        self.curves: list[dict[str, float]] = []

    @property
    def cpu_seconds(self) -> float:
        return sum(point["cpu_seconds"] for point in self.curves)

    def agents(self) -> Agents:
        return Agents(self.networks.tensors())

    def weights(self) -> WeightSet:
        """The networks as they are now, scored."""
        settings = {
            **self.recipe.settings,
            "training": {**asdict(self.settings), "iterations": len(self.curves)},
        }
        scores = self.recipe.score(self.agents())
        return WeightSet(self.recipe.name, self.networks.tensors(), self.seed, settings, scores)

    def run(self) -> Iterator[dict[str, float]]:
        """Do the iterations that remain, and yield each one's point on the learning curves."""
        while (iteration := len(self.curves)) < self.settings.iterations:
            started = time.process_time()
            rng = np.random.default_rng([self.seed, iteration])
            game = self.recipe.deal(rng, self.agents())
            remaining = 1 - iteration / self.settings.iterations
            self.optimiser.param_groups[0]["lr"] = self.settings.learning_rate * remaining
            if isinstance(game, HospitalGame):
                teacher = self.recipe.teacher if iteration < self.recipe.lessons else None
                lesson = Auctions(self.networks, self.optimiser, self.settings, teacher, rng)
                point = lesson.learn_from(game, remaining)
            else:
                rollout = collect(game, self.networks, self.settings, rng)
                point = {
                    "episode_reward": rollout.episode_reward,
                    "episode_steps": rollout.episode_steps,
                    **self._learn(rollout, remaining, rng),
                }
            self.curves.append(point | {"cpu_seconds": time.process_time() - started})
            yield self.curves[-1]

    def _learn(
        self, rollout: Rollout, remaining: float, rng: np.random.Generator
    ) -> dict[str, float]:
        settings, actor, critic = self.settings, self.networks.actor, self.networks.critic
        returns, advantage = rollout.returns[rollout.active], rollout.advantage[rollout.active]
        critic.track(returns)
        wanted_values = (rollout.returns - critic.return_mean) / critic.return_spread
        advantages = (rollout.advantage - advantage.mean()) / (advantage.std(correction=0) + 1e-6)

        logged = []
        moments = len(rollout.active)
        for _ in range(settings.epochs):
            for batch in torch.from_numpy(rng.permutation(moments)).chunk(settings.minibatches):
                features, active = rollout.features[batch], rollout.active[batch]
                log_probabilities = actor(features[active], rollout.category[batch][active])
                taken = log_probabilities.gather(-1, rollout.action[batch][active][:, None])[:, 0]
                log_ratio = taken - rollout.log_probability[batch][active]
                ratio, gain = log_ratio.exp(), advantages[batch][active]
                clipped = ratio.clamp(1 - settings.clip, 1 + settings.clip)
                actor_loss = -torch.min(ratio * gain, clipped * gain).mean()
                entropy = -(log_probabilities.exp() * log_probabilities).sum() / len(taken)
                critic_loss = (
                    (critic(features, active) - wanted_values[batch])[active].square().mean()
                )

                self.optimiser.zero_grad()
                (actor_loss - settings.entropy_bonus * remaining * entropy + critic_loss).backward()
                for network in (actor, critic):
                    torch.nn.utils.clip_grad_norm_(
                        network.parameters(), settings.max_gradient_norm, foreach=True
                    )
                self.optimiser.step()
                policy_kl = (ratio - 1 - log_ratio).mean()
                logged.append(torch.stack([actor_loss, critic_loss, entropy, policy_kl]).detach())

        names = ("actor_loss", "critic_loss", "entropy", "policy_kl")
        unexplained = advantage.var(correction=0) / (returns.var(correction=0) + 1e-8)
        return {
            **dict(zip(names, torch.stack(logged).mean(0).tolist(), strict=True)),
            "explained_variance": 1 - float(unexplained),
        }
