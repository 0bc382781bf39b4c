"""MAPPO in the hospital game, where the agents' bids for a block make one joint action.

Each actor sees only its own case and the block. While they learn, somebody takes the block with the
logistic of the highest bid, and the winner is drawn by the softmax of the bids. The central critic
values the team's blocks each evening, and every call shares the advantage of its day.
"""

from typing import NamedTuple

import numpy as np
import torch
from scipy.special import log_expit
from torch import Tensor
from torch.nn.functional import logsigmoid

from slotwise.marl.agents import Agents
from slotwise.marl.hospital.bidding import MOST_BIDDERS, NOBODY
from slotwise.marl.hospital.game import Bidding, HospitalGame
from slotwise.marl.protocol import Floats, Ints
from slotwise.marl.recipe import Hyperparameters
from slotwise.marl.training.networks import Networks
from slotwise.marl.training.rollout import advantages

# Most calls have a foregone outcome and teach little, so they are sampled, and weighted to match.
_LEAST_KEPT, _KEPT_BY_DOUBT, _KEPT_TO_IMITATE = 0.02, 3, 0.25
# The slowest games are cut short once this share is left.
_STRAGGLERS = 0.15
# Large and hard-pressed teams would swamp the critic, so costs are scaled to at most this many
# times those of the median game.
_MOST_COST = 1.15
# Imitation can take larger steps, and more of them.
_LESSON_RATE, _LESSON_BATCHES, _LESSON_DECAY = 5e-3, 5, 0.97
_NO_BID = -1e4


class _Calls(NamedTuple):
    """By bidder for the first two, and by call for the rest."""

    features: Tensor
    category: Tensor
    bidders: Tensor
    game: Tensor
    day: Tensor
    winner: Tensor
    log_probability: Tensor
    weight: Tensor
    own_reward: Tensor


class _Days(NamedTuple):
    """[day, game, ...]"""

    seen: Tensor
    is_played: Tensor
    advantage: Tensor
    returns: Tensor
    # By game: less than 1 where rewards vary more than they do in most.
    weight: Tensor


