"""Run a simulated hospital, and watch its lists being rescheduled."""

import argparse
import asyncio
import datetime as dt
import itertools
import socket

from rich.console import Console

from slotwise.cli import arguments
from slotwise.cli.progress import tracking
from slotwise.domain.errors import InputError
from slotwise.gateway.access.links import sign_in_link
from slotwise.gateway.config import GatewayConfig
from slotwise.gateway.core import Gateway
from slotwise.gateway.server import DEFAULT_PORT, create_server
from slotwise.gateway.sockets import listen, url_of
from slotwise.hosting.desk import GatewayDesk
from slotwise.hosting.embedded import exit_cleanly_on_sigterm, temporary_gateway
from slotwise.lab.demo import HOURS, Demo, DemoWorld, spoken
from slotwise.lab.sample import SAMPLE_LISTS, SampleList
from slotwise.runtime.interpreter import tune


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
    add(
        "--history-weeks",
        type=arguments.whole(0, 104),
        default=12,
        metavar="N",
        help="live through so many before the console opens (default: %(default)s)",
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
        tune()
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


async def _open(args: argparse.Namespace, gateway: Gateway, doors: dt.date) -> list[Demo]:
    """The first list has a history, and the others begin on the day that the doors open."""

    async def begin(sample: SampleList, start: dt.date) -> Demo:
        # A new list starts at this time, and so will any that is made in the console.
        gateway.manual_clock = sample.settings.instant(start, dt.time(HOURS[0]))
        desk = GatewayDesk(gateway, sample.list_id)
        world = DemoWorld(sample, args.seed, start, doors, desk.approval)
        return await asyncio.to_thread(Demo, world, desk)

    weeks, (first, *others) = args.history_weeks, SAMPLE_LISTS
    demo = await begin(first, start := doors - dt.timedelta(weeks=weeks))
    with tracking(Console(), f"  Living through the past of {first.list_id}", "days") as track:
        show = track(7 * weeks)
        for day in range(7 * weeks):
            await asyncio.to_thread(demo.live_past_day, start + dt.timedelta(days=day))
            show(day + 1)
    return [demo, *[await begin(sample, doors) for sample in others]]


async def _simulate(args: argparse.Namespace, gateway: Gateway, url: str, start: dt.date) -> None:
    print("Slotwise demo. The hospital and its patients are simulated; the services are real.\n")
    demos = await _open(args, gateway, start)
    for sample, demo in zip(SAMPLE_LISTS, demos, strict=True):
        print(f"  {sample.list_id}: {demo.summary()}", flush=True)
    print(f"\nOpen the console: {sign_in_link(gateway, url)}\nCtrl-C stops the demo.")
    for offset in itertools.count() if args.days is None else range(args.days):
        today = start + dt.timedelta(days=offset)
        print(f"\n{spoken(today)}", flush=True)
        for hour in HOURS:
            for demo in demos:
                for line in await asyncio.to_thread(demo.tell, today, hour):
                    print(f"  {hour:02}:00  {line}", flush=True)
            await asyncio.sleep(args.seconds_per_day / len(HOURS))
