"""Run a simulated hospital, and watch its lists being rescheduled."""

import argparse
import asyncio
import datetime as dt
import itertools
import socket

from slotwise.cli import arguments
from slotwise.domain.errors import InputError
from slotwise.gateway.access.links import sign_in_link
from slotwise.gateway.config import GatewayConfig
from slotwise.gateway.core import Gateway
from slotwise.gateway.server import DEFAULT_PORT, create_server
from slotwise.gateway.sockets import listen, url_of
from slotwise.hosting.desk import GatewayDesk
from slotwise.hosting.embedded import exit_cleanly_on_sigterm, temporary_gateway
from slotwise.lab.demo import HOURS, Demo, DemoWorld, spoken
from slotwise.lab.sample import SAMPLE_LISTS


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--port", type=int, help=f"default: {DEFAULT_PORT}, or any free port if that is taken")
    add("--days", type=int, metavar="N", help="stop after this many simulated days")
    add(
        "--seconds-per-day",
        type=arguments.between(0, 86_400),
        default=30,
        metavar="S",
        help="default: %(default)s",
    )
    add("--seed", type=int, default=0, metavar="N")


def run(args: argparse.Namespace) -> int:
    exit_cleanly_on_sigterm()
    config, settings = GatewayConfig.from_environment(), SAMPLE_LISTS[0].settings
    today = settings.date_of(dt.datetime.now(dt.UTC))
    start = settings.instant(today, dt.time(HOURS[0]))
    with (
        _listen(config.host, args.port) as listener,
        temporary_gateway("demo", config, start) as gateway,
    ):
        asyncio.run(_serve(args, gateway, listener, today))
    return 0


def _listen(host: str, port: int | None) -> socket.socket:
    if port is not None:
        return listen(host, port)
    try:
        return listen(host, DEFAULT_PORT)
    except InputError:
        return listen(host, 0)


async def _serve(
    args: argparse.Namespace, gateway: Gateway, listener: socket.socket, start: dt.date
) -> None:
    server = create_server(gateway)
    hospital = asyncio.create_task(_simulate(args, gateway, url_of(listener), start))
    hospital.add_done_callback(lambda _: setattr(server, "should_exit", True))
    await server.serve([listener])
    if not hospital.cancel():
        hospital.result()


async def _simulate(args: argparse.Namespace, gateway: Gateway, url: str, start: dt.date) -> None:
    print("Slotwise demo. The hospital and its patients are simulated; the services are real.\n")
    demos = []
    for sample in SAMPLE_LISTS:
        desk = GatewayDesk(gateway, sample.list_id)
        world = DemoWorld(sample, args.seed, start, desk.approval)
        demos.append(await asyncio.to_thread(Demo, world, desk))
        print(f"  {sample.list_id}: {demos[-1].summary()}", flush=True)
    print(f"\nOpen the console: {sign_in_link(gateway, url)}\nCtrl-C stops the demo.")
    for offset in itertools.count() if args.days is None else range(args.days):
        today = start + dt.timedelta(days=offset)
        print(f"\n{spoken(today)}", flush=True)
        for hour in HOURS:
            for demo in demos:
                for line in await asyncio.to_thread(demo.tell, today, hour):
                    print(f"  {hour:02}:00  {line}", flush=True)
            await asyncio.sleep(args.seconds_per_day / len(HOURS))
