"""Cuts a draft into parts that each fit in one message."""

from itertools import zip_longest

from slotwise.domain.decision import Draft, Move, Unplaced
from slotwise.messages.envelope import MAX_MESSAGE_BYTES

# Under half the limit, which leaves room for the held blocks and the envelope.
_PART_BYTES = MAX_MESSAGE_BYTES * 4 // 9
_HELD_PER_PART = 1000


def _size(*records: Move | Unplaced) -> int:
    return sum(len(record.__pydantic_serializer__.to_json(record)) for record in records)


def _lighter(group: tuple[Move, ...]) -> tuple[Move, ...]:
    """A group cannot be cut, so a very large one loses the detail of its decisions instead."""
    bare = {"choice": None, "obstacles": ()}
    return tuple(
        m.model_copy(update={"decision": m.decision.model_copy(update=bare)}) for m in group
    )


def split(draft: Draft) -> list[Draft]:
    parts: list[tuple[list[tuple[Move, ...]], list[Unplaced]]] = [([], [])]
    used = 0

    def part_for(size: int) -> tuple[list[tuple[Move, ...]], list[Unplaced]]:
        nonlocal used
        if used and used + size > _PART_BYTES:
            parts.append(([], []))
            used = 0
        used += size
        return parts[-1]

    for group in draft.groups:
        if (size := _size(*group)) > _PART_BYTES:
            group = _lighter(group)
            size = _size(*group)
        part_for(size)[0].append(group)
    for unplaced in draft.unplaced:
        part_for(_size(unplaced))[1].append(unplaced)

    held, unopened = sorted(draft.held.items()), set(draft.unopened)
    shares = [dict(held[i : i + _HELD_PER_PART]) for i in range(0, len(held), _HELD_PER_PART)]
    first, *others = [
        Draft(
            groups=tuple(groups),
            unplaced=tuple(unplaced),
            held=share or {},
            unopened=tuple(filter(unopened.__contains__, share or ())),
        )
        for part, share in zip_longest(parts, shares)
        for groups, unplaced in [part or ([], [])]
    ]
    return [first.model_copy(update={"dropped": draft.dropped}), *others]
