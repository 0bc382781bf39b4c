"""How an operator reaches an installation: by a gateway, a folder, or Kafka and Redis."""

import os
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from slotwise.domain.errors import InputError
from slotwise.hosting.wiring import wire
from slotwise.runtime.backups import Runtime
from slotwise.runtime.embedded import Embedded
from slotwise.runtime.handlers import Fold
from slotwise.runtime.ports import Unavailable
from slotwise.runtime.sqlite import FILE_NAME

TOKEN_FILE = "admin-token"
_REQUEST_SECONDS = 300


@contextmanager
def stopped_server(directory: Path, *, create: bool = False) -> Iterator[Embedded]:
    """Only its folds run: nothing is planned, and no notice is sent, until it serves again."""
    if not create and not (directory / FILE_NAME).exists():
        raise InputError(f"{directory} holds no Slotwise data")
    with closing(
        Embedded(directory, lambda store: [c for c in wire()(store) if isinstance(c, Fold)])
    ) as runtime:
        yield runtime


@contextmanager
def runtime_at(
    directory: Path | None, *, create: bool = False
) -> Iterator[tuple[Runtime, Callable[[], None] | None]]:
    """The runtime, and for a stopped server the call that moves it on."""
    if directory:
        with stopped_server(directory, create=create) as embedded:
            embedded.drain()
            yield embedded, embedded.drain
        return
    if not os.environ.get("SLOTWISE_KAFKA_BOOTSTRAP"):
        raise InputError("give --url or --data, or set SLOTWISE_KAFKA_BOOTSTRAP and _REDIS_URL")
    from slotwise.runtime.distributed.backend import Distributed
    from slotwise.runtime.distributed.config import StackConfig

    with closing(Distributed(StackConfig.from_environment(), wire())) as distributed:
        yield distributed, None


def admin_token(directory: Path | None = None, *, hint: str = "") -> str:
    """From a server's data folder, or else from the environment."""
    if directory:
        try:
            token = (directory / TOKEN_FILE).read_text(errors="replace").strip()
        except OSError as error:
            raise InputError(f"cannot read {directory / TOKEN_FILE}: {error.strerror}") from None
    elif not (token := os.environ.get("SLOTWISE_ADMIN_TOKEN", "").strip()):
        raise InputError(f"set SLOTWISE_ADMIN_TOKEN to an admin's token{hint}")
    if not (token and token.isascii() and token.isprintable()):
        raise InputError("the admin's token must be printable ASCII")
    return token


def ask_gateway(method: str, url: str, path: str, token: str, body: bytes | None = None) -> bytes:
    import httpx

    headers = {"Authorization": f"Bearer {token}"}
    try:
        response = httpx.request(
            method, url.rstrip("/") + path, content=body, headers=headers, timeout=_REQUEST_SECONDS
        )
    except (httpx.InvalidURL, httpx.UnsupportedProtocol):
        raise InputError("--url must be like https://slotwise.example.org") from None
    except httpx.TransportError as error:
        raise Unavailable(f"{url} cannot be reached ({type(error).__name__})") from None
    if response.is_success:
        return response.content
    is_problem = response.headers.get("content-type") == "application/problem+json"
    cause = response.json()["detail"] if is_problem else f"{url} answered {response.status_code}"
    raise Unavailable(cause) if response.is_server_error else InputError(cause)
