"""The one way in which a benchmark keeps its figures: out/benchmarks/NAME.json."""

import json
import os
import platform
import re
import subprocess
import sys
from collections.abc import Mapping, Sequence
from decimal import Decimal
from math import isfinite
from pathlib import Path
from typing import Any

import orjson

FORMAT = 1
ROOT = Path(__file__).parents[1]
FRESH = ROOT / "out" / "benchmarks"

# A pair is a mean and half of its 95% interval. A Decimal keeps the digits that are worth showing.
Cell = Decimal | int | str | tuple[Decimal, Decimal] | None
# By row, then by column.
Table = Mapping[str, Mapping[str, Cell]]


def figure(value: float | None, places: int = 0, margin: float | None = None) -> Cell:
    if value is None or not isfinite(value):
        return None
    mean, half = (Decimal(f"{number:z.{places}f}") for number in (value, margin or 0))
    return (mean, half) if half else mean


def column(cells: Mapping[str, Cell], heading: str = "Measured") -> Table:
    return {row: {heading: cell} for row, cell in cells.items()}


def record(name: str, command: str, options: Sequence[str] = (), **tables: Table) -> None:
    """`options` are any that were given beyond the command's defaults."""
    about = {
        "command": " ".join([command, *options]),
        "hardware": _hardware(),
        "commit": _commit(),
    }
    write(FRESH / f"{name}.json", about | {"tables": tables})
    print(f"`make figures FROM={name}` puts these in docs/benchmarks.md.", file=sys.stderr)


def write(path: Path, content: Mapping[str, Any]) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(
        orjson.dumps(
            {"format": FORMAT, **content},
            default=lambda number: orjson.Fragment(str(number)),
            option=orjson.OPT_INDENT_2 | orjson.OPT_APPEND_NEWLINE,
        )
    )


def read(path: Path) -> dict[str, Any]:
    content: dict[str, Any] = json.loads(path.read_bytes(), parse_float=Decimal)
    if content["format"] != FORMAT:
        raise ValueError(f"{path} has format {content['format']}, not {FORMAT}")
    return content


def _hardware() -> str:
    info = Path("/proc/cpuinfo")
    model = re.search(r"model name\s*: (.+)", info.read_text() if info.exists() else "")
    processor = model[1] if model else platform.machine()
    return f"{os.cpu_count()} cores of {processor}, with Python {platform.python_version()}"


def _commit() -> str:
    def git(*arguments: str) -> str:
        done = subprocess.run(["git", *arguments], cwd=ROOT, capture_output=True, text=True)
        return done.stdout.strip()

    changed = git("status", "--porcelain", "shared", "services")
    return (git("rev-parse", "--short", "HEAD") or "unknown") + ("-modified" if changed else "")
