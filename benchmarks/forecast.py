"""Holds the forecast against what then happens in simulated hospitals: `make bench-forecast`."""

import argparse
import datetime as dt
import sys
import time
from collections.abc import Sequence
from statistics import fmean
from typing import NamedTuple

from benchmarks.records import Cell, column, figure, record
from slotwise.forecasting.answer import Forecast, Week
from slotwise.forecasting.forecast import work_out
from slotwise.forecasting.question import Question
from slotwise.forecasting.records import Records
from slotwise.forecasting.study import study
from slotwise.lab.desk import MemoryDesk
from slotwise.lab.hospital.world import Hospital, Shape
from slotwise.lab.simulation import Simulation
from slotwise.planning.planner import create_planner
from slotwise.runtime.interpreter import tune

_LOADS = (0.6, 0.8, 1.0, 1.2)
_ASKED_ON = (0, 28, 56)
_AHEAD_DAYS = 63
# The forecast's constants were fitted on lower seeds.
_FIRST_SEED = 101


class _Trial(NamedTuple):
    load: float
    asked_on: int
    then: int
    said: Week
    waiting: int
    overdue: int


def _open(world: Hospital) -> tuple[MemoryDesk, Simulation]:
    desk = MemoryDesk(world, create_planner("lookahead"))
    return desk, Simulation(world, desk)


def _forecast(desk: MemoryDesk, until: dt.date | None) -> Forecast:
    return work_out(study(Records.of(desk.rehearsal.horizon), Question(until=until)))


def _trials(seed: int, load: float) -> list[_Trial]:
    world = Hospital(seed, Shape(load=load, days=max(_ASKED_ON) + _AHEAD_DAYS + 1))
    (desk, simulation), forecasts, trials = _open(world), {}, []
    for day, today in enumerate(world.days()):
        simulation.day(today)
        if day in _ASKED_ON:
            forecasts[day] = _forecast(desk, today + dt.timedelta(days=_AHEAD_DAYS)).weeks
        if weeks := forecasts.get(asked_on := day - _AHEAD_DAYS):
            waiting = len(simulation.entries)
            overdue = sum(entry.due < today for entry in simulation.entries.values())
            trials.append(_Trial(load, asked_on, weeks[0].waiting.p50, weeks[-1], waiting, overdue))
    return trials


def _scores(trials: Sequence[_Trial]) -> dict[str, Cell]:
    errors = [abs(t.said.waiting.p50 / t.waiting - 1) for t in trials]
    shares = {
        "Within 10%, %": [error <= 0.1 for error in errors],
        "In the 80% range, %": [
            t.said.waiting.p10 <= t.waiting <= t.said.waiting.p90 for t in trials
        ],
        "Overdue in theirs, %": [
            t.said.overdue.p10 <= t.overdue <= t.said.overdue.p90 for t in trials
        ],
    }
    return {
        "Forecasts": len(trials),
        "Mean error, %": figure(100 * fmean(errors), 1),
        "Of “no change”, %": figure(100 * fmean(abs(t.then / t.waiting - 1) for t in trials), 1),
        **{name: figure(100 * fmean(held)) for name, held in shares.items()},
    }


def _speed() -> dict[str, Cell]:
    world = Hospital(_FIRST_SEED, Shape(surgeons=18))
    (desk, simulation), started = _open(world), time.process_time()
    for today in world.days()[:14]:
        simulation.day(today)
    lived = time.process_time()
    futures = _forecast(desk, None).futures
    seconds = time.process_time() - lived
    return {
        "Open cases": len(simulation.entries),
        "Futures of 26 weeks": futures,
        "CPU seconds": figure(seconds, 1),
        "÷ two weeks through the real handlers": figure(seconds / (lived - started), 2),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--hospitals", type=int, default=28)
    tune()
    trials = []
    for number in range(parser.parse_args().hospitals):
        trials += (own := _trials(_FIRST_SEED + number, _LOADS[number % len(_LOADS)]))
        said = (f"{t.waiting} ({t.said.waiting.p10} to {t.said.waiting.p90})" for t in own)
        print(f"load {own[0].load}: {', '.join(said)}", flush=True)
    rows = {"All": trials}
    rows |= {f"Asked on day {day}": [t for t in trials if t.asked_on == day] for day in _ASKED_ON}
    rows |= {f"Load {load}": [t for t in trials if t.load == load] for load in _LOADS}
    accuracy = {name: _scores(own) for name, own in rows.items() if own}
    record(
        "forecast", "make bench-forecast", sys.argv[1:], accuracy=accuracy, speed=column(_speed())
    )


if __name__ == "__main__":
    main()
