"""The options by which any command that reads spreadsheets is told how to."""

import argparse
from pathlib import Path
from typing import get_args

from slotwise.cli import faults
from slotwise.domain.errors import InputError
from slotwise.formats.files import read_mapping
from slotwise.messages.mappings import COLUMNS, DateOrder, Mapping, Readable, UrgencyScale


def add_mapping_options(parser: argparse.ArgumentParser, of: str = "cases'") -> None:
    add = parser.add_argument_group(
        "reading your files",
        f"A FIELD is one of the {of}, unless it is written as blocks.FIELD, history.FIELD etc.",
    ).add_argument
    add("--mapping", type=Path, metavar="FILE", help="the options below, saved as TOML or JSON")
    add("--column", action="append", default=[], metavar="FIELD=HEADING", help="where a field is")
    add("--default", action="append", default=[], metavar="FIELD=VALUE", help="for empty cells")
    add("--date-order", choices=get_args(DateOrder), help="for dates such as 03/04/2027")
    add("--urgency-scale", choices=get_args(UrgencyScale), help="what a priority of 1 means")
    add("--sheet", metavar="NAME", help=f"in a workbook, the {of} sheet")
    add("--encoding", metavar="NAME", help="of CSV that is not Unicode or Windows-1252")


def mapping_from(
    args: argparse.Namespace, *, simulated: bool = False, of: Readable = "cases"
) -> Mapping:
    """The saved mapping, with the other options laid over it.

    A simulated list has no resources and nobody in it becomes ready, so those columns go unread.
    """
    mapping = (read_mapping(args.mapping) if args.mapping else Mapping()).model_dump()
    for name in ("date_order", "urgency_scale", "encoding"):
        mapping[name] = getattr(args, name) or mapping[name]
    mapping[of]["sheet"] = args.sheet or mapping[of]["sheet"]
    for option, pairs in (("column", args.column), ("default", args.default)):
        for pair in pairs:
            target, equals, value = pair.partition("=")
            kind, _, field = target.strip().rpartition(".")
            if not equals or (kind and kind not in COLUMNS):
                raise InputError(f"--{option} {pair}: write FIELD=..., or blocks.FIELD=...")
            mapping[kind or of][f"{option}s"][field] = value.strip()
    if simulated:
        mapping["cases"]["columns"] |= {"ready": None, "needs": None}
    with faults.validating():
        return Mapping.model_validate(mapping)
