"""Counts what becomes of each list's offers and bookings."""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import get_args

from prometheus_client.core import CounterMetricFamily, Metric

from slotwise.domain.decision import Decider
from slotwise.domain.vocabulary import Cause
from slotwise.messages import events
from slotwise.messages.envelope import Payload

_ENDINGS = {Cause.DECLINED: "declined", Cause.EXPIRED: "expired"}

# By name, the label that follows `list` with all its values, and the help text.
_COUNTERS: dict[str, tuple[str, Sequence[str], str]] = {
    "offers": ("decided_by", get_args(Decider), "Offers made, by who chose the date."),
    "offers_closed": (
        "outcome",
        ("accepted", "declined", "expired", "taken_back"),
        "Offers that have ended.",
    ),
    "postponements": ("", (), "Bookings moved to a later date."),
    "bookings_released": ("", (), "Bookings lost while the case stayed listed."),
    "operations": (
        "outcome",
        ("completed", "assumed", "missed", "cancelled_on_the_day"),
        "Outcomes as they were reported or assumed. A corrected one counts again.",
    ),
    "undone": ("", (), "Cases put back by an undo."),
    "guard_shift_days": ("", (), "Days between an agent's bid and the date that the guard chose."),
    "drafts": ("", (), "Plans received."),
}


class Outcomes:
    """Written by consent's thread alone, and so without a lock."""

    def __init__(self) -> None:
        self._counts: Counter[tuple[str, str, str]] = Counter()

    def add(self, list_id: str, name: str, label: str = "", amount: int = 1) -> None:
        self._counts[list_id, name, label] += amount

    def note(self, list_id: str, event: Payload) -> None:
        # `isinstance` on a pydantic model costs several times as much.
        if type(event) is events.OfferMade and not event.restored:
            choice = event.decision.choice
            self.add(
                list_id, "offers", choice.decided_by if choice else _by(event.decision.planner)
            )
            if choice and choice.bid:
                days = abs((event.offer.place.date - choice.bid).days)
                self.add(list_id, "guard_shift_days", amount=days)
        elif type(event) is events.OfferClosed:
            self.add(list_id, "offers_closed", _ENDINGS.get(event.cause, "taken_back"))
        elif type(event) is events.BookingMade and not event.restored:
            if event.booking.offer_id:
                self.add(list_id, "offers_closed", "accepted")
            if event.previous and event.booking.place.date > event.previous.date:
                self.add(list_id, "postponements")
        elif type(event) is events.BookingReleased:
            self.add(list_id, "bookings_released")
            if event.cause in (Cause.MISSED, Cause.CANCELLED_ON_THE_DAY):
                self.add(list_id, "operations", event.cause.value)
        elif type(event) is events.CaseLeft and event.outcome == "completed":
            self.add(list_id, "operations", "assumed" if event.assumed else "completed")
        elif type(event) is events.CaseUpdated and event.note == "undone":
            self.add(list_id, "undone")

    def families(self, list_ids: Sequence[str]) -> Iterator[Metric]:
        """Zeros included: Prometheus does not see the first step of a series that begins at 1."""
        for name, (label, values, text) in _COUNTERS.items():
            labels = ["list", label] if label else ["list"]
            family = CounterMetricFamily(f"slotwise_{name}", text, labels=labels)
            for list_id in list_ids:
                for value in values or [""]:
                    count = self._counts[list_id, name, value]
                    family.add_metric([list_id, value] if label else [list_id], count)
            yield family


def _by(planner: str) -> Decider:
    """For a move that has no choice of its own on record, such as one in a very large group."""
    return "fifo" if planner == "fifo" else "guard" if planner == "mappo" else "optimiser"


OUTCOMES = Outcomes()
