"""A text as a list of statements, with its dates, names and numbers held apart as placeholders."""

import re
from collections.abc import Iterable
from hashlib import blake2b
from itertools import groupby, product

from slotwise.messages.explanations import Audience, Brief, Statement, Subject

PLACEHOLDER = re.compile(r"\[([A-Z][A-Z_]*)\]")
_CHOICE = re.compile(r"\{([^{}]*)\}")
_PARAGRAPH: dict[Subject, int] = {"state": 0, "due": 0, "cause": 1, "decider": 1, "earlier": 2}
_PARAGRAPH |= {"remedy": 2, "next": 3, "agent": 4}


class Script:
    """Collects the statements of one text, and the values of their placeholders."""

    def __init__(self, audience: Audience) -> None:
        self.audience = audience
        self.statements: list[Statement] = []
        self.values: dict[str, str] = {}
        self.question: str | None = None
        self.log: str | None = None
        # Follows the text as it is, whoever words the rest.
        self.appendix = ""

    def say(self, subject: Subject, pattern: str, **values: object) -> None:
        self.statements.append(Statement(subject=subject, pattern=pattern))
        for name, value in values.items():
            if self.values.setdefault(name.upper(), str(value)) != str(value):
                raise ValueError(f"the placeholder {name} has two values")

    def brief(self) -> Brief:
        statements = tuple(self.statements)
        return Brief(
            audience=self.audience, statements=statements, question=self.question, log=self.log
        )

    @property
    def text(self) -> str:
        """As the rules word it."""
        return self.fill(prose(each for each in self.statements if each.required))

    def excerpt(self, *subjects: Subject) -> str:
        return self.fill(prose(each for each in self.statements if each.subject in subjects))

    def fill(self, text: str) -> str:
        # One pass, so that an id which looks like a placeholder stays as it is.
        filled = PLACEHOLDER.sub(lambda found: self.values[found[1]], text)
        return f"{filled}\n{self.appendix}" if self.appendix else filled


def key_of(brief: Brief) -> str:
    return blake2b(brief.model_dump_json().encode(), digest_size=16).hexdigest()


def plain(statement: Statement) -> str:
    return _CHOICE.sub(lambda choice: choice[1].partition("|")[0], statement.pattern)


def wordings(statement: Statement) -> list[str]:
    parts = _CHOICE.split(statement.pattern)
    options = [part.split("|") if index % 2 else [part] for index, part in enumerate(parts)]
    return ["".join(chosen) for chosen in product(*options)]


def prose(statements: Iterable[Statement]) -> str:
    paragraphs = groupby(statements, key=lambda statement: _PARAGRAPH[statement.subject])
    return "\n".join(" ".join(plain(each) for each in group) for _, group in paragraphs)
