"""The kernel's dataclasses as structured arrays."""

from collections.abc import Sequence
from functools import cache
from typing import Any, get_type_hints

import numpy as np
from numpy.typing import NDArray

Records = NDArray[Any]


@cache
def dtype_of(kind: type) -> np.dtype[Any]:
    if kind is int:
        return np.dtype(np.int64)
    return np.dtype(list(get_type_hints(kind).items()), align=True)


def records(kind: type, count: int, /, **values: Any) -> Records:
    """Fields that are not given are zero."""
    made = np.zeros(count, dtype_of(kind))
    for name, value in values.items():
        made[name] = value
    return made


def by_field(names: str, rows: Sequence[Sequence[Any]]) -> dict[str, Any]:
    return dict(zip(names.split(), zip(*rows, strict=True), strict=True)) if rows else {}
