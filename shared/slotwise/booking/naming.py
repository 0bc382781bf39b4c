"""The surgeons, rooms and specialties that a list knows, and which of them a person means."""

from collections.abc import Iterable, Iterator

from slotwise.domain.names import name_key
from slotwise.domain.schedule import Schedule


def known_names(schedule: Schedule, field: str) -> Iterator[str]:
    """With repeats, and lazily, as the name that is sought usually comes early."""
    yield from filter(None, (getattr(block, field) for block in schedule.blocks.values()))
    if field != "room":
        yield from filter(None, (getattr(e.case, field) for e in schedule.entries.values()))


def spelling_of(name: str, known: Iterable[str]) -> str | None:
    """The name itself if it is known, or else one that differs only in how it is written."""
    others = set()
    for other in known:
        if other == name:
            return name
        others.add(other)
    return min((other for other in others if name_key(other) == name_key(name)), default=None)
