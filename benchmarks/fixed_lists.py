"""`slotwise plan` against CP-SAT, on every list in a folder.

Each list is a subfolder with cases.csv, blocks.csv and perhaps surgeons.csv. It is planned from
the eve of its first block.
"""

import argparse
import csv
import datetime as dt
import io
import json
import os
import subprocess
import sys
from hashlib import sha256
from pathlib import Path

from benchmarks import cpsat
from benchmarks.cpsat import Score
from benchmarks.records import figure, record
from slotwise.domain.entry import Placement
from slotwise.domain.errors import InputError
from slotwise.domain.schedule import Schedule
from slotwise.domain.settings import ListSettings
from slotwise.domain.values import DAY
from slotwise.formats.files import read_list
from slotwise.planning.offline import build_schedule
from slotwise.planning.sketch import Sketch

_TOLERANCE = 1.02


def lists_in(parser: argparse.ArgumentParser, folder: Path) -> list[Path]:
    if not (folders := sorted(path.parent for path in folder.glob("*/cases.csv"))):
        parser.error(f"{folder} has no subfolder with a cases.csv")
    return folders


def _files(folder: Path) -> dict[str, Path]:
    paths = {kind: folder / f"{kind}.csv" for kind in ("cases", "blocks", "surgeons")}
    return {kind: path for kind, path in paths.items() if kind != "surgeons" or path.exists()}


def schedule_of(folder: Path) -> Schedule:
    files = _files(folder)
    given = read_list(files["cases"], files["blocks"], files.get("surgeons"))
    dates = [block.date for block in given.blocks]
    if not dates:
        raise InputError(f"{files['blocks']}: there are no blocks")
    today = min(dates) - DAY
    settings = ListSettings(horizon_days=(max(dates) - today).days)
    return build_schedule(settings, today, given.cases, given.blocks, given.surgeon_days)[0]


def _planned(folder: Path, schedule: Schedule) -> tuple[Score, float]:
    """With the CPU seconds of the whole command, start-up included."""
    files = _files(folder)
    command = [sys.executable, "-m", "slotwise.cli.main", "plan", str(files.pop("cases"))]
    command += ["--planner", "lookahead", "--today", str(schedule.today)]
    command += [f"--{kind}={path}" for kind, path in files.items()]
    before = os.times()
    output = subprocess.run(command, check=True, capture_output=True, encoding="utf-8").stdout
    after = os.times()
    places = {
        row["case_id"]: Placement(block_id=row["block_id"], date=dt.date.fromisoformat(row["date"]))
        for row in csv.DictReader(io.StringIO(output))
        if row["status"] == "placed"
    }
    seconds = sum(after[2:4]) - sum(before[2:4])
    return cpsat.score(schedule, places), seconds


def _greedy(schedule: Schedule) -> dict[str, Placement]:
    """A good start for CP-SAT: soonest due first, then shortest first."""
    sketch, blocks, beyond = Sketch(schedule), schedule.horizon_blocks(), schedule.last_date + DAY
    for entry in sorted(
        schedule.entries.values(),
        key=lambda entry: (min(entry.due, beyond), entry.case.minutes or 0, entry.case.turn),
    ):
        sketch.place_first((entry,), blocks)
    return sketch.places


def cache_name(folder: Path, seconds: float, workers: int, starts: bool) -> str:
    content = sha256(b"".join(path.read_bytes() for path in _files(folder).values()))
    return f"{content.hexdigest()[:16]}-{seconds:g}-{workers}-{starts}.json"


def _reference(args: argparse.Namespace, folder: Path, schedule: Schedule, starts: bool) -> Score:
    path = args.cache / cache_name(folder, args.seconds, args.workers, starts)
    if not path.exists():
        places = cpsat.solve(
            schedule, _greedy(schedule), seconds=args.seconds, workers=args.workers, starts=starts
        )
        args.cache.mkdir(parents=True, exist_ok=True)
        path.write_text(json.dumps(cpsat.score(schedule, places)))
    return Score(*json.loads(path.read_text()))


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--seconds", type=float, default=30, help="CP-SAT's limit for each list")
    parser.add_argument("--workers", type=int, default=8, help="CP-SAT's full set of strategies")
    parser.add_argument("--cache", type=Path, default=Path("out/cpsat"), help="keeps its results")
    args = parser.parse_args()
    folders = lists_in(parser, args.folder)

    print("Each cell is missed due dates / weighted wait.")
    print("list cases CPU_s lookahead CP-SAT ratio CP-SAT_without_starts ratio".replace(" ", "\t"))
    behind, times = [], []
    results: dict[bool, list[tuple[bool, float]]] = {True: [], False: []}
    for folder in folders:
        schedule = schedule_of(folder)
        ours, seconds = _planned(folder, schedule)
        times.append(seconds)
        cells = [folder.name, str(len(schedule.entries)), f"{seconds:.1f}", "{}/{}".format(*ours)]
        for starts in (True, False):
            theirs = _reference(args, folder, schedule, starts)
            ratio = max(ours.weighted_wait, 1) / max(theirs.weighted_wait, 1)
            cells += ["{}/{}".format(*theirs), f"{ratio:.3f}"]
            results[starts].append((ours.missed > theirs.missed, ratio))
            if starts and (ours.missed > theirs.missed or ratio > _TOLERANCE):
                behind.append(folder.name)
        print("\t".join(cells), flush=True)
    print(f"Behind CP-SAT on {len(behind)} of {len(folders)} lists.", *behind)
    references = {
        "CP-SAT" if starts else "CP-SAT without start times": {
            "Lists": len(found),
            "Lists on which `lookahead` misses more due dates": sum(more for more, _ in found),
            "Weighted wait ÷ the reference's, least": figure(min(r for _, r in found), 2),
            "Most": figure(max(r for _, r in found), 2),
        }
        for starts, found in results.items()
    }
    speed = {"CPU seconds a list": {"Least": figure(min(times), 1), "Most": figure(max(times), 1)}}
    limits = f"--seconds {args.seconds:g} --workers {args.workers}".split()
    command = "python -m benchmarks.fixed_lists DIR"
    record("fixed_lists", command, limits, references=references, speed=speed)
    return bool(behind)


if __name__ == "__main__":
    try:
        sys.exit(main())
    except InputError as error:
        sys.exit(str(error))
