"""What operators' commands share: where the installation is, and how an outage is reported."""

import argparse
import sys
from collections.abc import Callable
from functools import wraps
from pathlib import Path

from slotwise.runtime.logs import configure_logs
from slotwise.runtime.ports import Unavailable

Command = Callable[[argparse.Namespace], int]


def add_place_options(parser: argparse.ArgumentParser) -> None:
    parser.epilog = "With neither option, SLOTWISE_KAFKA_BOOTSTRAP and SLOTWISE_REDIS_URL are used."
    place = parser.add_mutually_exclusive_group()
    place.add_argument("--url", help="a running gateway; the token is in SLOTWISE_ADMIN_TOKEN")
    place.add_argument(
        "--data", type=Path, metavar="DIR", help="the data of a `slotwise serve` that is stopped"
    )


def operator_command(run: Command) -> Command:
    """An outage is not bad input: it is named, and exits with 1."""

    @wraps(run)
    def guarded(args: argparse.Namespace) -> int:
        configure_logs("cli", "warning")
        try:
            return run(args)
        except Unavailable as error:
            print(f"slotwise: {error}", file=sys.stderr)
            return 1

    return guarded
