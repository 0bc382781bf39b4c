"""The benchmarks that are `slotwise` commands: runs each, or reads what its make target wrote."""

import argparse
import csv
import datetime as dt
import json
import subprocess
import sys
import tempfile
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from pathlib import Path
from statistics import fmean, median
from typing import Any

from benchmarks.records import Cell, Table, column, figure, record
from slotwise.hosting.model_trials import tally
from slotwise.lab.comparison import COLUMNS
from slotwise.lab.hospital.scores import MEASURES
from slotwise.lab.measures import estimate

_OUT = Path("out")
_SLOTWISE = (sys.executable, "-m", "slotwise.cli.main")
_RUNS = 5
_VARIANTS = ("--size 0.5", "--size 2", "--declines 0.5")
_SHAPES = (
    "--urgent 0.3",
    "--volunteers 0.05",
    "--declines 0.25",
    "--answered-by 0.1,0.3,0.6,0.8",
    "--lengths 20,30,45/90,150,235",
    "--load 0.95",
)
# Each measure's heading, its decimal places, and its factor.
_PAPER = {
    "awt_severe": ("AWT severe", 3, 1),
    "awt_other": ("AWT others", 3, 1),
    "rise_other": ("Others, over FIFO", 3, 1),
    "v_p": ("V_P, %", 2, 100),
    "kl": ("KL", 5, 1),
    "overbooked": ("Overbooked", 3, 1),
    "broken_pairs": ("Broken pairs, %", 2, 100),
    "awt_severe_guarded": ("AWT severe, guarded", 3, 1),
}


def _slotwise(*arguments: object, through: Sequence[str] = ()) -> Any:
    """What the command prints. One that misses a target fails, but its figures still count."""
    command = [*through, *_SLOTWISE, *map(str, arguments)]
    done = subprocess.run(command, stdout=subprocess.PIPE, text=True)
    return json.loads(done.stdout) if done.stdout else sys.exit(done.returncode or 1)


def _written(path: str) -> Any:
    return json.loads((_OUT / path).read_bytes())


def _spread(values: Sequence[float], places: int) -> dict[str, Cell]:
    picks = {"Median": median(values), "Least": min(values), "Most": max(values)}
    return {title: figure(value, places) for title, value in picks.items()}


def hospital(*_: str) -> dict[str, Table]:
    run, table = _written("simulation/results.json"), {}
    for key, title, places, target in MEASURES:
        missed = [f"`{name}`" for name, met in run["met"].items() if met.get(key) is False]
        table[title] = {
            name: (found := summary[key]) and figure(found["mean"], places, found["margin"])
            for name, summary in run["summary"].items()
        } | {
            "Target": target and target.wording,
            "Verdict": target and (f"**missed** by {' and '.join(missed)}" if missed else "met"),
        }
    cost = {}
    for name in run["met"]:
        seeds = [seed[name] for seed in run["seeds"].values()]
        cost[name] = {
            "Seeds": len(seeds),
            "CPU seconds a seed": figure(median(seed["seconds"] for seed in seeds)),
            "Of which planning": figure(median(seed["planning_seconds"] for seed in seeds)),
            "Overruled by a guard, %": figure(fmean(seed["overruled"] for seed in seeds), 1),
        }
    lead = {}
    for key, title, places, _target in MEASURES[:3]:
        found = estimate([s["mappo"][key] - s["lookahead"][key] for s in run["seeds"].values()])
        lead[title] = figure(found.mean, places, found.margin)
    return {"desks": table, "cost": cost, "lead": column(lead, "`mappo` − `lookahead`")}


