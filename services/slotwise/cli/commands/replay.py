"""Stream a cases file through the live services day by day, with simulated answers."""

import argparse
import json
import sys
from dataclasses import asdict
from pathlib import Path
from typing import get_args

from rich.console import Console
from rich.progress import Progress
from rich.table import Table

from slotwise.cli import arguments, faults
from slotwise.cli.mapping_options import add_mapping_options, mapping_from
from slotwise.domain.settings import DEFAULT_PLANNER, ListSettings, PlannerName, Priority
from slotwise.formats.files import read_list
from slotwise.formats.tables.reader import WaitingList
from slotwise.gateway.config import GatewayConfig
from slotwise.hosting.desk import GatewayDesk
from slotwise.hosting.embedded import temporary_gateway
from slotwise.lab.replay import Outcome, sum_up, world_of
from slotwise.lab.simulation import Simulation
from slotwise.lab.world import Behaviour, World

_ROWS = {
    "cases": ("Cases", "d"),
    "operated": ("Operated on", "d"),
    "still_waiting": ("Still waiting at the end", "d"),
    "wait_severe_days": ("Wait of the severe, days", ".2f"),
    "wait_other_days": ("Wait of the others, days", ".2f"),
    "past_due": ("Past due", "d"),
    "offers_per_case": ("Offers per case", ".2f"),
    "postponed": ("Postponements", "d"),
    "theatre_used": ("Theatre time used", ".1%"),
    "mean_kl_bits": ("KL, bits (daily mean)", ".3f"),
    "mean_v_p": ("V_P (daily mean)", ".1%"),
    "mean_awt_severe_days": ("AWT severe, days (daily mean)", ".2f"),
    "mean_awt_other_days": ("AWT others, days (daily mean)", ".2f"),
}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add, share = parser.add_argument, arguments.between(0, 1)
    add("cases", type=Path, metavar="CASES", help="a file, or a folder that has cases.csv")
    add("--blocks", type=Path, metavar="FILE", help="default: blocks.csv beside the cases")
    add("--surgeons", type=Path, metavar="FILE", help="default: surgeons.csv beside them, if any")
    arguments.add_resource_files(add)
    add("--today", type=arguments.date, metavar="DATE", help="default: when the first case came")
    add(
        "--planner",
        action="append",
        choices=get_args(PlannerName),
        help=f"repeat it to compare planners on the same patients (default: {DEFAULT_PLANNER})",
    )
    add("--priority", choices=get_args(Priority), default="urgency")
    add("--horizon-days", type=int, default=28, metavar="N", help="default: %(default)s")
    add("--decline", type=share, default=0.2, metavar="P", help="per date (default: %(default)s)")
    add("--worsen", type=share, default=0.01, metavar="P", help="per day (default: %(default)s)")
    add("--seed", type=int, default=0, metavar="N", help="of the simulated patients")
    add("--json", action="store_true", help="print JSON instead of a table")
    add_mapping_options(parser)


def run(args: argparse.Namespace) -> int:
    waiting_list, behaviour = _read(args), Behaviour(args.decline, args.worsen, rises=2)
    outcomes = {}
    for planner in args.planner or [DEFAULT_PLANNER]:
        with faults.validating():
            settings = ListSettings(
                planner=planner, priority=args.priority, horizon_days=args.horizon_days
            )
        world = world_of(waiting_list, args.today, args.seed, behaviour, settings)
        outcomes[planner] = _replay(world)
    if args.json:
        print(json.dumps({name: asdict(outcome) for name, outcome in outcomes.items()}, indent=2))
        return 0
    table = Table("", title=f"{world.start} to {world.last_arrival}")
    for planner in outcomes:
        table.add_column(planner, justify="right")
    for field, (label, style) in _ROWS.items():
        values = [getattr(outcome, field) for outcome in outcomes.values()]
        table.add_row(label, *("-" if value is None else format(value, style) for value in values))
    Console().print(table)
    print(
        f"Answers and health are simulated: each date is declined with chance {args.decline:g},\n"
        f"and urgency rises with chance {args.worsen:g} a day. Waits run from `earliest` or\n"
        "`listed`; a case still waiting counts as done on the day after the end."
    )
    return 0


def _read(args: argparse.Namespace) -> WaitingList:
    cases = args.cases / "cases.csv" if args.cases.is_dir() else args.cases
    surgeons = args.surgeons
    if not (surgeons or args.blocks) and (cases.parent / "surgeons.csv").exists():
        surgeons = cases.parent / "surgeons.csv"
    blocks = args.blocks or cases.parent / "blocks.csv"
    waiting_list = read_list(
        cases,
        blocks,
        surgeons,
        mapping_from(args, simulated=True),
        resources=args.resources,
        procedures=args.procedures,
    )
    for note in waiting_list.notes:
        print(note, file=sys.stderr)
    return waiting_list


def _replay(world: World) -> Outcome:
    with (
        Progress(console=Console(stderr=True)) as progress,
        temporary_gateway("replay", GatewayConfig.from_environment(), world.opens) as gateway,
    ):
        desk = GatewayDesk(gateway, "replay")
        simulation, daily = Simulation(world, desk), []
        for today in progress.track(world.days(), description=world.settings.planner):
            simulation.day(today)
            if metrics := desk.metrics():
                daily.append(metrics)
    for case_id, reason in desk.turned_away.items():
        print(f"{case_id}: {reason}", file=sys.stderr)
    return sum_up(world, [course.entry for course in simulation.courses.values()], daily)
