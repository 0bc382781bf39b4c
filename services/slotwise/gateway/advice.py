"""The best dates for a case, the best cases for a place, and what-ifs. None changes the list."""

import datetime as dt
import threading
from typing import Self

from pydantic import BaseModel, Field, model_validator

from slotwise.booking.what_if import what_if as suppose
from slotwise.domain.entry import Placement
from slotwise.domain.records import Block
from slotwise.domain.schedule import Schedule
from slotwise.domain.values import Name, Record
from slotwise.domain.vocabulary import Rule
from slotwise.gateway.core import Gateway
from slotwise.gateway.problems import Problem
from slotwise.gateway.views import PlaceView, place_view
from slotwise.planning import questions

MAX_BLOCKS_CHANGED = 200
DEFAULT_ANSWERS = 5
_TURN_SECONDS = 20
# A what-if plans the whole list twice. More at once would only take the services' processor.
_what_ifs = threading.BoundedSemaphore(2)


class DateOption(BaseModel):
    place: PlaceView
    cost: float = Field(description="In weighted days.")
    costs: dict[str, float] = Field(description="The terms of `cost`, by name.")
    late: bool
    preferred: bool = Field(description="On a preferred weekday, or the case has no preference.")
    held: bool = Field(description="It takes room that is held for urgent patients.")


class BestDates(BaseModel):
    case_id: str
    blocked: Rule | None = Field(description="Why the case cannot be moved at all.")
    reason: str | None = Field(description="Why there are no dates, if there are none.")
    dates: list[DateOption]


class CaseOption(BaseModel):
    case_id: str
    urgency: int
    listed: dt.date
    due: dt.date
    booked: PlaceView | None
    place: PlaceView
    days_sooner: int | None
    gain: float = Field(description="In weighted days. Below 0, not worth asking the patient.")


class BestCases(BaseModel):
    block_id: str
    held: int = Field(description="Room held for urgent patients, in the unit of the target.")
    cases: list[CaseOption]


class WhatIf(Record):
    cancel: tuple[Name, ...] = Field((), max_length=MAX_BLOCKS_CHANGED, description="Block ids.")
    add: tuple[Block, ...] = Field((), max_length=MAX_BLOCKS_CHANGED)

    @model_validator(mode="after")
    def _asks_something(self) -> Self:
        if not self.cancel and not self.add:
            raise ValueError("name blocks to `cancel`, blocks to `add`, or both")
        if len({block.block_id for block in self.add}) < len(self.add):
            raise ValueError("two blocks to add have the same id")
        return self


class Change(BaseModel):
    case_id: str
    urgency: int
    due: dt.date
    before: PlaceView | None
    after: PlaceView | None
    late: bool = Field(description="With the change, it has no date by a due date in the horizon.")


class Outlook(BaseModel):
    placed: int
    unplaced: int
    late: int
    weighted_wait: float


class Consequences(BaseModel):
    changes: list[Change]
    before: Outlook
    after: Outlook
    notes: list[str] = Field(description="Why an added block can make no difference.")


def _view(schedule: Schedule, place: Placement | None) -> PlaceView | None:
    return place_view(schedule, place) if place else None


def best_dates(
    gateway: Gateway, list_id: str, case_id: str, limit: int = DEFAULT_ANSWERS
) -> BestDates:
    with gateway.horizon(list_id) as horizon:
        schedule = horizon.schedule
        if case_id not in schedule.entries:
            raise Problem(404, "there is no such open case on this list")
        blocked = questions.blocked(schedule, case_id)
        openings = questions.best_dates(schedule, horizon.held.value.by_block, case_id)
        none_free = "no other block in the horizon can take this case"
        return BestDates(
            case_id=case_id,
            blocked=blocked,
            reason=None if openings else blocked.text if blocked else none_free,
            dates=[
                DateOption(
                    place=place_view(schedule, place),
                    cost=sum(costs.values()),
                    costs=costs,
                    late=place.date > entry.due,
                    preferred=entry.case.prefers(place.date),
                    held=is_held,
                )
                for entry, place, costs, _, is_held in openings[:limit]
            ],
        )


def best_cases(
    gateway: Gateway, list_id: str, block_id: str, limit: int = DEFAULT_ANSWERS
) -> BestCases:
    with gateway.horizon(list_id) as horizon:
        schedule, held = horizon.schedule, horizon.held.value.by_block
        if (block := schedule.blocks.get(block_id)) is None:
            raise Problem(404, "there is no such block on this list")
        return BestCases(
            block_id=block_id,
            held=held.get(block_id, 0),
            cases=[
                CaseOption(
                    case_id=entry.case_id,
                    urgency=entry.case.urgency,
                    listed=entry.case.listed,
                    due=entry.due,
                    booked=_view(schedule, entry.place),
                    place=place_view(schedule, place),
                    days_sooner=(entry.place.date - place.date).days if entry.place else None,
                    gain=gain,
                )
                for entry, place, _, gain, _ in questions.best_cases(schedule, held, block)[:limit]
            ],
        )


def what_if(gateway: Gateway, list_id: str, question: WhatIf) -> Consequences:
    if not _what_ifs.acquire(timeout=_TURN_SECONDS):
        raise Problem(503, "other what-ifs are being worked out", headers={"Retry-After": "5"})
    try:
        # Planned on a copy, so that readers of the list do not wait for it.
        with gateway.horizon(list_id) as horizon:
            copy = horizon.copy()
        schedule = copy.schedule
        _check(schedule, question)
        found = suppose(copy, set(question.cancel), question.add)
    finally:
        _what_ifs.release()
    return Consequences(
        changes=[
            Change(
                case_id=entry.case_id,
                urgency=entry.case.urgency,
                due=entry.due,
                before=_view(schedule, before),
                after=_view(found.schedule, after),
                late=after.date > entry.due if after else entry.due <= schedule.last_date,
            )
            for entry, before, after in found.changes
        ],
        before=Outlook(**found.before._asdict()),
        after=Outlook(**found.after._asdict()),
        notes=[note for block in question.add if (note := _why_unused(schedule, block))],
    )


def _why_unused(schedule: Schedule, block: Block) -> str | None:
    name = f"block {block.block_id}"
    if block.date > schedule.last_date:
        end = schedule.last_date
        return f"{name} lies beyond the horizon, which ends on {end}, so it is not planned yet"
    if block.date <= schedule.today:
        return f"{name} lies before the horizon, which begins tomorrow"
    return f"{name} lies in leave or a closure" if schedule.is_shut(block) else None


def _check(schedule: Schedule, question: WhatIf) -> None:
    for block_id in question.cancel:
        if block_id not in schedule.blocks:
            raise Problem(404, f"there is no block {block_id} on this list")
    for block in question.add:
        if block.block_id in schedule.blocks and block.block_id not in question.cancel:
            raise Problem(409, f"block {block.block_id} exists; cancel it too, or use another id")
