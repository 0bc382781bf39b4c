"""Run every service and the API in one process, with the data in a folder."""

import argparse
import sys
from pathlib import Path

from slotwise.cli import arguments
from slotwise.gateway.config import GatewayConfig
from slotwise.gateway.server import DEFAULT_PORT, create_server
from slotwise.gateway.sockets import listen, url_of
from slotwise.hosting.embedded import embedded_gateway, exit_cleanly_on_sigterm
from slotwise.hosting.reaching import TOKEN_FILE
from slotwise.runtime.interpreter import tune
from slotwise.runtime.logs import configure_logs


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--data", type=Path, required=True, metavar="DIR", help="where to keep the data"
    )
    parser.add_argument(
        "--port", type=int, default=DEFAULT_PORT, help="default: %(default)s; 0 for any free port"
    )
    parser.add_argument("--host", help="the address to listen on (default: 127.0.0.1)")
    parser.add_argument(
        "--manual-clock",
        type=arguments.instant,
        metavar="TIMESTAMP",
        help="start new lists at this time, and move it only by clock.ticked events",
    )


def run(args: argparse.Namespace) -> int:
    configure_logs("serve", "warning")
    exit_cleanly_on_sigterm()
    config = GatewayConfig.from_environment()
    with (
        listen(args.host or config.host, args.port) as listener,
        embedded_gateway(args.data, config, args.manual_clock) as gateway,
    ):
        server = create_server(gateway)
        tune()
        if not config.admin_token:
            print(f"The admin token is in {args.data / TOKEN_FILE}", file=sys.stderr)
        print(f"Slotwise is serving at {url_of(listener)}", file=sys.stderr, flush=True)
        server.run([listener])
    return 0 if server.started else 1
