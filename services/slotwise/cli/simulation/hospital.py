"""One list, driven through the gateway as a hospital's own systems would drive it."""

import datetime as dt
from collections.abc import Iterable, Sequence

from slotwise.cli.simulation.patients import Patients
from slotwise.domain.entry import Entry
from slotwise.domain.settings import ListSettings
from slotwise.gateway.core import MAX_BATCH_EVENTS, Event, Gateway
from slotwise.messages.envelope import Payload
from slotwise.messages.hospital import ClockTicked, ListConfigured

MORNING = dt.time(8)


class Hospital:
    def __init__(
        self, gateway: Gateway, list_id: str, settings: ListSettings, patients: Patients
    ) -> None:
        self.gateway = gateway
        self.list_id = list_id
        self.settings = settings
        self.patients = patients
        self.refusals: list[tuple[Payload, str]] = []

    async def open(self) -> None:
        await self.report([ListConfigured(**dict(self.settings))])

    async def report(self, payloads: Sequence[Payload]) -> None:
        """Send events, and wait until the list is replanned."""
        for first in range(0, len(payloads), MAX_BATCH_EVENTS):
            batch = payloads[first : first + MAX_BATCH_EVENTS]
            events = [Event.new(payload) for payload in batch]
            receipts = await self.gateway.apply(self.list_id, events, "simulation")
            self.refusals += [
                (payload, receipt.reason or "")
                for payload, receipt in zip(batch, receipts, strict=True)
                if receipt.status == "rejected"
            ]

    def entries(self) -> list[Entry]:
        with self.gateway.horizon(self.list_id) as horizon:
            return sorted(horizon.entries.values(), key=lambda entry: entry.case.turn)

    def tick(self, date: dt.date, time: dt.time = MORNING) -> Payload:
        return ClockTicked(now=self.settings.instant(date, time))

    def health_changes(self, today: dt.date) -> list[Payload]:
        ahead = (e for e in self.entries() if not e.booking or e.booking.place.date > today)
        return [change for e in ahead if (change := self.patients.health_change(e, today))]

    def answers(self, entries: Iterable[Entry]) -> list[Payload]:
        return [
            self.patients.answer(entry.case_id, entry.offer)
            for entry in entries
            if entry.offer and not entry.offer.accepted
        ]
