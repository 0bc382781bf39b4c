"""The actors and the centralised critic. `slotwise.marl.agents` mirrors them in NumPy."""

from collections.abc import Mapping

import torch
from torch import Tensor, nn

from slotwise.marl.protocol import Floats


def _linear(inputs: int, outputs: int, gain: float = 2**0.5, bias: bool = True) -> nn.Linear:
    layer = nn.Linear(inputs, outputs, bias)
    nn.init.orthogonal_(layer.weight, gain)
    if bias:
        nn.init.zeros_(layer.bias)
    return layer


class Actors(nn.Module):
    """One actor for each health category: its own head, on layers that all of them share.

    Sharing lets a category learn from the others' games, and its head holds what it does
    differently.
    """

    def __init__(self, features: int, actions: int, categories: int, hidden: int) -> None:
        super().__init__()
        self.first = _linear(features, hidden)
        self.second = _linear(hidden, hidden)
        self.common_head = _linear(hidden, actions, gain=0.01)
        self.category_heads = _linear(hidden, categories * actions, gain=0.01, bias=False)
        self.category_bias = nn.Parameter(torch.zeros(categories, actions))

    def forward(self, features: Tensor, category: Tensor) -> Tensor:
        """Log-probabilities [agent, action], from features [agent, feature]."""
        return self.logits(features, category).log_softmax(0).T

    def logits(self, features: Tensor, category: Tensor) -> Tensor:
        """[action, agent]"""
        categories, actions = self.category_bias.shape
        hidden = self.second(self.first(features).relu_()).relu_()
        weight = self.category_heads.weight + self.common_head.weight.repeat(categories, 1)
        bias = (self.category_bias + self.common_head.bias).flatten()
        # With agents along the last axis, the softmax over a few actions is vectorised.
        heads = torch.addmm(bias[:, None], weight, hidden.T)
        own_head = category * actions + torch.arange(actions)[:, None]
        return heads.gather(0, own_head)


class Critic(nn.Module):
    """Values each agent's prospects from what every player of its game sees.

    The players' encodings are averaged, so one critic serves any number of them.
    """

    return_mean: Tensor
    return_spread: Tensor

    def __init__(self, features: int, hidden: int) -> None:
        super().__init__()
        self.encoder = _linear(features, hidden)
        self.own = _linear(hidden, hidden, gain=1)
        self.everyone = _linear(hidden, hidden, gain=1)
        self.value = _linear(hidden, 1, gain=0.1)
        self.register_buffer("return_mean", torch.zeros(1))
        self.register_buffer("return_spread", torch.ones(1))

    def forward(self, features: Tensor, active: Tensor) -> Tensor:
        """Normalised values [game, agent], from features [game, agent, feature]."""
        own = self.encoder(features).relu()
        players = active[:, None].float()
        everyone = (players / players.sum(-1, keepdim=True).clamp(min=1)) @ own
        value: Tensor = self.value((self.own(own) + self.everyone(everyone)).relu_())
        return value[..., 0]

    def values(self, features: Tensor, active: Tensor) -> Tensor:
        """The same in units of reward."""
        return self.forward(features, active) * self.return_spread + self.return_mean

    @torch.no_grad()
    def track(self, returns: Tensor, rate: float = 0.1) -> None:
        """Move the normalisation towards these returns, and leave the values as they were."""
        mean = self.return_mean.lerp(returns.mean(), rate)
        spread = self.return_spread.lerp(returns.std(correction=0).clamp(min=1e-2), rate)
        self.value.weight *= self.return_spread / spread
        self.value.bias.mul_(self.return_spread).add_(self.return_mean - mean).div_(spread)
        self.return_mean, self.return_spread = mean, spread


class Networks(nn.Module):
    def __init__(
        self, features: int, actions: int, categories: int, hidden: int, critic_features: int = 0
    ) -> None:
        super().__init__()
        self.actor = Actors(features, actions, categories, hidden)
        self.critic = Critic(critic_features or features, hidden)

    @classmethod
    def of(cls, tensors: Mapping[str, Floats]) -> "Networks":
        hidden, features = tensors["actor.first.weight"].shape
        categories, actions = tensors["actor.category_bias"].shape
        critic_features = tensors["critic.encoder.weight"].shape[1]
        networks = cls(features, actions, categories, hidden, critic_features)
        networks.load_state_dict({name: torch.tensor(value) for name, value in tensors.items()})
        return networks

    def tensors(self) -> dict[str, Floats]:
        return {name: value.numpy().copy() for name, value in self.state_dict().items()}