def shapes(planner: str, *options: str) -> dict[str, Table]:
    """Each cell is the planner's mean and then the clerk's."""
    table: dict[str, dict[str, Cell]] = defaultdict(dict)
    for shape in _SHAPES:
        given = ("--hospital", "--planner", planner, *shape.split(), *options)
        run = _slotwise("simulate", *given, "--json", "--out", _OUT / "shapes")
        row = table[f"`{shape}`"]
        row["Seeds"] = len(run["seeds"])
        for key, title, places, _ in (measure for measure in MEASURES if measure.target):
            means = (run["summary"][name][key] for name in (planner, "clerk"))
            text = " / ".join(str(figure(each["mean"], places)) if each else "–" for each in means)
            row[title] = f"**{text}**" if run["met"][planner][key] is False else text
    return {"shapes": table}


def _rolling_table(summaries: Mapping[str, Any]) -> dict[str, dict[str, Cell]]:
    return {
        title: {
            name: (found := summary[key]) and figure(found["mean"], places, found["margin"])
            for name, summary in summaries.items()
        }
        for key, title, places, _ in COLUMNS
    }


def rolling() -> dict[str, Table]:
    return {"planners": _rolling_table(_written("rolling/results.json")["summary"])}


def variants() -> dict[str, Table]:
    options = ("--planner", "lookahead", "--json", "--out", _OUT / "variants")
    runs = {each: _slotwise("simulate", *each.split(), *options) for each in _VARIANTS}
    table = _rolling_table({each: run["summary"]["lookahead"] for each, run in runs.items()})
    table["Longest wait on any seed, days"] = {
        each: max(seed["lookahead"]["longest_wait"] for seed in run["seeds"].values())
        for each, run in runs.items()
    }
    return {"lookahead": table}


def _paper_cell(measure: str, value: Any, margin: Any = None) -> dict[str, Cell]:
    heading, places, factor = _PAPER[measure]
    scaled = None if value in ("", None) else float(value) * factor
    return {heading: figure(scaled, places, float(margin or 0) * factor)}


def _experiment(path: Path) -> Table:
    with path.open(encoding="utf-8", newline="") as file:
        found = {(planner, measure): rest for planner, measure, *rest in list(csv.reader(file))[1:]}
    table: dict[str, dict[str, Cell]] = {planner: {} for planner, _ in found}
    for planner, row in table.items():
        for measure in _PAPER:
            if (planner, measure) in found:
                row |= _paper_cell(measure, *found[planner, measure])
    return table


def paper() -> dict[str, Table]:
    names = ("table", "rescheduling", "grid", "linked")
    zero_shot: dict[str, dict[str, Cell]] = defaultdict(dict)
    for planner, row in _slotwise("evaluate", "--episodes", 1, "--json").items():
        for measure in ("awt_severe", "awt_other", "v_p", "kl"):
            zero_shot[planner] |= _paper_cell(measure, row[measure])
    tables = {name: _experiment(_OUT / "paper" / f"{name}.csv") for name in names}
    return tables | {"zero_shot": zero_shot}


def sweep() -> dict[str, Table]:
    return {"settings": _experiment(_OUT / "sweep" / "sweep.csv")}


_train = partial(_slotwise, "train", "--out", _OUT / "training")


def paper_training() -> dict[str, Table]:
    runs = [_train("paper", "--seed", seed) for seed in range(_RUNS)]
    seeds = {
        heading: _spread([run["scores"][measure] * factor for run in runs], places)
        for measure, (heading, places, factor) in _PAPER.items()
        if measure in runs[0]["scores"]
    }
    seeds["Training, CPU seconds"] = _spread([run["cpu_seconds"] for run in runs], 0)
    return {"seeds": seeds}


def training() -> dict[str, Table]:
    sets = {}
    for name in ("general", "rolling"):
        run = _train(name)
        for measure, value in {**run["scores"], "cpu_seconds": run["cpu_seconds"]}.items():
            sets[f"{name}: {measure}"] = {"Measured": figure(value, 3 if value < 10 else 0)}
    return {"sets": sets}


