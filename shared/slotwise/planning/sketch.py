"""A planner's scratch copy of the schedule, on which only valid placements can be made."""

import datetime as dt
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import cached_property
from typing import Self

from slotwise.domain import rules
from slotwise.domain.entry import Entry, Placement
from slotwise.domain.ledger import Ledger
from slotwise.domain.records import Block, Case
from slotwise.domain.schedule import Schedule
from slotwise.domain.vocabulary import Rule
from slotwise.planning.room import Free, Indexes, Room

# Cases that are placed as one, back to back. Usually there is just one.
Chain = tuple[Entry, ...]


def chains_of(schedule: Schedule, case_ids: Iterable[str]) -> list[Chain]:
    """The chains that these cases are in, first listed first."""
    chains = {(chain := schedule.chain(case_id))[0].case_id: chain for case_id in case_ids}
    return sorted(chains.values(), key=lambda chain: min(entry.case.turn for entry in chain))


def used(ledger: Ledger, block: Block) -> int:
    """The block's load, in the unit of its target."""
    load = ledger.load(block.block_id)
    return len(load.holds) if block.unit == "cases" else load.amount


def most_unheld(ledger: Ledger, block: Block, cases: int, held: int) -> int:
    """The most that this many cases can add and leave the held room. Turnover is not free room."""
    if block.unit == "cases":
        return block.limit - used(ledger, block) - held
    taken = len(ledger.load(block.block_id).holds)
    if block.cases is not None and taken + cases > block.cases:
        return -1
    turnovers = ledger.schedule.settings.turnover_minutes * (taken + cases - 1)
    return block.limit - used(ledger, block) - turnovers - held


def is_held(ledger: Ledger, block: Block, cases: Sequence[Case], held: int) -> bool:
    """Whether these cases would take any of the block's held room."""
    return sum(map(block.size_of, cases)) > most_unheld(ledger, block, len(cases), held)


class Sketch:
    def __init__(self, schedule: Schedule, room: Room | None = None) -> None:
        """Pass the problem's `room`, so that it is not compiled again."""
        self.schedule = schedule
        self._room = room
        self.ledger = schedule.ledger.copy()
        self.places: dict[str, Placement] = {}

    @classmethod
    def of(
        cls, schedule: Schedule, places: Mapping[str, Placement], room: Room | None = None
    ) -> Self:
        """With these places taken, unchecked."""
        sketch = cls(schedule, room)
        sketch.place(tuple(schedule.entries[case_id] for case_id in places), list(places.values()))
        return sketch

    @cached_property
    def room(self) -> Room:
        return self._room or Room(self.schedule)

    @cached_property
    def free(self) -> Free:
        return Free(self.room, self.ledger)

    def columns_for(self, chain: Chain) -> Indexes:
        """The room's columns that may take the chain, in order of date. No other can."""
        case_ids = [entry.case_id for entry in chain]
        if not any(map(self.ledger.holds_of, case_ids)):
            return self.free.columns_for(chain)
        with self.ledger.without(case_ids):
            return self.free.columns_for(chain)

    def blocks_for(self, chain: Chain) -> Iterator[Block]:
        return map(self.room.blocks.__getitem__, self.columns_for(chain).tolist())

    @contextmanager
    def trial(self, chains: Iterable[Chain]) -> Iterator[None]:
        """Lift these chains. Wherever they are then put, they go back at the end."""
        case_ids = [entry.case_id for chain in chains for entry in chain]
        before = {c: self.places.pop(c) for c in case_ids if c in self.places}
        try:
            with self.ledger.without(case_ids):
                yield
        finally:
            for case_id in case_ids:
                self.places.pop(case_id, None)
            self.places.update(before)

    def open_blocks(self) -> list[Block]:
        """The horizon's blocks that are not yet full, in date order."""
        blocks = self.schedule.horizon_blocks()
        return [block for block in blocks if self.ledger.has_room(block, minutes=0)]

    def fit(self, chain: Chain, block: Block) -> list[Placement] | Rule:
        """Where the chain would go in this block, leaving its own present place, or why not."""
        return self.blame(chain, block)[0]

    def blame(
        self, chain: Chain, block: Block, on: dt.date | None = None
    ) -> tuple[list[Placement] | Rule, str | None]:
        """As `fit`, with the member that a rule applies to where it is only one.

        `on` is the only date that will do, of a block that has two.
        """
        schedule, staying = self.schedule, self._booked_in(chain, block)
        for entry in chain[len(staying) :]:
            if rule := (
                rules.cannot_move(schedule, entry)
                or rules.mismatch(entry.case, block, schedule.edition)
            ):
                return rule, entry.case_id
        culprits: dict[Rule, str] = {}

        def bars(index: int, date: dt.date) -> Rule | None:
            if on and index == 0 and date != on:
                return Rule.NO_BLOCK
            if index >= len(staying) and (rule := rules.cannot_offer(schedule, chain[index], date)):
                culprits.setdefault(rule, chain[index].case_id)
                return rule
            return None

        cases = [entry.case for entry in chain]
        at_minute = next((p.start_minute for p in staying if p.start_minute is not None), None)
        if not any(self.ledger.holds_of(case.case_id) for case in cases):
            fit = self.ledger.fit(cases, block, at_minute, bars=bars)
        else:
            with self.ledger.without([case.case_id for case in cases]):
                fit = self.ledger.fit(cases, block, at_minute, bars=bars)
        return fit, culprits.get(fit) if isinstance(fit, Rule) else None

    def place(self, chain: Chain, places: Sequence[Placement]) -> None:
        """Put the chain where `fit` said that it would go."""
        self.lift(chain)
        for entry, place in zip(chain, places, strict=True):
            if place != entry.place and place != entry.booked:
                self.ledger.take(entry.case, place, is_offer=False)
                self.places[entry.case_id] = place
            else:
                self._hold_as_before(entry)

    def place_first(self, chain: Chain, blocks: Iterable[Block]) -> Block | None:
        """Put the chain in the first of these blocks that takes it."""
        for block in blocks:
            if not isinstance(places := self.fit(chain, block), Rule):
                self.place(chain, places)
                return block
        return None

    def lift(self, chain: Chain) -> None:
        """Free the chain's place. One that was booked must then be placed or restored."""
        self.ledger.release(entry.case_id for entry in chain)
        for entry in chain:
            self.places.pop(entry.case_id, None)

    def restore(self, chain: Chain) -> None:
        """Put the chain back as the schedule has it, unchecked."""
        self.lift(chain)
        for entry in chain:
            self._hold_as_before(entry)

    def _hold_as_before(self, entry: Entry) -> None:
        self.ledger.release([entry.case_id])
        for hold in self.schedule.ledger.holds_of(entry.case_id):
            self.ledger.add(hold)

    @staticmethod
    def _booked_in(chain: Chain, block: Block) -> list[Placement]:
        """The places of the chain's leading cases that are booked here already, and so stay."""
        staying = []
        for entry in chain:
            if entry.offer or not entry.booking or entry.booking.place.block_id != block.block_id:
                break
            staying.append(entry.booking.place)
        return staying


def keep_bookings(sketch: Sketch, chain: Chain) -> None:
    """Until a patient has accepted a new place, nobody else is offered their old one."""
    for entry in chain:
        if entry.booking and entry.case_id in sketch.places:
            for hold in sketch.schedule.ledger.holds_of(entry.case_id):
                if not hold.is_offer:
                    sketch.ledger.add(hold)
