"""A block that repeats weekly, turned into one block for each date."""

import datetime as dt
from hashlib import blake2b
from typing import Self

from pydantic import Field, model_validator

from slotwise.domain.records import Block
from slotwise.domain.values import WEEKDAYS, Date, Name, Weekdays

MAX_REPEAT_DAYS = 730
_NAME_CHARACTERS = 60


class WeeklyBlocks(Block):
    block_id: Name = Field("", description="Begins each id. Default: the room.")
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

    def blocks(self) -> list[Block]:
        """Ids follow from room, date and start, so that asking twice adds nothing."""
        fields = {name: getattr(self, name) for name in Block.model_fields}
        name = self.block_id or self.room or self.surgeon or self.specialty or "block"
        if len(name) > _NAME_CHARACTERS:
            name = f"{name[:_NAME_CHARACTERS]}-{blake2b(name.encode(), digest_size=4).hexdigest()}"
        start = f"-{self.start:%H%M}" if self.start else ""
        return [
            Block(**fields | {"date": date, "block_id": f"{name}-{date}{start}"})
            for date in self.dates()
        ]
