"""What each role may do. Each includes the one before it."""

import datetime as dt
from dataclasses import dataclass
from enum import IntEnum

from slotwise.messages import hospital
from slotwise.messages.access import Grant, Role
from slotwise.messages.envelope import Payload


class Permission(IntEnum):
    READ = 1
    # Report what happens in the hospital: cases, blocks, answers, imports.
    REPORT = 2
    # Decide: approve drafts, override, review, pin, change a list's settings.
    COORDINATE = 3
    ADMINISTER = 4

    @property
    def role(self) -> Role:
        """The least role that has it."""
        return next(role for role, highest in _HIGHEST.items() if highest is self)


_HIGHEST: dict[Role, Permission] = {
    "viewer": Permission.READ,
    "integration": Permission.REPORT,
    "coordinator": Permission.COORDINATE,
    "admin": Permission.ADMINISTER,
}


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


def permission_to_send(event: Payload) -> Permission:
    """A type that is not named here needs a coordinator, so that a new one starts out guarded."""
    match event:
        case hospital.CaseErased() | hospital.ClockTicked():
            return Permission.ADMINISTER
        # A case may arrive pinned, but changing a pin is a decision.
        case hospital.CaseChanged() | hospital.CaseSet() if "pinned" in event.model_fields_set:
            return Permission.COORDINATE
        case (
            hospital.CaseListed()
            | hospital.CaseSet()
            | hospital.CaseChanged()
            | hospital.CaseUnavailable()
            | hospital.CaseWithdrawn()
            | hospital.CaseCompleted()
            | hospital.PatientMerged()
            | hospital.BlockSet()
            | hospital.BlockCancelled()
            | hospital.SurgeonSet()
            | hospital.OfferAccepted()
            | hospital.OfferDeclined()
            | hospital.BookingCancelled()
            | hospital.BookingOverridden(reason="imported")
            | hospital.PlanRequested()
        ):
            return Permission.REPORT
    return Permission.COORDINATE
