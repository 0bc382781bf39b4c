"""The tables in which a list keeps its notes on senders' messages."""

from collections import defaultdict
from collections.abc import Iterable

from slotwise.messages.feeds import DoubtfulOrder, Identity, Notes, Source
from slotwise.runtime.tables import Tables

# More than a list can have open cases.
SOURCES_KEPT = 250_000
DEATHS_KEPT = 20_000
DISMISSED_KEPT = 10_000


class Memory:
    def __init__(self, tables: Tables) -> None:
        self.sources = tables.recent("source", Source, SOURCES_KEPT)
        self.deaths = tables.recent("death", Identity, DEATHS_KEPT)
        self.doubtful = tables.table("doubtful", DoubtfulOrder)
        self.dismissed = tables.recent("dismissed", DoubtfulOrder, DISMISSED_KEPT)
        self._holders: defaultdict[str, set[str]] = defaultdict(set)

    def index(self, case_ids: Iterable[str]) -> None:
        """Call it for the sources that have changed, before asking for `holders`."""
        for case_id in case_ids:
            for identity in self.sources.get(case_id, Source()).identities:
                self._holders[identity.number].add(case_id)

    def holders(self, number: str) -> set[str]:
        """The cases that have, or once had, this number from any authority."""
        return self._holders.get(number, set())

    def order(self, case_id: str) -> DoubtfulOrder | None:
        return self.doubtful.get(case_id) or self.dismissed.get(case_id)

    def take(self, notes: Notes) -> None:
        self.sources.update(sorted(notes.sources.items()))
        for case_id, order in sorted(notes.orders.items()):
            self.drop_order(case_id)
            if order:
                (self.dismissed if order.dismissed else self.doubtful)[case_id] = order
        for number, identity in sorted(notes.deaths.items()):
            self.deaths.pop(number, None)
            if identity:
                self.deaths[number] = identity

    def dismiss(self, case_id: str) -> None:
        if order := self.doubtful.pop(case_id, None):
            self.dismissed[case_id] = order.model_copy(update={"dismissed": True})

    def drop_order(self, case_id: str) -> None:
        self.doubtful.pop(case_id, None)
        self.dismissed.pop(case_id, None)

    def erase(self, case_id: str) -> None:
        self.drop_order(case_id)
        for identity in self.sources.pop(case_id, Source()).identities:
            self.deaths.pop(identity.number, None)
