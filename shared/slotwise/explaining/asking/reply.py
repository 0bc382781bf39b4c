"""An answer while it is put together, in the words of its audience."""

import datetime as dt
import re
from collections.abc import Sequence
from itertools import product
from string import ascii_uppercase
from typing import Any, NamedTuple

from pydantic_core import to_jsonable_python

from slotwise.explaining.asking.dates import Span
from slotwise.explaining.asking.kinds import Kind
from slotwise.explaining.briefs import Script
from slotwise.explaining.dossiers import Dossier
from slotwise.explaining.files import Moment
from slotwise.explaining.levels import LEVELS
from slotwise.explaining.words import long_day, series
from slotwise.messages.explanations import Audience, Subject

MAX_DATES = 3
_CASES_NAMED = 10


class Question(NamedTuple):
    """All that is taken from the typed text, which may hold a name and goes no further."""

    kind: Kind
    spans: Sequence[Span] = ()
    has_impossible_date: bool = False
    is_about_agent: bool = False


class Reply:
    def __init__(
        self, question: Question, dossier: Dossier, moments: Sequence[Moment], audience: Audience
    ) -> None:
        self.question, self.facts, self.moments = question, dossier.facts, moments
        self.listed = dossier.file.entry.case.listed
        self.is_for_patient = audience == "patient"
        self.script = Script(audience)
        self.shown = LEVELS[audience].shown(self.facts)
        self._names = ("VALUE_" + "".join(pair) for pair in product(ascii_uppercase, repeat=2))

    def say(
        self, subject: Subject, pattern: str, *values: object, patient: str | None = ""
    ) -> None:
        """`<0>` stands for the first value. A patient gets `patient` instead, or for None nothing.

        Values stay out of the pattern, which is logged and may reach a model.
        """
        if self.is_for_patient:
            if patient is None:
                return
            pattern = patient or pattern
        named: dict[str, object] = {}

        def placeholder(found: re.Match[str]) -> str:
            named[name := next(self._names)] = self.worded(values[int(found[1])])
            return f"[{name}]"

        self.script.say(subject, re.sub(r"<(\d)>", placeholder, pattern), **named)

    def quote(self, *subjects: Subject, source: Script | None = None) -> None:
        """Adds what the audience's explanation says of these subjects."""
        level = LEVELS["patient" if self.is_for_patient else "operator"]
        source = source or level.script(self.facts)
        self.script.statements += [each for each in source.statements if each.subject in subjects]
        self.script.values |= source.values

    def show(self, **facts: Any) -> None:
        self.shown |= to_jsonable_python(facts)

    def worded(self, value: object) -> str:
        if isinstance(value, Span):
            return " to ".join(map(self.worded, dict.fromkeys(value)))
        return long_day(value) if isinstance(value, dt.date) and self.is_for_patient else str(value)


def some_of(names: Sequence[str]) -> str:
    more = len(names) - _CASES_NAMED
    return series([*names[:_CASES_NAMED], *([f"{more:,} more"] if more > 0 else [])])
