"""What the consumers have done, told to the log and to whoever counts it, once it is durable."""

import logging
from collections.abc import Callable, Sequence
from typing import NamedTuple

from slotwise.messages.envelope import CLOCK_SOURCE, Message
from slotwise.runtime.handlers import Emit

logger = logging.getLogger(__name__)


class Handled(NamedTuple):
    """One input and what came of it. A worker's outputs are already encoded, and not listed."""

    consumer: str
    message: Message
    emitted: Sequence[Emit] = ()
    # The time that a worker took. Folds are timed by the batch, not here.
    seconds: float = 0.0


# Called in the consumer's thread. What is folded again in a rebuild is not told again.
watchers: list[Callable[[Handled], None]] = []


def announce(handled: Sequence[Handled]) -> None:
    for watcher in watchers:
        for each in handled:
            watcher(each)
    if logger.isEnabledFor(logging.INFO):
        for each in handled:
            _log(each)


def _log(handled: Handled) -> None:
    """A line for each correlation id touched, with types and ids but none of the data."""
    message = handled.message
    # A fold that only takes note of another's events adds nothing to the story.
    if message.origin and not handled.emitted and not handled.seconds:
        return
    own = message.correlation_id or message.id
    by_correlation: dict[str, list[str]] = {} if message.source == CLOCK_SOURCE else {own: []}
    for emit in handled.emitted:
        if emit.data.TYPE != "clock.ticked":
            by_correlation.setdefault(emit.correlation_id or own, []).append(emit.data.TYPE)
    for correlation_id, emitted in by_correlation.items():
        fields = {
            "consumer": handled.consumer,
            "list": message.list_id,
            "correlation_id": correlation_id,
            "emitted": emitted,
        }
        logger.info("handled %s", message.data.TYPE, extra={"fields": fields})
