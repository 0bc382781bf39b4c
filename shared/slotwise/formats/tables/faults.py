"""What is wrong with a file, and where."""

import re
from collections.abc import Sequence
from typing import Literal, NamedTuple

from slotwise.domain.errors import InputError

MAX_FAULTS = 1000
# The part of a mapping that would settle a fault.
Question = Literal[
    "date_order",
    "urgency_scale",
    "urgency_labels",
    "ready_labels",
    "ready_default",
    "status_labels",
    "columns",
    "sheet",
    "encoding",
]


_OPTIONS = re.compile(r" \(--[a-z][^()]*\)")


class Fault(NamedTuple):
    file: str
    row: int | None
    column: str | None
    cause: str
    ask: Question | None = None

    def __str__(self) -> str:
        row = f", row {self.row}" if self.row else ""
        column = f", column {self.column}" if self.column else ""
        return f"{self.file}{row}{column}: {self.cause}"

    def without_options(self) -> "Fault":
        """For a reader who is not at the command line. `ask` still says what would settle it."""
        return self._replace(cause=_OPTIONS.sub("", self.cause))


class TableError(InputError):
    def __init__(self, faults: Sequence[Fault]) -> None:
        self.faults = list(faults[:MAX_FAULTS])
        lines = [str(fault) for fault in self.faults]
        if len(faults) > 1:
            count = f"the first {MAX_FAULTS}" if len(faults) >= MAX_FAULTS else len(faults)
            lines.insert(0, f"{count} errors in the input:")
        super().__init__("\n  ".join(lines))


class Unreadable(ValueError):
    """A cell or a file cannot be read. Whoever catches this knows where it is."""

    def __init__(self, cause: str, ask: Question | None = None, row: int | None = None) -> None:
        super().__init__(cause)
        self.ask, self.row = ask, row


def quoted(text: str) -> str:
    """A user's text, short and with nothing that a terminal would act on."""
    return repr(text if len(text) <= 60 else text[:57] + "...")
