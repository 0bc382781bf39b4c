"""Measure throughput, latency, cost per event and memory on Kafka and Redis."""

import argparse
import json
import math
import os
import signal

from rich.console import Console
from rich.table import Table

from slotwise.cli import arguments, operating
from slotwise.domain.errors import InputError
from slotwise.lab.stack.measures import MEASURES, Figure


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.epilog = (
        "It starts its own services on this machine, in a namespace that it then deletes, on the"
        " servers in SLOTWISE_KAFKA_BOOTSTRAP and SLOTWISE_REDIS_URL. It exits with 1 if a target"
        " is missed."
    )
    parser.add_argument("--only", nargs="+", choices=list(MEASURES), default=list(MEASURES))
    parser.add_argument(
        "--scale",
        type=arguments.between(0.01, 2),
        default=1.0,
        help="multiply the numbers of events; the targets are meant for 1 (the default)",
    )
    parser.add_argument("--json", action="store_true")


@operating.operator_command
def run(args: argparse.Namespace) -> int:
    if not os.environ.get("SLOTWISE_KAFKA_BOOTSTRAP"):
        raise InputError(
            "set SLOTWISE_KAFKA_BOOTSTRAP and SLOTWISE_REDIS_URL; in a checkout, `make bench`"
            " starts both servers for you"
        )
    # So that the services are stopped and the namespace is deleted, as after Ctrl-C.
    for number in (signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, signal.default_int_handler)
    progress = Console(stderr=True)
    figures: list[Figure] = []
    for name in args.only:
        progress.print(f"Measuring {name} ...")
        figures += MEASURES[name](args.scale)
    if args.json:
        print(json.dumps([_as_json(figure) for figure in figures], indent=2))
    else:
        Console(width=100).print(_table(figures))
    return 0 if all(figure.is_met for figure in figures) else 1


def _as_json(figure: Figure) -> dict[str, object]:
    value = figure.value if math.isfinite(figure.value) else None
    return {**figure._asdict(), "value": value, "met": figure.is_met}


def _table(figures: list[Figure]) -> Table:
    table = Table("Figure", "Measured", "Target", box=None)
    for figure in figures:
        target = ""
        if bound := figure.at_least or figure.at_most:
            verdict = "met" if figure.is_met else "[bold red]missed[/]"
            target = f"{'≥' if figure.at_least else '≤'} {bound:g} {figure.unit}: {verdict}"
        value = f"{figure.value:,.0f}" if figure.value >= 20 else f"{figure.value:.2f}"
        table.add_row(figure.name, f"{value} {figure.unit}", target)
    return table
