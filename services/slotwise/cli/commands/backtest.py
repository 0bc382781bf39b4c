"""Set a hospital's past beside what Slotwise would have done with the same theatre time."""

import argparse
import json
from pathlib import Path
from typing import get_args

from rich.console import Console

from slotwise.cli import arguments, faults, history
from slotwise.cli.mapping_options import add_mapping_options, mapping_from
from slotwise.cli.progress import tracking
from slotwise.domain.errors import InputError
from slotwise.domain.settings import DEFAULT_PLANNER, PlannerName
from slotwise.lab.backtest.page import MOST_RISKS, Backtest
from slotwise.lab.backtest.past import reconstruct
from slotwise.lab.backtest.rerun import Choices, days_of, rerun

_RISKS = (0.2, 0.5)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add, whole = parser.add_argument, arguments.whole
    add("log", type=Path, metavar="LOG", help="past operations, with dates and actual lengths")
    add("--from", dest="start", type=arguments.date, metavar="DATE", help="the first to compare")
    add("--session-minutes", type=whole(30, 1440), metavar="N", help="a room's time on one day")
    add("--turnover", type=whole(0, 480), metavar="MINUTES", help="by default the log's own")
    add(
        "--overrun-risk",
        type=arguments.between(0.0001, 0.5),
        action="append",
        metavar="CHANCE",
        help="to fill sessions to; each gives a column (0.2 and 0.5)",
    )
    add("--planner", choices=get_args(PlannerName), default=DEFAULT_PLANNER)
    add("--declines", type=arguments.between(0, 0.95), default=0.1, metavar="CHANCE", help="(0.1)")
    add("--seed", type=whole(0, 2**32 - 1), default=0, metavar="N")
    add(
        "--out",
        type=Path,
        default=Path("out/backtest"),
        metavar="PATH",
        help="an .html file, or a folder for report.html (out/backtest)",
    )
    add("--json", action="store_true", help="print the figures as JSON")
    add_mapping_options(parser, of="log's")


def run(args: argparse.Namespace) -> int:
    if len(risks := dict.fromkeys(args.overrun_risk or _RISKS)) > MOST_RISKS:
        raise InputError(f"give --overrun-risk at most {MOST_RISKS} times")
    log = history.read_history(args.log, mapping_from(args, of="history"), with_booking=True)
    past = reconstruct(
        log.operations,
        start=args.start,
        session_minutes=args.session_minutes,
        turnover=args.turnover,
        seed=args.seed,
    )
    page = args.out if args.out.suffix.lower() in (".html", ".htm") else args.out / "report.html"
    faults.make_directory(page.parent)
    runs = {}
    for risk in risks:
        choices = Choices(args.planner, risk, args.declines, args.seed)
        with tracking(Console(stderr=True), f"Booking at a risk of {risk:g}", "days") as begin:
            runs[choices] = rerun(past, choices, begin(days_of(past)))
    test = Backtest.of(past, runs)
    with faults.writing(page):
        page.write_text(test.html(Path(log.table.file).name, log.left_out), encoding="utf-8")
    if args.json:
        print(json.dumps(test.figures() | {"page": str(page)}, indent=1))
    else:
        print(*test.headlines(), sep="\n")
        print(f"Some of this is simulated, and the page says what: {page}")
    return 0
