"""Tokens, sessions and the audit trail's own entries.

They travel on `schedule.events`, not on `hospital.events`, to which hospital systems may write.
"""

from enum import IntEnum
from typing import Annotated, Literal, get_args

from pydantic import AfterValidator, Field

from slotwise.domain.values import Instant, ListId, Record
from slotwise.messages.envelope import Payload

# The keys of what is not about one list. No list can have these names.
ACCESS_LIST = "slotwise.access"
# Strangers can cause refusals, so those have a trail of their own and push nothing else out.
REFUSALS_LIST = "slotwise.refusals"
RESERVED_LISTS = (ACCESS_LIST, REFUSALS_LIST)
MAX_SCOPE_LISTS = 1000

Role = Literal["viewer", "auditor", "integration", "coordinator", "admin"]
ROLES: tuple[Role, ...] = get_args(Role)
Scope = Annotated[
    tuple[ListId, ...],
    Field(min_length=1, max_length=MAX_SCOPE_LISTS),
    AfterValidator(lambda lists: tuple(sorted(set(lists)))),
]


class Permission(IntEnum):
    READ = 1
    # Report what happens in the hospital: cases, blocks, answers, imports.
    REPORT = 2
    # Decide: approve drafts, override, review, pin, change a list's settings.
    COORDINATE = 3
    ADMINISTER = 4
    # Read the audit trail and cases' records.
    AUDIT = 5
    # Take a whole trail away, and read that of tokens and sign-ins.
    OVERSEE = 6

    @property
    def roles(self) -> tuple[Role, ...]:
        """Those that have it."""
        return _HOLDERS[self]

    @property
    def role(self) -> Role:
        """The least role that has it."""
        return self.roles[0]


_HOLDERS: dict[Permission, tuple[Role, ...]] = {
    Permission.READ: ROLES,
    Permission.REPORT: ("integration", "coordinator", "admin"),
    Permission.COORDINATE: ("coordinator", "admin"),
    Permission.ADMINISTER: ("admin",),
    Permission.AUDIT: ("auditor", "coordinator", "admin"),
    Permission.OVERSEE: ("auditor", "admin"),
}


class Grant(Record):
    role: Role
    lists: Scope | None = Field(None, description="Null for every list, present and future.")


class TokenCreated(Payload):
    """Only the token's SHA-256 digest is ever logged or stored."""

    TYPE = "token.created"

    token_id: str
    digest: str
    name: str
    grant: Grant
    created_by: str
    created_at: Instant
    expires_at: Instant | None = None


class TokenRevoked(Payload):
    """The token stops working, and so do the sessions that were opened with it."""

    TYPE = "token.revoked"

    token_id: str


class SessionStarted(Payload):
    """A person signed in. Only the cookie's SHA-256 digest is ever logged or stored."""

    TYPE = "session.started"

    session_id: str
    digest: str
    actor: str
    method: Literal["token", "link", "oidc"]
    grants: tuple[Grant, ...]
    expires_at: Instant
    token_id: str | None = Field(None, description="The token that the session depends on.")


class SessionEnded(Payload):
    TYPE = "session.ended"

    session_id: str


class ActionNoted(Payload):
    """From consent, for a case's record: an event about it was rejected, or changed nothing."""

    TYPE = "action.noted"

    case_id: str
    action: str
    is_rejected: bool
    detail: str | None = None


class AccessNoted(Payload):
    """Something for the audit trail that changes no list, such as an export."""

    TYPE = "access.noted"

    action: Literal[
        "sign_in.refused",
        "request.refused",
        "link.issued",
        "letter.issued",
        "templates.saved",
        "audit.exported",
        "record.exported",
        "order.dismissed",
    ]
    case_id: str | None = None
    detail: str | None = None

    @property
    def is_rejected(self) -> bool:
        return self.action.endswith(".refused")
