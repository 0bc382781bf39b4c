"""Searching an audit trail, for the API and the console."""

import datetime as dt
from collections import defaultdict
from collections.abc import Iterator
from functools import lru_cache, partial
from itertools import islice
from typing import Literal

from pydantic import BaseModel, Field

from slotwise.explaining.changes import Change
from slotwise.explaining.files import Moment, read_history
from slotwise.explaining.history import describe
from slotwise.gateway.access.records import AUDITED
from slotwise.gateway.access.trail import AuditEntry, read_trail
from slotwise.messages.access import ACCESS_LIST, REFUSALS_LIST
from slotwise.runtime.following import catch_up
from slotwise.runtime.ports import StateReader

_HISTORIES_HELD = 5000
# One event's entry in the trail and its moments in a case's history agree in these.
_Cause = tuple[str | None, str, dt.datetime | None]


class AuditLine(AuditEntry):
    """An entry, with what it did to its own case, or to the one that was searched for."""

    effect: str | None = None
    changes: tuple[Change, ...] = ()


class Filter(BaseModel):
    case_id: str | None = Field(None, description="Every action that named or touched this case.")
    actor: str | None = Field(None, description="Part of the actor's name, in any case.")
    status: Literal["", "applied", "rejected"] = ""

    def lines(
        self, store: StateReader, list_id: str, *, latest_first: bool, before: int | None = None
    ) -> Iterator[AuditLine]:
        catch_up(store, list_id, AUDITED)
        moments_of = lru_cache(_HISTORIES_HELD)(partial(_by_cause, store, list_id))
        wanted, actor = (self.case_id or "").strip(), (self.actor or "").strip().casefold()
        for entry in read_trail(store, list_id, latest_first=latest_first, before=before):
            if actor not in entry.actor.casefold() or self.status not in ("", entry.status):
                continue
            case_id, cause = wanted or entry.case_id, (entry.event_id, entry.actor, entry.time)
            moments = moments_of(case_id).get(cause, []) if case_id and entry.event_id else []
            if moments or case_id == entry.case_id:
                yield AuditLine(
                    **dict(entry),
                    effect=" ".join(map(describe, moments)) or None,
                    changes=tuple(change for moment in moments for change in moment.changes),
                )


def _by_cause(store: StateReader, list_id: str, case_id: str) -> dict[_Cause, list[Moment]]:
    """An action touched a case if it left a moment in its history, whatever it was about."""
    found = defaultdict(list)
    for moment in read_history(store, list_id, case_id).moments:
        found[moment.event_id, moment.actor, moment.at].append(moment)
    return found


class Search(Filter):
    limit: int = Field(100, ge=1, le=10_000)
    before: int | None = Field(None, ge=1, description="Only entries with a lower number.")

    def page(self, store: StateReader, list_id: str) -> tuple[list[AuditLine], bool]:
        """The latest entries that match, and whether there are older ones."""
        found = self.lines(store, list_id, latest_first=True, before=self.before)
        return list(islice(found, self.limit)), next(found, None) is not None


class AccessFilter(Filter):
    refusals: bool = Field(False, description="The trail of refused credentials instead.")

    @property
    def trail(self) -> str:
        return REFUSALS_LIST if self.refusals else ACCESS_LIST


class AccessSearch(AccessFilter, Search):
    pass
