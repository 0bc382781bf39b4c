"""Types for command-line arguments whose errors name the cause."""

import argparse
import datetime as dt
import re
from collections.abc import Callable
from pathlib import Path

from slotwise.domain.settings import URGENCIES
from slotwise.domain.values import LIST_ID_PATTERN, parse_date, parse_instant
from slotwise.formats.tables.urgency import urgency_of


def date(text: str) -> dt.date:
    try:
        return parse_date(text)
    except ValueError as error:
        raise argparse.ArgumentTypeError(str(error)) from None


def instant(text: str) -> dt.datetime:
    """An ISO 8601 time. Without an offset it is UTC."""
    try:
        parsed = dt.datetime.fromisoformat(text)
        return parse_instant(parsed if parsed.tzinfo else parsed.replace(tzinfo=dt.UTC))
    except ValueError:
        raise argparse.ArgumentTypeError("must be a time such as 2027-01-04T08:00:00Z") from None


def between(low: float, high: float) -> Callable[[str], float]:
    def number(text: str) -> float:
        if not low <= (value := float(text)) <= high:
            raise argparse.ArgumentTypeError(f"must be from {low:g} to {high:g}")
        return value

    return number


def whole(low: int, high: int) -> Callable[[str], int]:
    def number(text: str) -> int:
        if not (text.isdecimal() and len(text) <= len(str(high)) and low <= int(text) <= high):
            raise argparse.ArgumentTypeError(f"must be a whole number from {low} to {high}")
        return int(text)

    return number


def days_by_urgency(text: str) -> dict[str, int]:
    found = {}
    for pair in text.replace(",", " ").split():
        label, _, days = pair.partition("=")
        urgency = label if label in URGENCIES else urgency_of(label, {})
        if urgency is None or not days.isdecimal() or str(urgency) in found:
            raise argparse.ArgumentTypeError(
                f"{pair!r}: give each urgency once, with its days, as in routine=21,soon=14"
            )
        found[str(urgency)] = int(days)
    return found


def list_id(text: str) -> str:
    if not re.fullmatch(LIST_ID_PATTERN, text):
        raise argparse.ArgumentTypeError("must be 1 to 64 letters, digits, dots, dashes or _")
    return text


def add_resource_files(add: Callable[..., object]) -> None:
    add("--resources", type=Path, metavar="FILE", help="beds, equipment and staff, by date")
    add("--procedures", type=Path, metavar="FILE", help="operations' usual minutes and needs")


def add_trials_folder(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--out", type=Path, default=Path("out/llm"), metavar="DIR", help="(default: out/llm)"
    )
