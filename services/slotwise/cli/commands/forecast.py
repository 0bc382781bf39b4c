"""Forecast a list's size, long waits and overdue cases, from spreadsheets or on a server."""

import argparse
import datetime as dt
import sys
import time
from collections.abc import Callable
from pathlib import Path
from urllib.parse import urlencode

import orjson
from rich.console import Console
from rich.table import Table
from rich.text import Text

from slotwise.cli import arguments, faults
from slotwise.cli.mapping_options import add_mapping_options, mapping_from
from slotwise.cli.operating import operator_command
from slotwise.cli.progress import tracking
from slotwise.domain.errors import InputError
from slotwise.domain.settings import ListSettings
from slotwise.forecasting.answer import Forecast, Range, Week, in_words
from slotwise.forecasting.forecast import work_out
from slotwise.forecasting.question import Question
from slotwise.forecasting.records import Records
from slotwise.forecasting.study import study
from slotwise.formats.exports.spreadsheets import to_csv, to_xlsx
from slotwise.formats.files import read_list
from slotwise.hosting import reaching
from slotwise.messages.mappings import TABLES
from slotwise.planning.offline import build_schedule

_SETTINGS = ("turnover_minutes", "min_notice_days", "notice_days", "target_days")
_POLL_SECONDS = 0.2


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("from files").add_argument
    add("cases", type=Path, nargs="?", metavar="CASES", help="the waiting list, as CSV or xlsx")
    add("--blocks", type=Path, metavar="FILE", help="theatre time; needed unless CASES is a diary")
    add("--surgeons", type=Path, metavar="FILE", help="surgeons' daily minutes")
    arguments.add_resource_files(add)
    add("--closures", type=Path, metavar="FILE", help="leave, and dates on which theatres close")
    add("--today", type=arguments.date, metavar="DATE", help="the date that the files are of")
    add("--turnover", type=int, dest="turnover_minutes", metavar="MINUTES", help="between cases")
    add("--min-notice", type=int, dest="min_notice_days", metavar="DAYS", help="default: 1")
    days, pairs = arguments.days_by_urgency, "URGENCY=DAYS,..."
    add("--notice-days", type=days, metavar=pairs, help="such as routine=21,soon=14")
    add("--target-days", type=days, metavar=pairs, help="for cases with no due date")

    add = parser.add_argument_group("for a live list").add_argument
    add("--list", type=arguments.list_id, metavar="LIST")
    add("--url", help="the gateway (default: http://127.0.0.1:8000)")
    add("--data", type=Path, metavar="DIR", help="take the token here, not SLOTWISE_ADMIN_TOKEN")

    add = parser.add_argument_group("the question").add_argument
    add("--until", type=arguments.date, metavar="DATE", help="default: 26 weeks ahead")
    add("--bands", type=lambda text: text.split(","), metavar="WEEKS,...", help="default: 18,52,65")
    add("--target", action="append", metavar="MEASURE:N", help="such as over_52:0 or waiting:400")
    add("--referrals", type=float, metavar="N", help="a week, in place of the learnt rate")
    add("--no-repeat", dest="repeat", action="store_false", help="no blocks after the last one")
    add("--add-blocks", action="append", metavar="[WHOSE:]N", help="compare with N more a week")
    add("--add-resource", action="append", metavar="NAME:N", help="compare with N more beds")
    add("--add-referrals", type=float, metavar="PERCENT", help="compare with more referrals")

    add = parser.add_argument
    add("--by", choices=("surgeon", "specialty", "urgency"), help="also show each at the end")
    add("--json", action="store_true", help="print it as the API gives it")
    add("--out", type=Path, metavar="FILE", help="also write every series to .csv or .xlsx")
    add_mapping_options(parser)


def _given(args: argparse.Namespace, *names: str) -> dict[str, object]:
    return {name: value for name in names if (value := getattr(args, name)) is not None}


