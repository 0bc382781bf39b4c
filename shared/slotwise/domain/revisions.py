"""Tells a change that was based on what a record says now from one based on an older form."""

from zlib import crc32

from slotwise.domain.errors import Rejected
from slotwise.domain.values import Record

STALE = "changed by someone else since it was read, so nothing was saved; read it again"


def revision_of(record: Record, ignoring: set[str] | None = None) -> int:
    """For a record that counts no revisions. A new field with a default leaves it the same."""
    serializer = record.__pydantic_serializer__
    return crc32(serializer.to_json(record, exclude=ignoring, exclude_defaults=True))


def check_revision(what: str, expected: int | None, actual: int | None) -> None:
    if expected not in (None, actual):
        raise Rejected(f"{what} was {STALE}")
