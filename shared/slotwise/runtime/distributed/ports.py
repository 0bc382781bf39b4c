"""What a partition's worker needs of Kafka."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple, Protocol

from slotwise.messages.envelope import Topic
from slotwise.runtime.folding import Incoming
from slotwise.runtime.ports import Outgoing


class Span(NamedTuple):
    """Every message of one partition from some offset until just before `end`."""

    messages: Sequence[Incoming]
    end: int


class Written(NamedTuple):
    """A message for a chosen partition. With no value it deletes its key from a compacted topic."""

    topic: Topic
    key: str
    value: bytes | None
    partition: int


class Committed(NamedTuple):
    offset: int
    # False if something other than Slotwise set it, such as an operator's reset of the group.
    is_ours: bool


class History(Protocol):
    def start(self, topic: Topic, partition: int) -> int:
        """The first offset that retention has left."""

    def ends(self, topic: Topic, partitions: Iterable[int]) -> dict[int, int]: ...

    def read(self, topic: Topic, partition: int, start: int, end: int) -> Span:
        """The next messages from `start`, as many as suit one step, and none from `end` on."""

    def scan(self, topic: Topic, partition: int) -> Iterator[Incoming]:
        """All that the partition holds now."""


class Producer(Protocol):
    def publish(self, messages: Sequence[Outgoing | Written]) -> None:
        """Return once all are durable. None is ever stored without those before it in its key."""


class Group(Protocol):
    def committed(self, partition: int) -> Committed | None: ...

    def commit(self, offsets: Mapping[int, int]) -> bool:
        """Whether the broker took them."""
