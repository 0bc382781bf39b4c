"""Compare the planners over months of arrivals, declines and changes of health."""

import argparse
import json
import os
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from pathlib import Path
from typing import get_args

from rich.console import Console
from rich.progress import track
from rich.table import Table

from slotwise.cli import arguments, faults
from slotwise.cli.mapping_options import add_mapping_options, mapping_from
from slotwise.domain.errors import InputError
from slotwise.domain.settings import ListSettings, Priority
from slotwise.explaining.words import counted
from slotwise.formats.files import read_list
from slotwise.lab import comparison, report, shapes
from slotwise.lab.comparison import COLUMNS, CONTENDERS, RESERVE, Results
from slotwise.lab.measures import Measures
from slotwise.lab.reserve import FixedReserve
from slotwise.lab.world import Behaviour, World

# The reserve is tuned on seeds that are never reported.
_TUNING_SEEDS = range(1_000_001, 1_000_004)
_status = Console(stderr=True)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add, whole, usual = parser.add_argument, arguments.whole, Behaviour()
    add("--planner", action="append", choices=CONTENDERS, help="only these, beside FIFO")
    add("--seeds", type=whole(1, 1000), default=10, metavar="N", help="how many (10)")
    add("--seed", type=whole(0, 999_000), default=0, metavar="N", help="the first one (0)")
    chance = partial(add, type=arguments.between(0, 0.95), metavar="CHANCE")
    chance("--declines", default=usual.declines, help="of declining any one date (0.3)")
    chance("--deterioration", default=usual.deterioration, help="each day (0.01)")
    add("--priority", choices=get_args(Priority), help="how cases are weighed")
    add("--horizon", type=int, metavar="DAYS", help="how far ahead dates are offered (28)")
    add("--min-notice", type=int, metavar="DAYS", help="no date is offered sooner (1)")
    add("--tune-reserve", action="store_true", help="search again for the best fixed reserve")
    add(
        "--jobs",
        type=whole(1, 256),
        metavar="N",
        help="processes (default: one for each core)",
    )
    add("--out", type=Path, default=Path("out/simulation"), metavar="DIR", help="for the report")
    add("--json", action="store_true", help="print the figures as JSON, not as a table")

    add = parser.add_argument_group("the rolling benchmark, which runs by default").add_argument
    add("--size", type=arguments.between(0.125, 25), help="1 is 8 cases each weekday")
    add("--days", type=whole(1, 730), metavar="N", help="of arrivals (120)")

    add = parser.add_argument_group("your own list").add_argument
    add("cases", type=Path, nargs="?", metavar="CASES", help="each arrives on its `listed` date")
    add("--blocks", type=Path, metavar="FILE", help="theatre time; needed unless CASES is a diary")
    add("--surgeons", type=Path, metavar="FILE", help="surgeons' daily minutes")
    add("--today", type=arguments.date, metavar="DATE", help="default: the eve of the first block")
    add("--turnover", type=int, metavar="MINUTES", help="between cases in a room")
    add_mapping_options(parser)


def run(args: argparse.Namespace) -> int:
    behaviour = Behaviour(args.declines, args.deterioration)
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
        reserve = comparison.tune_reserve(tuning, jobs, _progress("Tuning the reserve"))
    results = comparison.compare(made, contenders, reserve, jobs, _progress("Simulating"))

    facts = list(_facts(args, made, reserve if RESERVE in results else None))
    if args.json:
        print(json.dumps(report.figures(results, seeds, facts), indent=1))
    else:
        print("\n".join(facts))
        _print_table(results)
    with faults.writing(args.out):
        page = report.write(args.out, results, seeds, facts)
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
    settings = _settings(args, shapes.ROLLING_SETTINGS)
    size, days = args.size or 1, args.days or shapes.ROLLING_DAYS
    return lambda seed: shapes.rolling(seed, behaviour, size, days, settings)


def _own_list(args: argparse.Namespace, behaviour: Behaviour) -> Callable[[int], World]:
    if args.size or args.days:
        raise InputError(
            "--size and --days belong to the rolling benchmark, not to a file of CASES"
        )
    settings = _settings(args, shapes.OWN_SETTINGS)
    given = read_list(args.cases, args.blocks, args.surgeons, mapping_from(args))
    for note in given.notes:
        _status.print(str(note), markup=False, highlight=False, soft_wrap=True)
    return lambda seed: shapes.from_records(
        seed, behaviour, settings, given.cases, given.blocks, given.surgeon_days, args.today
    )


def _progress(title: str) -> comparison.Track:
    def tracked(runs: Iterator[Measures], total: int) -> Iterable[Measures]:
        return track(runs, title, total, console=_status, transient=True)

    return tracked


def _facts(
    args: argparse.Namespace, made: list[World], reserve: FixedReserve | None
) -> Iterator[str]:
    first, patients = made[0], sum(len(world.patients) for world in made) // len(made)
    settings, days = first.settings, (first.last_arrival - first.start).days
    seeds = f"Seeds {first.seed} to {made[-1].seed}" if made[1:] else f"Seed {first.seed}"
    if args.cases:
        when = f"arriving over {counted(days, 'day')} from" if days else "all listed by"
        yield f"{args.cases.name}: {counted(patients, 'case')}, {when} {first.start}."
    else:
        yield (
            f"Simulated patients: about {patients} a seed, a backlog and then {days} days of "
            f"arrivals at full capacity, for {first.blocks[0].cases} places each weekday."
        )
    yield (
        f"Simulated behaviour: each date is declined with chance {args.declines:g}, and urgency "
        f"rises with chance {args.deterioration:g} a day. {seeds}."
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


def _print_table(results: Results) -> None:
    table = Table("", caption=comparison.caption(results), box=None, pad_edge=False)
    for name in results:
        table.add_column(name, justify="right", no_wrap=True)
    summary = comparison.summarise(results)
    for column in COLUMNS:
        table.add_row(
            column.title, *(comparison.cell(row[column.key], column) for row in summary.values())
        )
    Console(width=110).print(table)
