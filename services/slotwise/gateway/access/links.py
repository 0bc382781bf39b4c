"""Signed links: a patient's to one offer, and the one that signs the admin in."""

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

_OFFER_CODE = re.compile(r"(.{1,128})-([0-9a-f]{5})-([a-z2-7]{24})")
_SIGN_IN_CODE = re.compile(r"([0-9]{1,12})-([a-z2-7]{24})")


class OfferLink(NamedTuple):
    list_id: str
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


def patient_link(secret_key: str, list_id: str, offer: Offer, fallback_base: str = "") -> str:
    """The same offer always has the same link. It names neither the case nor the list.

    Its base is SLOTWISE_PUBLIC_URL. With neither that nor a fallback, it is a path.
    """
    # It outlasts the offer so that a patient who accepted can look the date up. A block can
    # run past midnight, hence the extra day.
    last_day = f"{offer.place.date.toordinal() + 1:05x}"
    signed = signature(secret_key, "offer", list_id, offer.offer_id, last_day)
    return f"{_public_url() or fallback_base.rstrip('/')}/p/{offer.offer_id}-{last_day}-{signed}"


def read_patient_code(secret_key: str, code: str, list_ids: Iterable[str]) -> OfferLink | None:
    """A list's name can give a diagnosis away, so the list is the one whose signature fits."""
    if match := _OFFER_CODE.fullmatch(code):
        offer_id, last_day, signed = match.groups()
        for list_id in list_ids:
            expected = signature(secret_key, "offer", list_id, offer_id, last_day)
            if hmac.compare_digest(signed, expected):
                return OfferLink(list_id, offer_id, dt.date.fromordinal(int(last_day, 16)))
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
