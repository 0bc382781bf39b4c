"""What reports are counted from, as it is stored. Consent writes it beside the horizon.

It is no part of `Horizon`, so that planners and previews neither hold nor copy it.
"""

import datetime as dt
from collections import defaultdict

from slotwise.domain.reporting.facts import Fact, Loss, Operation, Session
from slotwise.domain.reporting.measures import Figure
from slotwise.domain.reporting.periods import Period
from slotwise.domain.values import Record
from slotwise.runtime.horizon import HORIZON_FOLD, Clock
from slotwise.runtime.ports import Changes, StateReader
from slotwise.runtime.replicas import Replicas
from slotwise.runtime.tables import Tables, parse_row

# Of each kind.
FACTS_KEPT = 100_000
RECENT_DAYS = 28
_IDLE_SECONDS = 3600
_MODELS: dict[str, type[Fact]] = {
    "tally-operation": Operation,
    "tally-loss": Loss,
    "tally-session": Session,
}


class Beginning(Record):
    on: dt.date | None = None


class Tally:
    """An operation is stored under its case's serial, so that no key names a case."""

    def __init__(self, tables: Tables) -> None:
        self.beginning = tables.cell("tally-beginning", Beginning())
        self.operations = tables.recent("tally-operation", Operation, FACTS_KEPT)
        self.losses = tables.recent("tally-loss", Loss, FACTS_KEPT)
        self.sessions = tables.recent("tally-session", Session, FACTS_KEPT)


class TallyByDate(Tables):
    """A reader's copy. A report costs what its own dates hold, however long the history."""

    def __init__(self) -> None:
        super().__init__()
        self._clock = self.cell("clock", Clock())
        self._beginning = self.cell("tally-beginning", Beginning())
        self._rows: defaultdict[dt.date, dict[str, bytes]] = defaultdict(dict)
        self._dates: dict[str, dt.date] = {}
        self._recent: tuple[dt.date, dict[str, Figure]] | None = None

    @property
    def exists(self) -> bool:
        return self._clock.is_set

    @property
    def today(self) -> dt.date:
        return self._clock.value.today

    @property
    def since(self) -> dt.date:
        return self._beginning.value.on or self.today

    def load(self, records: Changes) -> None:
        super().load(records)
        for key, row in records.items():
            if model := _MODELS.get(key.partition("/")[0]):
                self._recent = None
                if was := self._dates.pop(key, None):
                    del self._rows[was][key]
                if row and (fact := parse_row(model, row)):
                    self._dates[key], self._rows[fact.date][key] = fact.date, row

    def period(self, first: dt.date, last: dt.date) -> Period:
        dates = (first + dt.timedelta(days=n) for n in range((last - first).days + 1))
        rows = (row for date in dates for row in sorted(self._rows.get(date, {}).items()))
        facts = (parse_row(_MODELS[key.partition("/")[0]], row) for key, row in rows)
        return Period.of(filter(None, facts), self.since, self.today)

    def headlines(self) -> dict[str, Figure]:
        """Of the four weeks that end today."""
        if self._recent is None or self._recent[0] != self.today:
            first = self.today - dt.timedelta(days=RECENT_DAYS - 1)
            self._recent = self.today, self.period(first, self.today).figures()
        return self._recent[1]


def tallies(store: StateReader) -> Replicas[TallyByDate]:
    return Replicas(store, HORIZON_FOLD, TallyByDate, _IDLE_SECONDS)
