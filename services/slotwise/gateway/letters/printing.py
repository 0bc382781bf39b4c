"""A batch of letters as one page that needs no other file, with a sheet for each."""

import base64
import datetime as dt
import hashlib
from collections.abc import Sequence
from pathlib import Path

from fastapi import Request, Response
from markupsafe import Markup

from slotwise.explaining.languages import Language
from slotwise.gateway.access.pages import render
from slotwise.gateway.letters.batches import Letter

_HERE = Path(__file__).parent


def _qr_code(link: str) -> Markup:
    import segno

    # Trying all eight masks would take most of a batch's time, and links are random anyway.
    code = segno.make_qr(link, error="m", mask=2)
    return Markup(code.svg_inline(omitsize=True, light="#fff", svgclass=None, lineclass=None))


def printable(
    request: Request, letters: Sequence[Letter], language: Language, today: dt.date
) -> Response:
    style = (_HERE / "letters.css").read_text(encoding="utf-8")
    response = render(
        request,
        _HERE / "letters.html",
        _=language.gettext,
        language=language,
        letters=letters,
        today=today,
        style=Markup(style),
        qr_code=_qr_code,
    )
    digest = base64.b64encode(hashlib.sha256(style.encode()).digest()).decode()
    policy = (
        f"default-src 'none'; style-src 'sha256-{digest}'; img-src data:; frame-ancestors 'none'"
    )
    response.headers["Content-Security-Policy"] = policy
    return response
