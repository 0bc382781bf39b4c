"""The size of JSON from outside, checked before its contents: each fault in those costs memory."""

from typing import Any

from slotwise.domain.errors import InputError

MAX_VALUES = 25_000
MAX_DEPTH = 32
_CONTAINERS = frozenset({dict, list})


def check_size(document: Any) -> None:
    level, values = [document], 0
    for _ in range(MAX_DEPTH):
        nodes = [node for node in level if type(node) in _CONTAINERS]
        if (values := values + sum(map(len, nodes))) > MAX_VALUES:
            raise InputError(f"holds more than {MAX_VALUES:,} values")
        level = [v for node in nodes for v in (node.values() if isinstance(node, dict) else node)]
        if not level:
            return
    raise InputError(f"is nested more than {MAX_DEPTH} deep")
