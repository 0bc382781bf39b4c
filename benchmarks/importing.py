"""What it costs a new `slotwise serve` to import and plan a long file of cases."""

import argparse
import sys
import tempfile
from pathlib import Path

import psutil

from benchmarks.large_list import cpu_once_idle
from benchmarks.records import Cell, figure, record
from benchmarks.scale import peak_megabytes
from tests.support.server import ServeProcess


def _measure(rows: int) -> dict[str, Cell]:
    cases = "case_id,urgency\n" + "".join(f"c{n},{n % 3 + 1}\n" for n in range(rows))
    with tempfile.TemporaryDirectory() as folder, ServeProcess(Path(folder, "data")) as server:
        path, process = server.new_list().path, psutil.Process(server.process.pid)
        before = cpu_once_idle(process)
        server.http.post(f"{path}/imports", files={"cases": cases}, timeout=900).raise_for_status()
        seconds = cpu_once_idle(process) - before
    print(f"{rows:,} rows: {seconds:.0f} CPU seconds, {peak_megabytes():.0f} MB")
    return {"CPU seconds": figure(seconds), "Memory, MB": figure(peak_megabytes())}


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, nargs="+", default=[10_000, 100_000])
    # Smallest first, as the peak is that of all the servers so far.
    sizes = {f"{rows:,} rows": _measure(rows) for rows in sorted(parser.parse_args().rows)}
    record("importing", "make bench-import", sys.argv[1:], sizes=sizes)
