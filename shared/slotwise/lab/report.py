"""A comparison as one page that stands alone, with its plots and its figures beside it."""

import io
import json
from base64 import b64encode
from collections.abc import Mapping, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any, NamedTuple

import jinja2
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from slotwise.lab.comparison import COLUMNS, HINDSIGHT, Results, caption, cell, summarise, values
from slotwise.lab.measures import Estimate, estimate

FORMAT = 1
# Okabe and Ito's, which colour-blind readers can tell apart.
_COLOURS = {
    "fifo": "#999999",
    "reserve": "#E69F00",
    "clerk": "#E69F00",
    "mappo": "#CC79A7",
    "lookahead": "#0072B2",
    "hindsight": "#009E73",
}
_PLOTTED = (
    "wait_to_hindsight",
    "severe_wait",
    "past_due_percent",
    "longest_wait",
    "postponed_per_100",
    "offers_per_patient",
    "places_used_percent",
    "median_notice_days",
)


class Table(NamedTuple):
    names: list[str]
    rows: list[tuple[str, list[str]]]
    caption: str


def table(results: Results) -> Table:
    summary = summarise(results).values()
    rows = [(c.title, [cell(row[c.key], c.decimals) for row in summary]) for c in COLUMNS]
    return Table(list(results), rows, caption(len(results[HINDSIGHT])))


def seeds_named(seeds: Sequence[int]) -> str:
    return f"Seeds {seeds[0]} to {seeds[-1]}" if seeds[1:] else f"Seed {seeds[0]}"


def as_json(summary: Mapping[str, Mapping[str, Estimate | None]]) -> dict[str, Any]:
    return {
        name: {key: value and value._asdict() for key, value in row.items()}
        for name, row in summary.items()
    }


def figures(results: Results, seeds: Sequence[int], facts: Sequence[str]) -> dict[str, Any]:
    """For JSON: each contender's means and margins, and every seed's measures."""
    return {
        "format": FORMAT,
        "scenario": list(facts),
        "summary": as_json(summarise(results)),
        "seeds": {
            str(seed): {name: asdict(runs[index]) for name, runs in results.items()}
            for index, seed in enumerate(seeds)
        },
    }


def write(folder: Path, results: Results, seeds: Sequence[int], facts: Sequence[str]) -> Path:
    pictures = {
        "measures.png": ("Each measure, with a dot for each seed", _measures(results)),
        "waits.png": ("Who waits", _waits(results)),
    }
    numbers = figures(results, seeds, facts)
    return write_page(folder, "report.html", facts, table(results), pictures, numbers)


def write_page(
    folder: Path,
    template: str,
    facts: Sequence[str],
    table: Table,
    pictures: Mapping[str, tuple[str, Figure]],
    numbers: Mapping[str, Any],
) -> Path:
    """`pictures` holds a title and a figure by file name."""
    embedded = []
    for name, (title, figure) in pictures.items():
        (folder / name).write_bytes(png := _png(figure))
        embedded.append((title, b64encode(png).decode()))
    pages = jinja2.Environment(loader=jinja2.PackageLoader("slotwise.lab", "."), autoescape=True)
    page = pages.get_template(template).render(table._asdict(), facts=facts, pictures=embedded)
    (folder / "results.json").write_text(json.dumps(numbers, indent=1))
    (folder / "report.html").write_text(page, encoding="utf-8")
    return folder / "report.html"


def _png(figure: Figure) -> bytes:
    buffer = io.BytesIO()
    figure.savefig(buffer, format="png", dpi=130)
    return buffer.getvalue()


def _measures(results: Results) -> Figure:
    figure = Figure(figsize=(11, 5), layout="constrained")
    columns = {column.key: column for column in COLUMNS}
    for axes, key in zip(figure.subplots(2, 4, sharey=True).flat, _PLOTTED, strict=True):
        column = columns[key]
        dots(axes, column.title, {name: values(results, name, column) for name in results})
    return figure


def dots(axes: Axes, title: str, results: Mapping[str, Sequence[float]]) -> None:
    for row, (name, found) in enumerate(results.items()):
        if found:
            mean, margin = estimate(found)
            colour = _COLOURS[name]
            axes.scatter(found, [row + 0.22] * len(found), s=9, color=colour, alpha=0.45, lw=0)
            axes.errorbar(mean, row, xerr=margin, fmt="o", color=colour, capsize=3)
    axes.set_yticks(range(len(results)), list(results))
    axes.set_xlim(left=max(0, axes.get_xlim()[0]))
    axes.set_ylim(len(results) - 0.4, -0.6)
    axes.set_title(title, fontsize=10, loc="left")
    axes.ticklabel_format(axis="x", useOffset=False)
    axes.grid(axis="x", color="#e6e6e6")
    axes.spines[["top", "right"]].set_visible(False)


def _waits(results: Results) -> Figure:
    figure = Figure(figsize=(11, 3.6), layout="constrained")
    axes = figure.subplots()
    weights = sorted({w for runs in results.values() for run in runs for w in run.wait_by_weight})
    width = 0.8 / len(results)
    for index, (name, runs) in enumerate(results.items()):
        found = [
            estimate([run.wait_by_weight[weight] for run in runs if weight in run.wait_by_weight])
            for weight in weights
        ]
        axes.bar(
            np.arange(len(weights)) - 0.4 + (index + 0.5) * width,
            [value.mean for value in found],
            width,
            yerr=[value.margin or 0 for value in found],
            color=_COLOURS[name],
            label=name,
            error_kw={"lw": 1},
        )
    axes.set_xticks(range(len(weights)), [str(weight) for weight in weights])
    axes.set(xlabel="Weight on arrival (higher is more pressing)", ylabel="Mean wait, days")
    axes.set_ylim(bottom=0)
    axes.spines[["top", "right"]].set_visible(False)
    figure.legend(loc="outside upper center", ncols=len(results), frameon=False)
    return figure
