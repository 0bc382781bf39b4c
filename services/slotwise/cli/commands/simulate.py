"""Compare the planners over months of arrivals, declines and changes of health."""

import argparse
import json
import os
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import Any, get_args

from rich.console import Console
from rich.table import Table

from slotwise.cli import arguments, faults, hospital_options
from slotwise.cli.mapping_options import add_mapping_options, mapping_from
from slotwise.cli.progress import tracking
from slotwise.domain.errors import InputError, Rejected
from slotwise.domain.settings import DEFAULT_PLANNER, ListSettings, Priority
from slotwise.explaining.words import counted
from slotwise.formats.files import read_list
from slotwise.lab import comparison, report, shapes
from slotwise.lab.comparison import CONTENDERS, PLANNERS, RESERVE
from slotwise.lab.hospital import report as hospital_report
from slotwise.lab.hospital import trials
from slotwise.lab.hospital.world import SETTINGS, Hospital
from slotwise.lab.reserve import FixedReserve
from slotwise.lab.world import Behaviour, World

# The reserve is tuned on seeds that are never reported.
_TUNING_SEEDS = range(1_000_001, 1_000_004)
_status = Console(stderr=True)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add, whole = parser.add_argument, arguments.whole
    add(
        "--planner",
        action="append",
        choices=CONTENDERS,
        help="only these, beside FIFO or the clerk",
    )
    add("--seeds", type=whole(1, 1000), default=10, metavar="N", help="how many (10)")
    add("--seed", type=whole(0, 999_000), default=0, metavar="N", help="the first one (0)")
    chance = partial(add, type=arguments.between(0, 0.95), metavar="CHANCE")
    chance("--declines", help="of declining any one date (0.3; 0.1 in the hospital)")
    chance("--deterioration", help="each day (0.01; 0.002 in the hospital)")
    add("--priority", choices=get_args(Priority), help="how cases are weighed")
    add("--horizon", type=int, metavar="DAYS", help="how far ahead dates are offered (28; 42)")
    add("--min-notice", type=int, metavar="DAYS", help="no date is offered sooner (1; 2)")
    add("--tune-reserve", action="store_true", help="search again for the best fixed reserve")
    add(
        "--jobs",
        type=whole(1, 256),
        metavar="N",
        help="processes (default: one for each core)",
    )
    add("--out", type=Path, default=Path("out/simulation"), metavar="DIR", help="for the report")
    add("--json", action="store_true", help="print the figures as JSON, not as a table")

    hospital_options.add_to(parser)

    add = parser.add_argument_group("the rolling benchmark, which runs by default").add_argument
    add("--size", type=arguments.between(0.125, 25), help="1 is 8 cases each weekday")
    add("--days", type=whole(1, 730), metavar="N", help="of arrivals (120; 140 in the hospital)")

    add = parser.add_argument_group("your own list").add_argument
    add("cases", type=Path, nargs="?", metavar="CASES", help="each arrives on its `listed` date")
    add("--blocks", type=Path, metavar="FILE", help="theatre time; needed unless CASES is a diary")
    add("--surgeons", type=Path, metavar="FILE", help="surgeons' daily minutes")
    arguments.add_resource_files(add)
    add("--today", type=arguments.date, metavar="DATE", help="default: the eve of the first block")
    add("--turnover", type=int, metavar="MINUTES", help="between cases in a room")
    add_mapping_options(parser)


def run(args: argparse.Namespace) -> int:
    return (_against_the_clerk if hospital_options.is_chosen(args) else _against_hindsight)(args)


def _against_the_clerk(args: argparse.Namespace) -> int:
    shape, settings = hospital_options.shape_from(args), _settings(args, SETTINGS)
    try:
        settings.check_notice()
    except Rejected as refusal:
        raise InputError(str(refusal)) from None
    worlds = [Hospital(seed, shape, settings) for seed in range(args.seed, args.seed + args.seeds)]
    planners = [name for name in PLANNERS if name in (args.planner or [DEFAULT_PLANNER])]
    faults.make_directory(args.out)
    with tracking(_status, "Simulating", "days") as track:
        results = trials.compare(worlds, planners, args.jobs or os.cpu_count() or 1, track)
    figures = hospital_report.figures(results, worlds)
    _print(args, figures, hospital_report.table(results), [*hospital_report.conclusions(results)])
    return _write(args, lambda: hospital_report.write(args.out, results, worlds))


