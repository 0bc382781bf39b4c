"""Sign-in through the hospital's OpenID Connect provider: the code flow, with PKCE."""

import logging
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from functools import cached_property
from hmac import compare_digest
from typing import Any, NamedTuple

from itsdangerous import BadData, URLSafeTimedSerializer

from slotwise.gateway.access.config import AccessConfig
from slotwise.gateway.access.roles import Caller
from slotwise.gateway.problems import Problem

logger = logging.getLogger(__name__)

ATTEMPT_SECONDS = 600
_TIMEOUT_SECONDS = 10
_NAME_CHARACTERS = 200


class Attempt(NamedTuple):
    """What the browser keeps, signed, while it is at the provider. Any gateway can finish it."""

    state: str
    nonce: str
    code_verifier: str
    redirect_uri: str
    next: str


def _claim(claims: Mapping[str, Any], path: str) -> Any:
    """A claim by its name or else by a dotted path, such as Keycloak's `realm_access.roles`."""
    if path in claims:
        return claims[path]
    head, _, rest = path.partition(".")
    return _claim(claims[head], rest) if isinstance(claims.get(head), Mapping) else None


def _why_missing(claims: Mapping[str, Any], config: AccessConfig) -> str:
    name = config.oidc_roles_claim
    if _claim(claims, f"_claim_names.{name}") or claims.get("hasgroups"):
        return (
            "this person is in too many groups for Entra to list; send only the groups assigned to"
            " the application, or use app roles with SLOTWISE_OIDC_ROLES_CLAIM=roles"
        )
    return (
        f"neither the ID token nor UserInfo has the claim {name}; in Keycloak, turn on"
        " `Add to ID token` in its mapper, as roles go only in the access token by default"
    )


def caller_from(claims: Mapping[str, Any], config: AccessConfig) -> Caller:
    """The person, with a grant for each value of the roles claim that is mapped to one."""
    values = _claim(claims, config.oidc_roles_claim)
    if values is None:
        logger.warning("OIDC sign-in gave no role: %s", _why_missing(claims, config))
    values = values if isinstance(values, list) else [values]
    grants = (grant for value, grant in config.oidc_roles.items() if value in values)
    name = str(_claim(claims, config.oidc_name_claim) or claims["sub"])
    printable = "".join(filter(str.isprintable, name))[:_NAME_CHARACTERS]
    return Caller(f"{printable} (OIDC)", tuple(dict.fromkeys(grants)))


@contextmanager
def _asking_the_provider() -> Iterator[None]:
    from authlib.common.errors import AuthlibBaseError

    try:
        yield
    except AuthlibBaseError as error:
        logger.warning("OIDC sign-in was refused: %.100r", error.error)
        raise Problem(401, "Your hospital’s sign-in service did not confirm who you are.") from None
    except Exception as error:
        # Which HTTP and JOSE libraries raise here depends on Authlib's release.
        logger.error(
            "OIDC sign-in failed with %s; check SLOTWISE_OIDC_ISSUER", type(error).__name__
        )
        raise Problem(502, "Your hospital’s sign-in service is not working.") from None


class Provider:
    def __init__(self, config: AccessConfig, secret_key: str) -> None:
        self._config = config
        self._signer = URLSafeTimedSerializer(secret_key, salt="slotwise-oidc-1")

    @cached_property
    def _client(self) -> Any:
        # Imported at the first sign-in, as it is slow to load.
        from authlib.integrations.starlette_client import OAuth

        config, secret = self._config, self._config.oidc_client_secret
        issuer = (config.oidc_issuer or "").rstrip("/")
        return OAuth().register(
            "hospital",
            client_id=config.oidc_client_id,
            client_secret=secret.get_secret_value() if secret else None,
            server_metadata_url=f"{issuer}/.well-known/openid-configuration",
            client_kwargs={
                "scope": config.oidc_scopes,
                "code_challenge_method": "S256",
                "timeout": _TIMEOUT_SECONDS,
            },
        )

    async def begin(self, redirect_uri: str, next_path: str) -> tuple[str, str]:
        """Where to send the browser, and the cookie that it must come back with."""
        with _asking_the_provider():
            made = await self._client.create_authorization_url(redirect_uri)
            attempt = Attempt(
                made["state"], made["nonce"], made["code_verifier"], redirect_uri, next_path
            )
        return made["url"], self._signer.dumps(attempt)

    def attempt_of(self, cookie: str, state: str) -> Attempt:
        try:
            attempt = Attempt(*self._signer.loads(cookie, max_age=ATTEMPT_SECONDS))
            if compare_digest(attempt.state.encode(), state.encode()):
                return attempt
        except BadData:
            pass
        raise Problem(401, "Signing in took too long, or was begun in another browser. Try again.")

    async def finish(self, attempt: Attempt, code: str) -> Caller:
        issuer = (self._config.oidc_issuer or "").rstrip("/")
        expected = {
            "iss": {"essential": True, "values": [issuer, f"{issuer}/"]},
            "aud": {"essential": True, "value": self._config.oidc_client_id},
        }
        with _asking_the_provider():
            token = await self._client.fetch_access_token(
                redirect_uri=attempt.redirect_uri, code=code, code_verifier=attempt.code_verifier
            )
            claims = await self._client.parse_id_token(token, attempt.nonce, expected)
            # Some providers give groups only when asked for the user's details.
            is_short = _claim(claims, self._config.oidc_roles_claim) is None
            if is_short and "userinfo_endpoint" in self._client.server_metadata:
                details = await self._client.userinfo(token={**token, "userinfo": claims})
                if details["sub"] == claims["sub"]:
                    claims = {**details, **claims}
            return caller_from(claims, self._config)
