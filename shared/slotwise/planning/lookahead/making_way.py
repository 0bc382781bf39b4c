"""The one step that postpones: a severe case takes a lighter booking's place, if that pays.

Every other step only ever moves a booking earlier. So nobody is postponed for a patient who is
merely expected, nor for one who is not severe.
"""

from collections.abc import Callable, Hashable, Iterator, Sequence
from functools import cached_property
from itertools import islice

import numpy as np

from slotwise.domain import rules
from slotwise.domain.entry import Entry, Placement
from slotwise.domain.records import Block
from slotwise.domain.vocabulary import Cause, Rule
from slotwise.planning.objective import Objective
from slotwise.planning.sketch import Chain, Sketch, chains_of, keep_bookings

# The work limit of one plan. Whoever it leaves out is tried when the list next changes.
_MOST_TRIALS = 400
_MOST_ALTERNATIVES = 4
_MOST_BLOCKS_BEYOND = 24
_MOST_POSTPONED_FOR_ONE = 3
# After saying yes in vain this often, a patient is offered the free date, if there is one.
_MOST_FAILED_GROUPS = 2
# Where there is a reserve, a late case must gain this much, or else meet a date that was set for
# it by a clinician or a guarantee.
_LEAST_GAIN_DAYS = 14
# Taking held room keeps a patient of about this weight waiting until the horizon's end.
_HELD_WEIGHT = 2

_Moves = list[tuple[Chain, list[Placement]]]


