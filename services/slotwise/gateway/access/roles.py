"""What each role may do. Each includes the one before it."""

import datetime as dt
from dataclasses import dataclass

from slotwise.messages.access import Grant, Permission, Role

_HIGHEST = {permission.role: permission for permission in Permission}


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

    def role_on(self, list_id: str | None) -> Role | None:
        """Their highest role on this list or, given None, on every list."""
        roles = (g.role for g in self.grants if g.lists is None or list_id in g.lists)
        return max(roles, key=_HIGHEST.__getitem__, default=None)

    def may(self, permission: Permission, list_id: str | None) -> bool:
        role = self.role_on(list_id)
        return role is not None and _HIGHEST[role] >= permission
