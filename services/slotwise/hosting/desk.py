"""A running gateway as a simulation's desk, driven as a hospital's own systems would drive it."""

import asyncio
from collections.abc import Sequence

from slotwise.domain.metrics import Metrics, measure
from slotwise.gateway.core import MAX_BATCH_EVENTS, Event, Gateway
from slotwise.lab.world import Entries
from slotwise.messages.envelope import Payload
from slotwise.messages.hospital import CaseListed, DraftApproved


class GatewayDesk:
    """It blocks, so call it outside the server's event loop."""

    def __init__(self, gateway: Gateway, list_id: str) -> None:
        self._gateway, self._list_id = gateway, list_id
        # By case, why it could not be listed.
        self.turned_away: dict[str, str | None] = {}

    def send(self, events: Sequence[Payload]) -> Entries:
        for first in range(0, len(events), MAX_BATCH_EVENTS):
            batch = [Event.new(event) for event in events[first : first + MAX_BATCH_EVENTS]]
            receipts = asyncio.run(self._gateway.apply(self._list_id, batch, "simulation"))
            for (_, event), receipt in zip(batch, receipts, strict=True):
                if receipt.status == "rejected" and isinstance(event, CaseListed):
                    self.turned_away[event.case_id] = receipt.reason
        with self._gateway.horizon(self._list_id) as horizon:
            return dict(horizon.entries)

    def approval(self) -> list[Payload]:
        """Of the draft that waits for one, if any."""
        with self._gateway.horizon(self._list_id) as horizon:
            draft_id = horizon.pending_draft_id
        return [DraftApproved(draft_id=draft_id)] if draft_id else []

    def metrics(self) -> Metrics | None:
        """The paper's, while there are blocks ahead."""
        with self._gateway.horizon(self._list_id) as horizon:
            return measure(horizon.schedule) if horizon.schedule.horizon_blocks() else None
