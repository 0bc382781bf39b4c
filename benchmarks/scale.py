"""How soon a health change is replanned on a long list, against solving that list afresh.

It starts a real `slotwise serve`, loads and books the list through the API, and then times single
events with `?wait=true`. Between them it times OR-Tools' min-cost flow on the same list.
"""

import argparse
import resource
import sys
import tempfile
import time
from collections.abc import Iterator, Sequence
from pathlib import Path
from random import Random
from statistics import median, quantiles
from typing import Any

import numpy as np
from ortools.graph.python.min_cost_flow import SimpleMinCostFlow

from benchmarks.records import column, figure, record
from slotwise.messages.hospital import PlanRequested
from tests.support.server import ServeProcess, block, case, day, event

BATCH = 1000
_WEIGHTS = np.array([0, 1, 3, 9])
_TARGET_DAYS = np.array([0, 365, 90, 30])
_OVERDUE_DAY = 3
_SOLVES = 5
_TIMES_FASTER = 5
_MOST_MEGABYTES = 1000


def peak_megabytes() -> float:
    """Of the largest server that has ended."""
    peak = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss
    return peak / (1e6 if sys.platform == "darwin" else 1e6 / 1024)


def send(waiting_list: Any, events: Sequence[object]) -> None:
    for start in range(0, len(events), BATCH):
        waiting_list.post(*events[start : start + BATCH])


def acceptances(waiting_list: Any) -> Iterator[Any]:
    url = f"{waiting_list.path}/schedule?limit=10000"
    while url:
        page = waiting_list.http.get(url).raise_for_status().json()
        for each in page["cases"]:
            if offer := each["offer"]:
                yield event("offer.accepted", case_id=each["case_id"], offer_id=offer["offer_id"])
        url = page["next"]


def _fresh_solve(urgency: Sequence[int], ready: Sequence[int], days: int, places: int) -> float:
    """Seconds in the solver alone: building its graph is not counted against it."""
    cases = len(urgency)
    day = np.arange(1, days + 2)
    late = np.maximum(0, day - _TARGET_DAYS[urgency, None])
    costs = _WEIGHTS[urgency, None] * day + _OVERDUE_DAY * late
    tails, heads = (day >= np.array(ready)[:, None]).nonzero()
    flow, sink = SimpleMinCostFlow(), cases + days + 1
    flow.add_arcs_with_capacity_and_unit_cost(
        tails, cases + heads, np.ones_like(tails), costs[tails, heads]
    )
    flow.add_arcs_with_capacity_and_unit_cost(
        cases + day - 1, np.full_like(day, sink), np.where(day > days, cases, places), day * 0
    )
    flow.set_nodes_supplies(np.append(np.arange(cases), sink), np.append(np.ones(cases), -cases))
    started = time.perf_counter()
    if flow.solve() != flow.OPTIMAL:
        raise RuntimeError("OR-Tools did not solve the list")
    return time.perf_counter() - started


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cases", type=int, default=10_000)
    parser.add_argument("--days", type=int, default=90)
    parser.add_argument("--changes", type=int, default=100)
    parser.add_argument("--load", type=float, default=0.98, help="cases ÷ places")
    args = parser.parse_args()
    if min(args.cases // 2, args.changes) < 2 * _SOLVES or args.days < 3 or args.load <= 0:
        parser.error("that is too small to measure")
    random, places = Random(0), round(args.cases / args.load / args.days)
    urgency = [random.randint(1, 3) for _ in range(args.cases)]
    ready = [random.choice([1, random.randint(1, args.days // 3)]) for _ in urgency]
    worsening = [number for number, level in enumerate(urgency) if level < 3]
    worsening = random.sample(worsening, min(args.changes, len(worsening)))

    ours, theirs = [], []
    with tempfile.TemporaryDirectory() as folder, ServeProcess(Path(folder, "data")) as server:
        server.http.timeout = 600
        waiting_list = server.new_list(planner="lookahead", horizon_days=args.days)
        started = time.perf_counter()
        send(
            waiting_list,
            [case(f"c{n}", level, earliest=day(ready[n])) for n, level in enumerate(urgency)]
            + [block(n, day(n), cases=places) for n in range(1, args.days + 1)],
        )
        send(waiting_list, list(acceptances(waiting_list)))
        # The planner has yet to see all those bookings, which is part of loading the list.
        waiting_list.given(event(PlanRequested.TYPE))
        print(f"Loaded, planned and booked in {time.perf_counter() - started:.0f} s.", flush=True)
        for index, number in enumerate(worsening):
            if index % (len(worsening) // _SOLVES) == 0:
                theirs.append(_fresh_solve(urgency, ready, args.days, places))
            urgency[number] = 3
            started = time.perf_counter()
            waiting_list.given(event("case.changed", case_id=f"c{number}", urgency=3))
            ours.append(time.perf_counter() - started)

    megabytes = peak_megabytes()
    p95 = quantiles(ours, n=20, method="inclusive")[-1]
    ratio = median(theirs) / p95
    print(f"{len(ours)} health changes: median {median(ours):.3f} s, p95 {p95:.3f} s.")
    print(f"A fresh min-cost flow: median {median(theirs):.3f} s, {ratio:.1f} times that p95.")
    print(f"The server's peak memory: {megabytes:.0f} MB.")
    figures = {
        "A health change, median, s": figure(median(ours), 2),
        "A health change, p95, s": figure(p95, 2),
        "A fresh solve, s": figure(median(theirs), 2),
        "Fresh solve ÷ p95": figure(ratio, 1),
        "Peak memory, MB": figure(megabytes),
    }
    record("scale", "make bench-scale", sys.argv[1:], change=column(figures))
    return ratio < _TIMES_FASTER or megabytes >= _MOST_MEGABYTES


if __name__ == "__main__":
    sys.exit(main())
