"""What cancelling or adding blocks would do to the plan."""

import datetime as dt
from collections.abc import Collection, Mapping, Sequence
from typing import NamedTuple

from slotwise.booking.rehearsal import Rehearsal
from slotwise.domain.entry import Entry, Placement
from slotwise.domain.records import Block
from slotwise.domain.schedule import Schedule
from slotwise.messages.hospital import BlockCancelled, BlockSet
from slotwise.planning.grouping import group_moves
from slotwise.planning.planner import Problem, create_planner
from slotwise.runtime.horizon import Horizon


class Outlook(NamedTuple):
    placed: int
    unplaced: int
    late: int
    # Weight × days from today. A case with no place waits until the day after the horizon.
    weighted_wait: float


class Change(NamedTuple):
    entry: Entry
    before: Placement | None
    after: Placement | None


class Consequences(NamedTuple):
    changes: list[Change]
    before: Outlook
    after: Outlook
    # The changed copy, which knows the added blocks.
    schedule: Schedule


def what_if(horizon: Horizon, cancel: Collection[str], add: Sequence[Block]) -> Consequences:
    """The list's own planner's plan with these changes, against its plan without them.

    Both suppose that every offer is accepted.
    """
    rehearsal = Rehearsal(horizon)
    schedule, changed = horizon.schedule, rehearsal.schedule
    for block_id in sorted(cancel):
        rehearsal.apply(BlockCancelled(block_id=block_id))
    for block in add:
        rehearsal.apply(BlockSet(**dict(block)))
    before, after = _planned(schedule), _planned(changed)
    entries = sorted(schedule.entries.values(), key=lambda entry: entry.case.turn)
    changes = [
        Change(entry, before[entry.case_id], after[entry.case_id])
        for entry in entries
        if before[entry.case_id] != after[entry.case_id]
    ]
    return Consequences(changes, _outlook(schedule, before), _outlook(schedule, after), changed)


def _planned(schedule: Schedule) -> dict[str, Placement | None]:
    places = {case_id: entry.place for case_id, entry in schedule.entries.items()}
    plan = create_planner(schedule.settings.planner).plan(Problem(schedule))
    for group in group_moves(schedule, plan.places):
        places.update(group)
    return places


def _outlook(schedule: Schedule, places: Mapping[str, Placement | None]) -> Outlook:
    beyond = schedule.last_date + dt.timedelta(days=1)
    dates = [(schedule.entries[c], place.date if place else beyond) for c, place in places.items()]
    placed = sum(place is not None for place in places.values())
    return Outlook(
        placed=placed,
        unplaced=len(places) - placed,
        late=sum(date > entry.due for entry, date in dates),
        weighted_wait=sum(
            schedule.settings.weight(entry.case) * max(0, (date - schedule.today).days)
            for entry, date in dates
        ),
    )
