"""Has the API's links lead to SLOTWISE_PUBLIC_URL, whatever a proxy made of the request."""

from urllib.parse import urlsplit

from starlette.types import ASGIApp, Receive, Scope, Send


class AtPublicUrl:
    def __init__(self, app: ASGIApp, public_url: str) -> None:
        self._app = app
        self._url = urlsplit(public_url)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        # Pages link by path, and their forms are checked against the host that was really used.
        if scope["type"] == "http" and scope["path"].startswith("/v1/"):
            headers = [header for header in scope["headers"] if header[0] != b"host"]
            headers.append((b"host", self._url.netloc.encode("idna")))
            scope = {**scope, "scheme": self._url.scheme, "headers": headers}
        await self._app(scope, receive, send)
