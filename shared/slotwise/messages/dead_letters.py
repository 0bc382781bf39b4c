"""`dead-letters`: input that could not be read. A business refusal is an ordinary event."""

from slotwise.messages.envelope import Payload


class DeadLetter(Payload):
    TYPE = "dead.letter"

    consumer: str
    topic: str
    offset: int
    error: str
    body_base64: str
    # Set when the body was too large to be carried whole.
    truncated: bool = False
