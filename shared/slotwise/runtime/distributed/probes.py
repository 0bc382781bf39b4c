"""`/healthz`, `/readyz` and `/metrics` for a service that has no API."""

import socket
import threading
from collections.abc import Callable
from http import HTTPStatus

import uvicorn
from prometheus_client import CONTENT_TYPE_LATEST, REGISTRY, generate_latest
from starlette.applications import Starlette
from starlette.requests import Request
from starlette.responses import JSONResponse, Response
from starlette.routing import Route


def _refusal(status: HTTPStatus, detail: str) -> Response:
    problem = {"type": "about:blank", "title": status.phrase, "status": status, "detail": detail}
    return JSONResponse(problem, status, media_type="application/problem+json")


def _app(problems: Callable[[], list[str]]) -> Starlette:
    # Not in a thread as the others are, so that slow scrapes cannot make a service look dead.
    async def health(_: Request) -> Response:
        return JSONResponse({"status": "ok"})

    def readiness(_: Request) -> Response:
        if found := problems():
            return _refusal(HTTPStatus.SERVICE_UNAVAILABLE, "; ".join(found))
        return JSONResponse({"status": "ready"})

    def metrics(_: Request) -> Response:
        return Response(generate_latest(REGISTRY), media_type=CONTENT_TYPE_LATEST)

    def unknown(_: Request) -> Response:
        return _refusal(HTTPStatus.NOT_FOUND, "this service has /healthz, /readyz and /metrics")

    answers = {"/healthz": health, "/readyz": readiness, "/metrics": metrics, "/{_:path}": unknown}
    return Starlette(routes=[Route(path, answer) for path, answer in answers.items()])


def serve_probes(host: str, port: int, problems: Callable[[], list[str]]) -> int:
    """Serve in a thread until the process ends, and return the port. Raises `OSError`."""
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    both = family == socket.AF_INET6 and socket.has_dualstack_ipv6()
    listener = socket.create_server((host, port), family=family, dualstack_ipv6=both)
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    # Unlike httptools, h11 limits a request's headers.
    config = uvicorn.Config(
        _app(problems), http="h11", log_config=None, access_log=False, server_header=False
    )
    serve = uvicorn.Server(config).run
    threading.Thread(target=serve, args=[[listener]], name="probes", daemon=True).start()
    return int(listener.getsockname()[1])
