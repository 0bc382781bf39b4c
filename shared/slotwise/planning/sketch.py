"""A planner's scratch copy of the schedule, on which only valid placements can be made."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Self

from slotwise.domain import rules
from slotwise.domain.entry import Entry, Placement
from slotwise.domain.ledger import Ledger, hold_of
from slotwise.domain.records import Block
from slotwise.domain.schedule import Schedule
from slotwise.domain.vocabulary import Rule

# Cases that are placed as one, back to back. Usually there is just one.
Chain = tuple[Entry, ...]


def chains_of(schedule: Schedule, case_ids: Iterable[str]) -> list[Chain]:
    """The chains that these cases are in, first listed first."""
    chains = {(chain := schedule.chain(case_id))[0].case_id: chain for case_id in case_ids}
    return sorted(chains.values(), key=lambda chain: min(entry.case.turn for entry in chain))


def used(ledger: Ledger, block: Block) -> int:
    """The block's load, in the unit of its target."""
    load = ledger.load(block.block_id)
    return len(load.holds) if block.unit == "cases" else load.minutes


class Sketch:
    def __init__(self, schedule: Schedule) -> None:
        self.schedule = schedule
        self.ledger = schedule.ledger.copy()
        self.places: dict[str, Placement] = {}

    @classmethod
    def of(cls, schedule: Schedule, places: Mapping[str, Placement]) -> Self:
        """With these places taken, unchecked."""
        sketch = cls(schedule)
        sketch.place(tuple(schedule.entries[case_id] for case_id in places), list(places.values()))
        return sketch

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

    def blame(self, chain: Chain, block: Block) -> tuple[list[Placement] | Rule, str | None]:
        """As `fit`, with the member that a rule applies to where it is only one."""
        staying = self._booked_in(chain, block)
        for entry in chain[len(staying) :]:
            if rule := (
                rules.cannot_move(self.schedule, entry)
                or rules.mismatch(entry.case, block)
                or rules.cannot_offer(self.schedule, entry, block.date)
            ):
                return rule, entry.case_id
        cases = [entry.case for entry in chain]
        at_minute = next((p.start_minute for p in staying if p.start_minute is not None), None)
        if not any(self.ledger.holds_of(case.case_id) for case in cases):
            return self.ledger.fit(cases, block, at_minute), None
        with self.ledger.without([case.case_id for case in cases]):
            return self.ledger.fit(cases, block, at_minute), None

    def place(self, chain: Chain, places: Sequence[Placement]) -> None:
        """Put the chain where `fit` said that it would go."""
        self.lift(chain)
        for entry, place in zip(chain, places, strict=True):
            block = self.schedule.blocks[place.block_id]
            self.ledger.add(hold_of(entry.case, place, block, is_offer=False))
            if place != entry.place and not (entry.booking and place == entry.booking.place):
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
