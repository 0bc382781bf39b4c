"""Questions about a schedule. None of them changes it."""

import datetime as dt
from collections.abc import Collection, Mapping, Sequence
from typing import NamedTuple

from slotwise.domain import rules
from slotwise.domain.entry import Entry, Placement
from slotwise.domain.records import Block, SurgeonDay
from slotwise.domain.schedule import Schedule
from slotwise.domain.vocabulary import Rule
from slotwise.planning.grouping import group_moves
from slotwise.planning.objective import Objective
from slotwise.planning.planner import Problem, create_planner
from slotwise.planning.sketch import Chain, Sketch, chains_of, used


class Opening(NamedTuple):
    """A place that a case could have now, with nobody else moved but those linked to it."""

    entry: Entry
    place: Placement
    costs: dict[str, float]
    # How much less the plan would cost than with the case where it is.
    gain: float
    # It would take room that is held for patients not yet listed.
    is_held: bool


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


class _Openings:
    def __init__(self, schedule: Schedule, held: Mapping[str, int]) -> None:
        self._sketch, self._objective, self._held = Sketch(schedule), Objective(schedule), held

    def find(self, chain: Chain, case_id: str, block: Block) -> Opening | None:
        places = self._sketch.fit(chain, block)
        if isinstance(places, Rule):
            return None
        entry, place = next(p for p in zip(chain, places, strict=True) if p[0].case_id == case_id)
        if any(
            hold.place.block_id == block.block_id for hold in self._sketch.ledger.holds_of(case_id)
        ):
            return None
        objective = self._objective
        before = used(self._sketch.ledger, block)
        after = before + sum(block.size_of(member.case) for member in chain)
        costs = objective.breakdown(entry, place)
        if over := max(0, after - max(before, block.aim)):
            costs["target"] = over * objective.target_rate(block)
        gain = -costs.get("target", 0) + sum(
            objective.cost(member, member.place) - objective.cost(member, to)
            for member, to in zip(chain, places, strict=True)
        )
        is_held = after > block.limit - self._held.get(block.block_id, 0)
        return Opening(entry, place, costs, gain, is_held)


def _as_if_unanswered(entry: Entry) -> Entry:
    """Someone who asks on a patient's behalf is not bound by an offer that is still open."""
    return entry.model_copy(update={"offer": None}) if entry.offer else entry


def blocked(schedule: Schedule, case_id: str) -> Rule | None:
    """Why this case could not be given any new place."""
    return rules.cannot_move(schedule, _as_if_unanswered(schedule.entries[case_id]))


def best_dates(schedule: Schedule, held: Mapping[str, int], case_id: str) -> list[Opening]:
    """The best place on each date that could take this case, best first."""
    chain = tuple(_as_if_unanswered(entry) for entry in schedule.chain(case_id))
    openings = _Openings(schedule, held)
    found = [o for b in schedule.horizon_blocks() if (o := openings.find(chain, case_id, b))]
    by_date: dict[dt.date, Opening] = {}
    for opening in sorted(found, key=lambda opening: (-opening.gain, opening.is_held)):
        by_date.setdefault(opening.place.date, opening)
    return list(by_date.values())


def best_cases(schedule: Schedule, held: Mapping[str, int], block: Block) -> list[Opening]:
    """Who would gain by this block's free room, most first. A chain goes by its first case."""
    openings = _Openings(schedule, held)
    later = [
        case_id
        for case_id, entry in schedule.entries.items()
        if entry.place is None or entry.place.date > block.date
    ]
    found = (openings.find(chain, chain[0].case_id, block) for chain in chains_of(schedule, later))
    # The sort is stable, so equals stay in order of listing.
    return sorted((opening for opening in found if opening), key=lambda opening: -opening.gain)


def copy_of(schedule: Schedule) -> Schedule:
    twin = Schedule(schedule.settings, schedule.today)
    twin.created_on, twin.history = schedule.created_on, dict(schedule.history)
    for block in schedule.blocks.values():
        twin.put_block(block)
    for (surgeon, date), minutes in schedule.surgeon_minutes.items():
        twin.put_surgeon_day(SurgeonDay(surgeon=surgeon, date=date, minutes=minutes))
    for entry in schedule.entries.values():
        twin.put_entry(entry)
    return twin


def what_if(schedule: Schedule, cancel: Collection[str], add: Sequence[Block]) -> Consequences:
    """The list's own planner's plan with these changes, against its plan without them.

    Both suppose that every offer is accepted.
    """
    changed = copy_of(schedule)
    for block_id in sorted(cancel):
        _cancel(changed, block_id)
    for block in add:
        changed.put_block(block)
    before, after = _planned(schedule), _planned(changed)
    entries = sorted(schedule.entries.values(), key=lambda entry: entry.case.turn)
    changes = [
        Change(entry, before[entry.case_id], after[entry.case_id])
        for entry in entries
        if before[entry.case_id] != after[entry.case_id]
    ]
    return Consequences(changes, _outlook(schedule, before), _outlook(schedule, after), changed)


def _cancel(schedule: Schedule, block_id: str) -> None:
    def update(case_id: str, **fields: object) -> None:
        schedule.put_entry(schedule.entries[case_id].model_copy(update=fields))

    for case_id in schedule.cases_in(block_id):
        entry = schedule.entries[case_id]
        if entry.offer and entry.offer.place.block_id == block_id:
            for member in (case_id, *entry.offer.partners):
                update(member, offer=None)
        if entry.booking and entry.booking.place.block_id == block_id:
            promised = rules.guarantee_after_cancelling(schedule, entry, entry.booking.place.date)
            update(case_id, booking=None, guaranteed_by=promised)
    schedule.drop_block(block_id)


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
