"""What a runtime gives to the services. Every method may block, and is safe from any thread."""

from collections.abc import Mapping, Sequence
from concurrent.futures import Future
from typing import NamedTuple, Protocol, runtime_checkable

from slotwise.domain.errors import Unavailable as Unavailable
from slotwise.messages.envelope import Message, Topic, encode

# A key is `table/id`. None deletes the record.
Changes = Mapping[str, bytes | None]


class Outgoing(NamedTuple):
    topic: Topic
    key: str
    value: bytes
    # What `value` encodes, which spares a reader in the same process from parsing it.
    message: Message | None = None

    @classmethod
    def of(cls, topic: Topic, message: Message) -> "Outgoing":
        return cls(topic, message.list_id, encode(message), message)


class Checkpoint(NamedTuple):
    """The last input that a fold's saved records reflect, for one list."""

    epoch: int
    offset: int


class Delta(NamedTuple):
    checkpoint: Checkpoint
    records: Changes
    # The records are all that there are, not only those that changed.
    whole: bool


class Log(Protocol):
    def publish(self, messages: Sequence[Outgoing]) -> None:
        """Return once all are durable, in order for each key, or raise `Unavailable`."""


class StateSource(Protocol):
    def read(self, fold: str, list_id: str, since: Checkpoint | None = None) -> Delta | None:
        """What changed after `since`, at a cost that follows the changes. None if nothing is saved.

        A store that no longer knows what changed answers with everything.
        """


class StateReader(StateSource, Protocol):
    def lists(self, fold: str) -> list[str]:
        """The lists for which this fold has saved anything, sorted."""

    def checkpoints(self, fold: str) -> dict[str, Checkpoint]:
        """How far each of those lists has come."""

    def get(self, fold: str, list_id: str, keys: Sequence[str]) -> list[bytes | None]:
        """These records, read at one moment."""


@runtime_checkable
class Watchable(Protocol):
    """A store that is written only by this process, and so need not be polled."""

    def next_save(self, fold: str, list_id: str) -> Future[None]:
        """It is done once the fold has saved this list again."""


class Backend(Log, StateReader, Protocol):
    def problems(self) -> list[str]:
        """What keeps the runtime from being ready. Empty when it is."""
