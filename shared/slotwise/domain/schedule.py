"""One list's live horizon: its blocks, its open cases and the indexes over them."""

import datetime as dt
from collections.abc import Iterator
from contextlib import contextmanager
from copy import copy

from slotwise.domain.closures import Closures
from slotwise.domain.editions import EDITION
from slotwise.domain.entry import Entry
from slotwise.domain.history import DayHistory
from slotwise.domain.ledger import Ledger
from slotwise.domain.list_weights import ListWeights
from slotwise.domain.records import Block, SurgeonDay
from slotwise.domain.resources import Calendar, Stay
from slotwise.domain.settings import ListSettings


class Schedule:
    """Holds whatever it is given; `rules` says what may be given.

    Change it only through its methods. Its dicts and sets have no reliable order, as they may
    have been loaded from a store: sort before acting on them.
    """

    def __init__(self, settings: ListSettings, today: dt.date) -> None:
        self.settings = settings
        self.today = today
        self.created_on = today
        # Of the rules. It is an earlier one only while consent folds an earlier release's log.
        self.edition = EDITION
        self.history: dict[dt.date, DayHistory] = {}
        # The list's own weights for `mappo`, if any are in force.
        self.weights: ListWeights | None = None
        self.blocks: dict[str, Block] = {}
        self.surgeon_minutes: dict[tuple[str, dt.date], int] = {}
        self.resources: dict[str, Calendar] = {}
        self.closures = Closures()
        # The ids of the blocks that planners leave alone.
        self.locked: set[str] = set()
        # Offers that were made before are being checked, so what only keeps new ones out is off.
        self.is_rechecking = False
        self.stays: dict[str, Stay] = {}
        self.entries: dict[str, Entry] = {}
        self.ledger = Ledger(self)
        # Case ids: with no booking, offer or review; with an open offer; with `wants_earlier`;
        # whose block has moved.
        self.waiting: set[str] = set()
        self.offered: set[str] = set()
        self.escalated: set[str] = set()
        self.following: set[str] = set()
        self.followers: dict[str, str] = {}
        self._blocks_by_date: dict[dt.date, list[Block]] = {}

    def copy(self) -> "Schedule":
        """With indexes of its own. What they hold is shared, and so is never changed in place."""
        twin = copy(self)
        indexes = {name: part for name, part in vars(self).items() if isinstance(part, dict | set)}
        vars(twin).update({name: copy(part) for name, part in indexes.items()})
        twin.ledger = self.ledger.copy()
        twin.ledger.schedule = twin
        return twin

    @property
    def last_date(self) -> dt.date:
        return self.today + dt.timedelta(days=self.settings.horizon_days)

    def blocks_on(self, date: dt.date) -> list[Block]:
        """In order of start, then id."""
        return self._blocks_by_date.get(date, [])

    def horizon_blocks(self, *, shut: bool = False) -> list[Block]:
        """Those that a closure shuts are no room at all, and are given only when asked for."""
        dates = sorted(date for date in self._blocks_by_date if self.today < date <= self.last_date)
        blocks = [block for date in dates for block in self._blocks_by_date[date]]
        if not self.closures.all:
            return [] if shut else blocks
        return [block for block in blocks if self.is_shut(block) == shut]

    def is_shut(self, block: Block) -> bool:
        return self.closures.shut(block, self.settings.timezone)

    @contextmanager
    def locks_lifted(self) -> Iterator[None]:
        """A lock keeps new offers out, as a risk does. Neither counts against earlier ones."""
        before = self.locked, self.is_rechecking
        self.locked, self.is_rechecking = set(), True
        try:
            yield
        finally:
            self.locked, self.is_rechecking = before

    def capacity(self, resource: str, date: dt.date) -> int:
        return calendar.capacity(date) if (calendar := self.resources.get(resource)) else 0

    def cases_in(self, block_id: str) -> list[str]:
        """The cases booked in or offered this block."""
        return sorted({hold.case_id for hold in self.ledger.load(block_id).holds})

    def is_linked(self, entry: Entry) -> bool:
        return entry.leader is not None or entry.case_id in self.followers

    def chain(self, case_id: str) -> tuple[Entry, ...]:
        """The case with all that are linked to it, in operating order. Usually it is alone."""
        entry = self.entries[case_id]
        while entry.leader in self.entries and entry.leader != case_id:
            entry = self.entries[entry.leader]
        return tuple(self._from(entry))

    def _from(self, head: Entry) -> Iterator[Entry]:
        entry = head
        yield entry
        while (follower := self.followers.get(entry.case_id)) not in (None, head.case_id):
            entry = self.entries[follower or ""]
            yield entry

    def configure(self, settings: ListSettings, edition: int | None = None) -> None:
        edition = edition or self.edition
        is_alike = settings is self.settings or settings.books_like(self.settings)
        if is_alike and edition == self.edition:
            self.settings = settings
            return
        self.settings, self.edition = settings, edition
        # What a place takes follows from both.
        self.ledger = Ledger(self)
        for entry in self.entries.values():
            self._hold(entry)
        for key, stay in self.stays.items():
            self.ledger.add(self.ledger.stay(key, stay.case, stay.block, stay.date))

    def _hold(self, entry: Entry) -> None:
        for held, is_offer in ((entry.booking, False), (entry.offer, True)):
            if held:
                self.ledger.take(entry.case, held.place, is_offer=is_offer)

    def put_entry(self, entry: Entry) -> None:
        case_id = entry.case_id
        self.drop_entry(case_id)
        self.entries[case_id] = entry
        self._hold(entry)
        if entry.follows:
            self.following.add(case_id)
        if entry.status == "waiting":
            self.waiting.add(case_id)
        if entry.offer:
            self.offered.add(case_id)
        if entry.wants_earlier:
            self.escalated.add(case_id)
        if entry.leader:
            self.followers[entry.leader] = case_id

    def drop_entry(self, case_id: str) -> None:
        if (entry := self.entries.pop(case_id, None)) is None:
            return
        self.ledger.release([case_id])
        for index in (self.waiting, self.offered, self.escalated, self.following):
            index.discard(case_id)
        if entry.leader and self.followers.get(entry.leader) == case_id:
            del self.followers[entry.leader]

    def put_block(self, block: Block) -> None:
        self.drop_block(block.block_id)
        self.blocks[block.block_id] = block
        same_day = self._blocks_by_date[block.date] = [*self.blocks_on(block.date), block]
        same_day.sort(key=lambda other: (other.start or dt.time(), other.block_id))
        # What a hold takes follows from the block.
        for case_id in self.cases_in(block.block_id):
            self.put_entry(self.entries[case_id])

    def drop_block(self, block_id: str) -> None:
        if (block := self.blocks.pop(block_id, None)) is None:
            return
        if others := [other for other in self._blocks_by_date.pop(block.date) if other != block]:
            self._blocks_by_date[block.date] = others

    def put_surgeon_day(self, day: SurgeonDay) -> None:
        self.surgeon_minutes[day.surgeon, day.date] = day.minutes

    def put_stay(self, key: str, stay: Stay | None) -> None:
        """None ends it. The key must be one that no case can have."""
        self.ledger.release([key])
        self.stays.pop(key, None)
        if stay:
            self.stays[key] = stay
            self.ledger.add(self.ledger.stay(key, stay.case, stay.block, stay.date))
