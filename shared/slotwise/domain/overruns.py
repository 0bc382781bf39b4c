"""When a block's list will finish, as lengths are uncertain."""

from collections.abc import Iterable
from functools import lru_cache
from math import sqrt
from statistics import NormalDist

from slotwise.domain.estimates import Length

_NORMAL = NormalDist()


@lru_cache(maxsize=64)
def _deviations(risk: float) -> float:
    """A risk above a half counts as a half: no list is planned that is expected to overrun."""
    return -_NORMAL.inv_cdf(min(risk, 0.5))


class Finish:
    """In minutes after the block opens. Lengths are independent, and their sum is taken as normal.

    The cases run one after another from the opening. Where a gap is planned, the rest of the list
    from a booked start may end later than that, and then it decides.
    """

    def __init__(self, seats: Iterable[tuple[int | None, Length]], turnover: int) -> None:
        # The mean and the standard deviation of each way to count.
        self._runs: list[tuple[int, float]] = []
        mean, variance = -turnover, 0
        for start, length in sorted(seats, key=lambda seat: seat[0] or 0, reverse=True):
            mean += length.mean + turnover
            variance += length.sd**2
            self._runs.append(((start or 0) + mean, sqrt(variance)))
        self._runs.append((mean, sqrt(variance)))

    @property
    def expected(self) -> int:
        return max(mean for mean, _ in self._runs)

    def latest(self, risk: float) -> float:
        """What it passes with no more than this chance."""
        deviations = _deviations(risk)
        return max([mean + deviations * sd for mean, sd in self._runs])

    def chance_after(self, minutes: int) -> float:
        return max(
            _NORMAL.cdf((mean - minutes) / sd) if sd else float(mean > minutes)
            for mean, sd in self._runs
        )
