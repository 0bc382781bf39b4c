"""`dead-letters`: input that could not be read. A business refusal is an ordinary event."""

from typing import Literal

from slotwise.messages.envelope import Payload


class DeadLetter(Payload):
    """A message that a consumer could not decode, or on which its handler failed."""

    TYPE = "dead.letter"

    consumer: str
    topic: str
    partition: int = 0
    offset: int
    error: str
    body_base64: str
    # Set when the body was too large to be carried whole.
    truncated: bool = False


class DeadLetterSettled(Payload):
    """An operator has dealt with a dead letter."""

    TYPE = "dead.letter.settled"

    letter_id: str
    outcome: Literal["redriven", "dismissed"]
