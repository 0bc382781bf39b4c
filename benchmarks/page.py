"""Writes docs/benchmarks.md and the README's headlines from docs/benchmarks/*.json."""

import argparse
import re
import shutil
from collections.abc import Sequence
from decimal import Decimal
from pathlib import Path
from typing import Any

import jinja2

from benchmarks.records import FRESH, ROOT, read

KEPT = ROOT / "docs" / "benchmarks"
_HEADLINES = re.compile(r"(?<=<!-- figures -->\n).*?(?=<!-- /figures -->)", re.DOTALL)


def _text(cell: Any) -> str:
    if isinstance(cell, list):
        return " ± ".join(map(_text, cell))
    if isinstance(cell, Decimal | int):
        return f"{cell:,}".replace("-", "−")
    return "–" if cell is None else str(cell)


def _markdown(lines: Sequence[Sequence[str]]) -> str:
    heading, *rows = (f"| {' | '.join(line)} |" for line in lines)
    return "\n".join([heading, "|---|" + "--:|" * (len(lines[0]) - 1), *rows])


class Record:
    """What a template may say of one benchmark."""

    def __init__(self, path: Path) -> None:
        self._content = read(path)
        self.unshown = set(self._content["tables"])
        self.source = "From `{command}` at commit `{commit}`, on {hardware}.".format(
            **self._content
        )

    def table(self, name: str) -> str:
        self.unshown.discard(name)
        rows = self._content["tables"][name]
        columns = list(dict.fromkeys(column for row in rows.values() for column in row))
        cells = [[title, *(_text(row.get(c)) for c in columns)] for title, row in rows.items()]
        return _markdown([["", *columns], *cells])

    def rows(self, name: str) -> list[str]:
        return list(self._content["tables"][name])

    def value(self, name: str, row: str, column: str = "Measured") -> str:
        """One figure, without its interval."""
        cell = self._content["tables"][name][row][column]
        return _text(cell[0] if isinstance(cell, list) else cell)


def pages(kept: Path = KEPT) -> dict[Path, str]:
    """Each generated file, and what it should hold."""
    records = {path.stem: Record(path) for path in kept.glob("*.json")}
    templates = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).parent),
        undefined=jinja2.StrictUndefined,
        keep_trailing_newline=True,
        trim_blocks=True,
    )
    page, headlines = (
        templates.get_template(f"{name}.md.j2").render(records) for name in ("page", "headlines")
    )
    if unshown := [f"{name}: {table}" for name, each in records.items() for table in each.unshown]:
        raise ValueError(f"page.md.j2 does not show {', '.join(sorted(unshown))}")
    readme, places = _HEADLINES.subn(lambda _: headlines, (ROOT / "README.md").read_text("utf-8"))
    if places != 1:
        raise ValueError("README.md needs one pair of <!-- figures --> and <!-- /figures -->")
    return {ROOT / "docs" / "benchmarks.md": page, ROOT / "README.md": readme}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", help="first take these from out/benchmarks")
    for name in parser.parse_args().names:
        if not (fresh := FRESH / f"{name}.json").exists():
            parser.error(f"there is no {fresh}: run that benchmark first")
        shutil.copy(fresh, KEPT)
    for path, text in pages().items():
        path.write_text(text, encoding="utf-8")


if __name__ == "__main__":
    main()
