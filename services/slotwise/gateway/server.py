"""Serves the gateway over HTTP."""

import socket

import uvicorn

from slotwise.domain.errors import InputError
from slotwise.gateway.app import create_app
from slotwise.gateway.core import Gateway

DEFAULT_PORT = 8000
_SHUTDOWN_SECONDS = 3


def listen(host: str, port: int) -> socket.socket:
    """Bind before anything starts, so that a busy port is a clear error and port 0 has a number."""
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        listener = socket.create_server((host, port), family=family, backlog=1024)
    except (OSError, OverflowError) as error:
        raise InputError(f"cannot listen on {host}, port {port}: {error}") from None
    # Connections inherit this. Without it a small answer waits for the client's delayed ACK.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def url_of(listener: socket.socket) -> str:
    host, port = listener.getsockname()[:2]
    return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"


def create_server(gateway: Gateway) -> uvicorn.Server:
    """Start it with `run([listener])`."""
    config = uvicorn.Config(
        create_app(gateway),
        log_config=None,
        # Unlike httptools, which uvicorn takes if it is installed, this limits a request's headers.
        http="h11",
        # Paths hold case ids and patients' links.
        access_log=False,
        server_header=False,
        timeout_keep_alive=75,
        timeout_graceful_shutdown=_SHUTDOWN_SECONDS,
    )
    return uvicorn.Server(config)
