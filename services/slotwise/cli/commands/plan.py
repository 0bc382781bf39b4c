"""Plan a waiting list once, from spreadsheets."""

import argparse
import sys
from pathlib import Path
from typing import get_args

from slotwise import api
from slotwise.cli import arguments, faults, history
from slotwise.cli.mapping_options import add_mapping_options, mapping_from
from slotwise.domain.errors import InputError
from slotwise.domain.settings import (
    DEFAULT_PLANNER,
    ListSettings,
    PlannerName,
    Priority,
)
from slotwise.formats.exports.spreadsheets import to_csv, to_xlsx
from slotwise.messages.mappings import TABLES


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("cases", type=Path, metavar="CASES", help="the waiting list, as CSV or xlsx (- for input)")
    add("--blocks", type=Path, metavar="FILE", help="theatre time; needed unless CASES is a diary")
    add("--surgeons", type=Path, metavar="FILE", help="surgeons' daily minutes")
    arguments.add_resource_files(add)
    add("--closures", type=Path, metavar="FILE", help="leave, and dates on which theatres close")
    add("--history", type=Path, metavar="FILE", help=history.HELP)
    add(
        "--overrun-risk",
        type=arguments.between(0.0001, 1),
        metavar="CHANCE",
        help="the greatest chance that a block overruns, such as 0.2",
    )
    add("--today", type=arguments.date, metavar="DATE", help="planning starts on the day after")
    add("--planner", choices=get_args(PlannerName), default=DEFAULT_PLANNER)
    add("--priority", choices=get_args(Priority), default="urgency", help="how cases are weighed")
    add("--seed", type=arguments.whole(0, 2**32 - 1), default=0, metavar="N")
    add("--timezone", default="UTC", metavar="ZONE", help="the theatres', such as Europe/London")
    add("--turnover", type=int, default=0, metavar="MINUTES", help="between cases in a room")
    add("--min-notice", type=int, default=1, metavar="DAYS", help="no new date is sooner")
    add(
        "--notice-days",
        type=arguments.days_by_urgency,
        default={},
        metavar="URGENCY=DAYS,...",
        help="more notice by urgency, such as routine=21,soon=14 or 1=21,2=14",
    )
    add(
        "--no-treat-in-turn",
        dest="treat_in_turn",
        action="store_false",
        help="minimise the plain sum of weight × days waited, which favours short cases",
    )
    add("--out", type=Path, metavar="FILE", help="write .csv, .xlsx or .ics, not standard output")
    add("--keep-columns", action="store_true", help="copy the other columns of CASES through")
    add_mapping_options(parser)


def run(args: argparse.Namespace) -> int:
    files = {kind: getattr(args, kind) for kind in TABLES}
    inputs = [path.resolve() for path in (*files.values(), args.history) if path]
    if args.out and args.out.resolve() in inputs:
        raise InputError(f"{args.out}: the plan would overwrite its own input")
    mapping = mapping_from(args)
    waiting_list = api.read_list(**files, mapping=mapping, today=args.today)
    if not args.blocks and not waiting_list.blocks:
        raise InputError("--blocks is required, as the cases have no booked dates")
    plan = api.plan(
        waiting_list,
        today=args.today,
        planner=args.planner,
        priority=args.priority,
        timezone=args.timezone,
        turnover_minutes=args.turnover,
        min_notice_days=args.min_notice,
        notice_days=args.notice_days,
        treat_in_turn=args.treat_in_turn,
        seed=args.seed,
        history=history.read_history(args.history, mapping).cases if args.history else None,
        overrun_risk=args.overrun_risk,
    )
    # With a history, a procedure need be in no catalogue to have a length.
    cases = waiting_list.tables["cases"]
    unknown = cases.heading("procedure") if args.history and not args.procedures else ""
    notes = [*(note for note in waiting_list.notes if note.column != unknown), *plan.notes]
    if all(block.date <= plan.today for block in waiting_list.blocks):
        notes.append(f"No block is after {plan.today}. To plan from another day, give --today.")
    for note in notes:
        print(note, file=sys.stderr)

    placed = [at for outcome in plan.outcomes.values() if (at := outcome.appointment)]
    _write(args, plan, placed)
    late = sum(outcome.late for outcome in plan.outcomes.values())
    print(
        f"{args.planner} placed {len(placed)} of {len(plan.outcomes)} cases, "
        f"{late} of them after their due date.",
        file=sys.stderr,
    )
    return 0


def _write(args: argparse.Namespace, plan: api.Plan, placed: list[api.Appointment]) -> None:
    suffix = args.out.suffix.lower() if args.out else ".csv"
    if suffix == ".ics":
        # Imported here, as icalendar is slow to load.
        from slotwise.formats.exports.calendars import to_ical

        now = ListSettings(timezone=args.timezone).instant(plan.today)
        data = to_ical(args.cases.stem, placed, now)
    else:
        table = plan.table(keep_columns=args.keep_columns)
        data = to_xlsx("Plan", *table) if suffix == ".xlsx" else to_csv(*table).encode()
    if args.out is None:
        sys.stdout.buffer.write(data)
        return
    with faults.writing(args.out):
        args.out.write_bytes(data)
