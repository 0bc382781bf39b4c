"""Questions about a schedule. None of them changes it."""

import datetime as dt
from collections.abc import Mapping
from typing import NamedTuple

from slotwise.domain import rules
from slotwise.domain.entry import Entry, Placement
from slotwise.domain.records import Block
from slotwise.domain.schedule import Schedule
from slotwise.domain.vocabulary import Rule
from slotwise.planning.objective import Objective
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
