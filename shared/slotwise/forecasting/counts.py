"""Counts the cases of a simulated future on given days, and gives the range over many futures."""

import datetime as dt
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from slotwise.forecasting.answer import Range, Week
from slotwise.forecasting.future import Fates
from slotwise.forecasting.model import Numbers


def spells(fates: Fates) -> tuple[NDArray[np.intp], Numbers, Numbers, Numbers, Numbers]:
    """The case, urgency, due date, first day and end of each stretch at one urgency."""
    cases, worse = fates.cases, np.flatnonzero(fates.worsens < fates.leaves)
    return (
        np.concatenate([np.arange(len(cases)), worse]),
        np.concatenate([cases["urgency"], cases["urgency"][worse] + 1]),
        np.concatenate([cases["due"], fates.due_after[worse]]),
        np.concatenate([cases["joins"], fates.worsens[worse]]),
        np.concatenate([np.minimum(fates.leaves, fates.worsens), fates.leaves[worse]]),
    )


def count(
    fates: Fates, days: range, bands: Sequence[int], groups: Sequence[Numbers]
) -> NDArray[np.int32]:
    """By group, measure and day. The measures are waiting, overdue, and then each band.

    Groups 0 to 2 are the urgencies. Each of `groups` gives every owner a further one, from 3 up.
    """
    case, urgency, due, first, end = spells(fates)
    listed, owner, width = fates.cases["listed"][case], fates.cases["owner"][case], len(days) + 1
    rows = width * np.array([urgency - 1, *(each[owner] for each in groups)])
    size = width * (1 + max(each.max(initial=2) for each in groups))

    def changes(day: Numbers) -> Numbers:
        column = np.clip(-((days.start - day) // days.step), 0, len(days))
        return np.bincount((rows + column).ravel(), minlength=size)

    gone = changes(end)
    starts = [first, due + 1, *(listed + 7 * weeks + 1 for weeks in bands)]
    steps = np.array([changes(np.clip(start, first, end)) - gone for start in starts])
    counts = steps.reshape(len(starts), -1, width).cumsum(axis=2, dtype=np.int32)
    return counts[:, :, :-1].swapaxes(0, 1)


def weeks_of(counts: NDArray[np.integer], today: dt.date, bands: Sequence[int]) -> list[Week]:
    """From counts by future, measure and week."""
    deciles = np.quantile(counts, (0.1, 0.5, 0.9), axis=0, method="median_unbiased")
    weeks = []
    for week, measures in enumerate(deciles.round().astype(int).T.tolist()):
        waiting, overdue, *over = (Range(p10=low, p50=mid, p90=high) for low, mid, high in measures)
        weeks.append(
            Week(
                date=today + dt.timedelta(weeks=week),
                waiting=waiting,
                overdue=overdue,
                over_weeks=dict(zip(bands, over, strict=True)),
            )
        )
    return weeks
