"""Serves the gateway over HTTP."""

import uvicorn

from slotwise.gateway.app import create_app
from slotwise.gateway.core import Gateway

DEFAULT_PORT = 8000
_SHUTDOWN_SECONDS = 3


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
