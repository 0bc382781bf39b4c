"""A ridge regression that learns how far to shrink each factor, and is little moved by outliers."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from scipy.sparse.linalg import splu

Floats = NDArray[np.float64]
Indexes = NDArray[np.intp]

_ROUNDS = 5
_PROBES = 16
_FOLDS = 6
# An error counts in full up to this many mean errors, which puts the fit near the median.
_HUBER = 1.0
# Keeps the weights finite where operations took exactly the same time.
_LEAST_ERROR = 0.01


@dataclass
class Design:
    """Columns that share rows with few others must come first, or solving is slow."""

    matrix: sparse.csr_array
    # By column, the number of its factor.
    factors: Indexes
    # By factor: its penalty to begin with, and whether that is kept.
    penalties: Floats
    is_fixed: NDArray[np.bool_]


@dataclass
class Solution:
    effects: Floats
    penalties: Floats
    weights: Floats


def _normal_equations(matrix: Any, weights: Floats, target: Floats) -> tuple[Any, Floats]:
    weighted = matrix.T @ sparse.diags_array(weights)
    return weighted @ matrix, weighted @ target


def _factorise(gram: Any, penalties: Floats) -> Any:
    # It is positive definite, so no pivoting need spoil the order that keeps it sparse.
    whole = (gram + sparse.diags_array(penalties)).tocsc()
    return splu(whole, "NATURAL", diag_pivot_thresh=0, options={"SymmetricMode": True})


def solve(design: Design, target: Floats, *, robust: bool) -> Solution:
    """Each penalty is found by empirical Bayes, with MacKay's update."""
    matrix, factors, count = design.matrix, design.factors, len(design.penalties)
    penalties, weights = design.penalties, np.ones(len(target))
    probes = np.random.default_rng(0).choice([-1.0, 1.0], (len(factors), _PROBES))
    gram, moments = _normal_equations(matrix, weights, target)
    for _ in range(_ROUNDS):
        solver = _factorise(gram, penalties[factors])
        effects = solver.solve(moments)
        errors = np.abs(target - matrix @ effects)
        # How many of each factor's terms the data decide, by Hutchinson's estimate of a trace.
        inverse = (probes * solver.solve(probes)).mean(axis=1)
        decided = np.bincount(factors, 1 - penalties[factors] * inverse, count).clip(0)
        typical = max(errors.mean(), _LEAST_ERROR)
        noise = np.pi / 2 * typical**2 * len(target) / max(len(target) - decided.sum(), 1)
        # The first penalty counts as one more term, so that no factor is ever ruled out.
        squares = np.bincount(factors, effects**2, count) + noise / design.penalties
        penalties = np.where(design.is_fixed, penalties, noise * (decided + 1) / squares)
        if robust:
            weights = _HUBER * typical / np.maximum(errors, _HUBER * typical)
            weights /= weights.mean()
            gram, moments = _normal_equations(matrix, weights, target)
    return Solution(_factorise(gram, penalties[factors]).solve(moments), penalties, weights)


def held_out_errors(design: Design, target: Floats, solution: Solution) -> Floats:
    """Each row's error under a fit to the other folds."""
    matrix, weights = design.matrix, solution.weights
    gram, moments = _normal_equations(matrix, weights, target)
    errors = np.empty(len(target))
    for fold in np.array_split(np.random.default_rng(0).permutation(len(target)), _FOLDS):
        own_gram, own_moments = _normal_equations(matrix[fold], weights[fold], target[fold])
        solver = _factorise(gram - own_gram, solution.penalties[design.factors])
        errors[fold] = target[fold] - matrix[fold] @ solver.solve(moments - own_moments)
    return errors
