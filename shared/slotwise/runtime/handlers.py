"""The two kinds of handler that a service can have. Both runtimes run both."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

from slotwise.domain.editions import EDITION
from slotwise.messages.envelope import Message, Payload, Topic
from slotwise.runtime.ports import Outgoing
from slotwise.runtime.tables import Tables


class Emit(NamedTuple):
    topic: Topic
    data: Payload
    # By default an output carries its input's.
    correlation_id: str = ""


class ListState(Tables):
    # Of the rules by which the message in hand is to be folded. The runtime sets it.
    edition = EDITION

    def handle(self, message: Message) -> Sequence[Emit]:
        """Apply one message. The same records and message must always give the same result.

        So: no clock, no randomness, no I/O, and no reliance on the order of a set or a table.
        """
        raise NotImplementedError

    def carry_over(self, replaced: Self) -> None:
        """A backup's records have replaced these: keep whatever no restore may undo."""

    def restored(self, message: Message) -> Sequence[Emit]:
        """The records have just come from a backup: ask again for whatever was awaited in it."""
        return ()


@dataclass(frozen=True)
class Fold:
    """Deterministic, with state for each list. Each input has its effect exactly once."""

    name: str
    topic: Topic
    create: Callable[[], ListState]
    # The types of message that it handles; None for all.
    types: frozenset[str] | None = None


@dataclass(frozen=True)
class Worker:
    """Free to be slow or random, and run off any event loop. It sees each input at least once.

    Raising `Unavailable` has the message tried again.
    """

    name: str
    topic: Topic
    handle: Callable[[Message], Sequence[Outgoing]]
    types: frozenset[str] | None = None
    # For how many lists `handle` may run at once. One list's messages always come in order.
    threads: int = 1


Consumer = Fold | Worker
