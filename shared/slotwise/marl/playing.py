"""Trained agents as players of the PettingZoo environment."""

from collections.abc import Mapping
from dataclasses import asdict
from itertools import compress
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from slotwise.domain.errors import InputError
from slotwise.marl.experiments.setups import checked_target
from slotwise.marl.hospital.environment import BOUND
from slotwise.marl.hospital.reward import Reward
from slotwise.marl.library import check_playable
from slotwise.marl.protocol import Floats, View
from slotwise.marl.weights import SUFFIX, load, shipped


class TrainedAgents:
    """Call it with a step's observations and infos, for each agent's most likely action."""

    def __init__(self, source: str | PathLike[str]) -> None:
        is_name = isinstance(source, str) and not source.endswith(SUFFIX)
        weights = shipped(str(source)) if is_name else load(Path(source))
        self._agents, self._are_bidders = weights.agents, weights.name == "hospital"
        self.label = weights.label
        # For `parallel_env` or `hospital_env`: the game that they were trained in.
        self.settings: dict[str, Any]
        if self._are_bidders:
            check_playable(weights, "hospital", str(source))
            self.settings = {"reward": Reward(**weights.settings["reward"])}
        else:
            target = checked_target(weights, None)
            self.settings = {**asdict(weights.rules), "patients": sum(target), "target": target}

    def __call__(
        self, observations: Mapping[str, Floats], infos: Mapping[str, Mapping[str, int]]
    ) -> dict[str, Any]:
        if not observations:
            return {}
        features = np.stack(list(observations.values()))[None]
        if features.shape[2:] != (self._agents.features,):
            raise InputError(
                f"{self.label} sees {self._agents.features} features, not {features.shape[-1]}:"
                f" make the environment with {'hospital' if self._are_bidders else 'parallel'}"
                "_env(**agents.settings)"
            )
        category = np.array([[infos[agent]["category"] for agent in observations]])
        if self._are_bidders:
            is_called = np.array(["day" in infos[agent] for agent in observations])
            bids = self._agents.bids(features[0, is_called], category[0, is_called])
            bids = bids.clip(-BOUND, BOUND)[:, None]
            return dict(zip(compress(observations, is_called), bids, strict=True))
        actions = self._agents(View(features, category, np.ones(category.shape, bool)))
        return dict(zip(observations, actions[0].tolist(), strict=True))
