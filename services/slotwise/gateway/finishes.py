"""When a block is expected to finish, and how likely it is to overrun."""

from collections.abc import Iterable

from pydantic import BaseModel, Field

from slotwise.booking.visits import visits_on
from slotwise.domain.clockwork import window
from slotwise.domain.entry import Placement
from slotwise.domain.estimates import Length
from slotwise.domain.overruns import Finish
from slotwise.domain.records import Block
from slotwise.domain.values import DAY_MINUTES
from slotwise.runtime.horizon import Horizon

# On a list that sets no limit, a block is marked from this chance on.
_LIKELY = 0.5


class FinishView(BaseModel):
    minutes: int = Field(description="Expected, from the block's start and with turnover.")
    at: str | None = Field(description="The same as a local time, HH:MM.")
    overrun_chance: float | None = Field(
        description="Null if the block has no minutes, or nothing says how much lengths vary."
    )
    is_assumed: bool = Field(description="Some case has no estimate, so its spread is assumed.")
    is_risky: bool = Field(description="The chance is above `overrun_risk`, or else above a half.")


def finish_of(
    horizon: Horizon, block: Block, drafted: Iterable[tuple[str, Placement]] = ()
) -> FinishView | None:
    """With every offer and these drafted places taken. None unless each case has a length."""
    schedule, settings = horizon.schedule, horizon.schedule.settings
    places = {hold.case_id: hold.place for hold in schedule.ledger.load(block.block_id).holds}
    cases = [(schedule.entries[c].case, at) for c, at in (places | dict(drafted)).items()]
    seats = [(place.start_minute, case.length) for case, place in cases]
    if block.date < schedule.today or not cases or not all(length.mean for _, length in seats):
        return None
    for visit in visits_on(horizon, block.date) if block.date == schedule.today else ():
        if visit.place.block_id == block.block_id and visit.outcome != "missed":
            taken = Length(visit.actual_minutes, 0) if visit.actual_minutes else visit.case.length
            seats.append((visit.place.start_minute, taken))
    opens = window(block, settings.timezone).opens
    finish = Finish([(at and at - opens, each) for at, each in seats], settings.turnover_minutes)
    is_assumed = not all(case.estimate for case, _ in cases)
    chance = None
    if block.minutes is not None and (settings.overrun_risk or not is_assumed):
        chance = round(finish.chance_after(block.minutes), 3)
    # A block that is longer than a day pools several rooms' time.
    is_timed = block.start is not None and (block.minutes or 0) <= DAY_MINUTES
    return FinishView(
        minutes=finish.expected,
        at=f"{settings.local(opens + finish.expected):%H:%M}" if is_timed else None,
        overrun_chance=chance,
        is_assumed=is_assumed,
        is_risky=(chance or 0) > min(settings.overrun_risk or _LIKELY, _LIKELY),
    )
