"""Learning from a theatre log that is named on the command line."""

import sys
from collections.abc import Iterable
from pathlib import Path

from slotwise.domain.estimates import LEAST_HISTORY, SHORT_HISTORY
from slotwise.formats.files import source_of
from slotwise.formats.history import Log, read_log
from slotwise.formats.tables.faults import MAX_FAULTS
from slotwise.messages.mappings import Mapping

HELP = "a theatre log to learn lengths from, with actual_minutes, or wheels in and out"


def say(notes: Iterable[object]) -> None:
    for note in notes:
        print(note, file=sys.stderr)


def read_history(path: Path, mapping: Mapping, *, with_booking: bool = False) -> Log:
    """Says what was left out. A folder stands for the one table in it."""
    tables = [each for each in path.glob("*") if each.suffix.lower() in (".csv", ".xlsx")]
    path = tables[0] if len(tables) == 1 else path
    log = read_log(source_of(path), mapping, with_booking=with_booking)
    say([*log.table.notes, *log.table.doubts])
    say(f"{fault}; left out" for fault in log.left_out[:MAX_FAULTS])
    if log.left_out:
        total = len(log.left_out) + len(log.operations)
        say([f"{path}: left out {len(log.left_out):,} of {total:,} rows."])
    if LEAST_HISTORY <= (count := len(log.operations)) < SHORT_HISTORY:
        say([f"{path}: {count} operations are little history, so treat the estimates as rough."])
    return log
