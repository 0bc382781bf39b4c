"""Results as tables for people, and as JSON and CSV for programs."""

import csv
from collections.abc import Iterator, Mapping
from pathlib import Path

from rich import box
from rich.table import Table
from rich.text import Text

from slotwise.marl.experiments.measures import Estimate, Results

TABLE_ONE = ("kl", "v_p", "awt_severe", "awt_other", "overbooked")

# A measure's heading and format.
_MEASURES = {
    "kl": ("KL, bits", ".5f"),
    "v_p": ("V_P", ".2%"),
    "v_p_episode": ("V_P of one episode", ".1%"),
    "overbooked": ("Overbooked", ".3f"),
    "awt_severe": ("AWT severe", ".3f"),
    "gap_severe": ("Severe, over optimum", "+.3f"),
    "awt_other": ("AWT others", ".3f"),
    "rise_other": ("Others, over FIFO", "+.3f"),
    "weighted_wait": ("Wait weighted by k", ".3f"),
    "moved": ("Moved by the guard", ".2f"),
    "broken_pairs": ("Broken pairs", ".2%"),
    "rounds": ("Rounds", ".1f"),
    "awt_severe_guarded": ("AWT severe, guarded", ".3f"),
    "paper_reward": ("Paper's reward", ".3f"),
}
# Few enough columns to fit a terminal of 80 with their intervals.
_SECTIONS = (
    ("awt_severe", "gap_severe", "awt_other", "rise_other"),
    ("kl", "v_p", "overbooked"),
    ("v_p_episode", "weighted_wait", "moved", "broken_pairs", "rounds"),
    ("awt_severe_guarded", "paper_reward"),
)


def tables(results: Results) -> Iterator[Table]:
    for section in _SECTIONS:
        measures = [name for name in section if any(name in row for row in results.values())]
        if measures:
            yield table(results, *measures)


def table(results: Results, *measures: str) -> Table:
    shown = Table(box=box.SIMPLE_HEAD, pad_edge=False, collapse_padding=True)
    shown.add_column(no_wrap=True)
    for name in measures:
        shown.add_column(_MEASURES[name][0], justify="right", overflow="fold")
    for planner, row in results.items():
        shown.add_row(Text(planner), *(_cell(row, name) for name in measures))
    return shown


def summary(results: Results, *more: str) -> dict[str, dict[str, float | None]]:
    """Each planner's row of Table 1, and any further measures."""
    return {
        planner: {name: row[name].value for name in (*TABLE_ONE, *more)}
        for planner, row in results.items()
    }


def write_csv(results: Results, path: Path) -> None:
    with path.open("w", newline="", encoding="utf-8") as file:
        writer = csv.writer(file)
        writer.writerow(["planner", "measure", "value", "margin_95"])
        for planner, row in results.items():
            writer.writerows([planner, name, *estimate] for name, estimate in row.items())


def _cell(row: Mapping[str, Estimate], measure: str) -> str:
    if measure not in row:
        return ""
    (value, margin), form = row[measure], _MEASURES[measure][1]
    if value is None:
        return "nobody"
    shown_margin = format(margin or 0, form.lstrip("+")).rstrip("%")
    return f"{value:{form}} ±{shown_margin}" if float(shown_margin) else f"{value:{form}}"
