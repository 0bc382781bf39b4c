"""The options of `slotwise simulate` that choose the hospital and give it a shape."""

import argparse

from slotwise.cli.arguments import between, whole
from slotwise.domain.errors import InputError
from slotwise.lab.comparison import RESERVE
from slotwise.lab.hospital.scores import WARM_UP_DAYS
from slotwise.lab.hospital.world import FULL_DAY, SOON_SHARE, Shape

# Each of these implies `--hospital`. `--surgeons` is taken: it names a file of surgeons' minutes.
_OWN = ("staff", "backlog_weeks", "load", "urgent", "volunteers", "answered_by", "lengths")
_SHARED = ("days", "declines", "deterioration")
_OTHERS = (
    "cases",
    "blocks",
    "surgeons",
    "resources",
    "procedures",
    "today",
    "size",
    "tune_reserve",
)


def add_to(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group(
        "the hospital", "Minutes, named surgeons and slow answers. Any of these options chooses it."
    ).add_argument
    add("--hospital", action="store_true", help="hold the planners against a booking clerk")
    add("--staff", type=whole(1, 100), metavar="N", help="how many surgeons (6)")
    add("--backlog-weeks", type=whole(0, 104), metavar="N", help="of arrivals, roughly (11)")
    add("--load", type=between(0.1, 2), metavar="SHARE", help="arrivals ÷ theatre time (0.8)")
    add("--urgent", type=between(0, 1 - SOON_SHARE), metavar="SHARE", help="of arrivals (0.15)")
    add("--volunteers", type=between(0, 1), metavar="SHARE", help="take short notice (0.2)")
    add(
        "--answered-by",
        type=_rising_shares,
        metavar="SHARES",
        help="of offers, on the same day, by the next and so on (0.35,0.65,0.8,0.9)",
    )
    add(
        "--lengths",
        type=_lengths,
        metavar="MINUTES",
        help="each surgeon's, in turn (30,45,60,90/45,60,90,150/60,90,120,210)",
    )


def _rising_shares(text: str) -> tuple[float, ...]:
    try:
        shares = tuple(map(between(0, 1), text.split(",")))
    except ValueError:
        raise argparse.ArgumentTypeError("must be shares such as 0.2,0.5,0.9") from None
    if list(shares) != sorted(shares):
        raise argparse.ArgumentTypeError("must not fall: each share includes those before it")
    return shares


def _lengths(text: str) -> tuple[tuple[int, ...], ...]:
    return tuple(tuple(map(whole(5, FULL_DAY), own.split(","))) for own in text.split("/"))


def is_chosen(args: argparse.Namespace) -> bool:
    return args.hospital or any(getattr(args, name) is not None for name in _OWN)


def shape_from(args: argparse.Namespace) -> Shape:
    if other := next((name for name in _OTHERS if getattr(args, name)), None):
        option = "a file of CASES" if other == "cases" else f"--{other.replace('_', '-')}"
        hint = "; --staff says how many surgeons it has" if other in ("surgeons", "size") else ""
        raise InputError(f"{option} does not go with the simulated hospital{hint}")
    if RESERVE in (args.planner or ()):
        raise InputError("the hospital's clerk keeps its fixed reserve, and always runs")
    if args.days and args.days <= WARM_UP_DAYS:
        raise InputError(f"--days must be more than {WARM_UP_DAYS}, which are the warm-up")
    given = {name: value for name in _OWN + _SHARED if (value := getattr(args, name)) is not None}
    return Shape(**{"surgeons" if name == "staff" else name: v for name, v in given.items()})
