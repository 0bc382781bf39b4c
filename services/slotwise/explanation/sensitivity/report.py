"""Writes Table 2, its picture, and every prompt and answer behind them."""

import json
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path

from slotwise.explanation.sensitivity.analysis import PromptResult
from slotwise.explanation.sensitivity.similarity import Similarity

_MEASURES = ("Cosine", "Jaccard", "Levenshtein")
_HARD, _SOFT, _FLOOR = "#0072b2", "#e69f00", "#222222"


def table(results: Sequence[PromptResult]) -> str:
    """Markdown."""
    headings = [
        "Prompt",
        "Concept",
        *(f"{m}, {mask}" for m in _MEASURES for mask in ("hard", "soft")),
    ]
    rows = [headings, ["---", "---", *["---:"] * 2 * len(_MEASURES)]]

    def add(name: str, concept: str, hard: Similarity, soft: Similarity) -> None:
        rows.append(
            [name, concept, *(f"{x:.2f}" for pair in zip(hard, soft, strict=True) for x in pair)]
        )

    for result in results:
        add(result.name, "*noise floor*", result.noise_floor, result.noise_floor)
        for each in result.concepts:
            add("", each.concept, each.hard.similarity, each.soft.similarity)
    return "".join(f"| {' | '.join(row)} |\n" for row in rows)


def write(results: Sequence[PromptResult], model: str, directory: Path) -> list[Path]:
    markdown, data, picture = (directory / f"sensitivity.{kind}" for kind in ("md", "json", "png"))
    markdown.write_text(table(results), encoding="utf-8")
    record = {"format": 1, "model": model, "prompts": [asdict(result) for result in results]}
    data.write_text(json.dumps(record, indent=2) + "\n", encoding="utf-8")
    _draw(results, model, picture)
    return [markdown, data, picture]


def _draw(results: Sequence[PromptResult], model: str, path: Path) -> None:
    from matplotlib.figure import Figure

    rows = [(result, each) for result in results for each in result.concepts]
    figure = Figure(figsize=(11, 1.8 + 0.42 * len(rows)), layout="constrained")
    panels = figure.subplots(1, len(_MEASURES), sharey=True)
    places = range(len(rows))
    for index, (panel, measure) in enumerate(zip(panels, _MEASURES, strict=True)):
        hard = [each.hard.similarity[index] for _, each in rows]
        soft = [each.soft.similarity[index] for _, each in rows]
        floor = [result.noise_floor[index] for result, _ in rows]
        panel.barh([y - 0.19 for y in places], hard, 0.36, color=_HARD, label="hard mask")
        panel.barh([y + 0.19 for y in places], soft, 0.36, color=_SOFT, label="soft mask")
        panel.scatter(floor, places, 300, _FLOOR, marker="|", label="noise floor", zorder=3)
        panel.set(title=measure, xlim=(0, 1.03), xlabel="similarity to the unmasked answers")
        panel.spines[["top", "right"]].set_visible(False)
    panels[0].set_yticks(places, [f"{result.name}: {each.concept}" for result, each in rows])
    panels[0].invert_yaxis()
    figure.legend(*panels[0].get_legend_handles_labels(), loc="outside lower center", ncols=3)
    figure.suptitle(f"Prompt sensitivity of {model}", parse_math=False)
    figure.savefig(path, dpi=110)
