"""Signed links: a patient's to their case, and the one that signs the admin in."""

import base64
import datetime as dt
import hmac
import re
import time
from collections.abc import Iterable
from functools import cache
from typing import NamedTuple

from slotwise.domain.entry import Offer
from slotwise.gateway.access.config import AccessConfig
from slotwise.gateway.core import Gateway

SIGN_IN_LINK_SECONDS = 30 * 60

# Whatever follows is the punctuation of the message that the link stood in.
_CASE_CODE = re.compile(r"([0-9a-f]{1,12})-([a-z2-7]{8})-([a-z2-7]{24})(?![a-z0-9])")
_OFFER_CODE = re.compile(r"(.{1,128}?)-([0-9a-f]{5})-([a-z2-7]{24})(?![a-z0-9])")
_SIGN_IN_CODE = re.compile(r"([0-9]{1,12})-([a-z2-7]{24})")


class CaseLink(NamedTuple):
    list_id: str
    code: str
    serial: int
    # Ties it to the case's id, as a restore lets a serial be given again, and to one renewal.
    seal: str


class OfferLink(NamedTuple):
    """What the first release sent."""

    list_id: str
    code: str
    offer_id: str
    # In the list's own time.
    last_day: dt.date


def signature(secret_key: str, purpose: str, *parts: str) -> str:
    """120 bits, in letters and digits that survive a text message."""
    text = "\n".join(("slotwise-1", purpose, *parts))
    return (
        base64.b32encode(hmac.digest(secret_key.encode(), text.encode(), "sha256")[:15])
        .decode()
        .lower()
    )


@cache
def _public_url() -> str | None:
    return AccessConfig.from_environment().public_url


def seal_of(secret_key: str, list_id: str, case_id: str, renewals: int) -> str:
    return signature(secret_key, "seal", list_id, case_id, str(renewals))[:8]


def _patient_url(code: str, fallback_base: str) -> str:
    """Its base is SLOTWISE_PUBLIC_URL. With neither that nor a fallback, it is a path."""
    return f"{_public_url() or fallback_base.rstrip('/')}/p/{code}"


def case_link(
    secret_key: str, list_id: str, case_id: str, serial: int, renewals: int, fallback_base: str = ""
) -> str:
    """It names neither the case nor the list, and stays the same until it is renewed."""
    parts = f"{serial:x}", seal_of(secret_key, list_id, case_id, renewals)
    signed = signature(secret_key, "case", list_id, *parts)
    return _patient_url("-".join((*parts, signed)), fallback_base)


def patient_link(secret_key: str, list_id: str, offer: Offer, fallback_base: str = "") -> str:
    """The first release's link, for a notice that it left unsent."""
    last_day = f"{offer.place.date.toordinal() + 1:05x}"
    signed = signature(secret_key, "offer", list_id, offer.offer_id, last_day)
    return _patient_url(f"{offer.offer_id}-{last_day}-{signed}", fallback_base)


def read_patient_code(
    secret_key: str, code: str, list_ids: Iterable[str]
) -> CaseLink | OfferLink | None:
    """A list's name can give a diagnosis away, so the list is the one whose signature fits."""
    if not (match := _CASE_CODE.match(code.lower()) or _OFFER_CODE.match(code.lower())):
        return None
    first, second, signed = match.groups()
    purpose = "case" if match.re is _CASE_CODE else "offer"
    for list_id in list_ids:
        if hmac.compare_digest(signed, signature(secret_key, purpose, list_id, first, second)):
            if purpose == "case":
                return CaseLink(list_id, match[0], int(first, 16), second)
            return OfferLink(list_id, match[0], first, dt.date.fromordinal(int(second, 16)))
    return None


def sign_in_link(gateway: Gateway, base: str, seconds: int = SIGN_IN_LINK_SECONDS) -> str:
    """Opens the console as the admin. A new admin token voids it."""
    until = str(int(time.time()) + seconds)
    signed = signature(gateway.secret_key, "sign-in", gateway.admin_token, until)
    return f"{_public_url() or base.rstrip('/')}/sign-in/link/{until}-{signed}"


def is_sign_in_code(gateway: Gateway, code: str) -> bool:
    if not (match := _SIGN_IN_CODE.fullmatch(code)):
        return False
    until, signed = match.groups()
    expected = signature(gateway.secret_key, "sign-in", gateway.admin_token, until)
    return hmac.compare_digest(signed, expected) and time.time() < int(until)
