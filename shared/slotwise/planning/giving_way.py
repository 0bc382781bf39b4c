"""Urgent cases that have no date in time, and who could give way to each. It changes nothing."""

import datetime as dt
from collections.abc import Hashable, Iterator, Sequence
from itertools import combinations, islice
from typing import NamedTuple

from slotwise.domain import rules
from slotwise.domain.entry import Entry, Placement
from slotwise.domain.records import Block
from slotwise.domain.schedule import Schedule
from slotwise.domain.values import DAY
from slotwise.domain.vocabulary import Rule
from slotwise.planning.grouping import MOST_PATIENTS
from slotwise.planning.sketch import Chain, Sketch, chains_of

# The work limits for one case: sets of patients looked at in a block, and tried in all.
_MOST_SETS = 200
_MOST_TRIALS = 120
_MOST_IN_A_BLOCK = 2


def is_shut_out(entry: Entry) -> bool:
    """An urgent case for which the planner found no date, though it could be given one."""
    case = entry.case
    if case.urgency != 3 or not case.ready or entry.status != "waiting":
        return False
    return entry.unplaced is not None and entry.unplaced.code != Rule.EARLIEST


def needs_room(schedule: Schedule, entry: Entry) -> bool:
    """Urgent, and with no date or with one after its due date that could be bettered."""
    case, place = entry.case, entry.place
    if case.urgency != 3 or place is None:
        return is_shut_out(entry)
    if place.date <= entry.due or case.pinned or not case.ready:
        return False
    if entry.booking and entry.booking.override == "patient_request" and not entry.wants_earlier:
        return False
    soonest = schedule.today + max(1, schedule.settings.notice(3, case.short_notice)) * DAY
    return place.date > max(soonest, case.earliest or soonest)


class Giver(NamedTuple):
    entry: Entry
    # The first later place that they could have, if the list has one.
    to: Placement | None
    # They would not give way when asked, or may not be postponed again, so no planner asks them.
    is_spared: bool


class Way(NamedTuple):
    """A place that the urgent case would fit, if these patients left theirs."""

    place: Placement
    givers: list[Giver]


class Ways:
    def __init__(self, schedule: Schedule) -> None:
        self._schedule, self._sketch = schedule, Sketch(schedule)
        self._suitable: dict[Hashable, list[Block]] = {}

    def for_case(self, case_id: str, limit: int) -> list[Way]:
        """In time first, then those with somewhere to go, who may be asked, and are fewest.

        A way that is too late is given only for want of a good one in time.
        """
        schedule, room = self._schedule, self._sketch.room
        entry = schedule.entries[case_id]
        chain = tuple(e.model_copy(update={"offer": None}) for e in schedule.chain(case_id))
        if any(rules.cannot_move(schedule, member) for member in chain):
            return []
        before = entry.place.date if entry.place else dt.date.max
        blocks = [b for at in room.suitable(chain).tolist() if (b := room.blocks[at]).date < before]
        found: list[Way] = []
        trials = 0
        for block in blocks:
            if trials >= _MOST_TRIALS or (len(found) >= limit and block.date > entry.due):
                break
            here: list[Way] = []
            for leaving in self._enough(chain, block):
                if trials >= _MOST_TRIALS or len(here) >= _MOST_IN_A_BLOCK:
                    break
                if here and len(leaving) > 1:
                    break
                trials += 1
                if way := self._try(chain, case_id, block, leaving):
                    here.append(way)
            found += here

        def merit(way: Way) -> tuple[bool, bool, bool, int]:
            nowhere = any(giver.to is None for giver in way.givers)
            spared = any(giver.is_spared for giver in way.givers)
            return way.place.date > entry.due, nowhere, spared, len(way.givers)

        ranked = sorted(found, key=merit)
        if ranked and not any(merit(ranked[0])[:3]):
            ranked = [way for way in ranked if way.place.date <= entry.due]
        return ranked[:limit]

    def _enough(self, chain: Chain, block: Block) -> Iterator[Sequence[Chain]]:
        """Sets of less urgent patients who would free enough of the block, fewest first."""
        schedule, ledger = self._schedule, self._sketch.ledger
        if not isinstance(self._sketch.fit(chain, block), Rule):
            yield ()
            return
        wanted = ledger.hold(
            chain[0].case, Placement(block_id=block.block_id, date=block.date), is_offer=True
        )
        rivals = {hold.case_id for hold in ledger.in_the_way(wanted)} & schedule.entries.keys()
        others = chains_of(schedule, rivals.union(schedule.cases_in(block.block_id)))
        # The least urgent first, of those whoever may be asked, and then the last listed.
        movable = sorted(
            (other for other in reversed(others) if all(map(self._could_move, other))),
            key=lambda other: (max(e.case.urgency for e in other), any(map(self._spared, other))),
        )
        minutes = sum(entry.case.minutes or 0 for entry in chain)
        for count in range(1, MOST_PATIENTS):
            for leaving in islice(combinations(movable, count), _MOST_SETS):
                entries = (entry for other in leaving for entry in other)
                gone = [e.case for e in entries if e.booked and e.booked.block_id == block.block_id]
                freed = sum(case.minutes or 0 for case in gone)
                if ledger.has_room(block, len(chain) - len(gone), minutes - freed):
                    yield leaving

    def _could_move(self, entry: Entry) -> bool:
        if entry.case.urgency == 3 or entry.booking is None or entry.offer:
            return False
        return not rules.cannot_move(self._schedule, entry)

    def _spared(self, entry: Entry) -> bool:
        return not rules.may_postpone(self._schedule, entry)

    def _try(
        self, chain: Chain, case_id: str, block: Block, leaving: Sequence[Chain]
    ) -> Way | None:
        sketch = self._sketch
        with sketch.trial([chain, *leaving]):
            if not sketch.place_first(chain, [block]) or case_id not in sketch.places:
                return None
            for other in leaving:
                sketch.place_first(tuple(map(_as_if_willing, other)), self._later(other, block))
            givers = [
                Giver(entry, sketch.places.get(entry.case_id), self._spared(entry))
                for other in leaving
                for entry in other
            ]
            return Way(sketch.places[case_id], givers)

    def _later(self, chain: Chain, given_up: Block) -> Iterator[Block]:
        """Whoever gives way may go beyond the horizon."""
        schedule, case = self._schedule, chain[0].case
        key = self._sketch.ledger.rules.block_key(case)
        if key not in self._suitable:
            suitable = (b for b in schedule.blocks.values() if not rules.mismatch(case, b))
            self._suitable[key] = sorted(suitable, key=lambda b: (b.date, b.block_id))
        own = chain[0].booked
        return (
            block
            for block in self._suitable[key]
            if own
            and block.date >= own.date
            and block.block_id not in (own.block_id, given_up.block_id)
            if self._sketch.ledger.has_room(block, 1, case.minutes or 0)
        )


def _as_if_willing(entry: Entry) -> Entry:
    """A coordinator may ask whom a planner may not. Below any limit, even one of none."""
    return entry.model_copy(update={"refused_postponement": False, "postponements": -1})
