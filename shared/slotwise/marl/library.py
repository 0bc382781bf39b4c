"""The weights in force: those promoted into a directory, or else the shipped ones.

The directory holds `NAME.safetensors` for each promoted set, and under `earlier/` the sets that
these replaced, so that an operator can go back.
"""

import logging
import os
from math import isfinite
from pathlib import Path

from slotwise.domain.errors import InputError
from slotwise.marl.hospital.bidding import CRITIC_FEATURES, FEATURES
from slotwise.marl.hospital.reward import Reward
from slotwise.marl.observations import feature_names
from slotwise.marl.weights import SUFFIX, WeightSet, load, shipped

DIRECTORY_VARIABLE = "SLOTWISE_WEIGHTS_DIR"

_log = logging.getLogger(__name__)
_Stamp = tuple[int, int, int] | None


class Library:
    def __init__(self, directory: Path | None) -> None:
        self.directory = directory
        self._loaded: dict[str, tuple[_Stamp, WeightSet]] = {}

    @classmethod
    def from_environment(cls) -> "Library":
        directory = os.environ.get(DIRECTORY_VARIABLE)
        return cls(Path(directory) if directory else None)

    def get(self, name: str) -> WeightSet:
        """Looks at the file on every call, so a promotion takes effect without a restart.

        A file that cannot be used is logged once, and the last good set stays in force.
        """
        stamp, known = self._stamp(name), self._loaded.get(name)
        if known and known[0] == stamp:
            return known[1]
        try:
            weights = self._read(name) if stamp else shipped(name)
        except InputError as error:
            weights = known[1] if known else shipped(name)
            _log.warning("Keeping the weights %s: %s", weights.label, error)
        self._loaded[name] = (stamp, weights)
        return weights

    def promote(self, weights: WeightSet) -> Path:
        path = self._path(weights.name)
        if self._stamp(weights.name):
            earlier = self._earlier(weights.name)
            number = int(earlier[-1].stem.rpartition("-")[2]) + 1 if earlier else 1
            self.get(weights.name).save(
                path.parent / "earlier" / f"{path.stem}-{number:06}{SUFFIX}"
            )
        weights.save(path)
        return path

    def go_back(self, name: str) -> WeightSet:
        """Undo the last promotion, and return the set that is then in force."""
        if not self._stamp(name):
            raise InputError(f"the shipped {name} weights are in force: there is nothing to undo")
        if earlier := self._earlier(name):
            earlier[-1].replace(self._path(name))
        else:
            self._path(name).unlink()
        return self.get(name)

    def _path(self, name: str) -> Path:
        if self.directory is None:
            raise InputError(f"name a directory for the weights: --dir, or {DIRECTORY_VARIABLE}")
        return self.directory / f"{name}{SUFFIX}"

    def _earlier(self, name: str) -> list[Path]:
        return sorted(self._path(name).parent.glob(f"earlier/{name}-{'[0-9]' * 6}{SUFFIX}"))

    def _stamp(self, name: str) -> _Stamp:
        try:
            status = self._path(name).stat() if self.directory else None
        except OSError:
            return None
        return status and (status.st_ino, status.st_mtime_ns, status.st_size)

    def _read(self, name: str) -> WeightSet:
        weights = load(path := self._path(name))
        check_playable(weights, name, str(path))
        return weights


def check_playable(weights: WeightSet, name: str, source: str) -> None:
    """Raise InputError unless the planner could play this set as `name`."""
    settings, agents, game = weights.settings, weights.agents, "scale-free"
    try:
        if name == "hospital":
            game, prices = name, vars(Reward(**settings["reward"])).values()
            sizes = agents.features, agents.critic_features
            is_playable = sizes == (len(FEATURES), CRITIC_FEATURES) and all(map(isfinite, prices))
            is_playable &= settings["features"] == list(FEATURES)
        else:
            rules = weights.rules
            is_playable = rules.observation == rules.reward != "paper"
            is_playable &= agents.features == agents.critic_features == len(feature_names(rules, 0))
    except (KeyError, TypeError) as error:
        raise InputError(f"{source} does not record rules that this release knows") from error
    if not is_playable or weights.name != name:
        raise InputError(f"{source} does not hold {name} weights for the {game} game")
