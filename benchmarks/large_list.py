"""A hospital's whole list in minutes, through the API, against the first release in the same run.

Each `slotwise serve` loads the same list, while a tiny list beside it is sent one case after
another. New urgent cases and patients' answers are then timed one at a time with `?wait=true`.
"""

import argparse
import sys
import tempfile
import threading
import time
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass, field
from itertools import count
from pathlib import Path
from random import Random
from statistics import mean, quantiles
from typing import Any

import psutil

from benchmarks.records import Cell, figure, record
from benchmarks.scale import BATCH, acceptances, send
from tests.support.server import ServeProcess, block, case, day, event

_HORIZON_DAYS = 84
_CASES_A_SURGEON = 125
_FEW_CASES = 1000
_IDLE_SECONDS = 0.3
_OTHER_LIST_PAUSE_SECONDS = 0.25
_LOAD_TIMES_FASTER, _CHANGE_TIMES_FASTER, _MOST_GROWTH = 4, 15, 3
# The targets were set against the release with this planner, whichever one is measured now.
_TARGETS_PLANNER = "lookahead"
_MOST_WAIT_SECONDS, _MOST_MEGABYTES = 1, 700


class Hospital:
    """Each surgeon has two blocks a week, and a little more work than the horizon holds."""

    def __init__(self, cases: int, args: argparse.Namespace) -> None:
        self._cases, self._args, self._random = cases, args, Random(0)
        self._surgeons = max(1, cases // _CASES_A_SURGEON)

    def opening(self) -> list[object]:
        cases = [
            self.case(f"c{n}", self._random.choice([1, 1, 1, 2, 2, 3]), self._random.randrange(60))
            for n in range(self._cases)
        ]
        return [*self._blocks(), *cases]

    def _blocks(self) -> Iterator[object]:
        for offset in range(1, _HORIZON_DAYS + 1):
            working = [n for n in range(self._surgeons) if offset % 7 in (n % 5, (n + 2) % 5)]
            for room, surgeon in enumerate(working):
                times = {"start": "08:00", "minutes": 480}
                if self._args.shared_rooms:
                    times = {"start": ("06:00", "14:00")[room % 2], "minutes": 480}
                    room //= 2
                name = f"s{surgeon}"
                yield block(offset, f"{name}-{offset}", room=f"r{room}", surgeon=name, **times)

    def case(self, case_id: str, urgency: int, waited_days: int = 0) -> object:
        return case(
            case_id,
            urgency,
            minutes=self._random.randrange(30, 181, 5),
            surgeon=f"s{self._random.randrange(self._surgeons)}",
            listed=day(-waited_days),
            **({"patient": f"p-{case_id}"} if self._args.patients else {}),
        )


@dataclass
class Run:
    load_seconds: float = 0
    load_cpu_seconds: float = 0
    other_waits: list[float] = field(default_factory=list)
    arrivals: list[float] = field(default_factory=list)
    answers: list[float] = field(default_factory=list)
    change_cpu_seconds: float = 0
    placed: int = 0
    megabytes: float = 0

    def figures(self) -> dict[str, tuple[float, int]]:
        """Each with its decimal places."""
        return {
            "Cases offered a date at first": (self.placed, 0),
            "Loading and the first plan, s": (self.load_seconds, 1),
            "Loading and the first plan, CPU s": (self.load_cpu_seconds, 1),
            "A new urgent case, p95, ms": (1000 * _p95(self.arrivals), 0),
            "An answer, p95, ms": (1000 * _p95(self.answers), 0),
            "A change, mean, ms": (1000 * mean(self.arrivals + self.answers), 0),
            "A change, mean, CPU ms": (1000 * self.change_cpu_seconds, 0),
            "Another list's longest wait, s": (max(self.other_waits), 2),
            "Peak memory, MB": (self.megabytes, 0),
        }


def _p95(seconds: Sequence[float]) -> float:
    return quantiles(seconds, n=20, method="inclusive")[-1]


def _timed(waiting_list: Any, change: object) -> float:
    started = time.perf_counter()
    waiting_list.given(change)
    return time.perf_counter() - started


def cpu_once_idle(process: psutil.Process) -> float:
    """Explanations and the audit trail are written after the answer, and count too."""
    before = -1.0
    while (used := sum(process.cpu_times()[:2])) - before > _IDLE_SECONDS / 10:
        before = used
        time.sleep(_IDLE_SECONDS)
    return used


@contextmanager
def _beside(tiny: Any, process: psutil.Process, run: Run) -> Iterator[None]:
    """Times a case at a time on another list, and watches the memory."""
    stop = threading.Event()

    def keep_sending() -> None:
        for number in count():
            run.other_waits.append(_timed(tiny, case(f"t{number}")))
            if stop.wait(_OTHER_LIST_PAUSE_SECONDS):
                return

    def watch_memory() -> None:
        while not stop.wait(0.05):
            run.megabytes = max(run.megabytes, process.memory_info().rss / 1e6)

    with ThreadPoolExecutor() as pool:
        jobs = [pool.submit(keep_sending), pool.submit(watch_memory)]
        try:
            yield
        finally:
            stop.set()
    for job in jobs:
        job.result()


def measure(command: list[str] | None, cases: int, changes: int, args: argparse.Namespace) -> Run:
    hospital, run = Hospital(cases, args), Run()
    opening = hospital.opening()
    with (
        tempfile.TemporaryDirectory() as folder,
        ServeProcess(Path(folder, "data"), command=command, cwd=folder) as server,
    ):
        process = psutil.Process(server.process.pid)
        tiny = server.new_list(planner=args.planner)
        tiny.given(*(block(offset, cases=10) for offset in range(1, 29)), case("first"))
        large = server.new_list(planner=args.planner, horizon_days=_HORIZON_DAYS)

        cpu, started = cpu_once_idle(process), time.perf_counter()
        with _beside(tiny, process, run):
            if args.unawaited:
                for start in range(0, len(opening), BATCH):
                    batch = opening[start : start + BATCH]
                    server.http.post(f"{large.path}/events", json=batch).raise_for_status()
            send(large, [event("plan.requested")] if args.unawaited else opening)
            run.load_seconds = time.perf_counter() - started
        run.load_cpu_seconds = cpu_once_idle(process) - cpu

        offers = list(acceptances(large))
        Random(1).shuffle(offers)
        run.placed, answers = len(offers), offers[:changes]
        if args.accepted:
            send(large, [*offers[changes:], event("plan.requested")])
            # The gateway has yet to read all those bookings, which is part of loading the list.
            large.case("c0")
        cpu = cpu_once_idle(process)
        for number, answer in enumerate(answers):
            run.arrivals.append(_timed(large, hospital.case(f"u{number}", 3)))
            # The offer may have been replaced since the list was read.
            if large.case(case_id := answer["data"]["case_id"])["offer"]:
                verb = "declined" if number % 3 == 2 else "accepted"
                run.answers.append(_timed(large, large.answer(case_id, verb)))
        run.change_cpu_seconds = (cpu_once_idle(process) - cpu) / len(run.arrivals + run.answers)
        run.megabytes = max(run.megabytes, process.memory_info().rss / 1e6)
    print(f"{'b6e42a5' if command else 'Now'}, {cases:,} cases:", flush=True)
    for name, (value, places) in run.figures().items():
        print(f"  {name}: {value:,.{places}f}", flush=True)
    return run


def _misses(now: Run, few: Run, release: Run) -> Iterator[str]:
    if release.load_seconds < _LOAD_TIMES_FASTER * now.load_seconds:
        yield f"loading is not {_LOAD_TIMES_FASTER} times faster"
    # An acceptance that needed no plan was quick already, so the changes are judged together.
    before, after = (_p95(run.arrivals + run.answers) for run in (release, now))
    if before < _CHANGE_TIMES_FASTER * after:
        yield f"a change is not {_CHANGE_TIMES_FASTER} times faster at p95"
    if mean(now.arrivals + now.answers) > _MOST_GROWTH * mean(few.arrivals + few.answers):
        yield f"a change costs over {_MOST_GROWTH} times what it does among {_FEW_CASES:,} cases"
    if max(now.other_waits) > _MOST_WAIT_SECONDS:
        yield f"another list waited more than {_MOST_WAIT_SECONDS} s"
    if now.megabytes >= _MOST_MEGABYTES:
        yield f"the memory is not under {_MOST_MEGABYTES} MB"


def _table(now: Run, few: Run, release: Run) -> dict[str, dict[str, Cell]]:
    return {
        name: {
            "b6e42a5": figure(*release.figures()[name]),
            "Now": figure(value, places),
            "b6e42a5 ÷ now": figure(release.figures()[name][0] / value, 1),
            f"Now, {_FEW_CASES:,} cases": figure(*few.figures()[name]),
        }
        for name, (value, places) in now.figures().items()
    }


def arguments() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--release", type=Path, help="a virtual environment that has b6e42a5")
    parser.add_argument("--cases", type=int, default=10_000)
    parser.add_argument("--changes", type=int, default=60, help="the release gets a sixth of them")
    parser.add_argument("--planner", default="lookahead", choices=["lookahead", "fifo", "mappo"])
    parser.add_argument("--patients", action="store_true", help="each case has a patient's key")
    parser.add_argument("--shared-rooms", action="store_true", help="two surgeons a room each day")
    parser.add_argument("--accepted", action="store_true", help="offers are accepted after loading")
    parser.add_argument("--unawaited", action="store_true", help="batches are sent without waiting")
    return parser


def main() -> int:
    parser = arguments()
    args = parser.parse_args()
    if args.cases < _FEW_CASES or args.changes < 18:
        parser.error("that is too small to measure")
    now = measure(None, args.cases, args.changes, args)
    few = measure(None, _FEW_CASES, args.changes, args)
    if not args.release:
        return 0
    command = [str(args.release.absolute() / "bin" / "slotwise")]
    release = measure(command, args.cases, args.changes // 6, args)
    table = _table(now, few, release)
    if args.planner != _TARGETS_PLANNER:
        usual = argparse.Namespace(**vars(args) | {"planner": _TARGETS_PLANNER})
        release = measure(command, args.cases, args.changes // 6, usual)
        for name, row in _table(now, few, release).items():
            table[name][f"b6e42a5, `{_TARGETS_PLANNER}`"] = row["b6e42a5"]
            table[name]["That ÷ now"] = row["b6e42a5 ÷ now"]
    options = [
        f"--{name.replace('_', '-')}" + ("" if value is True else f" {value}")
        for name, value in vars(args).items()
        if name != "release" and value != parser.get_default(name)
    ]
    title = "agents_large_list" if args.planner == "mappo" else "large_list"
    given = [f'OPTIONS="{" ".join(options)}"'] if options else []
    record(title, "make bench-large", given, path=table)
    for miss in (misses := list(_misses(now, few, release))):
        print(f"Missed: {miss}.", file=sys.stderr)
    return bool(misses)


if __name__ == "__main__":
    sys.exit(main())
