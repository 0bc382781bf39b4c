"""Who takes up which theatre time, and where another case would fit."""

import datetime as dt
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from copy import copy
from typing import NamedTuple

from slotwise.domain.entry import Placement
from slotwise.domain.records import Block, Case
from slotwise.domain.settings import ListSettings
from slotwise.domain.values import DAY_MINUTES
from slotwise.domain.vocabulary import Rule


class Hold(NamedTuple):
    """A booking's or an offer's claim on a block, its room and a surgeon."""

    case_id: str
    is_offer: bool
    place: Placement
    minutes: int
    room: str
    surgeon: str | None


class Load(NamedTuple):
    holds: tuple[Hold, ...] = ()
    minutes: int = 0


_NO_LOAD = Load()
# A block, a surgeon's date, or a room's or surgeon's timeline on one UTC day.
_Key = tuple[str, str, int]


def room_of(block_id: str, block: Block | None) -> str:
    return f"room {block.room}" if block and block.room else f"block {block_id}"


def hold_of(case: Case, place: Placement, block: Block | None, *, is_offer: bool) -> Hold:
    surgeon = case.surgeon or (block.surgeon if block else None)
    room = room_of(place.block_id, block)
    return Hold(case.case_id, is_offer, place, case.minutes or 0, room, surgeon)


def _timeline(kind: str, name: str, begin: int, end: int) -> list[_Key]:
    return [(kind, name, day) for day in range(begin // DAY_MINUTES, end // DAY_MINUTES + 1)]


def _keys(hold: Hold, margin: int = 0) -> list[_Key]:
    keys = [("block", hold.place.block_id, 0)]
    if hold.surgeon:
        keys.append(("surgeon_day", hold.surgeon, hold.place.date.toordinal()))
    if (begin := hold.place.start_minute) is not None:
        keys += _timeline("room", hold.room, begin - margin, begin + hold.minutes + margin)
        if hold.surgeon:
            keys += _timeline("surgeon", hold.surgeon, begin, begin + hold.minutes)
    return keys


class Ledger:
    """The limits of blocks, rooms and surgeons. Each query costs what one day holds."""

    def __init__(
        self, settings: ListSettings, surgeon_minutes: Mapping[tuple[str, dt.date], int]
    ) -> None:
        self.settings = settings
        self._surgeon_minutes = surgeon_minutes
        self._loads: dict[_Key, Load] = {}
        self._by_case: dict[str, tuple[Hold, ...]] = {}

    def copy(self) -> "Ledger":
        twin = copy(self)
        twin._loads, twin._by_case = dict(self._loads), dict(self._by_case)
        return twin

    def add(self, hold: Hold) -> None:
        """Record a hold, unchecked. Ask `fit` first."""
        self._by_case[hold.case_id] = (*self.holds_of(hold.case_id), hold)
        for key in _keys(hold):
            load = self._loads.get(key, _NO_LOAD)
            self._loads[key] = Load((*load.holds, hold), load.minutes + hold.minutes)

    def remove(self, hold: Hold) -> None:
        if others := tuple(other for other in self._by_case[hold.case_id] if other is not hold):
            self._by_case[hold.case_id] = others
        else:
            del self._by_case[hold.case_id]
        for key in _keys(hold):
            load = self._loads[key]
            if others := tuple([other for other in load.holds if other is not hold]):
                self._loads[key] = Load(others, load.minutes - hold.minutes)
            else:
                del self._loads[key]

    def release(self, case_ids: Iterable[str]) -> list[Hold]:
        holds = [hold for case_id in case_ids for hold in self.holds_of(case_id)]
        for hold in holds:
            self.remove(hold)
        return holds

    @contextmanager
    def without(self, case_ids: Sequence[str]) -> Iterator[None]:
        """Set these cases' holds aside. Holds added for them meanwhile are dropped at the end."""
        holds = self.release(case_ids)
        try:
            yield
        finally:
            self.release(case_ids)
            for hold in holds:
                self.add(hold)

    def holds_of(self, case_id: str) -> tuple[Hold, ...]:
        return self._by_case.get(case_id, ())

    def load(self, block_id: str) -> Load:
        return self._loads.get(("block", block_id, 0), _NO_LOAD)

    def surgeon_load(self, surgeon: str, date: dt.date) -> Load:
        return self._loads.get(("surgeon_day", surgeon, date.toordinal()), _NO_LOAD)

    def rivals(self, hold: Hold) -> list[Hold]:
        """Holds that share a limit with this one: those in its own block first."""
        keys = _keys(hold, self.settings.turnover_minutes)
        return [other for key in keys for other in self._loads.get(key, _NO_LOAD).holds]

    def has_room(self, block: Block, cases: int = 1, minutes: int = 1) -> bool:
        """Whether the block's own limits allow this much more. Turnover falls between cases."""
        load = self.load(block.block_id)
        count = len(load.holds) + cases
        if block.cases is not None and count > block.cases:
            return False
        turnover = self.settings.turnover_minutes * (count - 1)
        return block.minutes is None or load.minutes + minutes + turnover <= block.minutes

    def fit(
        self, cases: Sequence[Case], block: Block, at_minute: int | None = None
    ) -> list[Placement] | Rule:
        """Places for `cases` back to back, from `at_minute` or the first start that works."""
        if not self.has_room(block, len(cases), sum([case.minutes or 0 for case in cases])):
            return Rule.FULL
        needed: dict[str, int] = {}
        for case in cases:
            if surgeon := case.surgeon or block.surgeon:
                needed[surgeon] = needed.get(surgeon, 0) + (case.minutes or 0)
                limit = self._surgeon_minutes.get((surgeon, block.date))
                used = self.surgeon_load(surgeon, block.date).minutes
                # No minutes at all is a day off, also for a case of unknown length.
                if limit is not None and (limit == 0 or used + needed[surgeon] > limit):
                    return Rule.SURGEON_MINUTES
        starts = self._starts(cases, block, at_minute)
        if starts is None:
            return Rule.OVERLAP
        return [
            Placement(block_id=block.block_id, date=block.date, start_minute=starts.get(c.case_id))
            for c in cases
        ]

    def _starts(
        self, cases: Sequence[Case], block: Block, at_minute: int | None
    ) -> dict[str, int] | None:
        if block.start is None or not any(case.minutes for case in cases):
            return {}
        turnover = self.settings.turnover_minutes
        opens = self.settings.minute(block.date, block.start)
        closes = opens + (block.minutes or DAY_MINUTES)
        room = _timeline(
            "room", room_of(block.block_id, block), opens - turnover, closes + turnover
        )
        offsets: dict[str, int] = {}
        barred: list[tuple[int, int]] = []
        offset = 0
        for case in cases:
            if not case.minutes:
                continue
            offsets[case.case_id] = offset
            busy = self._busy(room, turnover)
            if surgeon := case.surgeon or block.surgeon:
                busy += self._busy(_timeline("surgeon", surgeon, opens, closes), 0)
            barred += [(begin - offset - case.minutes, end - offset) for begin, end in busy]
            offset += case.minutes + turnover
        start = opens if at_minute is None else max(opens, at_minute)
        for after, before in sorted(barred):
            if after < start < before:
                start = before
        if start + offset - turnover > closes or at_minute not in (None, start):
            return None
        return {case_id: start + offset for case_id, offset in offsets.items()}

    def _busy(self, keys: list[_Key], margin: int) -> list[tuple[int, int]]:
        return [
            (begin - margin, begin + hold.minutes + margin)
            for key in keys
            for hold in self._loads.get(key, _NO_LOAD).holds
            if (begin := hold.place.start_minute) is not None
        ]
