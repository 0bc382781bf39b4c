"""How long operations took, and how long one is expected to take."""

from collections.abc import Mapping
from typing import Literal, NamedTuple

from pydantic import Field

from slotwise.domain.values import CaseMinutes, Date, Name, Record

Source = Literal["given", "learnt"]
# With fewer operations nothing is learnt.
LEAST_HISTORY = 10
# With fewer, people are told to be wary of it.
SHORT_HISTORY = 50
# With fewer of its procedure, an estimate is called rough.
LEAST_ALIKE = 5
MAX_HISTORY = 20_000
# A length with no estimate is assumed to have this share of itself as its standard deviation.
ASSUMED_SPREAD = 0.25


class Length(NamedTuple):
    mean: int
    sd: int


class PastCase(Record):
    """An operation that was done. Nothing in it says whose it was."""

    procedure: Name | None = None
    name: Name | None = Field(None, description="Another name for the procedure.")
    surgeon: Name | None = None
    specialty: Name | None = None
    date: Date | None = None
    minutes: CaseMinutes | None = Field(None, description="As planned.")
    actual_minutes: CaseMinutes


class Estimate(Record):
    minutes: int = Field(description="The median.")
    p10: int
    p90: int
    mean: int
    sd: int
    alike: int = Field(description="How many operations of its procedure it was learnt from.")
    given: int | None = Field(description="The case's own minutes, or else its procedure's usual.")

    @property
    def is_rough(self) -> bool:
        return self.alike < LEAST_ALIKE


def too_little(operations: int) -> str:
    return (
        f"too little history to learn lengths from: {operations} usable"
        f" operation{'s' * (operations != 1)}, where at least {LEAST_HISTORY} are needed"
    )


def note_on_rough(estimates: Mapping[str, Estimate]) -> list[str]:
    if not (rough := [case_id for case_id, each in estimates.items() if each.is_rough]):
        return []
    named = ", ".join(rough[:10]) + ", ..." * (len(rough) > 10)
    return [
        f"Rough estimates, as the history has fewer than {LEAST_ALIKE} operations of the procedure"
        f" ({len(rough):,} of {len(estimates):,} cases): {named}"
    ]
