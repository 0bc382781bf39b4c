"""Whom events would affect, found by applying them to a copy of the list."""

from typing import NamedTuple

from slotwise.booking.rehearsal import Rehearsal
from slotwise.domain.entry import Entry, Placement
from slotwise.domain.outcomes import Held, Spot, is_same
from slotwise.runtime.horizon import Horizon


class Affected(NamedTuple):
    case_id: str
    held: Held
    before: Spot | None
    after: Spot | None


class Preview(Rehearsal):
    def __init__(self, horizon: Horizon) -> None:
        super().__init__(horizon)
        schedule = self.schedule
        self._entries, self._blocks = schedule.entries.copy(), schedule.blocks.copy()
        self._settings = schedule.settings

    def affected(self) -> list[Affected]:
        """Each case whose booking, or else whose offer, has been lost, moved or retimed."""
        case_ids = set(self.horizon.entries.changed)
        # Another room or time zone may change no entry.
        if self._settings.timezone != self.schedule.settings.timezone:
            case_ids.update(self._entries)
        for block_id in self.horizon.blocks.changed:
            case_ids.update(self.schedule.cases_in(block_id))
        entries = (self._entries[key] for key in sorted(case_ids) if key in self._entries)
        return [change for entry in entries if (change := self._change(entry))]

    def offered(self) -> list[Affected]:
        """The offers that have been made, each against the case's present booking."""
        return [
            Affected(case_id, "offer", self._now(entry.booked), self._now(entry.place))
            for case_id in sorted(self.horizon.entries.changed)
            if (entry := self.schedule.entries.get(case_id)) and entry.offer
            for old in [self._entries.get(case_id)]
            if not (old and old.offer and old.offer.offer_id == entry.offer.offer_id)
        ]

    def _change(self, old: Entry) -> Affected | None:
        new = self.schedule.entries.get(old.case_id)
        booked, offered = (new.booked, new.offer and new.offer.place) if new else (None, None)
        if old.booked and not self._was_kept(old.case_id, old.booked):
            before, after = self._then(old.booked), self._now(booked)
            if not is_same(before, after):
                return Affected(old.case_id, "booking", before, after)
        if old.offer:
            before = self._then(old.offer.place)
            after = self._now(offered or (None if old.booked else booked))
            if not is_same(before, after):
                return Affected(old.case_id, "offer", before, after)
        return None

    def _was_kept(self, case_id: str, place: Placement) -> bool:
        """An operation that is done on its day has lost nothing."""
        closed = None if case_id in self.schedule.entries else self.horizon.closed.get(case_id)
        block = self._blocks.get(place.block_id)
        has_come = (block.date if block else place.date) <= self.schedule.today
        return bool(closed and closed.outcome == "completed" and has_come)

    def _then(self, place: Placement) -> Spot:
        return Spot.of(self._settings, self._blocks.get(place.block_id), place)

    def _now(self, place: Placement | None) -> Spot | None:
        return Spot.now(self.schedule, place)
