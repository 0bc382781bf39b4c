"""How long the console's pages take to open in Chromium, on a list of 10,000 cases."""

import random
import statistics
import tempfile
from pathlib import Path

import psutil
from playwright.sync_api import sync_playwright

from benchmarks.records import figure, record
from tests.support.browser import DESKTOP, launch, sign_in
from tests.support.server import ServeProcess, block, case

CASES, ROOMS, HORIZON_DAYS, OPENINGS = 10_000, 12, 182, 5
PAGES = {
    "": "The board",
    "/queue/phone": "Patients to phone",
    "/cases?q=c-12": "A search",
    "/cases/c-9000": "A case",
}
# From the request's start until the page is both loaded and painted.
_OPENED_MS = """() => new Promise((done) => new PerformanceObserver((seen) => done(Math.max(
    seen.getEntries().at(-1).startTime, performance.getEntriesByType("navigation")[0].loadEventStart
))).observe({type: "paint", buffered: true}))"""


def fill(server):
    waiting_list, rng = server.new_list(horizon_days=HORIZON_DAYS), random.Random(0)
    events = [
        block(offset, f"r{room}-{offset}", room=f"Theatre {room + 1}", cases=6, target=5)
        for offset in range(1, HORIZON_DAYS + 1)
        for room in range(ROOMS)
        if offset % 7 < 5
    ]
    events += [
        case(f"c-{number}", rng.randint(1, 3), surgeon=f"s-{rng.randrange(40)}")
        for number in range(CASES)
    ]
    for start in range(0, len(events), 1000):
        waiting_list.given(*events[start : start + 1000])
    return waiting_list


def cpu_seconds(processes):
    return sum(sum(process.cpu_times()[:2]) for process in processes if process.is_running())


def main():
    with (
        tempfile.TemporaryDirectory() as directory,
        ServeProcess(Path(directory, "data")) as server,
        sync_playwright() as playwright,
    ):
        waiting_list = fill(server)
        # Explanations trail a bulk load, and would compete for the processor.
        waiting_list.get(f"/cases/c-{CASES - 1}/history")
        page = launch(playwright).new_page(base_url=server.url, viewport=DESKTOP)
        sign_in(page, server.token)
        # Chromium's own start is no part of opening a page.
        page.goto("/console/lists")
        gateway = psutil.Process(server.process.pid)
        print(f"{CASES:,} cases, {len(waiting_list.get('/blocks')['blocks']):,} blocks")
        print(
            f"{'page':20}{'first ms':>10}{'median ms':>11}{'gateway CPU ms':>16}{'all CPU ms':>12}"
        )
        pages = {}
        for path, title in PAGES.items():
            everyone = psutil.Process().children(recursive=True)
            before, times = (cpu_seconds([gateway]), cpu_seconds(everyone)), []
            for _ in range(OPENINGS):
                page.goto(f"/console/lists/{waiting_list.id}{path}")
                times.append(page.evaluate(_OPENED_MS))
            after = cpu_seconds([gateway]), cpu_seconds(psutil.Process().children(recursive=True))
            own, total = ((b - a) * 1000 / OPENINGS for a, b in zip(before, after, strict=True))
            median = statistics.median(times)
            print(f"{path or 'board':20}{times[0]:10.0f}{median:11.0f}{own:16.0f}{total:12.0f}")
            pages[title] = {"First load, ms": figure(times[0]), "Median, ms": figure(median)}
        record("console", "make bench-console", pages=pages)
        print(f"Load average {psutil.getloadavg()[0]:.1f} on {psutil.cpu_count()} cores")


if __name__ == "__main__":
    main()
