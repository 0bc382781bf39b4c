"""Who is calling, and what their roles let them do."""

import datetime as dt
from dataclasses import dataclass

from slotwise.messages.access import ROLES, Grant, Permission, Role


@dataclass(frozen=True)
class Caller:
    # Recorded as the actor of the events that they send.
    name: str
    grants: tuple[Grant, ...]
    expires_at: dt.datetime | None = None
    # The token that they sent, or signed in with.
    token_id: str | None = None
    # Set when they came with a session's cookie.
    session_id: str | None = None
    csrf_token: str | None = None

    def _roles_on(self, list_id: str | None) -> list[Role]:
        return [g.role for g in self.grants if g.lists is None or list_id in g.lists]

    def role_on(self, list_id: str | None) -> Role | None:
        """Their highest role on this list or, given None, on every list."""
        return max(self._roles_on(list_id), key=ROLES.index, default=None)

    def may(self, permission: Permission, list_id: str | None) -> bool:
        return any(role in permission.roles for role in self._roles_on(list_id))
