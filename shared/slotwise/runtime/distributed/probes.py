"""`/healthz`, `/readyz` and `/metrics` for a service that has no API."""

import socket
import threading
from collections.abc import Callable
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from socketserver import TCPServer
from typing import Any

import orjson
from prometheus_client import CONTENT_TYPE_LATEST, REGISTRY, generate_latest


class _Server(ThreadingHTTPServer):
    problems: Callable[[], list[str]]

    def server_bind(self) -> None:
        # The parent would look the host's name up, which can take seconds.
        TCPServer.server_bind(self)

    def handle_error(self, request: Any, client_address: Any) -> None:
        """A prober that hangs up is not worth a traceback."""


class _Server6(_Server):
    address_family = socket.AF_INET6


class _Probes(BaseHTTPRequestHandler):
    server: _Server
    timeout = 10

    def do_GET(self) -> None:
        match self.path.partition("?")[0]:
            case "/healthz":
                self._answer(HTTPStatus.OK, "application/json", b'{"status":"ok"}')
            case "/readyz" if problems := self.server.problems():
                self._refuse(HTTPStatus.SERVICE_UNAVAILABLE, "; ".join(problems))
            case "/readyz":
                self._answer(HTTPStatus.OK, "application/json", b'{"status":"ready"}')
            case "/metrics":
                self._answer(HTTPStatus.OK, CONTENT_TYPE_LATEST, generate_latest(REGISTRY))
            case _:
                self._refuse(
                    HTTPStatus.NOT_FOUND, "this service has /healthz, /readyz and /metrics"
                )

    def _refuse(self, status: HTTPStatus, detail: str) -> None:
        problem = {
            "type": "about:blank",
            "title": status.phrase,
            "status": status,
            "detail": detail,
        }
        self._answer(status, "application/problem+json", orjson.dumps(problem))

    def _answer(self, status: HTTPStatus, media_type: str, body: bytes) -> None:
        self.send_response_only(status)
        self.send_header("Content-Type", media_type)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, format: str, *args: Any) -> None:
        pass


def serve_probes(host: str, port: int, problems: Callable[[], list[str]]) -> int:
    """Serve in a thread until the process ends, and return the port. Raises `OSError`."""
    server = (_Server6 if ":" in host else _Server)((host, port), _Probes)
    server.problems = problems
    threading.Thread(target=server.serve_forever, name="probes", daemon=True).start()
    return int(server.server_address[1])