def tuning() -> dict[str, Table]:
    monday, table = dt.date(2027, 1, 4), {}
    fridays = [monday + dt.timedelta(days=4 + 7 * (n % 4)) for n in range(60)]
    edits = [
        {"on": monday, "category": n % 12, "proposed": to, "chosen": to + dt.timedelta(days=3)}
        for n, to in enumerate(fridays)
    ]
    for options in (
        "--targets 1 1 1 2 2 2 3",
        "--targets 2 2 2 3 3 0 0",
        "--edits FILE --only general",
        "--edits FILE --only rolling",
    ):
        with tempfile.TemporaryDirectory() as folder:
            (file := Path(folder, "edits.json")).write_text(
                json.dumps({"edits": edits}, default=str)
            )
            given = [file if word == "FILE" else word for word in options.split()]
            (report,) = _slotwise("tune", *given, "--dir", Path(folder, "weights")).values()
        table[options] = {
            "Distance before": figure(report["before"]["distance"], 4),
            "After": figure(report["after"]["distance"], 4),
            "CPU seconds": figure(report["cpu_seconds"]),
        }
    return {"tasks": table}


def kafka() -> dict[str, Table]:
    new_servers = (sys.executable, "-m", "deploy.local", "--servers-only", "--")
    values, targets = defaultdict(list), {}
    for _ in range(_RUNS):
        for each in _slotwise("bench", "--json", through=new_servers):
            title = f"{each['name']}, {each['unit']}"
            values[title].append(float("inf") if each["value"] is None else each["value"])
            bound = each["at_least"] or each["at_most"]
            targets[title] = bound and f"{'≥' if each['at_least'] else '≤'} {bound:g}"
    return {
        "runs": {
            title: _spread(found, 0 if median(found) >= 20 else 2) | {"Target": targets[title]}
            for title, found in values.items()
        }
    }


def similarities(analysis: dict[str, Any]) -> Table:
    table = {}
    for prompt in analysis["prompts"]:
        rows = [("noise floor", prompt["noise_floor"], prompt["noise_floor"])]
        rows += [
            (each["concept"], each["hard"]["similarity"], each["soft"]["similarity"])
            for each in prompt["concepts"]
        ]
        for concept, hard, soft in rows:
            table[f"{prompt['name']}: {concept}"] = {
                f"{measure}, {mask}": figure(found[index], 2)
                for index, measure in enumerate(("Cosine", "Jaccard", "Levenshtein"))
                for mask, found in (("hard", hard), ("soft", soft))
            }
    return table


def llm() -> dict[str, Table]:
    check, masked = _written("llm/check.json"), similarities(_written("llm/sensitivity.json"))
    model = {check["model"]: {"Texts": len(check["trials"])}}
    return {"model": model, "check": tally(check["trials"]), "sensitivity": masked}


# Each record's name, the command that gives it, and its tables.
BENCHMARKS: dict[str, tuple[str, Callable[..., dict[str, Table]]]] = {
    "hospital": ("make simulate", hospital),
    "shapes": ("make bench-shapes", partial(shapes, "lookahead")),
    "agents_shapes": ("make bench-agents-shapes", partial(shapes, "mappo")),
    "rolling": ("make bench-rolling", rolling),
    "variants": ("make bench-variants", variants),
    "paper": ("make paper", paper),
    "sweep": ("make sweep", sweep),
    "paper_training": ("make bench-paper-training", paper_training),
    "training": ("make bench-training", training),
    "tuning": ("make bench-tuning", tuning),
    "kafka": ("make bench-kafka", kafka),
    "kafka_slow": ("make bench-kafka AS=kafka_slow", kafka),
    "llm": ("make llm", llm),
}


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("name", choices=BENCHMARKS)
    parser.add_argument("options", nargs=argparse.REMAINDER, help="of `simulate --hospital`")
    given = parser.parse_args()
    command, measure = BENCHMARKS[given.name]
    labels = [f'OPTIONS="{" ".join(given.options)}"'] if given.options else []
    record(given.name, command, labels, **measure(*given.options))
