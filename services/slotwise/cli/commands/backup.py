"""Write everything that is stored about a list to a file."""

import argparse
import os
import sys
import tempfile
from pathlib import Path

from slotwise.cli import arguments, faults, operating
from slotwise.domain.errors import InputError
from slotwise.hosting import reaching
from slotwise.messages.access import RESERVED_LISTS
from slotwise.runtime import backups


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("list", type=arguments.list_id, metavar="LIST")
    parser.add_argument("--out", type=Path, metavar="FILE", help="default: LIST.slotwise.gz")
    operating.add_place_options(parser)


@operating.operator_command
def run(args: argparse.Namespace) -> int:
    if args.url and args.list in RESERVED_LISTS:
        raise InputError(f"the API does not serve {args.list}; leave --url out")
    if args.url:
        path = f"/v1/lists/{args.list}/backup"
        file = reaching.ask_gateway("GET", args.url, path, reaching.admin_token())
        backups.Backup.from_bytes(file)
    else:
        with reaching.runtime_at(args.data) as (runtime, _):
            file = backups.back_up(runtime, args.list).to_bytes()
    out = args.out or Path(f"{args.list}.slotwise.gz")
    with faults.writing(out):
        _write(out, file)
    print(f"Backed up {args.list} to {out} ({len(file):,} bytes)", file=sys.stderr)
    return 0


def _write(path: Path, content: bytes) -> None:
    """Readable by its owner alone, and an earlier backup stays until this one is whole."""
    if path.exists() and not path.is_file():
        path.write_bytes(content)
        return
    path = path.resolve()
    descriptor, draft = tempfile.mkstemp(dir=path.parent, prefix=f".{path.name}.")
    try:
        with os.fdopen(descriptor, "wb") as file:
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        Path(draft).replace(path)
    finally:
        Path(draft).unlink(missing_ok=True)
