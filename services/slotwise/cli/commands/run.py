"""Run one service on Kafka and Redis."""

import argparse
import datetime as dt
import errno
import hashlib
import logging
import os
import signal
import threading
from typing import Annotated, NoReturn

from prometheus_client import REGISTRY
from pydantic import Field

from slotwise.cli import arguments
from slotwise.domain.errors import InputError
from slotwise.domain.values import Instant
from slotwise.hosting.wiring import SERVICES, Service, consumers_of, wire
from slotwise.runtime.config import Config
from slotwise.runtime.distributed.backend import Distributed
from slotwise.runtime.distributed.config import StackConfig
from slotwise.runtime.distributed.probes import serve_probes
from slotwise.runtime.horizon import HORIZON_FOLD, horizons
from slotwise.runtime.interpreter import tune
from slotwise.runtime.logs import configure_logs
from slotwise.runtime.tally import tallies
from slotwise.runtime.telemetry import ListGauges, ReportGauges, watch

logger = logging.getLogger(__name__)

DEFAULT_PORTS = {
    "gateway": 8000,
    "patient": 8001,
    "policy": 8002,
    "consent": 8003,
    "explanation": 8004,
}
SHUTDOWN_SECONDS = 8
# Under load, how long messages gather for one fetch or write. An offer waits for it five times.
_BRISK_SECONDS, _EASY_SECONDS = 0.027, 0.5


class RunConfig(Config):
    host: str = "127.0.0.1"
    http_port: Annotated[int, Field(ge=0, le=65_535)] | None = None
    manual_clock: Instant | None = None


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.epilog = "It needs SLOTWISE_KAFKA_BOOTSTRAP and SLOTWISE_REDIS_URL."
    parser.add_argument("service", choices=SERVICES)
    parser.add_argument("--host", help="the address to listen on (default: 127.0.0.1)")
    parser.add_argument(
        "--port",
        type=int,
        help="for the API or the probes (default: "
        + ", ".join(f"{service} {port}" for service, port in DEFAULT_PORTS.items())
        + "); 0 for any free port",
    )
    parser.add_argument(
        "--manual-clock",
        type=arguments.instant,
        metavar="TIMESTAMP",
        help="gateway: start new lists at this time, and move it only by clock.ticked events",
    )


def run(args: argparse.Namespace) -> int:
    service: Service = args.service
    configure_logs(service)
    config = RunConfig.from_environment()
    backend = Distributed(StackConfig.from_environment(), wire())
    address = args.host or config.host
    port = config.http_port if args.port is None else args.port
    stopping = threading.Event()
    for each in (signal.SIGTERM, signal.SIGINT):
        signal.signal(each, lambda *_: stopping.set())

    # Faust takes a second to import, which `--help` and a mistake in the settings should not cost.
    from slotwise.runtime.distributed.host import Host

    pace = _EASY_SECONDS if service in ("explanation", "gateway") else _BRISK_SECONDS
    host = Host(backend, consumers_of(service, backend), pace)
    api = None
    if service == "gateway":
        api = _Api(backend, address, port, args.manual_clock or config.manual_clock)
    else:
        port = _serve_probes(service, backend, address, port)
        logger.info("serving at http://%s:%d", address, port)
    watch(backend.problems)
    if service == "consent":
        REGISTRY.register(ListGauges(horizons(backend), lambda: host.owned_lists(HORIZON_FOLD)))
        REGISTRY.register(ReportGauges(tallies(backend), lambda: host.owned_lists(HORIZON_FOLD)))

    tune()
    host.start(on_failure=stopping.set)
    if api:
        api.start(on_end=stopping)
    stopping.wait()

    logger.info("shutting down")
    status = int(host.has_failed or bool(api and api.has_ended()))
    threading.Timer(SHUTDOWN_SECONDS, _exit, [status]).start()
    if api:
        api.stop()
    host.stop()
    _exit(status)


def _exit(status: int) -> NoReturn:
    """At once: a planner or a retry may still be running, and the log has all that matters."""
    logging.shutdown()
    os._exit(status)


def _serve_probes(service: Service, backend: Distributed, address: str, port: int | None) -> int:
    try:
        return serve_probes(
            address, DEFAULT_PORTS[service] if port is None else port, backend.problems
        )
    except (OSError, OverflowError) as error:
        # A second worker on one machine should start as readily as the first.
        if port is None and getattr(error, "errno", None) == errno.EADDRINUSE:
            return _serve_probes(service, backend, address, 0)
        raise InputError(f"cannot listen on {address}, port {port}: {error}") from None


class _Api:
    def __init__(
        self, backend: Distributed, address: str, port: int | None, clock: dt.datetime | None
    ) -> None:
        from slotwise.explanation.assistant import configured_assistant
        from slotwise.gateway.config import GatewayConfig
        from slotwise.gateway.core import Gateway
        from slotwise.gateway.server import create_server
        from slotwise.gateway.sockets import listen, url_of

        config = GatewayConfig.from_environment()
        if config.admin_token is None:
            raise InputError("the gateway needs SLOTWISE_ADMIN_TOKEN")
        token = config.admin_token.get_secret_value()
        if config.secret_key:
            secret_key = config.secret_key.get_secret_value()
        else:
            secret_key = hashlib.sha256(f"slotwise secret key {token}".encode()).hexdigest()
            logger.warning(
                "set SLOTWISE_SECRET_KEY before storing real cases: without it, a new admin token"
                " also voids patients' links and changes the hash of every patient number"
            )
        gateway = Gateway(
            backend,
            admin_token=token,
            secret_key=secret_key,
            manual_clock=clock,
            exports_list_gauges=False,
            gather_seconds=_BRISK_SECONDS,
            assistant=configured_assistant(),
        )
        self._listener = listen(address, DEFAULT_PORTS["gateway"] if port is None else port)
        self._server = create_server(gateway)
        self._ended = threading.Event()
        logger.info("serving at %s", url_of(self._listener))

    def start(self, on_end: threading.Event) -> None:
        def serve() -> None:
            try:
                self._server.run([self._listener])
            finally:
                self._ended.set()
                on_end.set()

        threading.Thread(target=serve, name="api", daemon=True).start()

    def has_ended(self) -> bool:
        return self._ended.is_set()

    def stop(self) -> None:
        """Requests in hand may wait for this process's own folds, so those stop afterwards."""
        self._server.should_exit = True
        self._ended.wait(SHUTDOWN_SECONDS / 2)
