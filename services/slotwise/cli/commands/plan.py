"""Plan a waiting list once, from spreadsheets."""

import argparse
import datetime as dt
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple, get_args
from zoneinfo import ZoneInfo

from slotwise.cli import arguments, faults
from slotwise.cli.mapping_options import add_mapping_options, mapping_from
from slotwise.domain.entry import Placement
from slotwise.domain.errors import InputError
from slotwise.domain.settings import (
    DEFAULT_PLANNER,
    MAX_HORIZON_DAYS,
    ListSettings,
    PlannerName,
    Priority,
)
from slotwise.formats.appointments import Appointment, appointment_of
from slotwise.formats.conflicts import describe_conflict
from slotwise.formats.exports.spreadsheets import Cell, to_csv, to_xlsx
from slotwise.formats.files import read_list
from slotwise.formats.tables.reader import WaitingList
from slotwise.planning.drafting import make_draft
from slotwise.planning.offline import build_schedule
from slotwise.planning.planner import Problem, create_planner

_HEADINGS = ("case_id", "status", "date", "block_id", "start", "reason")


class _Outcome(NamedTuple):
    case_id: str
    appointment: Appointment | None
    reason: str
    late: bool


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("cases", type=Path, metavar="CASES", help="the waiting list, as CSV or xlsx (- for input)")
    add("--blocks", type=Path, metavar="FILE", help="theatre time; needed unless CASES is a diary")
    add("--surgeons", type=Path, metavar="FILE", help="surgeons' daily minutes")
    add("--today", type=arguments.date, metavar="DATE", help="planning starts on the day after")
    add("--planner", choices=get_args(PlannerName), default=DEFAULT_PLANNER)
    add("--priority", choices=get_args(Priority), default="urgency", help="how cases are weighed")
    add("--seed", type=arguments.whole(0, 2**32 - 1), default=0, metavar="N")
    add("--timezone", default="UTC", metavar="ZONE", help="the theatres', such as Europe/London")
    add("--turnover", type=int, default=0, metavar="MINUTES", help="between cases in a room")
    add("--min-notice", type=int, default=1, metavar="DAYS", help="no new date is sooner")
    add("--out", type=Path, metavar="FILE", help="write .csv, .xlsx or .ics, not standard output")
    add("--keep-columns", action="store_true", help="copy the other columns of CASES through")
    add_mapping_options(parser)


def run(args: argparse.Namespace) -> int:
    settings = _settings(args)
    today = args.today or dt.datetime.now(ZoneInfo(settings.timezone)).date()
    inputs = [path.resolve() for path in (args.cases, args.blocks, args.surgeons) if path]
    if args.out and args.out.resolve() in inputs:
        raise InputError(f"{args.out}: the plan would overwrite its own input")
    waiting_list = read_list(args.cases, args.blocks, args.surgeons, mapping_from(args))
    if not args.blocks and not waiting_list.blocks:
        raise InputError("--blocks is required, as the cases have no booked dates")
    for note in waiting_list.notes:
        _say(str(note))

    days = max(((block.date - today).days for block in waiting_list.blocks), default=0)
    if days < 1:
        _say(f"No block is after {today}. To plan from another day, give --today.")
    elif days > MAX_HORIZON_DAYS:
        _say(f"Blocks more than {MAX_HORIZON_DAYS} days after {today} are not used.")
    settings = settings.model_copy(update={"horizon_days": min(max(days, 1), MAX_HORIZON_DAYS)})

    outcomes = list(_plan(waiting_list, settings, today, args.seed))
    _write(args, waiting_list, outcomes, settings.instant(today))
    placed = sum(outcome.appointment is not None for outcome in outcomes)
    _say(
        f"{settings.planner} placed {placed} of {len(outcomes)} cases, "
        f"{sum(outcome.late for outcome in outcomes)} of them after their due date."
    )
    return 0


def _say(text: str) -> None:
    print(text, file=sys.stderr)


def _settings(args: argparse.Namespace) -> ListSettings:
    with faults.validating():
        return ListSettings(
            planner=args.planner,
            priority=args.priority,
            timezone=args.timezone,
            turnover_minutes=args.turnover,
            min_notice_days=args.min_notice,
        )


def _plan(
    waiting_list: WaitingList, settings: ListSettings, today: dt.date, seed: int
) -> Iterator[_Outcome]:
    schedule, refused = build_schedule(
        settings, today, waiting_list.cases, waiting_list.blocks, waiting_list.surgeon_days
    )
    conflicts = {case: describe_conflict(schedule, case, rule) for case, rule in refused.items()}
    for case_id, conflict in conflicts.items():
        number, _ = waiting_list.rows[case_id]
        _say(f"{waiting_list.tables['cases'].file}, row {number}, case {case_id}: {conflict}")

    draft = make_draft(create_planner(settings.planner), Problem(schedule, seed))
    moves: dict[str, Placement] = {m.case_id: m.to for group in draft.groups for m in group}
    unplaced = {case.case_id: case.reason.text for case in draft.unplaced}
    for case in waiting_list.cases:
        entry = schedule.entries[case.case_id]
        reasons = [conflicts.get(case.case_id), unplaced.get(case.case_id)]
        appointment, late = None, False
        if place := moves.get(case.case_id) or entry.place:
            block, kept = schedule.blocks[place.block_id], place == entry.place
            appointment = appointment_of(settings, case, place, block, booked=kept)
            if entry.place and not kept:
                reasons.append(f"moved from {entry.place.block_id}")
            if late := place.date > entry.due:
                reasons.append(f"after its due date, {entry.due}")
        yield _Outcome(case.case_id, appointment, "; ".join(filter(None, reasons)), late)


def _table(
    waiting_list: WaitingList, outcomes: list[_Outcome], keep_columns: bool
) -> tuple[list[str], list[list[Cell]]]:
    table = waiting_list.tables["cases"]
    kept = {
        column: f"{heading} (input)" if heading.lower() in _HEADINGS else heading
        for column, heading in enumerate(table.headings if keep_columns else ())
        if heading and column != table.columns.get("case_id")
    }
    rows = []
    for case_id, at, reason, _ in outcomes:
        place: list[Cell] = ["unplaced", None, None, None]
        if at:
            place = ["placed", at.date, at.block_id, at.start.time() if at.start else None]
        _, cells = waiting_list.rows[case_id]
        own = [cells[column] if column < len(cells) else None for column in kept]
        rows.append([case_id, *place, reason or None, *own])
    return [*_HEADINGS, *kept.values()], rows


def _write(
    args: argparse.Namespace, waiting_list: WaitingList, outcomes: list[_Outcome], now: dt.datetime
) -> None:
    suffix = args.out.suffix.lower() if args.out else ".csv"
    if suffix == ".ics":
        # Imported here, as icalendar is slow to load.
        from slotwise.formats.exports.calendars import to_ical

        data = to_ical(args.cases.stem, [o.appointment for o in outcomes if o.appointment], now)
    else:
        table = _table(waiting_list, outcomes, args.keep_columns)
        data = to_xlsx("Plan", *table) if suffix == ".xlsx" else to_csv(*table).encode()
    if args.out is None:
        sys.stdout.buffer.write(data)
        return
    with faults.writing(args.out):
        args.out.write_bytes(data)
