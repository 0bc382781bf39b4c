"""Lets an id with a slash, such as `2027/0042`, stand in a path as `{case_id:id}`."""

import re
from urllib.parse import quote, unquote

from starlette.convertors import Convertor, register_url_convertor
from starlette.types import ASGIApp, Receive, Scope, Send

_KEPT_ESCAPED = re.compile(r"%(2F|25)", re.IGNORECASE)


class _Id(Convertor[str]):
    regex = "[^/]+"

    def convert(self, value: str) -> str:
        return unquote(value)

    def to_string(self, value: str) -> str:
        return quote(value, safe="")


register_url_convertor("id", _Id())


class KeepEscapedSlashes:
    """The server decodes `%2F` before routing, which would split such an id in two."""

    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "http" and b"%" in (raw := scope.get("raw_path") or b""):
            scope = {**scope, "path": unquote(_KEPT_ESCAPED.sub(r"%25\1", raw.decode("latin-1")))}
        await self._app(scope, receive, send)
