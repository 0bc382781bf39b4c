"""Runs trials on several cores, and tells how far they have got."""

from collections.abc import Callable, Sequence
from concurrent.futures import FIRST_EXCEPTION, ProcessPoolExecutor, wait
from functools import partial
from itertools import count
from multiprocessing import get_context
from multiprocessing.sharedctypes import Synchronized
from typing import TypeVar

T = TypeVar("T")
R = TypeVar("R")

_SHOW_EVERY_SECONDS = 0.25
_listeners: list[Callable[[], object]] = []


def step() -> None:
    """A trial calls this for each unit of its work."""
    for listener in _listeners:
        listener()


def run_all(
    run: Callable[[T], R], trials: Sequence[T], jobs: int, show: Callable[[int], object]
) -> list[R]:
    """In order. `show` is told from time to time how many steps have been taken."""
    if jobs == 1:
        taken = count(1)
        _listeners.append(lambda: show(next(taken)))
        try:
            return [run(trial) for trial in trials]
        finally:
            _listeners.pop()
    # Forking would copy the progress bar's thread in whatever state it is.
    context = get_context("spawn")
    steps = context.Value("i", 0)
    pool = ProcessPoolExecutor(min(jobs, len(trials)), context, _count_in, (steps,))
    try:
        pending = set(futures := [pool.submit(run, trial) for trial in trials])
        while pending:
            done, pending = wait(pending, _SHOW_EVERY_SECONDS, FIRST_EXCEPTION)
            for future in done:
                future.result()
            show(steps.value)
        return [future.result() for future in futures]
    finally:
        pool.shutdown(cancel_futures=True)


def _count_in(steps: "Synchronized[int]") -> None:
    _listeners.append(partial(_add_one, steps))


def _add_one(steps: "Synchronized[int]") -> None:
    with steps.get_lock():
        steps.value += 1
