"""A text as a list of statements, with its dates, names and numbers held apart as placeholders."""

import re
from collections.abc import Iterable
from hashlib import blake2b
from itertools import groupby, product
from typing import Literal

from pydantic import Field

from slotwise.domain.values import Record

Audience = Literal["patient", "operator", "engineer"]
Subject = Literal["state", "due", "cause", "decider", "earlier", "remedy", "next", "agent"]

PLACEHOLDER = re.compile(r"\[([A-Z][A-Z_]*)\]")
_CHOICE = re.compile(r"\{([^{}]*)\}")
_PARAGRAPH: dict[Subject, int] = {"state": 0, "due": 0, "cause": 1, "decider": 1, "earlier": 2}
_PARAGRAPH |= {"remedy": 2, "next": 3, "agent": 4}


class Statement(Record):
    """One true sentence. In `pattern`, `{a|b}` are ways to say the same; the rules use the first."""

    subject: Subject
    pattern: str = Field(max_length=1000)
    required: bool = True

    @property
    def text(self) -> str:
        return _CHOICE.sub(lambda choice: choice[1].partition("|")[0], self.pattern)

    def wordings(self) -> list[str]:
        parts = _CHOICE.split(self.pattern)
        options = [part.split("|") if index % 2 else [part] for index, part in enumerate(parts)]
        return ["".join(chosen) for chosen in product(*options)]


class Brief(Record):
    """All that a model is told. It holds no id, date or user's text, so like cases share one."""

    audience: Audience
    statements: tuple[Statement, ...] = Field(max_length=64)
    # Only words of `questions.KNOWN_WORDS`.
    question: str | None = Field(None, max_length=2000)
    # An agent's steps, with days counted from the day of the decision.
    log: str | None = Field(None, max_length=50_000)

    @property
    def key(self) -> str:
        return blake2b(self.model_dump_json().encode(), digest_size=16).hexdigest()

    @property
    def text(self) -> str:
        return prose(statement for statement in self.statements if statement.required)


class Script:
    """Collects the statements of one text, and the values of their placeholders."""

    def __init__(self, audience: Audience) -> None:
        self.audience = audience
        self.statements: list[Statement] = []
        self.values: dict[str, str] = {}
        self.log: str | None = None
        # Follows the text as it is, whoever words the rest.
        self.appendix = ""

    def say(self, subject: Subject, pattern: str, **values: object) -> None:
        self.statements.append(Statement(subject=subject, pattern=pattern))
        for name, value in values.items():
            if self.values.setdefault(name.upper(), str(value)) != str(value):
                raise ValueError(f"the placeholder {name} has two values")

    def brief(self) -> Brief:
        return Brief(audience=self.audience, statements=tuple(self.statements), log=self.log)

    def fill(self, text: str) -> str:
        # One pass, so that an id which looks like a placeholder stays as it is.
        filled = PLACEHOLDER.sub(lambda found: self.values[found[1]], text)
        return f"{filled}\n{self.appendix}" if self.appendix else filled


def prose(statements: Iterable[Statement]) -> str:
    paragraphs = groupby(statements, key=lambda statement: _PARAGRAPH[statement.subject])
    return "\n".join(" ".join(each.text for each in group) for _, group in paragraphs)


def series(items: Iterable[str], last: str = "and") -> str:
    *most, final = items
    return f"{', '.join(most)} {last} {final}" if most else final


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"
