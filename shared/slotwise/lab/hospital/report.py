"""The hospital's figures beside their targets: as a table, as JSON and as a page."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from statistics import fmean
from typing import Any

from matplotlib.figure import Figure

from slotwise.explaining.words import counted
from slotwise.lab import report
from slotwise.lab.comparison import caption, cell
from slotwise.lab.hospital.clerk import KEPT_SHARE, RELEASE_DAYS
from slotwise.lab.hospital.scores import MEASURES
from slotwise.lab.hospital.trials import CLERK, Results, summarise, values, verdicts
from slotwise.lab.hospital.world import Hospital

FORMAT = 1
_VERDICTS = {True: ", met", False: ", missed", None: ""}


def facts(worlds: Sequence[Hospital]) -> Iterator[str]:
    first, shape, settings = worlds[0], worlds[0].shape, worlds[0].settings
    backlog = fmean(sum(p.case.listed < w.start for p in w.patients) for w in worlds)
    lengths = [minutes for own in shape.lengths[: shape.surgeons] for minutes in own]
    yield (
        f"A simulated hospital: {counted(shape.surgeons, 'surgeon')}, about {backlog:.0f} waiting, "
        f"then {shape.days} days of arrivals at {shape.load:.0%} of capacity. Cases take "
        f"{min(lengths)} to {max(lengths)} minutes, and {shape.urgent:.0%} are urgent."
    )
    yield (
        f"Simulated behaviour: {shape.volunteers:.0%} take short notice. Answers take up to "
        f"{counted(len(shape.answered_by) - 1, 'day')}, and {1 - shape.answered_by[-1]:.0%} never "
        f"come. {shape.declines:.0%} of dates are declined, and more at short notice. "
        f"{report.seeds_named([world.seed for world in worlds])}."
    )
    yield (
        f"Horizon: {settings.horizon_days} days. Notice, in days: {settings.notice(3)} if urgent, "
        f"{settings.notice(2)} if soon and {settings.notice(1)} if routine. The clerk keeps "
        f"{KEPT_SHARE:.0%} of each block for urgent cases until {RELEASE_DAYS} days before."
    )
    if first.settings.priority != "urgency":
        yield f"Priority: {settings.priority}."


def table(results: Results) -> report.Table:
    summary, met = summarise(results), verdicts(results)
    rows = []
    for key, title, decimals, target in MEASURES:
        cells = [
            cell(row[key], decimals) + _VERDICTS[met.get(name, {}).get(key)]
            for name, row in summary.items()
        ]
        rows.append((title, [*cells, target.wording if target else ""]))
    return report.Table([*results, "Target"], rows, caption(len(results[CLERK])))


def conclusions(results: Results) -> Iterator[str]:
    for name, met in verdicts(results).items():
        yield f"{name} meets {sum(map(bool, met.values()))} of the {len(met)} targets."


def figures(results: Results, worlds: Sequence[Hospital]) -> dict[str, Any]:
    summary = summarise(results)
    return {
        "format": FORMAT,
        "scenario": list(facts(worlds)),
        "shape": worlds[0].shape._asdict(),
        "summary": report.as_json(summary),
        "targets": {
            key: {
                "wording": target.wording,
                "at_least" if target.is_least else "at_most": target.bound(clerk.mean),
            }
            for key, _, _, target in MEASURES
            if target and (clerk := summary[CLERK][key])
        },
        "met": verdicts(results),
        "seeds": {
            str(world.seed): {name: runs[index] for name, runs in results.items()}
            for index, world in enumerate(worlds)
        },
    }


def write(folder: Path, results: Results, worlds: Sequence[Hospital]) -> Path:
    title = "Each measure, with a dot for each seed and a dashed line at the target"
    return report.write_page(
        folder,
        "hospital_report.html",
        [*facts(worlds), *conclusions(results)],
        table(results),
        {"measures.png": (title, _measures(results))},
        figures(results, worlds),
    )


def _measures(results: Results) -> Figure:
    figure, clerk = Figure(figsize=(12, 4), layout="constrained"), summarise(results)[CLERK]
    judged = [(key, title, target) for key, title, _, target in MEASURES if target]
    grid = figure.subplots(2, 4, sharey=True).flat
    for axes, (key, title, target) in zip(grid, judged, strict=True):
        if value := clerk[key]:
            axes.axvline(target.bound(value.mean), color="#444444", linestyle="--", linewidth=1)
        report.dots(axes, title, {name: values(runs, key) for name, runs in results.items()})
    return figure
