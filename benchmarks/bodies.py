"""What the worst body within each limit costs `slotwise serve`, with 1 GB of memory. Linux only."""

import argparse
import re
import signal
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import psutil

from benchmarks.records import Cell, figure, record
from benchmarks.worst_bodies import ANY_JSON, KINDS, Kind, encoded
from tests.support.server import ServeProcess, block, case

MEMORY_BYTES = 2**30
_LIST = "/v1/lists/{list_id}"
_OTHERS = "Every other route"


class Cost(NamedTuple):
    seconds: float
    megabytes: float
    answer: str


class _Server:
    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._start()

    def _start(self) -> None:
        self.api = ServeProcess(Path(tempfile.mkdtemp(dir=self._folder), "data"))
        self.process = psutil.Process(self.api.process.pid)
        self.process.rlimit(psutil.RLIMIT_DATA, (MEMORY_BYTES, MEMORY_BYTES))

    def _seconds(self) -> float:
        """The process's own clock, which is finer than its ticks. See clock_getcpuclockid(3)."""
        return time.clock_gettime(~self.process.pid << 3 | 2)

    def _comes_to_rest(self) -> bool:
        began = self._seconds()
        while (before := self._seconds()) - began < 1:
            time.sleep(0.2)
            if self._seconds() - before < 0.005:
                return True
        return False

    def cost(self, route: str, body: bytes, *, is_file: bool = False) -> Cost:
        """No body stands for the list's own backup."""
        ward = self.api.new_list()
        ward.given(block(3), case("known"))
        method, path = route.split()
        path = re.sub(r"\{.*?\}", "known", path.replace(_LIST, ward.path))
        if not body:
            body = ward.http.get(f"{ward.path}/backup").content
        files = {"cases": body} if is_file else None
        self._comes_to_rest()
        own = Path(f"/proc/{self.process.pid}")
        (own / "clear_refs").write_text("5")
        before = self._seconds()
        response = ward.http.request(method, path, content=None if is_file else body, files=files)
        seconds = self._seconds() - before
        peak = int((own / "status").read_text().partition("VmHWM:")[2].split()[0])
        # What one body leaves behind, in work or in memory, must not count against the next.
        if not self._comes_to_rest() or self.process.memory_info().rss > MEMORY_BYTES / 3:
            self.process.kill()
            self._start()
        return Cost(seconds, peak / 1024, str(response.status_code))

    def other_routes(self) -> Iterator[str]:
        for path, methods in self.api.http.get("/openapi.json").json()["paths"].items():
            for method, operation in methods.items():
                if "application/json" in operation.get("requestBody", {}).get("content", ()):
                    yield f"{method.upper()} {path}"


def _row(ordinary: Cost, costs: dict[str, Cost]) -> dict[str, Cell]:
    name, worst = max(costs.items(), key=lambda each: each[1].seconds)
    peak = max(cost.megabytes for cost in costs.values())
    return {
        "The slowest": name,
        "Its answer": worst.answer,
        "CPU seconds": figure(worst.seconds, 2),
        "÷ ordinary": figure(worst.seconds / ordinary.seconds),
        "Peak memory, MB": figure(peak),
        "Peak ÷ ordinary": figure(peak / ordinary.megabytes, 1),
    }


def _measure(server: _Server, title: str, kind: Kind, routes: list[str]) -> dict[str, Cell]:
    own = kind.route.replace(" ", f" {_LIST}")
    # The first loads whatever the route needs.
    _, ordinary = (server.cost(own, encoded(kind.ordinary()), is_file=kind.is_file) for _ in "12")
    print(f"{title}: {ordinary.seconds:.3f} s for an ordinary body, answered {ordinary.answer}")
    costs = {}
    for name, make in kind.worst.items():
        body = encoded(make())
        for route in routes or [own]:
            label = f"{name}, to `{route.replace(_LIST, '…')}`" if routes else name
            costs[label] = cost = server.cost(route, body, is_file=kind.is_file)
            print(f"  {cost.seconds:5.2f} s {cost.megabytes:5.0f} MB  {cost.answer}  {label}")
    return _row(ordinary, costs)


def main() -> None:
    kinds = KINDS | {_OTHERS: Kind("PATCH ", lambda: {"offer_hours": 24}, ANY_JSON)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=kinds, default=list(kinds))
    rows = {}
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with tempfile.TemporaryDirectory() as folder:
        server = _Server(Path(folder))
        try:
            for title in parser.parse_args().only:
                routes = list(server.other_routes()) if title == _OTHERS else []
                rows[title] = _measure(server, title, kinds[title], routes)
        finally:
            server.process.kill()
    record("bodies", "make bench-bodies", sys.argv[1:], worst=rows)


if __name__ == "__main__":
    main()
