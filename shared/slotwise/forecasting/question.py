"""What may be asked of a forecast. The same fields serve as a query and as a command's options."""

import datetime as dt
import re
from typing import Annotated, NamedTuple, Self

from pydantic import AfterValidator, ConfigDict, Field, model_validator

from slotwise.domain.errors import InputError
from slotwise.domain.values import MAX_NAME_LENGTH, Date, Record

DEFAULT_WEEKS = 26
MAX_DAYS = 731
BANDS = (18, 52, 65)
MAX_BLOCKS_A_WEEK = 100
MAX_UNITS = 10_000
MAX_REFERRALS_A_WEEK = 10_000

_TARGET = re.compile(r"(waiting|overdue|over_[1-9][0-9]{0,2}):([0-9]{1,7})")
_AMOUNT = re.compile(r"(?:(.+):)?\s*([-+]?[0-9]{1,6}(?:\.[0-9]{1,6})?)")


class Amount(NamedTuple):
    name: str | None
    number: float


def amount(text: str) -> Amount:
    if not (match := _AMOUNT.fullmatch(text.strip())):
        raise ValueError("must be a name, a colon and a number, such as Hip team:1 or ward:4")
    return Amount(match[1] and match[1].strip(), float(match[2]))


def _target(text: str) -> str:
    if not _TARGET.fullmatch(text):
        raise ValueError("must be like overdue:0, waiting:400 or over_52:0")
    return text


def _blocks(text: str) -> str:
    if not 0 < amount(text).number <= MAX_BLOCKS_A_WEEK:
        raise ValueError(f"must add more than 0 blocks a week, and at most {MAX_BLOCKS_A_WEEK}")
    return text


def _units(text: str) -> str:
    name, number = amount(text)
    if not name or not number.is_integer() or abs(number) > MAX_UNITS:
        raise ValueError(f"must name a resource and a whole number up to {MAX_UNITS:,}, as ward:4")
    return text


_Text = Annotated[str, Field(max_length=2 * MAX_NAME_LENGTH + 20)]


class Question(Record):
    # Built later, it would warn of the alias that FastAPI gives to a model of a query.
    model_config = ConfigDict(defer_build=False)

    until: Date | None = Field(None, description=f"By default, {DEFAULT_WEEKS} weeks ahead.")
    bands: tuple[Annotated[int, Field(ge=1, le=999)], ...] = Field(
        BANDS, max_length=6, description="Count the cases that have waited more weeks than each."
    )
    target: tuple[Annotated[_Text, AfterValidator(_target)], ...] = Field(
        (),
        max_length=4,
        description="The most that there should be by `until`, such as `over_52:0`. By default, "
        "no more `waiting` than today, and no more `overdue` than one in fifty of that.",
    )
    referrals: float | None = Field(
        None, ge=0, le=MAX_REFERRALS_A_WEEK, description="A week, in place of the learnt rate."
    )
    repeat: bool = Field(True, description="Presume that the timetable goes on after its end.")
    add_blocks: tuple[Annotated[_Text, AfterValidator(_blocks)], ...] = Field(
        (),
        max_length=50,
        description="A scenario: more blocks a week, as `Hip team:1` for a surgeon or a specialty, "
        "or as `2` to be shared by the length of their queues.",
    )
    add_resource: tuple[Annotated[_Text, AfterValidator(_units)], ...] = Field(
        (), max_length=20, description="A scenario: more beds or equipment, as `ward:4`, or fewer."
    )
    add_referrals: float = Field(
        0, ge=-100, le=200, description="A scenario: so many per cent more referrals, or fewer."
    )

    @model_validator(mode="after")
    def _adds_within_reason(self) -> Self:
        if sum(amount(text).number for text in self.add_blocks) > MAX_BLOCKS_A_WEEK:
            raise ValueError(f"`add_blocks` adds more than {MAX_BLOCKS_A_WEEK} a week in all")
        return self

    def days_from(self, today: dt.date) -> int:
        days = (self.until - today).days if self.until else 7 * DEFAULT_WEEKS
        if not 0 <= days <= MAX_DAYS:
            raise InputError(f"until: must be from today, {today}, to {MAX_DAYS} days after it")
        return days

    def goals(self, waiting_today: int) -> dict[str, int]:
        """By measure, the most that there should be."""
        given = {name: int(most) for name, most in (text.split(":") for text in self.target)}
        return given or {"waiting": waiting_today, "overdue": waiting_today // 50}
