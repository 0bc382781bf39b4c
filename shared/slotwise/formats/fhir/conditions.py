"""The conditions that HTTP lets a client put on a write. Each is honoured or refused."""

import re
from collections.abc import Mapping
from urllib.parse import parse_qsl

from slotwise.formats.fhir.resources import Resource
from slotwise.formats.translation import Refusal


def etag_of(resource: Resource | None) -> str | None:
    version = (resource or {}).get("meta", {}).get("versionId")
    return f'W/"{version}"' if version else None


def names(header: str, resource: Resource | None) -> bool:
    """Whether a list of tags names this resource as it is now. FHIR compares weak tags too."""
    tags = {re.sub(r'^W/|"', "", tag.strip()) for tag in header.split(",")}
    return resource is not None and bool(
        tags & {"*", resource.get("meta", {}).get("versionId", "*")}
    )


def check(headers: Mapping[str, str], present: Resource | None) -> None:
    if "if-unmodified-since" in headers and "if-match" not in headers:
        raise Refusal("unsupported", "If-Unmodified-Since is not offered; use If-Match")
    if "if-match" in headers and not names(headers["if-match"], present):
        now = f"the version is now {etag}" if (etag := etag_of(present)) else "there is no version"
        raise Refusal("version", f"If-Match does not hold, as {now}; read the resource again")
    if names(headers.get("if-none-match", ""), present):
        raise Refusal("version", "If-None-Match does not hold, as the resource exists")


def search_in(header: str) -> list[tuple[str, str]]:
    """Of If-None-Exist. Some clients put the type, or the whole URL, before it."""
    query = parse_qsl(re.sub(r"^[^=]*\?", "", header))
    if not any(name in ("identifier", "_id") for name, _ in query):
        raise Refusal("value", "If-None-Exist must search by identifier or _id")
    return query
