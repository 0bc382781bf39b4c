"""A block that repeats weekly, turned into one block for each date."""

import datetime as dt
from hashlib import blake2b
from typing import Literal, Self

from pydantic import Field, model_validator

from slotwise.domain.records import Block
from slotwise.domain.revisions import revision_of
from slotwise.domain.values import WEEKDAYS, Date, Name, Record, Weekdays

MAX_REPEAT_DAYS = 730
_NAME_CHARACTERS = 60


class WeeklyBlocks(Block):
    block_id: Name | Literal[""] = Field("", description="Begins each id. Default: the room.")
    date: Date = Field(description="The first date that may have a block.")
    until: Date | None = Field(None, description="The last. Default: `date`.")
    weekdays: Weekdays = Field((), description="Default: the weekday of `date`.")
    every_weeks: int = Field(1, strict=True, ge=1, le=8)

    @model_validator(mode="after")
    def _has_dates(self) -> Self:
        if self.until and self.until < self.date:
            raise ValueError("the last date is before the first")
        if self.until and (self.until - self.date).days > MAX_REPEAT_DAYS:
            raise ValueError(f"a block repeats for at most {MAX_REPEAT_DAYS} days")
        if not self.dates():
            raise ValueError("none of the chosen weekdays falls between the first and last dates")
        return self

    def dates(self) -> list[dt.date]:
        weekdays = self.weekdays or (WEEKDAYS[self.date.weekday()],)
        days = range(((self.until or self.date) - self.date).days + 1)
        dates = [self.date + dt.timedelta(days=day) for day in days]
        dates = [date for date in dates if WEEKDAYS[date.weekday()] in weekdays]
        # Weeks run from Monday, and the first with a block is the first of the cycle.
        return [
            date
            for date in dates
            if ((date - dates[0]).days + dates[0].weekday()) // 7 % self.every_weeks == 0
        ]

    @property
    def last(self) -> dt.date:
        return self.until or self.date

    def settled(self) -> "Repeat":
        """With nothing left to a default, and beginning on the date of its first block."""
        fields = {name: getattr(self, name) for name in WeeklyBlocks.model_fields}
        weekdays = self.weekdays or (WEEKDAYS[self.date.weekday()],)
        first = min(self.dates(), default=self.date)
        fields |= {"date": first, "until": self.last, "weekdays": weekdays}
        return Repeat.model_validate(fields)

    def blocks(self, since: dt.date = dt.date.min) -> list[Block]:
        """Ids follow from room, date and start, so that asking twice adds nothing."""
        fields = {name: getattr(self, name) for name in Block.model_fields}
        name = self.block_id or self.room or self.surgeon or self.specialty or "block"
        if len(name) > _NAME_CHARACTERS:
            name = f"{name[:_NAME_CHARACTERS]}-{blake2b(name.encode(), digest_size=4).hexdigest()}"
        start = f"-{self.start:%H%M}" if self.start else ""
        return [
            Block(**fields | {"date": date, "block_id": f"{name}-{date}{start}"})
            for date in self.dates()
            if date >= since
        ]


class Repeat(WeeklyBlocks):
    """As it is stored. It may have run for years, or have been ended before it began."""

    @model_validator(mode="after")
    def _has_dates(self) -> Self:
        return self

    def identity(self) -> str:
        """The same for a request that differs only in how long it runs."""
        week = (self.date.toordinal() - 1) // 7 % self.every_weeks
        pattern = f"{self.model_dump_json(exclude={'date', 'until'}, exclude_defaults=True)}{week}"
        return f"t-{blake2b(pattern.encode(), digest_size=6).hexdigest()}"


class Timetable(Record):
    timetable_id: str
    # What further blocks will be like.
    repeat: Repeat
    # As it gave them. Since then they may have been changed, moved or cancelled.
    blocks: tuple[Block, ...]

    @property
    def revision(self) -> int:
        return revision_of(self.repeat)
