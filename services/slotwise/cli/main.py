"""The `slotwise` entry point. Only the chosen command is imported, which keeps start-up short."""

import argparse
import ast
import importlib
import os
import sys
from collections.abc import Sequence
from importlib import metadata, resources

from slotwise.domain.errors import InputError

_COMMANDS = "slotwise.cli.commands"


def _summaries() -> dict[str, str]:
    """Each command's name and the first line of its module's docstring."""
    summaries = {}
    for file in sorted(resources.files(_COMMANDS).iterdir(), key=lambda file: file.name):
        if file.name.endswith(".py") and not file.name.startswith("_"):
            docstring = ast.get_docstring(ast.parse(file.read_bytes())) or ""
            summaries[file.name.removesuffix(".py").replace("_", "-")] = docstring.split("\n")[0]
    return summaries


def _parse(argv: Sequence[str]) -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        prog="slotwise", description="Keep a surgical waiting list booked, with patients' consent."
    )
    parser.add_argument("--version", action="version", version=metadata.version("slotwise"))
    commands = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    for name, summary in _summaries().items():
        command = commands.add_parser(name, help=summary.replace("%", "%%"), description=summary)
        if argv and argv[0] == name:
            module = importlib.import_module(f"{_COMMANDS}.{name.replace('-', '_')}")
            module.add_arguments(command)
            command.set_defaults(run_command=module.run)
    return parser.parse_args(argv or ["--help"])


def main(argv: Sequence[str] | None = None) -> int:
    # The matrices here are small: more threads only fight the services for cores.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    try:
        args = _parse(sys.argv[1:] if argv is None else argv)
        status: int = args.run_command(args)
        sys.stdout.flush()
    except InputError as error:
        print(f"slotwise: {error}", file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        return 130
    except BrokenPipeError:
        # The reader, such as `head`, has left. Python would complain again when it exits.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141
    return status


if __name__ == "__main__":
    sys.exit(main())
