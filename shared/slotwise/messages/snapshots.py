"""Copies of state that travel in the log: snapshots for a rebuild, and a backup being restored."""

from typing import Literal

from pydantic import Field

from slotwise.messages.envelope import Payload


class SnapshotPart(Payload):
    """A piece of one list's records, which reflect at least every input before `next_offset`."""

    TYPE = "snapshot.part"

    format: Literal[1] = 1
    fold: str
    partition: int
    next_offset: int
    # The identity and partition count of the topic that the offsets belong to.
    layout: str
    index: int
    # The last part has no body, and says that the partition's snapshot is whole.
    body_base64: str | None


class RestoreStep(Payload):
    """The runtime handles these itself, for every fold."""

    restore_id: str = Field(pattern="^[0-9a-f]{32}$")


class RestorePart(RestoreStep):
    """A piece of the recipient's records. It is set aside until the restore is committed."""

    TYPE = "restore.part"

    index: int = Field(ge=0)
    count: int = Field(ge=1, le=10_000)
    body_base64: str


class RestoreCommitted(RestoreStep):
    """The parts replace the list's records, at this same point in every fold's input."""

    TYPE = "restore.committed"

    epoch: int = Field(ge=1, le=2**40)


class RestoreAbandoned(RestoreStep):
    TYPE = "restore.abandoned"
