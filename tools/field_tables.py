"""Rewrites the manual's tables of fields from their declarations: `make field-tables`."""

import json
import re
from collections.abc import Iterable
from pathlib import Path

from slotwise.domain.fields import Column, columns_of
from slotwise.domain.settings import ListSettings
from slotwise.domain.values import Holds
from slotwise.messages.mappings import COLUMNS, FIELDS, TABLES

DOCS = Path(__file__).parent.parent / "docs"
_MARKED = re.compile(r"(<!-- ((fields|columns): \w+) -->\n).*?(<!-- /\3 -->)", re.DOTALL)


def _name(field: Column) -> str:
    return f"`{field.name}`" + "\\*" * field.required


def _table(headings: list[str], rows: Iterable[list[str]]) -> str:
    lines = (headings, ["---"] * len(headings), *rows)
    return "".join(f"| {' | '.join(line)} |\n" for line in lines)


def _meanings(title: str, fields: dict[str, Column]) -> str:
    def row(field: Column) -> list[str]:
        default = "" if field.default in (None, ()) else json.dumps(field.default).strip('"')
        choices = [
            f"`{value}`: {label[1]}" if isinstance(label, tuple) else f"`{value}`: {label}."
            for value, label in field.choices.items()
            if field.holds is Holds.CHOICE
        ]
        meaning = " ".join((field.help, *choices)).strip()
        return [_name(field), field.label, default and f"`{default}`", meaning]

    return _table([title, "Label", "Default", "Meaning"], map(row, fields.values()))


def _columns(title: str, fields: dict[str, Column], in_json: dict[str, Column]) -> str:
    def row(field: Column) -> list[str]:
        usual = [heading for heading in field.headings.split(", ") if heading[:1].isupper()]
        values = field.holds.value
        if field.holds is Holds.CHOICE:
            values += " " + ", ".join(f"`{value}`" for value in field.choices)
        if field.help and (field.name not in in_json or field.help != in_json[field.name].help):
            values += f". {field.help}"
        return [_name(field), ", ".join(usual), values]

    return _table([title, "Also known as", "Values"], map(row, fields.values()))


def tables() -> dict[str, str]:
    """By the marker that each stands under."""
    made = {"fields: settings": _meanings("Setting", columns_of(ListSettings))}
    for kind, table in TABLES.items():
        own = columns_of(table.record)
        made[f"fields: {kind}"] = _meanings(table.noun.capitalize(), own)
        made[f"columns: {kind}"] = _columns(table.title, FIELDS[kind], own)
    return made | {"columns: history": _columns("Theatre log", COLUMNS["history"], {})}


def filled(page: str) -> str:
    return _MARKED.sub(lambda found: found[1] + tables()[found[2]] + found[4], page)


if __name__ == "__main__":
    for path in DOCS.glob("*.md"):
        if (text := filled(old := path.read_text(encoding="utf-8"))) != old:
            path.write_text(text, encoding="utf-8")
