"""One page of a long sequence."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Annotated, Generic, TypeVar

from fastapi import Query

T = TypeVar("T")
R = TypeVar("R")

PageNumber = Annotated[int, Query(alias="page", ge=1)]


@dataclass(frozen=True)
class Slice(Generic[R]):
    rows: list[R]
    number: int
    pages: int
    first: int
    total: int


def slice_of(items: Sequence[T], number: int, size: int, row: Callable[[T], R]) -> Slice[R]:
    """A page past the end gives the last one, as a queue shrinks while it is worked."""
    pages = max(1, -(-len(items) // size))
    number = min(number, pages)
    skipped = (number - 1) * size
    rows = [row(item) for item in items[skipped : skipped + size]]
    return Slice(rows, number, pages, skipped + 1, len(items))