@operator_command
def run(args: argparse.Namespace) -> int:
    if bool(args.cases) == bool(args.list):
        raise InputError("give either CASES with --blocks, or --list for a list on a server")
    if args.list and _given(args, *TABLES, *_SETTINGS, "today"):
        raise InputError("a live list has its own blocks, settings and date: leave those out")
    inputs = [path.resolve() for kind in TABLES if (path := getattr(args, kind))]
    if args.out and args.out.resolve() in inputs:
        raise InputError(f"{args.out}: the forecast would overwrite its own input")
    with faults.validating():
        question = Question.model_validate(_given(args, *Question.model_fields))
    with tracking(Console(stderr=True), "Simulating", "parts") as begin:
        show = begin(100)
        get = _of_live_list if args.list else _of_files
        forecast = get(args, question, lambda share: show(int(100 * share)))
    if args.out:
        table, is_workbook = forecast.table(), args.out.suffix.lower() == ".xlsx"
        data = to_xlsx("Forecast", *table) if is_workbook else to_csv(*table).encode()
        with faults.writing(args.out):
            args.out.write_bytes(data)
    if args.json:
        print(forecast.model_dump_json(indent=2))
    else:
        _print(forecast, args.by)
    if forecast.warning:
        print(f"Do not rely on these figures. {forecast.warning}", file=sys.stderr)
    return 0


def _of_files(
    args: argparse.Namespace, question: Question, show: Callable[[float], None]
) -> Forecast:
    with faults.validating():
        settings = ListSettings.model_validate(_given(args, *_SETTINGS))
    files = {kind: getattr(args, kind) for kind in TABLES}
    read = read_list(**files, mapping=mapping_from(args), today=args.today)
    if not args.blocks and not read.blocks:
        raise InputError("--blocks is required, as the cases have no booked dates")
    today = args.today or settings.date_of(dt.datetime.now(dt.UTC))
    others = read.surgeon_days, read.resources, read.procedures, read.closures
    schedule, refused = build_schedule(settings, today, read.cases, read.blocks, *others)
    notes = [str(note) for note in read.notes]
    if refused:
        notes.append(f"Bookings that break a rule, and count as having no date: {len(refused):,}")
    if all(block.date <= today for block in read.blocks):
        notes.append(f"No block is after {today}. To forecast from another day, give --today.")
    for note in notes:
        print(note, file=sys.stderr)
    return work_out(study(Records(schedule), question), show)


def _of_live_list(
    args: argparse.Namespace, question: Question, show: Callable[[float], None]
) -> Forecast:
    token = reaching.admin_token(args.data, hint=", or name the server's data folder with --data")
    url = args.url or "http://127.0.0.1:8000"
    query = urlencode(question.model_dump(exclude_defaults=True), doseq=True)
    while True:
        answer = reaching.ask_gateway("GET", url, f"/v1/lists/{args.list}/forecast?{query}", token)
        try:
            if "progress" not in (said := orjson.loads(answer)):
                return Forecast.model_validate(said)
            show(said["progress"])
        except (ValueError, TypeError):
            raise InputError(f"what answers at {url} is not a Slotwise gateway") from None
        time.sleep(_POLL_SECONDS)


def _range(cases: Range) -> str:
    return f"{cases.p50:,}" + f" ({cases.p10:,}–{cases.p90:,})" * (cases.p10 < cases.p90)


def _print(forecast: Forecast, by: str | None) -> None:
    console = Console(
        highlight=False, markup=False, emoji=False, width=None if sys.stdout.isatty() else 200
    )

    def table(heading: str, rows: list[tuple[str, Week]]) -> None:
        titles = (in_words(measure).capitalize() for measure in forecast.measures)
        shown = Table(heading, *titles, box=None, pad_edge=False)
        for name, week in rows:
            shown.add_row(Text(name), *(_range(week.of(each)) for each in forecast.measures))
        console.print(shown, "")

    print(f"The middle of {forecast.futures} simulated futures, and where eight in ten lie.\n")
    table("Date", [(str(week.date), week) for week in forecast.weeks])
    last, target = forecast.weeks[-1], forecast.target
    if by:
        table(f"On {last.date}", [(e.name, e.weeks[-1]) for e in getattr(forecast, f"by_{by}")])
    if forecast.scenarios:
        compared = [(each.name, each.weeks[-1]) for each in forecast.scenarios]
        table(f"On {last.date}", [("As it is", last), *compared])
    goals = " and ".join(f"{goal.at_most:,} {in_words(goal.measure)}" for goal in target.goals)
    print(f"The target for {forecast.until} is at most {goals}.\n{target.summary}")
    for each in target.extra:
        whose = ", ".join(filter(None, (each.surgeon, each.specialty))) or "Any surgeon"
        size = (
            f"{each.block_minutes} minutes" if each.block_minutes else f"{each.block_cases} cases"
        )
        print(f"  {whose}: {each.blocks} of {size}, which is {each.blocks_per_week:g} a week")
    print(f"What binds first: {target.binds_first or 'nothing'}.\n\nThis assumes:")
    for assumption in forecast.assumptions:
        print(f"- {assumption}")
