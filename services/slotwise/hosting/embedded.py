"""The whole of Slotwise in this process, for `serve`, `demo` and `replay`."""

import datetime as dt
import os
import secrets
import signal
import sys
import tempfile
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from pydantic import SecretStr

from slotwise.explanation.assistant import configured_assistant
from slotwise.gateway.config import GatewayConfig
from slotwise.gateway.core import Gateway
from slotwise.hosting.reaching import TOKEN_FILE
from slotwise.hosting.wiring import wire
from slotwise.runtime.embedded import Embedded

_SECRET_FILE = "secret-key"


def _given_or_kept(given: SecretStr | None, path: Path) -> str:
    if given:
        return given.get_secret_value()
    if not path.exists() or not path.read_text().strip():
        with open(path, "w", opener=lambda name, flags: os.open(name, flags, 0o600)) as file:
            file.write(secrets.token_urlsafe(32) + "\n")
            file.flush()
            os.fsync(file.fileno())
    return path.read_text().strip()


def exit_cleanly_on_sigterm() -> None:
    """Once it has stopped, uvicorn raises the signal again, which would skip all other clean-up."""
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(0))


@contextmanager
def embedded_gateway(
    directory: Path, config: GatewayConfig, manual_clock: dt.datetime | None = None
) -> Iterator[Gateway]:
    """A gateway with every service running behind it. Missing secrets are made and kept."""
    with closing(Embedded(directory, wire())) as runtime:
        gateway = Gateway(
            runtime,
            admin_token=_given_or_kept(config.admin_token, directory / TOKEN_FILE),
            secret_key=_given_or_kept(config.secret_key, directory / _SECRET_FILE),
            manual_clock=manual_clock,
            assistant=configured_assistant(),
        )
        runtime.start()
        yield gateway


@contextmanager
def temporary_gateway(name: str, config: GatewayConfig, start: dt.datetime) -> Iterator[Gateway]:
    """For a simulation: its clock is manual, and nothing is kept."""
    with (
        tempfile.TemporaryDirectory(prefix=f"slotwise-{name}-") as directory,
        embedded_gateway(Path(directory), config, start) as gateway,
    ):
        yield gateway
