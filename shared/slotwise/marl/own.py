"""A list's own weights: what a file must be to become them, and reading them for a plan."""

import base64
import logging
from functools import lru_cache

import numpy as np

from slotwise.domain.errors import InputError
from slotwise.domain.list_weights import MAX_FILE_BYTES, WeightsFile
from slotwise.domain.schedule import Schedule
from slotwise.marl.agents import Agents
from slotwise.marl.library import check_playable
from slotwise.marl.protocol import View
from slotwise.marl.weights import WeightSet, parse, shipped

# The sets that `mappo` plays real lists with.
PLAYED = ("general", "rolling", "paper", "hospital")
MAX_SCORES = 60
_MAX_SCORE_NAME = 80
_SOURCE = "the file"

_log = logging.getLogger(__name__)


def checked(content: bytes) -> WeightSet:
    """The file's weights, if they can stand in for the shipped set of the same name."""
    if len(content) > MAX_FILE_BYTES:
        raise InputError(f"a list's weights may be at most {MAX_FILE_BYTES:,} bytes")
    weights = parse(content, _SOURCE)
    if weights.name not in PLAYED:
        raise InputError(
            f"the file holds {weights.name[:64]!r} weights, and a list plays {', '.join(PLAYED)}"
        )
    model = shipped(weights.name)
    _check_tensors(weights, model)
    _check_settings(weights, model)
    check_playable(weights, weights.name, _SOURCE)
    _check_scores(weights)
    return weights


def _check_tensors(weights: WeightSet, model: WeightSet) -> None:
    if odd := sorted(weights.tensors.keys() ^ model.tensors.keys()):
        raise InputError(f"the file's tensors are not those of {model.name}: see {odd[0][:64]}")
    # The hidden layers may have any one width.
    width, usual = (len(each.tensors["actor.first.weight"]) for each in (weights, model))
    for name, tensor in sorted(weights.tensors.items()):
        if tensor.dtype != np.float32:
            raise InputError(f"the tensor {name} holds {tensor.dtype}, and must hold float32")
        shape = tuple(width if size == usual else size for size in model.tensors[name].shape)
        if tensor.shape != shape:
            raise InputError(f"the tensor {name} has the shape {tensor.shape}, and needs {shape}")
    # No feature is beyond 10 either way, so this is the most that any layer can add up to.
    with np.errstate(all="ignore"):
        utmost = Agents({name: np.abs(t) for name, t in weights.tensors.items()})
        categories = np.arange(len(weights.tensors["actor.category_bias"]))[None]
        of_actor, of_critic = (
            View(np.full((*categories.shape, size), 10, np.float32), categories, categories >= 0)
            for size in (utmost.features, utmost.critic_features)
        )
        if not np.isfinite(utmost.probabilities(of_actor).sum() + utmost.values(of_critic).sum()):
            raise InputError("the file's numbers are so large that the networks could overflow")


def _check_settings(weights: WeightSet, model: WeightSet) -> None:
    """A planner plays by the rules in the file, which could otherwise make a game endless."""
    try:
        is_same_game = "rules" not in model.settings or weights.rules == model.rules
    except (KeyError, TypeError, ValueError):
        is_same_game = False
    if not is_same_game:
        raise InputError(f"the weights were trained under other rules than {model.name} has")
    target = weights.settings.get("target", [])
    if not (isinstance(target, list) and all(type(places) is int for places in target)):
        raise InputError("the weights' target must be a list of whole numbers")


def _check_scores(weights: WeightSet) -> None:
    if len(weights.scores) > MAX_SCORES:
        raise InputError(f"the file records more than {MAX_SCORES} scores")
    for name, score in weights.scores.items():
        is_number = type(score) in (int, float) and abs(score) < 1e15
        if not is_number or len(name) > _MAX_SCORE_NAME or not name.isprintable():
            raise InputError(f"the score {name[:64]!r} must be a finite number, with a short name")


@lru_cache(maxsize=64)
def opened(kept: WeightsFile) -> WeightSet | None:
    """None, with one line in the log, for weights that this release cannot play."""
    try:
        return checked(base64.b64decode(kept.file_base64))
    except ValueError as error:
        _log.warning("Passing over a list's weights %s: %s", kept.label, error)
        return None


def own_weights(schedule: Schedule, name: str) -> WeightSet | None:
    """The list's own weights, if those in force stand in for the set of this name."""
    weights = opened(schedule.weights) if schedule.weights else None
    return weights if weights and weights.name == name else None
