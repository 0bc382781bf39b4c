"""How soon a health change is replanned on a long list, against solving that list afresh.

It starts a real `slotwise serve`, loads and books the list through the API, and then times single
events with `?wait=true`. Between them it times OR-Tools' min-cost flow on the same list.
"""

import argparse
import datetime as dt
import os
import re
import resource
import secrets
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import count
from pathlib import Path
from random import Random
from statistics import median, quantiles
from typing import Any

import httpx
import numpy as np
from ortools.graph.python.min_cost_flow import SimpleMinCostFlow

from slotwise.domain.values import DAY
from slotwise.messages.hospital import PlanRequested

_TODAY = dt.date(2027, 1, 4)
_BATCH = 1000
_WEIGHTS = np.array([0, 1, 3, 9])
_TARGET_DAYS = np.array([0, 365, 90, 30])
_OVERDUE_DAY = 3
_SOLVES = 5
_TIMES_FASTER = 5
_MOST_MEGABYTES = 1000

Event = tuple[str, dict[str, Any]]


class _List:
    def __init__(self, http: httpx.Client) -> None:
        self.http = http
        self._ids = count()

    def send(self, events: Sequence[Event]) -> None:
        for start in range(0, len(events), _BATCH):
            batch = [
                {"id": str(next(self._ids)), "type": kind, "data": data}
                for kind, data in events[start : start + _BATCH]
            ]
            self.http.post("/v1/lists/scale/events?wait=true", json=batch).raise_for_status()

    def accept_offers(self) -> None:
        events: list[Event] = []
        url = "/v1/lists/scale/schedule?limit=10000"
        while url:
            page = self.http.get(url).raise_for_status().json()
            events += [
                ("offer.accepted", {"case_id": case["case_id"], "offer_id": offer["offer_id"]})
                for case in page["cases"]
                if (offer := case["offer"])
            ]
            url = page["next"]
        self.send(events)


@contextmanager
def _server() -> Iterator[httpx.Client]:
    token = secrets.token_urlsafe()
    others = {name: value for name, value in os.environ.items() if not name.startswith("SLOTWISE_")}
    with tempfile.TemporaryDirectory() as folder, (log := Path(folder, "log")).open("w") as errors:
        command = [sys.executable, "-m", "slotwise.cli.main", "serve", "--port", "0"]
        command += ["--data", f"{folder}/data", "--manual-clock", f"{_TODAY}T08:00:00Z"]
        server = subprocess.Popen(
            command, env=others | {"SLOTWISE_ADMIN_TOKEN": token}, stderr=errors
        )
        try:
            while not (found := re.search(r"serving at (\S+)\n", log.read_text())):
                if server.poll() is not None:
                    sys.exit(log.read_text())
                time.sleep(0.1)
            headers = {"Authorization": f"Bearer {token}"}
            with httpx.Client(
                base_url=found[1], headers=headers, timeout=600, trust_env=False
            ) as http:
                yield http
        finally:
            server.terminate()
            server.wait()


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
    dates = [str(_TODAY + day * DAY) for day in range(args.days + 1)]

    ours, theirs = [], []
    with _server() as http:
        settings = {"planner": "lookahead", "horizon_days": args.days}
        http.put("/v1/lists/scale", json=settings).raise_for_status()
        waiting_list, started = _List(http), time.perf_counter()
        waiting_list.send(
            [
                ("case.listed", {"case_id": f"c{n}", "urgency": level, "earliest": dates[ready[n]]})
                for n, level in enumerate(urgency)
            ]
            + [("block.set", {"block_id": d, "date": d, "cases": places}) for d in dates[1:]]
        )
        waiting_list.accept_offers()
        # The planner has yet to see all those bookings, which is part of loading the list.
        waiting_list.send([(PlanRequested.TYPE, {})])
        print(f"Loaded, planned and booked in {time.perf_counter() - started:.0f} s.", flush=True)
        for index, number in enumerate(worsening):
            if index % (len(worsening) // _SOLVES) == 0:
                theirs.append(_fresh_solve(urgency, ready, args.days, places))
            urgency[number] = 3
            started = time.perf_counter()
            waiting_list.send([("case.changed", {"case_id": f"c{number}", "urgency": 3})])
            ours.append(time.perf_counter() - started)

    peak = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss
    megabytes = peak / (1e6 if sys.platform == "darwin" else 1e6 / 1024)
    p95 = quantiles(ours, n=20, method="inclusive")[-1]
    ratio = median(theirs) / p95
    print(f"{len(ours)} health changes: median {median(ours):.3f} s, p95 {p95:.3f} s.")
    print(f"A fresh min-cost flow: median {median(theirs):.3f} s, {ratio:.1f} times that p95.")
    print(f"The server's peak memory: {megabytes:.0f} MB.")
    return ratio < _TIMES_FASTER or megabytes >= _MOST_MEGABYTES


if __name__ == "__main__":
    sys.exit(main())
