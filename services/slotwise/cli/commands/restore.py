"""Restore a list from a backup, into either runtime."""

import argparse
import sys
from pathlib import Path

from slotwise.cli import arguments, faults, operating
from slotwise.hosting import reaching
from slotwise.runtime import backups


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("file", type=Path, metavar="FILE")
    parser.add_argument(
        "--as", dest="list", type=arguments.list_id, metavar="LIST", help="under another id"
    )
    parser.add_argument(
        "--replace", action="store_true", help="discard the list that has this id now"
    )
    operating.add_place_options(parser)


@operating.operator_command
def run(args: argparse.Namespace) -> int:
    with faults.reading(args.file):
        file = args.file.read_bytes()
    backup = backups.Backup.from_bytes(file)
    list_id = args.list or backup.list_id
    if args.url:
        path = f"/v1/lists/{list_id}/backup?replace={str(args.replace).lower()}"
        reaching.ask_gateway("PUT", args.url, path, reaching.admin_token(), file)
    else:
        with reaching.runtime_at(args.data, create=True) as (runtime, drain):
            backups.restore(
                runtime, backup, list_id, replace=args.replace, actor="cli", pause=drain
            )
    taken = f"{backup.taken_at:%Y-%m-%d %H:%M:%S} UTC"
    print(f"Restored {list_id} as it was at {taken}", file=sys.stderr)
    return 0
