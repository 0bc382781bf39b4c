"""Learns how much theatre time a list leaves unused, by living through its last weeks again."""

from dataclasses import replace

import numpy as np

from slotwise.forecasting.future import live
from slotwise.forecasting.model import NEVER, Model, Past

_TRIED = (0.0, 0.1, 0.25, 0.6, 1.0)
_FUTURES = 4
_SHARES = np.linspace(0, 1, 201)
# The chance that a list is nothing like the usual ones, as when nobody answers its offers.
_UNUSUAL = 0.02
# Of the number treated, in square roots of that number: few of a short queue are left to chance.
_DEVIATION = 0.4
# What it will be differs a little from what it was.
_DRIFT = 0.012


def with_waste(model: Model, share: float, deviation: float = 0) -> Model:
    return replace(model, habits=replace(model.habits, waste=(share, deviation)))


def learn(past: Past) -> tuple[float, float]:
    """Its mean and deviation. Where there was no queue any share fits, so the usual stands."""
    model, minutes = past.model, past.model.cases["minutes"]
    sizes = np.where(minutes, minutes + model.turnover, minutes.mean() or 1)
    sizes = sizes / sizes.mean()

    def treated(share: float) -> float:
        futures = (live(with_waste(model, share), number, None) for number in range(_FUTURES))
        return sum(float(sizes[each.operated < NEVER].sum()) for each in futures) / _FUTURES

    expected = np.interp(_SHARES, _TRIED, [treated(share) for share in _TRIED])
    really = sizes[past.treated].sum()
    misfit = ((expected - really) / (1 + _DEVIATION * np.sqrt(max(expected[0], really)))) ** 2
    usual, deviation = model.habits.waste
    prior = np.exp(-(((_SHARES - usual) / deviation) ** 2) / 2)
    belief = (prior / prior.sum() + _UNUSUAL / len(_SHARES)) * np.exp((misfit.min() - misfit) / 2)
    mean = float(np.average(_SHARES, weights=belief))
    return mean, float(np.sqrt(np.average((_SHARES - mean) ** 2, weights=belief) + _DRIFT**2))
