"""The kernel under numba. Only games import this: the planner does without."""

from collections.abc import Callable
from hashlib import sha256
from inspect import getmembers, getsource, isfunction
from typing import Any

import numba
from numba.extending import register_jitable

from slotwise.marl.hospital import bidding, kernel, state

_KERNEL = bidding, kernel


def _entry() -> Callable[..., int]:
    # Numba's cache watches only this file, and the values that the function closes over.
    source = "".join(map(getsource, (*_KERNEL, state)))
    version = int(sha256(source.encode()).hexdigest()[:12], 16)

    def step(*arrays: Any) -> int:
        """The bidders of all games are shown one after another, with no rows between."""
        runs, cases, blocks, queues, bidders, ledgers, evenings, winners, seen, categories = arrays
        row = 0
        for game in range(len(runs)):
            run, own, sessions, seats = runs[game], cases[game], blocks[game], bidders[game]
            kernel.advance(
                run,
                own,
                sessions,
                queues[game],
                seats,
                ledgers[game],
                evenings[game],
                winners[game],
            )
            if run.bidders:
                kernel.show_bidders(run, own, sessions, seats, seen[row:], categories[row:])
                row += run.bidders
        return version

    return step


def _compile() -> Any:
    # Nothing is allocated, and counting references to the arrays would take most of the time.
    options: dict[str, Any] = {"_nrt": False, "error_model": "numpy", "no_cfunc_wrapper": True}
    for module in _KERNEL:
        for _, function in getmembers(module, isfunction):
            if function.__module__ == module.__name__:
                register_jitable(**options)(function)
    try:
        return numba.njit(cache=True, **options)(_entry())
    except RuntimeError:
        # No folder can be written, so each process compiles it.
        return numba.njit(**options)(_entry())


step = _compile()
