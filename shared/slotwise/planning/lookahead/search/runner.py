"""Runs the kernel: as it is, or compiled once that pays."""

from dataclasses import astuple
from importlib import import_module
from typing import get_args, get_type_hints

import numpy as np

from slotwise.planning.lookahead.search.kernel import annealing
from slotwise.planning.lookahead.search.kernel.state import Job, Run, State
from slotwise.planning.lookahead.search.records import Records, dtype_of, records

_COMPILED = "slotwise.planning.lookahead.search.compiled"
# Python takes about as long over this many steps as numba takes to start.
_STEPS_WORTH_COMPILING = 1_000_000
_KINDS = [(*get_args(hint), hint)[0] for hint in get_type_hints(State).values()]
# It decides only the speed, so threads may race for it.
_steps_taken = 0


def interpreted(arrays: list[Records]) -> Records:
    """Takes the fields of a `State` as arrays, and gives its jobs as they end."""
    (run,), *lists = [
        array.tolist() if kind is int else [kind(*values) for values in array.tolist()]
        for kind, array in zip(_KINDS, arrays, strict=True)
    ]
    annealing.solve(solved := State(run, *lists))
    return np.array([astuple(job) for job in solved.jobs], dtype_of(Job))


def compiled(arrays: list[Records]) -> Records:
    import_module(_COMPILED).solve(*arrays)
    return arrays[State._fields.index("jobs")]


def warm() -> None:
    """Compile the kernel now, unless numba's cache on disk has it."""
    compiled([records(kind, int(kind is Run)) for kind in _KINDS])


def solve(arrays: list[Records], steps: int) -> Records:
    """A process stays with Python until it has spent there what numba's start costs."""
    global _steps_taken
    _steps_taken += steps
    return (compiled if _steps_taken > _STEPS_WORTH_COMPILING else interpreted)(arrays)