class MakingWay:
    def __init__(
        self, objective: Objective, sketch: Sketch, is_scarce: Callable[[Block], bool]
    ) -> None:
        """`is_scarce` says whether a block's free room is held."""
        self._objective, self._sketch, self._schedule = objective, sketch, sketch.schedule
        self._is_scarce = is_scarce
        self._trials = 0
        self._somewhere: dict[Hashable, bool] = {}
        self._suitable: dict[Hashable, list[Block]] = {}
        self._booked: dict[str, list[Chain]] = {}

    def weight(self, chain: Chain) -> int:
        return max(self._schedule.settings.weight(entry.case) for entry in chain)

    def help(self, chain: Chain, *, only_if_late: bool = False) -> bool:
        """Whether somebody is asked to give way to this severe chain."""
        room, prices = self._sketch.room, self._objective.penalties
        planned = self._planned(chain[-1])
        is_late = planned is None or planned.date > min(entry.due for entry in chain)
        if (only_if_late and not is_late) or not self._may_ask_for(chain, planned):
            return False
        terms = [self._objective.terms(entry) for entry in chain]
        columns = room.suitable(chain)
        gains = self._cost(chain) - np.sum(terms, axis=(0, 1))[room.days[columns]]
        if planned:
            days_gained = room.day(planned.date) - room.days[columns]
            is_worthwhile = (gains > prices.postponement) & (days_gained > 0)
            if only_if_late:
                is_promised = any(e.case.target_due is None or e.guaranteed_by for e in chain)
                is_in_time = room.days[columns] <= room.day(min(entry.due for entry in chain))
                is_worthwhile &= (days_gained >= _LEAST_GAIN_DAYS) | (is_in_time & is_promised)
            columns, gains = columns[is_worthwhile], gains[is_worthwhile]
        for column in columns[np.argsort(-gains, kind="stable")].tolist():
            if self._trials >= _MOST_TRIALS:
                break
            block = room.blocks[column]
            lighter = [
                other
                for other in self._in_the_way(chain, block)
                if self._has_somewhere(other, chain, is_late=is_late)
            ]
            # Where there is room, it has been kept for someone more pressing.
            if not lighter or not isinstance(self._sketch.fit(chain, block), Rule):
                continue
            for choices in _choices(lighter):
                enough = (some for some in choices if self._has_room(block, chain, some))
                tried = (self._try(chain, block, some, is_late=is_late) for some in enough)
                # A case with no date at all is helped whatever that costs.
                found = [each for each in tried if each and (each[0] < 0 or planned is None)]
                if found:
                    self._take(min(found, key=lambda each: each[0])[1])
                    return True
        return False

    def _may_ask_for(self, chain: Chain, planned: Placement | None) -> bool:
        schedule, first = self._schedule, chain[0]
        if schedule.settings.max_postponements == 0 or self._trials >= _MOST_TRIALS:
            return False
        if len(schedule.waiting) == len(schedule.entries):
            return False
        failed = first.offers - len(first.declined) - first.silences
        if planned and first.cause is Cause.PARTNER_CHANGED and failed >= _MOST_FAILED_GROUPS:
            return False
        is_needy = any(entry.place is None or entry.wants_earlier for entry in chain)
        return is_needy and not any(rules.cannot_move(schedule, entry) for entry in chain)

    def _planned(self, entry: Entry) -> Placement | None:
        return self._sketch.places.get(entry.case_id, entry.place)

    def _cost(self, chain: Chain) -> float:
        return sum(self._objective.cost_anywhere(e, self._planned(e)) for e in chain)

    def _in_the_way(self, chain: Chain, block: Block) -> list[Chain]:
        """Bookings elsewhere that fill a limit which the case shares, then the block's own."""
        weight, ledger = self.weight(chain), self._schedule.ledger
        place = Placement(block_id=block.block_id, date=block.date)
        rivals = ledger.in_the_way(ledger.hold(chain[0].case, place, is_offer=True))
        ids = {hold.case_id for hold in rivals if hold.place.block_id != block.block_id}
        elsewhere = self._postponable([c for c in sorted(ids) if c in self._schedule.entries])
        if block.block_id not in self._booked:
            self._booked[block.block_id] = self._postponable(
                self._schedule.cases_in(block.block_id)
            )
        return [
            other
            for other in (*elsewhere, *self._booked[block.block_id])
            if self.weight(other) < weight and other[0].case_id not in self._sketch.places
        ]

    def _has_room(self, block: Block, chain: Chain, leaving: Sequence[Chain]) -> bool:
        """By the block's own limits, which rule most trials out at a glance."""
        gone = [
            entry.case
            for other in leaving
            for entry in other
            if (place := self._planned(entry)) and place.block_id == block.block_id
        ]
        minutes = sum(e.case.minutes or 0 for e in chain) - sum(case.minutes or 0 for case in gone)
        return self._sketch.ledger.has_room(block, len(chain) - len(gone), minutes)

    def _has_somewhere(self, other: Chain, severe: Chain, *, is_late: bool) -> bool:
        """Whether any block might take a patient who gave way."""
        room, case = self._sketch.room, other[0].case
        given_up = self._planned(severe[0])
        if given_up and self._has_room(self._schedule.blocks[given_up.block_id], other, [severe]):
            return True
        key = room.match(case), case.minutes, is_late
        if key not in self._somewhere:
            blocks = (room.blocks[column] for column in key[0].columns.tolist())
            self._somewhere[key] = any(
                self._sketch.ledger.has_room(block, 1, case.minutes or 0) for block in blocks
            ) or bool(is_late and self._beyond(other))
        return self._somewhere[key]

    def _postponable(self, case_ids: list[str]) -> list[Chain]:
        """Lightest first, and of equals the last listed."""
        schedule = self._schedule

        def may_be_asked(entry: Entry) -> bool:
            return (
                entry.booking is not None
                and entry.offer is None
                and not schedule.settings.is_severe(entry.case)
                and not rules.cannot_move(schedule, entry)
                and rules.may_postpone(schedule, entry)
            )

        chains = chains_of(schedule, (c for c in case_ids if may_be_asked(schedule.entries[c])))
        return sorted((c for c in reversed(chains) if all(map(may_be_asked, c))), key=self.weight)

    def _try(
        self, chain: Chain, block: Block, lighter: Sequence[Chain], *, is_late: bool
    ) -> tuple[float, _Moves] | None:
        """The change in cost and the moves, if they are possible."""
        self._trials += 1
        sketch, everyone = self._sketch, [chain, *lighter]
        given_up, change = self._planned(chain[0]), 0.0
        with sketch.trial(everyone):
            if not sketch.place_first(chain, [block]):
                return None
            if len(lighter) > 1 and any(self._could_stay(other) for other in lighter):
                return None
            for other in lighter:
                blocks = self._cheapest_first(other, given_up)
                blocks += self._beyond(other) if is_late else ()
                if (taken := sketch.place_first(other, blocks)) is None:
                    return None
                change += self._rent(taken, given_up)
            if not all(entry.case_id in sketch.places for member in everyone for entry in member):
                return None
            change += sum(map(self._cost, everyone))
            moves = [(each, [sketch.places[e.case_id] for e in each]) for each in everyone]
        return change - sum(map(self._cost, everyone)), moves

    def _could_stay(self, chain: Chain) -> bool:
        homes = [entry.place for entry in chain if entry.place]
        return self._sketch.fit(chain, self._schedule.blocks[homes[0].block_id]) == homes

    def _rent(self, block: Block, given_up: Placement | None) -> float:
        """The place that the severe case leaves was not being held."""
        if (given_up and given_up.block_id == block.block_id) or not self._is_scarce(block):
            return 0
        return _HELD_WEIGHT * (self._objective.unplaced_day - self._objective.day(block.date))

    def _cheapest_first(self, chain: Chain, given_up: Placement | None) -> list[Block]:
        by_day = np.sum([self._objective.terms(entry) for entry in chain], axis=(0, 1))
        own = self._schedule.blocks[min(e.booked.block_id for e in chain if e.booked)]
        # One who came earlier would not be giving way, and so could not be asked in one group.
        return sorted(
            (b for b in self._sketch.blocks_for(chain) if b is not own and b.date >= own.date),
            key=lambda block: by_day[self._objective.day(block.date)] + self._rent(block, given_up),
        )

    @cached_property
    def _later_blocks(self) -> list[Block]:
        schedule = self._schedule
        dates = {block.date for block in schedule.blocks.values()}
        later = sorted(date for date in dates if date > schedule.last_date)
        return [block for date in later for block in schedule.blocks_on(date)]

    def _beyond(self, chain: Chain) -> list[Block]:
        """A full horizon must not shut a severe case out, so whoever gives way may go past it."""
        case, ledger = chain[0].case, self._sketch.ledger
        key = self._sketch.room.rules.block_key(case)
        if key not in self._suitable:
            self._suitable[key] = [b for b in self._later_blocks if not rules.mismatch(case, b)]
        possible = (b for b in self._suitable[key] if ledger.has_room(b, 1, case.minutes or 0))
        return list(islice(possible, _MOST_BLOCKS_BEYOND))

    def _take(self, moves: _Moves) -> None:
        self._somewhere.clear()
        for chain, places in moves:
            self._sketch.place(chain, places)
            keep_bookings(self._sketch, chain)


def _choices(lighter: list[Chain]) -> Iterator[list[Sequence[Chain]]]:
    """Who might give way: any one, then any two, then any three. Not all are worth trying."""
    lengths: dict[int | None, Chain] = {}
    for chain in lighter:
        lengths.setdefault(chain[0].case.minutes, chain)
    ones = lighter[:_MOST_ALTERNATIVES]
    yield [[one] for one in ones + [each for each in lengths.values() if each not in ones]]
    # On the clock, only neighbours leave one long gap.
    timed = [(at, c) for c in lighter if c[0].place and (at := c[0].place.start_minute)]
    by_start = [chain for _, chain in sorted(timed, key=lambda pair: pair[0])]
    for count in range(2, min(_MOST_POSTPONED_FOR_ONE, len(lighter)) + 1):
        runs = [by_start[at : at + count] for at in range(len(by_start) - count + 1)]
        yield [lighter[:count], *runs[::-1][:_MOST_ALTERNATIVES]]
