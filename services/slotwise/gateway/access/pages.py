"""Pages for people who are not signed in: plain HTML and forms, with no script."""

from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any
from urllib.parse import parse_qsl

from fastapi import Request, Response
from fastapi.responses import HTMLResponse

from slotwise.gateway.access.guard import guard_of
from slotwise.gateway.bodies import read_body

if TYPE_CHECKING:
    from jinja2 import Environment

TEMPLATES = Path(__file__).parent / "templates"
_MAX_FORM_BYTES = 16_000


@cache
def _environment(folder: Path) -> "Environment":
    from jinja2 import Environment, FileSystemLoader, StrictUndefined

    return Environment(
        loader=FileSystemLoader([folder, TEMPLATES]),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )


def render(request: Request, template: Path, status: int = 200, **values: Any) -> Response:
    config = guard_of(request).config
    page = _environment(template.parent).get_template(template.name)
    html = page.render(hospital=config.hospital_name, phone=config.hospital_phone, **values)
    return HTMLResponse(html, status)


async def read_form(request: Request) -> dict[str, str]:
    body = await read_body(request, _MAX_FORM_BYTES)
    return {name: value.strip() for name, value in parse_qsl(body.decode(errors="replace"))}
