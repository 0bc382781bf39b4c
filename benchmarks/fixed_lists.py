"""`slotwise plan` against CP-SAT, on every list in a folder.

Each list is a subfolder with cases.csv, blocks.csv and perhaps surgeons.csv, and for --beds with
cases-beds.csv and resources.csv. It is planned from the eve of its first block.
"""

import argparse
import csv
import datetime as dt
import io
import json
import os
import subprocess
import sys
from collections.abc import Sequence
from hashlib import sha256
from pathlib import Path

from benchmarks import cpsat
from benchmarks.cpsat import Score
from benchmarks.records import Cell, figure, record
from slotwise.domain.entry import Placement
from slotwise.domain.errors import InputError
from slotwise.domain.schedule import Schedule
from slotwise.domain.settings import ListSettings
from slotwise.domain.values import DAY
from slotwise.formats.files import read_list
from slotwise.planning.lookahead.search.runner import warm
from slotwise.planning.offline import build_schedule
from slotwise.planning.sketch import Sketch

_TOLERANCE = 1.02
_PLAIN_SUM = "`lookahead`, plain sum"
_PLANNERS = {_PLAIN_SUM: ["--no-treat-in-turn"], "`lookahead`, in turn": []}


def lists_in(parser: argparse.ArgumentParser, folder: Path) -> list[Path]:
    if not (folders := sorted(path.parent for path in folder.glob("*/cases.csv"))):
        parser.error(f"{folder} has no subfolder with a cases.csv")
    return folders


def _files(folder: Path, beds: bool) -> dict[str, Path]:
    paths = {kind: folder / f"{kind}.csv" for kind in ("cases", "blocks", "surgeons")}
    if beds:
        paths |= {"cases": folder / "cases-beds.csv", "resources": folder / "resources.csv"}
    return {kind: path for kind, path in paths.items() if kind != "surgeons" or path.exists()}


def schedule_of(folder: Path, beds: bool = False) -> Schedule:
    files = _files(folder, beds)
    given = read_list(
        files["cases"], files["blocks"], files.get("surgeons"), resources=files.get("resources")
    )
    dates = [block.date for block in given.blocks]
    if not dates:
        raise InputError(f"{files['blocks']}: there are no blocks")
    today = min(dates) - DAY
    settings = ListSettings(horizon_days=(max(dates) - today).days)
    records = given.cases, given.blocks, given.surgeon_days, given.resources
    return build_schedule(settings, today, *records)[0]


def _planned(files: dict[str, Path], schedule: Schedule, *flags: str) -> tuple[Score, float]:
    """With the CPU seconds of the whole command, start-up included."""
    command = [sys.executable, "-m", "slotwise.cli.main", "plan", str(files["cases"]), *flags]
    command += ["--planner", "lookahead", "--today", str(schedule.today)]
    command += [f"--{kind}={path}" for kind, path in files.items() if kind != "cases"]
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


def cache_name(files: dict[str, Path], seconds: float, workers: int) -> str:
    content = sha256(b"".join(path.read_bytes() for path in files.values()))
    return f"{content.hexdigest()[:16]}-{seconds:g}-{workers}.json"


def _reference(args: argparse.Namespace, files: dict[str, Path], schedule: Schedule) -> Score:
    path = args.cache / cache_name(files, args.seconds, args.workers)
    if not path.exists():
        hint = _greedy(schedule)
        places = cpsat.solve(schedule, hint, seconds=args.seconds, workers=args.workers)
        args.cache.mkdir(parents=True, exist_ok=True)
        path.write_text(json.dumps(cpsat.score(schedule, places)))
    return Score(*json.loads(path.read_text()))


def _summary(own: Sequence[Score], reference: Sequence[Score]) -> dict[str, Cell]:
    pairs = list(zip(own, reference, strict=True))
    ratios = [max(ours.weighted_wait, 1) / max(theirs.weighted_wait, 1) for ours, theirs in pairs]
    return {
        "Lists": len(own),
        "Due dates missed": sum(score.missed for score in own),
        "Lists with more missed than CP-SAT": sum(a.missed > b.missed for a, b in pairs),
        "Weighted wait": sum(score.weighted_wait for score in own),
        "÷ CP-SAT's, least": figure(min(ratios), 2),
        "Most": figure(max(ratios), 2),
    }


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--beds", action="store_true", help="plan each patient's stay too")
    parser.add_argument("--seconds", type=float, default=30, help="CP-SAT's CPU time for each list")
    parser.add_argument("--workers", type=int, default=8, help="CP-SAT's full set of strategies")
    parser.add_argument("--cache", type=Path, default=Path("out/cpsat"), help="keeps its results")
    args = parser.parse_args()
    folders = lists_in(parser, args.folder)
    warm()

    print("Each result is missed due dates / weighted wait, and CPU seconds.")
    print("list", "cases", "CP-SAT", *_PLANNERS, sep="\t")
    reference: list[Score] = []
    results: dict[str, list[tuple[Score, float]]] = {name: [] for name in _PLANNERS}
    for folder in folders:
        files, schedule = _files(folder, args.beds), schedule_of(folder, args.beds)
        reference.append(_reference(args, files, schedule))
        cells = [folder.name, len(schedule.entries), "{}/{}".format(*reference[-1])]
        for name, flags in _PLANNERS.items():
            score, seconds = _planned(files, schedule, *flags)
            results[name].append((score, seconds))
            cells.append("{}/{} {:.1f}".format(*score, seconds))
        print(*cells, sep="\t", flush=True)

    table = {"CP-SAT": _summary(reference, reference)}
    for name, found in results.items():
        slowest = figure(max(seconds for _, seconds in found), 1)
        table[name] = _summary([score for score, _ in found], reference)
        table[name]["Most CPU seconds"] = slowest
    options = f"{'--beds' * args.beds} --seconds {args.seconds:g} --workers {args.workers}".split()
    name = "fixed_lists_beds" if args.beds else "fixed_lists"
    record(name, "python -m benchmarks.fixed_lists DIR", options, results=table)

    ours = [score for score, _ in results[_PLAIN_SUM]]
    behind = [
        folder.name
        for folder, own, theirs in zip(folders, ours, reference, strict=True)
        if own.missed > theirs.missed or own.weighted_wait > _TOLERANCE * theirs.weighted_wait
    ]
    excess = sum(s.weighted_wait for s in ours) - sum(s.weighted_wait for s in reference)
    print(f"The plain sum is behind CP-SAT on {len(behind)} of {len(folders)} lists.", *behind)
    print(f"Its weighted wait less CP-SAT's is {excess} in all.")
    return bool(behind) or excess > 0


if __name__ == "__main__":
    try:
        sys.exit(main())
    except InputError as error:
        sys.exit(str(error))
