"""Blocks in which a few cases are all in time, where only a close packing will do."""

from collections import defaultdict
from collections.abc import Collection, Mapping

import numpy as np

from slotwise.planning.lookahead.diary import Diary
from slotwise.planning.lookahead.turns import Claimant
from slotwise.planning.room import NO_POOL

# The work limit. It is not one of time, so that the result is always the same.
_MOST_CHOICES = 2000
_MOST_NODES = 100


def assign(
    diary: Diary, limits: Mapping[Claimant, int], needed: Collection[Claimant]
) -> dict[Claimant, int]:
    """A column by its limit for all of `needed`, and for as many others as may be.

    Only quotas are looked at, so start times may yet rule one out. Empty if none was found.
    """
    choices = [
        (one, column)
        for one, limit in limits.items()
        for column in diary.columns_for(one, any_room=True, before=limit + 1).tolist()
    ]
    if not 0 < len(choices) <= _MOST_CHOICES:
        return {}
    # Slow to load, and most lists never need it.
    from scipy.optimize import LinearConstraint, milp

    takes: dict[int, dict[int, int]] = defaultdict(lambda: defaultdict(int))
    for index, (one, column) in enumerate(choices):
        for entry in one.chain:
            row = np.searchsorted(diary.room.match(entry.case).columns, column)
            for _, amount, pools in diary.room.claims(entry.case):
                for pool in pools[row].tolist() if row < len(pools) else ():
                    takes[pool][index] += amount
    takes.pop(NO_POOL, None)
    amounts = [[taken.get(index, 0) for index in range(len(choices))] for taken in takes.values()]
    free = diary.sketch.free.of(np.array(list(takes), np.intp))
    own = [[one is other for other, _ in choices] for one in limits]
    found = milp(
        [-one.weight * (one not in needed) for one, _ in choices],
        integrality=np.ones(len(choices)),
        constraints=[
            LinearConstraint(np.reshape(amounts, (-1, len(choices))), ub=np.maximum(free, 0)),
            LinearConstraint(np.array(own, float), [one in needed for one in limits], 1),
        ],
        options={"node_limit": _MOST_NODES},
    )
    if found.x is None:
        return {}
    return dict(choice for choice, share in zip(choices, found.x, strict=True) if share > 1 / 2)
