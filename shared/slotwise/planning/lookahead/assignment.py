"""Places in which a few cases are all in time, where only a close packing will do."""

from collections.abc import Collection, Mapping

import numpy as np

from slotwise.planning.lookahead.candidates import job_of
from slotwise.planning.lookahead.diary import Diary
from slotwise.planning.lookahead.prices import Prices
from slotwise.planning.lookahead.search.layout import Job
from slotwise.planning.lookahead.search.searcher import Searcher
from slotwise.planning.lookahead.turns import Claimant

# In days of its own wait: the cost of leaving a case out, and again if that would be a new harm.
_LEFT_OUT_DAYS = 100


def assign(
    diary: Diary, prices: Prices, limits: Mapping[Claimant, int], needed: Collection[Claimant]
) -> None:
    """Seat as many as may be by their limits, and `needed` above all."""

    def job(one: Claimant) -> Job:
        plain = job_of(prices, one.chain)
        plain.costs[limits[one] + 1 :] = np.inf
        dearest = plain.costs[np.isfinite(plain.costs)].max(initial=0)
        left_out = _LEFT_OUT_DAYS * plain.weight * (1 + (one in needed))
        return plain._replace(staying=float(dearest + left_out))

    searcher, columns = Searcher(prices.room, prices.objective), prices.column
    seats = searcher.seats(diary.sketch, list(map(job, limits)), new=len(limits))
    for one, seat in zip(limits, seats, strict=True):
        if seat and (places := diary.fit(one, columns[seat.block.block_id], seat.start_minute)):
            diary.put(one.chain, places)
