"""Searching an audit trail, for the API and the console."""

from itertools import islice

from pydantic import BaseModel, Field

from slotwise.gateway.access.trail import AuditEntry, read_trail
from slotwise.messages.access import ACCESS_LIST, REFUSALS_LIST
from slotwise.runtime.ports import StateReader

REFUSALS_MEANING = "The trail of refused credentials instead."


class Search(BaseModel):
    limit: int = Field(100, ge=1, le=10_000)
    before: int | None = Field(None, ge=1, description="Only entries with a lower number.")
    case_id: str | None = None
    actor: str | None = Field(None, description="Part of the actor's name, in any case.")

    def matches(self, entry: AuditEntry) -> bool:
        by_actor = not self.actor or self.actor.casefold() in entry.actor.casefold()
        return by_actor and (not self.case_id or self.case_id == entry.case_id)

    def page(self, store: StateReader, list_id: str) -> tuple[list[AuditEntry], bool]:
        """The latest entries that match, and whether there are older ones."""
        found = filter(self.matches, read_trail(store, list_id, before=self.before))
        return list(islice(found, self.limit)), next(found, None) is not None


class AccessSearch(Search):
    refusals: bool = Field(False, description=REFUSALS_MEANING)

    @property
    def trail(self) -> str:
        return REFUSALS_LIST if self.refusals else ACCESS_LIST
