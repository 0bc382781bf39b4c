"""The settings of access."""

import json
from typing import Annotated, Self
from urllib.parse import urlsplit

from pydantic import AfterValidator, BeforeValidator, Field, model_validator
from pydantic_settings import NoDecode

from slotwise.messages.access import Grant
from slotwise.runtime.config import Config, Password


def _origin(url: str) -> str:
    parts = urlsplit(url.strip())
    if parts.scheme not in ("http", "https") or not parts.hostname or parts.username:
        raise ValueError("must be a URL such as https://slotwise.example.org")
    if parts.path.strip("/") or parts.query or parts.fragment:
        raise ValueError("must have no path: Slotwise is served from the root of its host")
    return f"{parts.scheme}://{parts.netloc.lower()}"


def _issuer(url: str) -> str:
    parts = urlsplit(url)
    local = parts.scheme == "http" and parts.hostname in ("localhost", "127.0.0.1", "::1")
    if not local and not (parts.scheme == "https" and parts.hostname):
        raise ValueError("must be an https URL, or http on this machine")
    return url


def _json(value: object) -> object:
    try:
        return json.loads(value) if isinstance(value, str) else value
    except ValueError:
        raise ValueError('must be JSON such as {"bookings": {"role": "coordinator"}}') from None


class AccessConfig(Config):
    # Where browsers reach the gateway.
    public_url: Annotated[str, AfterValidator(_origin)] | None = None
    session_hours: float = Field(12, gt=0, le=720)

    # Requests a minute, on each gateway. 0 turns a limit off.
    rate_limit_systems: int = Field(600_000, ge=0)
    rate_limit_people: int = Field(6000, ge=0)
    rate_limit_patients: int = Field(120, ge=0)
    rate_limit_failures: int = Field(600, ge=0)

    # Shown on the patient's page.
    hospital_name: str = Field("", max_length=200)
    hospital_phone: str = Field("", max_length=40)

    oidc_issuer: Annotated[str, AfterValidator(_issuer)] | None = None
    oidc_client_id: str | None = None
    oidc_client_secret: Password | None = None
    oidc_scopes: str = "openid profile email"
    oidc_name_claim: str = "email"
    oidc_roles_claim: str = "groups"
    # By value of that claim.
    oidc_roles: Annotated[dict[str, Grant], NoDecode, BeforeValidator(_json)] = {}

    @model_validator(mode="after")
    def _oidc_is_whole(self) -> Self:
        needed = ("oidc_issuer", "oidc_client_id", "oidc_roles")
        missing = [f"SLOTWISE_{name.upper()}" for name in needed if not getattr(self, name)]
        if 0 < len(missing) < len(needed):
            raise ValueError(f"OIDC sign-in also needs {' and '.join(missing)}")
        if "openid" not in self.oidc_scopes.split():
            raise ValueError("SLOTWISE_OIDC_SCOPES must include openid")
        return self
