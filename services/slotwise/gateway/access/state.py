"""The fold that keeps tokens, sessions, the audit trail and how offers ended.

It is one fold so that the busiest topic is decoded once more, not three times.
"""

import datetime as dt
from collections.abc import Sequence
from typing import Any, Self

from slotwise.domain.values import Record
from slotwise.domain.vocabulary import Cause
from slotwise.gateway.access.trail import ACCESS_FOLD, ENTRIES_KEPT, AuditEntry, Trail
from slotwise.messages import access, events
from slotwise.messages.envelope import Message, Topic
from slotwise.messages.hospital import CaseErased, PlacesKept
from slotwise.runtime.handlers import Emit, Fold, ListState
from slotwise.runtime.ports import Changes
from slotwise.runtime.tables import Tables

SESSIONS_KEPT = 50_000
ENDED_OFFERS_KEPT = 20_000


class Ending(Record):
    """Why an offer of the first release ended. It names no case, so erasure need not find it."""

    cause: Cause


class _Revoked(Record):
    """Kept under a token's id, so that no restore brings it back."""

    at: dt.datetime | None


class Tokens(Tables):
    def __init__(self) -> None:
        super().__init__()
        self.tokens = self.table("token", access.TokenCreated)


class AccessState(Tokens, ListState):
    def __init__(self, entries_kept: int = ENTRIES_KEPT) -> None:
        super().__init__()
        self._sessions = self.recent("session", access.SessionStarted, SESSIONS_KEPT)
        self._revoked = self.table("revoked", _Revoked)
        self._endings = self.recent("ending", Ending, ENDED_OFFERS_KEPT)
        self._trail = Trail(self, entries_kept)

    def load(self, records: Changes) -> None:
        super().load(records)
        self._trail.index(records)

    def carry_over(self, replaced: Self) -> None:
        if self.edition < 2:
            return
        for token_id, revoked in replaced._revoked.items():
            self._revoked[token_id] = revoked
            self.tokens.pop(token_id, None)
        # Where nothing is known of sessions, all was lost and the backup's word stands.
        is_known = replaced._trail.next_number > 1
        for session_id in [k for k in self._sessions if is_known and k not in replaced._sessions]:
            del self._sessions[session_id]

    def handle(self, message: Message) -> Sequence[Emit]:
        match data := message.data:
            # Anyone who can write to Kafka can have an event refused under a reserved name.
            case events.EventSettled() if message.list_id not in access.RESERVED_LISTS:
                self._settled(message, data)
            case events.OfferClosed() if message.edition < 2:
                self._endings[data.offer.offer_id] = Ending(cause=data.cause)
            case events.CaseForgotten():
                self._trail.erase(data.case_id)
                if self.edition >= 2:
                    self._trail.erase_mentions(data.case_id)
            case access.AccessNoted():
                status = "rejected" if data.is_rejected else "applied"
                self._note(message, **dict(data), status=status)
            case access.TokenCreated() if data.token_id not in self.tokens:
                self.tokens[data.token_id] = data
                self._note(message, detail=f"{token_actor(data)}: {_describe(data.grant)}")
            case access.TokenRevoked() if data.token_id in self.tokens:
                self._note(message, detail=token_actor(self.tokens.pop(data.token_id)))
                if self.edition >= 2:
                    self._revoked[data.token_id] = _Revoked(at=message.time)
            case access.SessionStarted() if data.session_id not in self._sessions:
                self._sessions[data.session_id] = data
                self._note(message, detail=f"by {data.method}: {_describe(*data.grants)}")
            case access.SessionEnded() if data.session_id in self._sessions:
                del self._sessions[data.session_id]
                self._note(message)
        return ()

    def _settled(self, message: Message, settled: events.EventSettled) -> None:
        # A repeat did nothing, and a sender that retries would push the real entries out.
        # Keeping a place is only the shadow of the event before it.
        if settled.status == "duplicate" or settled.event_type == PlacesKept.TYPE:
            return
        details = filter(None, (settled.detail, settled.reason))
        self._note(
            message,
            action=settled.event_type,
            status=settled.status,
            case_id=settled.case_id,
            event_id=None if settled.event_type == CaseErased.TYPE else settled.event_id,
            detail="; ".join(details) or None,
        )

    def _note(self, message: Message, **fields: Any) -> None:
        fields.setdefault("action", message.data.TYPE)
        number = self._trail.next_number
        self._trail.add(AuditEntry(number=number, time=message.time, actor=message.actor, **fields))


def token_actor(token: access.TokenCreated) -> str:
    """With the id, a token cannot pass for the admin, a patient or another of the same name."""
    return f"{token.name} (token {token.token_id})"


def _describe(*grants: access.Grant) -> str:
    return "; ".join(f"{g.role} of {', '.join(g.lists or ['every list'])}" for g in grants)


_HANDLED = (
    events.EventSettled,
    events.OfferClosed,
    events.CaseForgotten,
    access.AccessNoted,
    access.TokenCreated,
    access.TokenRevoked,
    access.SessionStarted,
    access.SessionEnded,
)
ACCESS = Fold(ACCESS_FOLD, Topic.EVENTS, AccessState, frozenset(p.TYPE for p in _HANDLED))
