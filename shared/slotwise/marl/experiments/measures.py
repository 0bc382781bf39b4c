"""The paper's measures over many episodes, with confidence intervals."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
from scipy.special import stdtrit

from slotwise.marl.board import Board
from slotwise.marl.health import SEVERE, K
from slotwise.marl.protocol import Floats, Ints

# Episodes are resampled in groups, because those of one group share their untrained agents.
GROUP = 20
_FEWEST_GROUPS = 10
_RESAMPLES = 1000


class Tally(NamedTuple):
    """What one planner did, episode by episode, in a form that can be added up."""

    load: Ints  # [episode, day]
    target: Ints  # [episode, day]
    means: dict[str, Floats]  # [episode, 2]: a measure's total, and what it is divided by

    def with_means(self, **by_episode: Floats | Ints) -> "Tally":
        """The same with further measures, each a plain mean over episodes."""
        more = {
            name: _fraction(values, np.ones(len(values))) for name, values in by_episode.items()
        }
        return self._replace(means=self.means | more)


class Estimate(NamedTuple):
    value: float | None  # none if there is nobody to measure, such as no severe patient
    margin: float | None  # half of the 95% interval; none if the episodes are too few


Results = dict[str, dict[str, Estimate]]  # by planner, then by measure


def tally(board: Board, day: Ints) -> Tally:
    load, k = board.loads(day), K[board.category]
    severe, is_open = SEVERE["paper"][board.category], board.target > 0
    off_target = is_open * np.abs(load - board.target) / np.maximum(board.target, 1)
    means = {
        "awt_severe": _fraction((day * severe).sum(axis=1), severe.sum(axis=1)),
        "awt_other": _fraction((day * ~severe).sum(axis=1), (~severe).sum(axis=1)),
        "weighted_wait": _fraction((day * k).sum(axis=1), k.sum(axis=1)),
        "v_p_episode": _fraction(off_target.sum(axis=1), is_open.sum(axis=1)),
    }
    overbooked = np.maximum(load - board.target, 0).sum(axis=1)
    return Tally(load, board.target, means).with_means(overbooked=overbooked)


def joined(batches: Sequence[Tally]) -> Tally:
    return Tally(
        np.concatenate([batch.load for batch in batches]),
        np.concatenate([batch.target for batch in batches]),
        {name: np.concatenate([each.means[name] for each in batches]) for name in batches[0].means},
    )


def estimate(tallies: Mapping[str, Tally]) -> Results:
    """Each planner's measures, with bootstrap intervals.

    All planners met the same episodes and get the same resamples, so the differences from `fifo`
    and `optimum`, where those are present, have paired intervals.
    """
    episodes = len(next(iter(tallies.values())).load)
    groups = -(-episodes // GROUP)
    # [sample, group]: how often each group counts. The first sample is the experiment as it was.
    counts = np.ones((1, groups))
    if groups >= _FEWEST_GROUPS:
        resamples = np.random.default_rng(0).multinomial(groups, counts[0] / groups, _RESAMPLES)
        counts = np.vstack([counts, resamples])

    samples = {planner: _measures(each, counts) for planner, each in tallies.items()}
    for own in samples.values():
        if "fifo" in samples:
            own["rise_other"] = own["awt_other"] - samples["fifo"]["awt_other"]
        if "optimum" in samples:
            own["gap_severe"] = own["awt_severe"] - samples["optimum"]["awt_severe"]
    return {
        planner: {name: _summary(values, groups) for name, values in own.items()}
        for planner, own in samples.items()
    }


def _measures(tally: Tally, counts: Floats) -> dict[str, Floats]:
    def total(by_episode: Floats | Ints) -> Floats:
        return counts @ np.add.reduceat(by_episode, np.arange(0, len(by_episode), GROUP))

    is_open = tally.target.any(axis=0)
    load, target = total(tally.load[:, is_open]), total(tally.target[:, is_open])
    with np.errstate(divide="ignore", invalid="ignore"):
        p, q = (each / each.sum(axis=1, keepdims=True) for each in (load, target))
        return {
            "kl": np.where(p > 0, p * np.log2(p / q), 0).sum(axis=1),
            "v_p": (np.abs(load - target) / target).mean(axis=1),
            **{name: np.divide(*total(parts).T) for name, parts in tally.means.items()},
        }


def _summary(samples: Floats, groups: int) -> Estimate:
    value, resamples = float(samples[0]), samples[1:][np.isfinite(samples[1:])]
    if not np.isfinite(value):
        return Estimate(None, None)
    if not resamples.size:
        return Estimate(value, None)
    # With few groups the bootstrap's spread is too small, and the normal's 1.96 is too.
    standard_error = resamples.std() * np.sqrt(groups / (groups - 1))
    return Estimate(value, float(stdtrit(groups - 1, 0.975) * standard_error))


def _fraction(total: Floats | Ints, count: Floats | Ints) -> Floats:
    return np.stack([total, count], axis=1, dtype=float)
