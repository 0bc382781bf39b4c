"""Leave and closures: dates on which a surgeon, a room or the whole list does not operate."""

import datetime as dt
from collections.abc import Iterable
from functools import lru_cache
from typing import Self

from pydantic import model_validator

from slotwise.domain.clockwork import window
from slotwise.domain.fields import about
from slotwise.domain.names import name_key
from slotwise.domain.records import ROOM, SURGEON, Block
from slotwise.domain.values import DAY, DAY_MINUTES, Date, Name, Record

_key = lru_cache(maxsize=4096)(name_key)


class Closure(Record):
    """With a surgeon and a room, only that surgeon in that room. With neither, everything."""

    # fmt: off
    closure_id: Name = about(..., "Closure id", headings="Leave ID, id")
    first: Date = about(
        ..., "First day", alias="from",
        headings="Start, Date, from date, date from, start date, first day, leave from, day")
    last: Date = about(
        ..., "Last day", "The last day.", alias="to",
        headings="End, Until, to date, date to, end date, last day, leave to")
    surgeon: Name | None = about(None, "Surgeon", headings=f"{SURGEON}, doctor, clinician")
    room: Name | None = about(None, "Room", headings=ROOM)
    note: Name | None = about(
        None, "Note", "Shown to staff, never to patients.",
        headings="Holiday, Comment, notes, comments, description")
    # fmt: on

    @model_validator(mode="after")
    def _runs_forward(self) -> Self:
        if self.last < self.first:
            raise ValueError("`to` is before `from`")
        return self

    def reaches(self, surgeon: str | None, room: str | None) -> bool:
        """Capitals, spacing and full stops do not count."""
        return (not self.surgeon or _key(self.surgeon) == _key(surgeon or "")) and (
            not self.room or _key(self.room) == _key(room or "")
        )


def deciding_dates(block: Block, date: dt.date) -> tuple[dt.date, ...]:
    """The operation's own. A block with no real end does not open at midnight on a closed day."""
    has_end = block.minutes is not None and block.minutes <= DAY_MINUTES
    return (date,) if has_end or date == block.date else (block.date, date)


class Closures:
    """A list's closures. They never change, so copies of a schedule share them."""

    def __init__(self, closures: Iterable[Closure] = ()) -> None:
        self.all = tuple(closures)
        self._by_date: dict[dt.date, list[Closure]] = {}

    def on(self, date: dt.date) -> list[Closure]:
        if (found := self._by_date.get(date)) is None:
            covering = (each for each in self.all if each.first <= date <= each.last)
            found = self._by_date[date] = sorted(covering, key=lambda each: each.closure_id)
        return found

    def bar(self, surgeon: str | None, room: str | None, date: dt.date) -> bool:
        return bool(self.all) and any(each.reaches(surgeon, room) for each in self.on(date))

    def shut(self, block: Block, timezone: str) -> bool:
        """Whether no case at all could be operated on in the block."""
        if not self.bar(block.surgeon, block.room, block.date):
            return False
        later = block.date + len(window(block, timezone).midnights) * DAY
        return any(self.bar(block.surgeon, block.room, on) for on in deciding_dates(block, later))
