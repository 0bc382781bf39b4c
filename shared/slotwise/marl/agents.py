"""The trained networks in NumPy, which is all that serving needs.

`slotwise.marl.training.networks` holds the same two networks in PyTorch.
"""

from collections.abc import Mapping

import numpy as np

from slotwise.marl.protocol import Floats, Ints, View


class Agents:
    """A policy: each agent takes the action that its category's actor thinks best."""

    def __init__(self, tensors: Mapping[str, Floats]) -> None:
        self._tensors = tensors
        self._categories, self._actions = tensors["actor.category_bias"].shape
        self.features: int = tensors["actor.first.weight"].shape[1]

    @property
    def critic_features(self) -> int:
        """Agents that only play need no critic."""
        return int(self._tensors["critic.encoder.weight"].shape[1])

    def __call__(self, view: View, /) -> Ints:
        actions = np.zeros(view.active.shape, np.int64)
        logits = self._logits(view.features[view.active], view.category[view.active])
        actions[view.active] = logits.argmax(axis=-1)
        return actions

    def probabilities(self, view: View) -> Floats:
        """[game, agent, action]"""
        features = view.features.reshape(view.category.size, -1)
        logits = self._logits(features, view.category.ravel())
        odds = np.exp(logits - logits.max(axis=-1, keepdims=True))
        chances: Floats = odds / odds.sum(axis=-1, keepdims=True)
        return chances.reshape(*view.category.shape, -1)

    def bids(self, features: Floats, category: Ints) -> Floats:
        """In the hospital game, where an actor has one output: [bidder] from [bidder, feature]."""
        return self._logits(features, category)[:, 0]

    def values(self, view: View) -> Floats:
        """[game, agent]: the reward that the centralised critic expects each agent still to get."""
        tensors = self._tensors
        own = np.maximum(self._layer("critic.encoder", view.features), 0)
        players = view.active[..., None].astype(np.float32)
        everyone = (own * players).sum(axis=1, keepdims=True)
        everyone /= np.maximum(players.sum(axis=1, keepdims=True), 1)
        hidden = self._layer("critic.own", own) + self._layer("critic.everyone", everyone)
        value = self._layer("critic.value", np.maximum(hidden, 0))[..., 0]
        return value * tensors["critic.return_spread"] + tensors["critic.return_mean"]

    def check(self) -> None:
        """Raise KeyError or ValueError unless the tensors make up both networks."""
        features = np.zeros((1, 1, self.features), np.float32)
        view = View(features, np.zeros((1, 1), int), np.ones((1, 1), bool))
        self.probabilities(view)
        self.values(view._replace(features=np.zeros((1, 1, self.critic_features), np.float32)))

    def _logits(self, features: Floats, category: Ints) -> Floats:
        hidden = np.maximum(self._layer("actor.first", features), 0)
        hidden = np.maximum(self._layer("actor.second", hidden), 0)
        heads = hidden @ self._tensors["actor.category_heads.weight"].T
        heads = heads.reshape(len(hidden), self._categories, self._actions)
        own_head = heads[np.arange(len(hidden)), category]
        own_head += self._tensors["actor.category_bias"][category]
        logits: Floats = self._layer("actor.common_head", hidden) + own_head
        return logits

    def _layer(self, name: str, inputs: Floats) -> Floats:
        outputs: Floats = inputs @ self._tensors[f"{name}.weight"].T
        outputs += self._tensors[f"{name}.bias"]
        return outputs
