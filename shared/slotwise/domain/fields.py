"""A record's fields as a table. Files, exports, forms, HL7 profiles and the manual all read it."""

import datetime as dt
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import cache
from typing import Any, Literal, get_args, get_origin

from pydantic import BaseModel, Field

from slotwise.domain.values import Holds

_PLAIN: dict[object, Holds] = {
    tuple: Holds.WORDS, Literal: Holds.CHOICE, bool: Holds.FLAG, int: Holds.COUNT,
    float: Holds.NUMBER, dt.date: Holds.DATE, str: Holds.TEXT,
}  # fmt: skip


@dataclass(frozen=True, eq=False, kw_only=True)
class About:
    """How people meet a field."""

    label: str
    hint: str = ""  # Beside its control.
    headings: str = ""  # What else files call it, apart by commas, the commonest first.
    form: str = "details"  # Which form, or part of a page, asks for it.
    row: int = 5  # Sorts a form's controls into rows.
    page_label: str = ""  # On the record's page, if not `label`.
    omit: tuple[Literal["form", "page", "export", "hl7"], ...] = ()
    # By value, its label, or its label and a hint.
    choices: Mapping[Any, str | tuple[str, str]] = field(default_factory=dict)
    words: Mapping[str, object] = field(default_factory=dict)  # What else a cell may say.


@dataclass(frozen=True, eq=False, kw_only=True)
class Column(About):
    """That, with what follows from the field's type."""

    name: str
    help: str
    holds: Holds
    required: bool
    nullable: bool
    default: Any
    least: float | None

    @property
    def is_tick(self) -> bool:
        return isinstance(self.default, bool) and not self.nullable

    @property
    def is_wide(self) -> bool:
        """Whether its control needs a line of its own."""
        listed = self.holds in (Holds.CHOICE, Holds.URGENCY, Holds.WEEKDAYS)
        return self.is_tick or (listed and not self.nullable)


def about(default: Any, label: str, help: str = "", *, alias: str | None = None, **how: Any) -> Any:
    """Declares a field, which is required if its default is `...`. `how` is the rest of `About`."""
    description = f"{how.get('hint', '')} {help}".strip()
    info = Field(default, description=description or None, alias=alias)
    info.metadata.append(About(label=label, **how))
    return info


def _parts(*annotations: Any) -> Iterator[Any]:
    """Every type and constraint in these, the outermost first."""
    for annotation in annotations:
        yield get_origin(annotation) or annotation
        yield from _parts(*get_args(annotation), *getattr(annotation, "metadata", ()))


@cache
def columns_of(record: type[BaseModel]) -> dict[str, Column]:
    columns = {}
    for attribute, info in record.model_fields.items():
        name, parts = info.alias or attribute, list(_parts(info.annotation, *info.metadata))
        told = next((p for p in parts if isinstance(p, About)), About(label=sentence_case(name)))
        marked = [part for part in parts if isinstance(part, Holds)]
        holds = (marked or [held for plain, held in _PLAIN.items() if plain in parts])[0]
        options = {p: sentence_case(str(p)) for p in parts if type(p) in (str, int)}
        choices = {Holds.CHOICE: options, Holds.FLAG: {True: "Yes", False: "No"}}.get(holds, {})
        columns[name] = Column(
            **vars(replace(told, choices=told.choices or choices)),
            name=name,
            help=info.description or "",
            holds=holds,
            required=info.is_required(),
            nullable=type(None) in parts,
            default=None if info.is_required() else info.get_default(call_default_factory=True),
            least=next((part.ge for part in parts if hasattr(part, "ge")), None),
        )
    return columns


def sentence_case(name: str) -> str:
    return name.replace("_", " ").capitalize()
