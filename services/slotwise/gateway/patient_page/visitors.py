"""What a request says of whoever sent it: their language, and whether they are a person."""

import re

from fastapi import Request

from slotwise.domain.settings import LanguageCode
from slotwise.explaining.languages import CODES

_WANTED = re.compile(r"([a-z]{2,3})(?:-[\w-]*)?\s*(?:;\s*q=([01](?:\.\d{0,3})?))?")
# Messaging apps and mail filters that name themselves.
_PREVIEWER = re.compile(
    r"bot\b|bot/|preview|facebookexternalhit|whatsapp|telegram|viber|skype|slack|discord|signal"
    r"|crawler|spider|scanner|proofpoint|mimecast|barracuda|ms-office|google-|curl|wget",
    re.IGNORECASE,
)


def switched_language(request: Request) -> LanguageCode | None:
    asked = request.query_params.get("lang", "")[:2]
    return next((code for code in CODES if code == asked), None)


def preferred_language(request: Request, usual: LanguageCode) -> LanguageCode:
    """The switch on the page, else the best that the browser asks for, else the list's."""
    header = request.headers.get("accept-language", "")[:500].lower()
    wishes = (_WANTED.fullmatch(part.strip()) for part in header.split(","))
    ranked = sorted(((w[1], float(w[2] or 1)) for w in wishes if w), key=lambda wish: -wish[1])
    known = (code for name, weight in ranked for code in CODES if code == name and weight)
    return switched_language(request) or next(known, usual)


def is_previewer(request: Request) -> bool:
    headers = request.headers
    is_prefetch = any(name in headers for name in ("sec-purpose", "purpose", "x-purpose", "x-moz"))
    is_named = bool(_PREVIEWER.search(headers.get("user-agent", "")[:500]))
    return request.method != "GET" or is_prefetch or is_named


def is_opened_by_hand(request: Request) -> bool:
    """Not every browser says so."""
    return request.headers.get("sec-fetch-user") == "?1"
