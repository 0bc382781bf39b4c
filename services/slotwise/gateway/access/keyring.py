"""Issues, checks and revokes tokens and sessions. The fold holds them, so every gateway agrees."""

import asyncio
import datetime as dt
import hashlib
import re
import secrets
import time
from collections.abc import Callable
from hmac import compare_digest
from typing import Literal, NamedTuple

from slotwise.domain.editions import load_record
from slotwise.gateway.access.links import signature
from slotwise.gateway.access.roles import Caller
from slotwise.gateway.access.state import Tokens, token_actor
from slotwise.gateway.access.trail import ACCESS_FOLD
from slotwise.gateway.core import Gateway, StillPending, poll
from slotwise.messages import access
from slotwise.messages.access import ACCESS_LIST, Grant
from slotwise.messages.envelope import Payload
from slotwise.runtime.ports import Unavailable
from slotwise.runtime.replicas import Replicas
from slotwise.runtime.tables import parse_row

# A gateway trusts what it has read for this long. A revocation is answered only when that time
# has passed, so no gateway accepts the token afterwards, and most requests read no store.
LEASE_SECONDS = 0.25
_LEASES_KEPT = 10_000
_WAIT_SECONDS = 30
_TOKEN = re.compile(r"slw_([0-9a-f]{12})_[0-9a-f]{64}")
_COOKIE = re.compile(r"sls_([0-9a-f]{24})_[0-9a-f]{64}")


class _Lease(NamedTuple):
    caller: Caller
    until: float


def _digest(secret: str) -> str:
    # These secrets have 256 random bits, so a slow hash would add nothing.
    return hashlib.sha256(secret.encode()).hexdigest()


def _now() -> dt.datetime:
    """Credentials expire by the real clock, even where a list's clock is manual."""
    return dt.datetime.now(dt.UTC)


def has_expired(credential: Caller | access.TokenCreated) -> bool:
    return credential.expires_at is not None and credential.expires_at <= _now()


class Keyring:
    def __init__(self, gateway: Gateway) -> None:
        self._gateway = gateway
        self._leases: dict[str, _Lease] = {}
        self._replicas = Replicas(gateway.backend, ACCESS_FOLD, Tokens)
        # The id follows the admin token, so changing that ends the sessions opened with it.
        admin_id = signature(gateway.secret_key, "admin", gateway.admin_token)
        self.admin = Caller("admin", (Grant(role="admin"),), token_id=admin_id)

    async def bearer_of(self, token: str) -> Caller | None:
        if compare_digest(token.encode(), self._gateway.admin_token.encode()):
            return self.admin
        caller = await self._find(token, _TOKEN, self._read_token)
        return None if caller and has_expired(caller) else caller

    async def owner_if_expired(self, token: str) -> str | None:
        caller = await self._find(token, _TOKEN, self._read_token)
        return caller.name if caller and has_expired(caller) else None

    async def session_of(self, cookie: str) -> Caller | None:
        caller = await self._find(cookie, _COOKIE, self._read_session)
        return None if caller and has_expired(caller) else caller

    def tokens(self) -> list[access.TokenCreated]:
        """Those not revoked, oldest first. It blocks."""
        with self._replicas.open(ACCESS_LIST) as state:
            return sorted(state.tokens.values(), key=lambda t: (t.created_at, t.token_id))

    async def create_token(
        self, name: str, grant: Grant, lifetime: dt.timedelta | None, actor: str
    ) -> tuple[access.TokenCreated, str]:
        token_id, now = secrets.token_hex(6), _now()
        token = f"slw_{token_id}_{secrets.token_hex(32)}"
        created = access.TokenCreated(
            token_id=token_id,
            digest=_digest(token),
            name=name,
            grant=grant,
            created_by=actor,
            created_at=now,
            expires_at=None if lifetime is None else now + lifetime,
        )
        await self._add(created, actor, f"token/{token_id}")
        return created, token

    async def revoke_token(self, token_id: str, actor: str) -> bool:
        """False if there is no such token."""
        if await asyncio.to_thread(self._get, f"token/{token_id}") is None:
            return False
        await self._remove(access.TokenRevoked(token_id=token_id), actor, f"token/{token_id}")
        return True

    async def start_session(
        self, caller: Caller, method: Literal["token", "link", "oidc"], lifetime: dt.timedelta
    ) -> str:
        """The value of the session's cookie."""
        session_id, expires_at = secrets.token_hex(12), _now() + lifetime
        cookie = f"sls_{session_id}_{secrets.token_hex(32)}"
        started = access.SessionStarted(
            session_id=session_id,
            digest=_digest(cookie),
            actor=caller.name,
            method=method,
            grants=caller.grants,
            expires_at=min(expires_at, caller.expires_at or expires_at),
            token_id=caller.token_id,
        )
        await self._add(started, caller.name, f"session/{session_id}")
        return cookie

    async def end_session(self, session_id: str, actor: str) -> None:
        ended = access.SessionEnded(session_id=session_id)
        await self._remove(ended, actor, f"session/{session_id}")

    async def _find(
        self, secret: str, form: re.Pattern[str], read: Callable[[str, str], Caller | None]
    ) -> Caller | None:
        if not (match := form.fullmatch(secret)):
            return None
        digest, asked = _digest(secret), time.monotonic()
        lease = self._leases.get(digest)
        if lease is None or lease.until <= asked:
            if not (caller := await asyncio.to_thread(read, match[1], digest)):
                return None
            if len(self._leases) >= _LEASES_KEPT:
                self._leases.clear()
            # Counted from before the read, which may have been slow.
            lease = self._leases[digest] = _Lease(caller, asked + LEASE_SECONDS)
        return lease.caller

    def _get(self, key: str) -> bytes | None:
        return self._gateway.backend.get(ACCESS_FOLD, ACCESS_LIST, [key])[0]

    def _read_token(self, token_id: str, digest: str) -> Caller | None:
        if not (raw := self._get(f"token/{token_id}")):
            return None
        token = load_record(access.TokenCreated, raw)
        if not compare_digest(token.digest, digest):
            return None
        return Caller(token_actor(token), (token.grant,), token.expires_at, token_id)

    def _read_session(self, session_id: str, digest: str) -> Caller | None:
        if not (session := parse_row(access.SessionStarted, self._get(f"session/{session_id}"))):
            return None
        token_id = session.token_id
        revoked = token_id not in (None, self.admin.token_id) and not self._get(f"token/{token_id}")
        if revoked or not compare_digest(session.digest, digest):
            return None
        csrf_token = signature(self._gateway.secret_key, "csrf", digest)
        return Caller(
            session.actor, session.grants, session.expires_at, token_id, session_id, csrf_token
        )

    async def _add(self, data: Payload, actor: str, key: str) -> None:
        await self._log_until(data, actor, lambda: self._get(key) is not None)

    async def _remove(self, data: Payload, actor: str, key: str) -> None:
        await self._log_until(data, actor, lambda: self._get(key) is None)
        await asyncio.sleep(LEASE_SECONDS)

    async def _log_until(self, data: Payload, actor: str, holds: Callable[[], bool]) -> None:
        await self._gateway.log(ACCESS_LIST, data, actor)
        try:
            await poll(lambda: holds() or None, _WAIT_SECONDS)
        except StillPending:
            raise Unavailable("the change is logged, but is not in force yet") from None
