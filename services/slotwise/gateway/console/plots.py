"""The shapes of a plot of weekly ranges, in percentages of its width and height."""

import datetime as dt
from collections.abc import Iterable, Sequence
from math import ceil
from typing import NamedTuple

from slotwise.forecasting.answer import Week


class Plot(NamedTuple):
    # SVG's `points`.
    band: str
    middle: str
    # Labels, each with how far down or along it is.
    levels: list[tuple[int, float]]
    dates: list[tuple[dt.date, float]]


def scale(series: Iterable[Sequence[Week]], measure: str, lines: int) -> list[int]:
    """Round numbers from 0, in at most so many steps, that take in every range."""
    most = max(1, *(week.of(measure).p90 for weeks in series for week in weeks), 1)
    steps = (digit * 10**power for power in range(9) for digit in (1, 2, 5))
    step = next(each for each in steps if each * lines >= most)
    return [step * line for line in range(ceil(most / step) + 1)]


def plot(weeks: Sequence[Week], measure: str, levels: Sequence[int], dates: int) -> Plot:
    """With at most so many dates along it."""
    last, ranges = max(1, len(weeks) - 1), [week.of(measure) for week in weeks]

    def down(cases: int) -> float:
        return round(100 - 100 * cases / levels[-1], 1)

    def points(cases: Iterable[int]) -> list[str]:
        return [f"{100 * week / last:.1f},{down(each)}" for week, each in enumerate(cases)]

    low, high = points(each.p10 for each in ranges), points(each.p90 for each in ranges)
    named = range(0, len(weeks), ceil(last / (dates - 1)))
    return Plot(
        band=" ".join([*high, *reversed(low)]),
        middle=" ".join(points(each.p50 for each in ranges)),
        levels=[(level, down(level)) for level in levels],
        dates=[(weeks[week].date, round(100 * week / last, 1)) for week in named],
    )