def _against_hindsight(args: argparse.Namespace) -> int:
    given = {name: getattr(args, name) for name in ("declines", "deterioration")}
    behaviour = Behaviour(**{name: value for name, value in given.items() if value is not None})
    make = (_own_list if args.cases else _rolling)(args, behaviour)
    seeds = range(args.seed, args.seed + args.seeds)
    made = [make(seed) for seed in seeds]
    contenders = list(args.planner or CONTENDERS)
    if args.tune_reserve:
        contenders.append(RESERVE)
    jobs = args.jobs or os.cpu_count() or 1
    faults.make_directory(args.out)

    # The shipped reserve was tuned for the benchmark's patients, and would be unfair to others.
    reserve = FixedReserve()
    if RESERVE in contenders and (args.tune_reserve or args.cases or args.priority == "urgency"):
        tuning = [make(seed) for seed in _TUNING_SEEDS[: 3 if args.tune_reserve else 1]]
        with tracking(_status, "Tuning the reserve", "runs") as track:
            reserve = comparison.tune_reserve(tuning, jobs, track)
    with tracking(_status, "Simulating", "runs") as track:
        results = comparison.compare(made, contenders, reserve, jobs, track)

    facts = list(_facts(args, made, reserve if RESERVE in results else None))
    _print(args, report.figures(results, seeds, facts), report.table(results))
    return _write(args, lambda: report.write(args.out, results, seeds, facts))


def _write(args: argparse.Namespace, write: Callable[[], Path]) -> int:
    with faults.writing(args.out):
        page = write()
    _status.print(f"The report is at {page}", markup=False, highlight=False, soft_wrap=True)
    return 0


def _settings(args: argparse.Namespace, usual: ListSettings) -> ListSettings:
    given = {
        "priority": args.priority,
        "horizon_days": args.horizon,
        "min_notice_days": args.min_notice,
        "turnover_minutes": args.turnover,
    }
    with faults.validating():
        changes = {name: value for name, value in given.items() if value is not None}
        return ListSettings.model_validate(dict(usual) | changes)


def _rolling(args: argparse.Namespace, behaviour: Behaviour) -> Callable[[int], World]:
    if args.blocks or args.surgeons or args.today or args.turnover is not None:
        raise InputError("--blocks, --surgeons, --today and --turnover need a file of CASES")
    if args.resources or args.procedures:
        raise InputError("--resources and --procedures need a file of CASES")
    settings = _settings(args, shapes.ROLLING_SETTINGS)
    size, days = args.size or 1, args.days or shapes.ROLLING_DAYS
    return lambda seed: shapes.rolling(seed, behaviour, size, days, settings)


def _own_list(args: argparse.Namespace, behaviour: Behaviour) -> Callable[[int], World]:
    if args.size or args.days:
        raise InputError(
            "--size and --days belong to the rolling benchmark, not to a file of CASES"
        )
    settings = _settings(args, shapes.OWN_SETTINGS)
    given = read_list(
        args.cases,
        args.blocks,
        args.surgeons,
        mapping_from(args, simulated=True),
        resources=args.resources,
        procedures=args.procedures,
    )
    for note in given.notes:
        _status.print(str(note), markup=False, highlight=False, soft_wrap=True)
    return lambda seed: shapes.from_records(
        seed,
        behaviour,
        settings,
        given.cases,
        given.blocks,
        given.surgeon_days,
        args.today,
        given.resources,
        given.procedures,
    )


def _facts(
    args: argparse.Namespace, made: list[World], reserve: FixedReserve | None
) -> Iterator[str]:
    first, patients = made[0], sum(len(world.patients) for world in made) // len(made)
    settings, days = first.settings, (first.last_arrival - first.start).days
    seeds, behaviour = report.seeds_named([world.seed for world in made]), first.behaviour
    if args.cases:
        when = f"arriving over {counted(days, 'day')} from" if days else "all listed by"
        yield f"{args.cases.name}: {counted(patients, 'case')}, {when} {first.start}."
    else:
        yield (
            f"Simulated patients: about {patients} a seed, a backlog and then {days} days of "
            f"arrivals at full capacity, for {first.blocks[0].cases} places each weekday."
        )
    yield (
        f"Simulated behaviour: each date is declined with chance {behaviour.declines:g}, and "
        f"urgency rises with chance {behaviour.deterioration:g} a day. {seeds}."
    )
    yield (
        f"Priority: {settings.priority}. Horizon: {settings.horizon_days} days. "
        f"Least notice, in days: {settings.min_notice_days}."
    )
    if reserve:
        yield (
            f"The fixed reserve keeps {reserve.share:.1%} of each block "
            f"for cases of weight {reserve.urgent_from} or more."
        )


def _print(
    args: argparse.Namespace,
    figures: dict[str, Any],
    table: report.Table,
    conclusions: Sequence[str] = (),
) -> None:
    if args.json:
        print(json.dumps(figures, indent=1))
        return
    print("\n".join(figures["scenario"]))
    shown = Table("", caption=table.caption, box=None, pad_edge=False)
    for name in table.names:
        shown.add_column(name, justify="right", no_wrap=True)
    for title, cells in table.rows:
        shown.add_row(title, *cells)
    Console(width=140).print(shown)
    for line in conclusions:
        print(line)
