"""The coded reasons that decisions are recorded in."""

import datetime as dt
import re
from collections.abc import Iterator
from enum import IntEnum, StrEnum
from functools import lru_cache
from typing import Any, NamedTuple

from pydantic import GetCoreSchemaHandler, GetJsonSchemaHandler
from pydantic_core import core_schema

# A rule's code, then the resource that ran out and the date on which it did.
_NAMED = r"^([a-z_]+):([^:]+):(\d{4}-\d\d-\d\d)$"


class Stage(IntEnum):
    """The order of the checks. A rule of a later stage means a nearer miss."""

    CASE = 0
    BLOCK = 1
    DATE = 2
    AMOUNT = 3
    CLOCK = 4
    LINK = 5
    # No hard rule stands in the way: it is the planner's choice.
    CHOICE = 6


class Wording(NamedTuple):
    """A rule in words. One that names a resource may use `{resource}`, `{bed}` and `{date}`."""

    text: str
    # What would have to change, to follow "An earlier date would take".
    remedy: str
    # In the past tense, with nothing of other patients. `{a|b}` offers a model both forms.
    patient: str = "we were not able to offer you a place"


_defined: dict[str, "Rule"] = {}


class _Codes(type):
    def __getattr__(cls, name: str) -> "Rule":
        if name.isupper() and name.lower() in _defined:
            rule = _defined[name.lower()]
            # Planners ask in their inner loops.
            setattr(cls, name, rule)
            return rule
        raise AttributeError(name)

    def __iter__(cls) -> Iterator["Rule"]:
        return iter(sorted(_defined.values(), key=lambda rule: rule.nearness))


class Rule(str, metaclass=_Codes):
    """Why a case cannot have a place. `Rule("full")` and `Rule.FULL` find a declared one.

    It is stored as its code, or as `no_bed:ward:2027-01-12` where it names what ran out.
    """

    code: "Rule"
    stage: Stage
    nearness: int
    wording: Wording
    resource: str | None = None
    date: dt.date | None = None

    def __new__(cls, value: str) -> "Rule":
        if value in _defined:
            return _defined[value]
        if (named := re.match(_NAMED, value)) and named[1] in _defined:
            return _defined[named[1]].naming(named[2], dt.date.fromisoformat(named[3]))
        raise ValueError("not a known rule")

    def __reduce__(self) -> tuple[type["Rule"], tuple[str]]:
        return Rule, (str(self),)

    @staticmethod
    def define(code: str, stage: Stage, wording: Wording) -> "Rule":
        if code in _defined:
            raise TypeError(f"two rules are called {code}")
        rule = _defined[code] = str.__new__(Rule, code)
        rule.code, rule.stage, rule.wording = rule, stage, wording
        rule.nearness = stage * 1000 + len(_defined)
        return rule

    def naming(self, resource: str, date: dt.date) -> "Rule":
        """The rule with what ran out, if its wording tells that."""
        return _named(self.code, resource, date) if "{date}" in self.wording.text else self

    @property
    def value(self) -> str:
        return str(self)

    @property
    def text(self) -> str:
        return self._filled(self.wording.text)

    @property
    def remedy(self) -> str:
        return self._filled(self.wording.remedy)

    @property
    def is_hard(self) -> bool:
        return self.stage < Stage.CHOICE

    def _filled(self, template: str) -> str:
        name = self.resource or "suitable"
        return template.format(
            resource=self.resource or "equipment",
            bed=name if name.lower().endswith(("bed", "beds")) else f"{name} bed",
            date=f"{self.date.day} {self.date:%B}" if self.date else "that date",
        )

    @classmethod
    def __get_pydantic_core_schema__(cls, _: Any, __: GetCoreSchemaHandler) -> Any:
        return core_schema.no_info_after_validator_function(cls, core_schema.str_schema())

    @classmethod
    def __get_pydantic_json_schema__(cls, _: Any, __: GetJsonSchemaHandler) -> dict[str, Any]:
        codes = {"type": "string", "enum": [str(rule) for rule in cls]}
        return {"anyOf": [codes, {"type": "string", "pattern": _NAMED}]}


@lru_cache(maxsize=4096)
def _named(code: Rule, resource: str, date: dt.date) -> Rule:
    rule = str.__new__(Rule, f"{code}:{resource}:{date}")
    vars(rule).update(vars(code), resource=resource, date=date)
    return rule


class Cause(StrEnum):
    """What last made a case need a date, or a new one."""

    LISTED = "listed"
    HEALTH_CHANGED = "health_changed"
    CASE_CHANGED = "case_changed"
    DECLINED = "declined"
    EXPIRED = "expired"
    BLOCK_CANCELLED = "block_cancelled"
    BLOCK_CHANGED = "block_changed"
    SURGEON_CHANGED = "surgeon_changed"
    RESOURCE_CHANGED = "resource_changed"
    SETTINGS_CHANGED = "settings_changed"
    PARTNER_CHANGED = "partner_changed"
    PATIENT_CANCELLED = "patient_cancelled"
    HOSPITAL_CANCELLED = "hospital_cancelled"
    REVIEWED = "reviewed"
    REPLANNED = "replanned"
    OVERRIDDEN = "overridden"
    CASE_CLOSED = "case_closed"
    MISSED = "missed"
    CANCELLED_ON_THE_DAY = "cancelled_on_the_day"
    REINSTATED = "reinstated"
    UNDONE = "undone"
    CLOSED = "closed"


# A booking lost for one of these is the hospital's cancellation, not the patient's.
HOSPITAL_CAUSES = frozenset(
    {
        Cause.BLOCK_CANCELLED,
        Cause.BLOCK_CHANGED,
        Cause.SURGEON_CHANGED,
        Cause.RESOURCE_CHANGED,
        Cause.SETTINGS_CHANGED,
        Cause.HOSPITAL_CANCELLED,
        Cause.CANCELLED_ON_THE_DAY,
        Cause.CLOSED,
    }
)
