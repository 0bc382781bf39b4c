"""The dead letters that still wait for an operator, and sending one to its consumer again."""

import base64
import dataclasses
import datetime as dt
import uuid
from collections.abc import Iterable
from contextlib import suppress
from typing import Literal

from slotwise.domain.errors import InputError
from slotwise.messages.dead_letters import DeadLetter, DeadLetterSettled
from slotwise.messages.envelope import MAX_MESSAGE_BYTES, Message, Topic, Undecodable, decode
from slotwise.runtime.folding import Incoming
from slotwise.runtime.ports import Outgoing


@dataclasses.dataclass(frozen=True)
class Letter:
    id: str
    list_id: str
    data: DeadLetter

    @property
    def body(self) -> bytes:
        return base64.b64decode(self.data.body_base64)

    def redriven(self, mended: bytes | None = None) -> Outgoing:
        """Under the right key, and for its own consumer alone: the topic's others have had it."""
        if mended is None and self.data.truncated:
            raise InputError(f"{self.id} was too large to keep whole; give the message in a file")
        try:
            message = decode(self.body if mended is None else mended)
        except Undecodable as error:
            raise InputError(f"{self.id} still cannot be read: {error}") from None
        # With its origin it would be taken for a replay of what has been read.
        message = dataclasses.replace(
            message, origin=None, recipient=self.data.consumer, more=False
        )
        again = Outgoing.of(Topic(self.data.topic), message)
        if len(again.value) > MAX_MESSAGE_BYTES:
            raise InputError(f"{self.id} is larger than {MAX_MESSAGE_BYTES:,} bytes")
        return again

    def settled(self, outcome: Literal["redriven", "dismissed"]) -> Outgoing:
        message = Message(
            list_id=self.list_id,
            data=DeadLetterSettled(letter_id=self.id, outcome=outcome),
            id=uuid.uuid4().hex,
            source="/slotwise/dead-letters",
            time=dt.datetime.now(dt.UTC),
        )
        return Outgoing.of(Topic.DEAD_LETTERS, message)


def open_letters(topic: Iterable[Incoming]) -> dict[str, Letter]:
    """By id, oldest first. A letter that a replay wrote twice counts once."""
    letters, settled = {}, set()
    for incoming in topic:
        with suppress(Undecodable):
            message = decode(incoming.value)
            if isinstance(message.data, DeadLetter):
                letters[message.id] = Letter(message.id, message.list_id, message.data)
            elif isinstance(message.data, DeadLetterSettled):
                settled.add(message.data.letter_id)
    return {key: letter for key, letter in letters.items() if key not in settled}
