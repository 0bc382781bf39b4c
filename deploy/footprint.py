"""Measure what a list and a case cost to keep, on a local stack in real time: `make footprint`.

`slotwise bench` measures events. With many lists, keeping them costs more than their events do.
"""

import datetime as dt
import secrets
import tempfile
import time
import uuid
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path
from typing import Any, NamedTuple, cast

import httpx
import psutil
import redis
from rich.console import Console
from rich.table import Table

from benchmarks.records import column, figure, record
from deploy.local.stack import Services, servers, settings_for

IDLE_LISTS, FULL_LISTS, CASES, DAYS = 200, 8, 500, 25
IDLE_SECONDS, SCRAPE_SECONDS = 60, 30
_SCRAPES = 8


class Usage(NamedTuple):
    """Each by process. Kafka's bytes are those of its log, and the others' are memory."""

    cpu_seconds: dict[str, float]
    size: dict[str, float]

    def minus(self, earlier: "Usage") -> "Usage":
        pairs = zip(self, earlier, strict=True)
        return Usage(*({name: now[name] - then[name] for name in now} for now, then in pairs))


class Site:
    def __init__(self, services: Services, pids: dict[str, int], store: redis.Redis) -> None:
        self._services, self._pids, self._store = services, pids, store
        token = {"Authorization": f"Bearer {services.settings['SLOTWISE_ADMIN_TOKEN']}"}
        url = f"{services['gateway'].url}/v1/lists"
        self.http = httpx.Client(base_url=url, headers=token, timeout=600, trust_env=False)

    def usage(self) -> Usage:
        processes = {name: psutil.Process(pid) for name, pid in self._pids.items()}
        size = {name: float(each.memory_info().rss) for name, each in processes.items()}
        size["redis"] = cast(dict[str, int], self._store.info("memory"))["used_memory"]
        segments = (self._services.folder / "kafka").glob("[!_]*/*.log")
        size["kafka"] = sum(path.stat().st_size for path in segments)
        return Usage({name: sum(each.cpu_times()[:2]) for name, each in processes.items()}, size)

    def scrape(self) -> list[str]:
        return [each.get("/metrics").text for each in self._services.processes.values()]

    def idle(self) -> Usage:
        """What a minute costs in which only the clock ticks and Prometheus scrapes."""
        before, started = self.usage(), time.monotonic()
        for due in range(SCRAPE_SECONDS, IDLE_SECONDS + 1, SCRAPE_SECONDS):
            self.scrape()
            time.sleep(max(0, started + due - time.monotonic()))
        return self.usage().minus(before)

    def settle(self) -> None:
        """Until no consumer has more than a few ticks to read."""
        while any(
            float(line.split()[-1]) > IDLE_LISTS
            for text in self.scrape()
            for line in text.splitlines()
            if line.startswith("slotwise_consumer_lag_messages")
        ):
            time.sleep(2)

    def post(self, list_id: str, kind: str, records: Iterable[dict[str, Any]]) -> None:
        events = [{"id": uuid.uuid4().hex, "type": kind, "data": data} for data in records]
        self.http.post(f"/{list_id}/events?wait=true", json=events).raise_for_status()

    def scrape_seconds(self) -> float:
        """The CPU time that one scrape costs consent."""
        consent = self._services["consent"]
        consent.get("/metrics")
        before = self.usage()
        for _ in range(_SCRAPES):
            consent.get("/metrics")
        return self.usage().minus(before).cpu_seconds["consent"] / _SCRAPES

    def open(self, list_id: str) -> None:
        """With one case, so that every service holds the list."""
        self.http.put(f"/{list_id}", json={}).raise_for_status()
        self.post(list_id, "case.listed", [{"case_id": "first", "urgency": 1}])

    def fill(self, list_id: str) -> None:
        """Each case is listed, gets an offer from the default planner, and accepts it."""
        today, room = dt.datetime.now(dt.UTC).date(), CASES // DAYS + 5
        dates = (str(today + dt.timedelta(days=day + 2)) for day in range(DAYS))
        self.post(list_id, "block.set", ({"block_id": d, "date": d, "cases": room} for d in dates))
        cases = ({"case_id": f"case-{n}", "urgency": n % 3 + 1} for n in range(CASES))
        self.post(list_id, "case.listed", cases)
        schedule = self.http.get(f"/{list_id}/schedule").json()["cases"]
        offers = ((c["case_id"], c["offer"]["offer_id"]) for c in schedule if c["offer"])
        self.post(list_id, "offer.accepted", ({"case_id": c, "offer_id": o} for c, o in offers))


