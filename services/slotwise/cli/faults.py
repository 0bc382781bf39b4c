"""Turns what a user's files and options can cause into errors that name the cause."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from slotwise.domain.errors import InputError
from slotwise.domain.errors import validating as validating


@contextmanager
def reading(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from None


@contextmanager
def writing(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise InputError(f"cannot write to {path}: {error.strerror}") from None


def make_directory(path: Path) -> None:
    """Call it before the work, so that a bad path does not cost a whole run."""
    with writing(path):
        path.mkdir(parents=True, exist_ok=True)