class Auctions:
    """One iteration. With a `teacher`, the actors imitate it in the games that they play."""

    def __init__(
        self,
        networks: Networks,
        optimiser: torch.optim.Optimizer,
        settings: Hyperparameters,
        teacher: Bidding | None,
        rng: np.random.Generator,
    ) -> None:
        self._networks, self._optimiser, self._settings = networks, optimiser, settings
        self._teacher, self._rng = teacher, rng

    def learn_from(self, game: HospitalGame, remaining: float) -> dict[str, float]:
        settings, critic = self._settings, self._networks.critic
        calls, steps = self._play(game)
        days = self._value(game)
        # The first day has no evening before it, and the last may be unfinished.
        is_valued = (calls.day > 0) & days.is_played[calls.day - 1, calls.game]
        gain = days.advantage[calls.day - 1, calls.game] + calls.own_reward
        gain = gain * days.weight[calls.game]
        gain = (gain - gain[is_valued].mean()) / (gain[is_valued].std() + 1e-6) * is_valued

        seen, returns = days.seen[days.is_played], days.returns[days.is_played]
        weight = days.weight.expand_as(days.is_played)[days.is_played]
        critic.track(returns)
        wanted = (returns - critic.return_mean) / critic.return_spread
        count = settings.minibatches
        if self._teacher:
            self._optimiser.param_groups[0]["lr"], count = _LESSON_RATE, count * _LESSON_BATCHES
        logged = []
        for _ in range(settings.epochs):
            batches = self._shuffled(len(gain), count), self._shuffled(len(seen), count)
            for batch, evenings in zip(*batches, strict=False):
                actor_loss, entropy, policy_kl = self._actor_loss(calls, batch, gain[batch])
                error = self._values(seen[evenings]) - wanted[evenings]
                critic_loss = (error * weight[evenings]).square().mean()
                bonus = 0 if self._teacher else settings.entropy_bonus * remaining
                self._optimiser.zero_grad()
                torch.autograd.backward(actor_loss - bonus * entropy + critic_loss)
                for network in (self._networks.actor, critic):
                    torch.nn.utils.clip_grad_norm_(
                        network.parameters(), settings.max_gradient_norm, foreach=True
                    )
                self._optimiser.step()
                logged.append(torch.stack([actor_loss, critic_loss, entropy, policy_kl]).detach())

        names = ("actor_loss", "critic_loss", "entropy", "policy_kl")
        unexplained = days.advantage[days.is_played].var() / (returns.var() + 1e-8)
        lived = game.runs["today"].sum() / game.days
        return {
            "episode_reward": float(game.daily_rewards().sum() / lived),
            "episode_steps": float(steps / lived),
            **dict(zip(names, torch.stack(logged).mean(0).tolist(), strict=True)),
            "explained_variance": 1 - float(unexplained),
        }

    def _shuffled(self, items: int, batches: int) -> tuple[Tensor, ...]:
        return torch.from_numpy(self._rng.permutation(items)).chunk(batches)

    def _play(self, game: HospitalGame) -> tuple[_Calls, int]:
        agents, rng, runs = Agents(self._networks.tensors()), self._rng, game.runs
        kept: list[tuple[Floats | Ints, ...]] = []
        steps, games = 0, np.arange(len(runs))
        while (is_live := (call := game.observe()).seated[:, 0]).mean() > _STRAGGLERS:
            bids = np.maximum(call.by_seat(agents.bids(call.features, call.category)), _NO_BID)
            best = bids.max(axis=1)
            odds = np.exp(bids - best[:, None]).cumsum(axis=1)
            whether, who, sample = rng.random((3, len(runs)))
            is_taken = is_live & (np.log(whether) < log_expit(best))
            winner = np.where(is_taken, (odds < who[:, None] * odds[:, -1:]).sum(axis=1), NOBODY)
            if_taken = log_expit(best) + bids[games, winner] - best - np.log(odds[:, -1])
            log_probability = np.where(is_taken, if_taken, log_expit(-best))

            share = np.clip(-_KEPT_BY_DOUBT * np.expm1(log_probability), _LEAST_KEPT, 1)
            share = np.full_like(share, _KEPT_TO_IMITATE) if self._teacher else share
            is_kept = is_live & (sample < share)
            rows = is_kept.repeat(runs["bidders"])
            by_call = runs["bidders"], games, runs["today"], winner, log_probability, 1 / share
            shown = call.features[rows], call.category[rows], *(each[is_kept] for each in by_call)
            kept.append((*shown, game.step(winner)[is_kept].astype(np.float32)))
            steps += int(is_live.sum())
        columns = zip(*kept, strict=True)
        return _Calls(*(torch.from_numpy(np.concatenate(each)) for each in columns)), steps

    def _values(self, seen: Tensor) -> Tensor:
        """Normalised, and by evening: the mean over the blocks that are there."""
        is_there = seen.abs().amax(-1) > 0
        values: Tensor = self._networks.critic(seen, is_there) * is_there
        return values.sum(-1) / is_there.sum(-1).clamp(min=1)

    @torch.no_grad()
    def _value(self, game: HospitalGame) -> _Days:
        """Row d is the evening of day d, and what followed it."""
        settings, critic = self._settings, self._networks.critic
        seen = torch.from_numpy(game.evenings).transpose(0, 1)
        value = torch.stack([self._values(day) for day in seen])
        value = value * critic.return_spread + critic.return_mean
        rewards = game.daily_rewards()
        cost = np.abs(rewards.sum(axis=1)) / np.maximum(1, game.runs["today"]) + 1e-6
        scale = np.minimum(1, _MOST_COST * np.median(cost) / cost)[:, None]
        reward = torch.from_numpy(rewards * scale).float().T[1:]
        is_played = torch.arange(1, game.days)[:, None] < torch.tensor(game.runs["today"].tolist())

        # What the day's luck accounts for has a mean of 0, and is taken out.
        error = reward + settings.discount * value[1:] - value[:-1]
        news = torch.from_numpy(game.surprises() * scale[..., None]).float().transpose(0, 1)[1:]
        fit, *_ = np.linalg.lstsq(news[is_played].numpy(), error[is_played].numpy())
        reward -= news @ torch.from_numpy(fit)

        # A new critic learns the level of its values sooner from long returns.
        decay = _LESSON_DECAY if self._teacher else settings.gae_lambda
        reward, now, then = (each * is_played for each in (reward, value[:-1], value[1:]))
        advantage = advantages(reward, now, then, is_played, settings.discount, decay)
        returns, days = advantage + value[:-1], is_played.sum(0).clamp(min=1)
        advantage = (advantage - advantage.sum(0) / days) * is_played
        spread = (advantage.square().sum(0) / days).sqrt()
        weight = (spread.median() / (spread + 1e-6)).clamp(max=1)
        return _Days(seen[:-1], is_played, advantage, returns, weight)

    def _actor_loss(
        self, calls: _Calls, batch: Tensor, gain: Tensor
    ) -> tuple[Tensor, Tensor, Tensor]:
        """With the entropy, and how far the policy has moved."""
        seats = torch.arange(MOST_BIDDERS)
        is_seated = seats < calls.bidders[batch, None]
        rows = ((calls.bidders.cumsum(0) - calls.bidders)[batch, None] + seats)[is_seated]
        features, category = calls.features.index_select(0, rows), calls.category[rows]
        own = self._networks.actor.logits(features, category)[0]
        joint = _joint(own, is_seated)
        weight = calls.weight[batch] / len(batch)
        log_ratio = joint[torch.arange(len(batch)), calls.winner[batch]]
        log_ratio = log_ratio - calls.log_probability[batch]
        ratio, clip = log_ratio.exp(), self._settings.clip
        entropy = -(joint.exp() * joint).sum(1) @ weight
        if self._teacher:
            taught = torch.from_numpy(self._teacher(features.numpy(), category.numpy()))
            return (
                -(_joint(taught, is_seated).exp() * joint).sum(1).mean(),
                entropy,
                torch.zeros(()),
            )
        loss = -torch.min(ratio * gain, ratio.clamp(1 - clip, 1 + clip) * gain) @ weight
        return loss, entropy, (ratio - 1 - log_ratio).mean()


def _joint(bids: Tensor, is_seated: Tensor) -> Tensor:
    """[call, seat]: the log-probability of each winning, and in the last place of `NOBODY`."""
    table = torch.full(is_seated.shape, _NO_BID).masked_scatter(is_seated, bids)
    best = table.amax(1, keepdim=True)
    return torch.cat([logsigmoid(best) + table.log_softmax(1), logsigmoid(-best)], 1)