def measure(site: Site, console: Console) -> None:
    lists = [f"list-{n}" for n in range(IDLE_LISTS)]
    full, cases = lists[:FULL_LISTS], FULL_LISTS * CASES
    # The first list loads the planner, and leaves the buffers that a batch needs.
    site.open("first")
    site.fill("first")
    site.settle()
    idle_alone, alone = site.idle(), site.usage()
    with ThreadPoolExecutor(20) as pool:
        list(pool.map(site.open, lists))
    site.settle()
    idle_lists, empty = site.idle().minus(idle_alone), site.usage()
    empty_scrape = site.scrape_seconds()
    for list_id in full:
        site.fill(list_id)
    site.settle()
    booked = site.usage().minus(empty)
    scrape = (site.scrape_seconds() - empty_scrape) / cases
    packed = len(site.http.get(f"/{full[0]}/backup").raise_for_status().content) / CASES

    rows = {
        "A process at rest, MB": (alone.size, 1e-6),
        "A process at rest, millicores": (idle_alone.cpu_seconds, 1000 / IDLE_SECONDS),
        "An idle list, millicores": (idle_lists.cpu_seconds, 1000 / IDLE_SECONDS / IDLE_LISTS),
        "A list of one case, kB": (empty.minus(alone).size, 1e-3 / IDLE_LISTS),
        "A booked case, kB": (booked.size, 1e-3 / cases),
    }
    table = Table("", *alone.size, box=None)
    for title, (values, scale) in rows.items():
        table.add_row(title, *(f"{value * scale:.3g}" for value in values.values()))
    console.print(table)
    ticks = idle_lists.size["kafka"] / IDLE_LISTS * 86_400 / IDLE_SECONDS
    console.print(f"An idle list's ticks: {ticks / 1e6:.1f} MB of log a day for each gateway")
    console.print(f"A booked case in a backup: {packed / 1e3:.2f} kB")
    console.print(f"A booked case in a scrape: {scrape * 1e6:.0f} µs of CPU")
    series = sum(f'list="{full[0]}"' in line for t in site.scrape() for line in t.splitlines())
    console.print(f"A list in Prometheus: {series} series")
    processes = {
        title: {name: figure(v * scale, _places(v * scale)) for name, v in values.items()}
        for title, (values, scale) in rows.items()
    }
    others = {
        "An idle list's ticks, MB of log a day for each gateway": figure(ticks / 1e6, 1),
        "A booked case in a backup, kB": figure(packed / 1e3, 2),
        "A booked case in a scrape, µs of consent's CPU": figure(scrape * 1e6),
        "A list in Prometheus, series": series,
    }
    record("footprint", "make footprint", processes=processes, others=column(others))


def _places(value: float) -> int:
    return 0 if abs(value) >= 20 else 1 if abs(value) >= 1 else 2


def main() -> None:
    with tempfile.TemporaryDirectory() as name, servers(Path(name)) as (kafka, server):
        keys = {f"SLOTWISE_{key}": secrets.token_hex() for key in ("ADMIN_TOKEN", "SECRET_KEY")}
        with (
            Services(Path(name), settings_for(kafka, server) | keys) as services,
            closing(redis.Redis.from_url(server.url)) as store,
        ):
            pids = {each.name: each.pid for each in (*services.processes.values(), server, kafka)}
            measure(Site(services, pids, store), Console(width=110))


if __name__ == "__main__":
    main()
