"""Errors that name a cause which the user can act on."""

from collections.abc import Iterator
from contextlib import contextmanager

from pydantic import ValidationError

MAX_FAULTS = 100
_KEY_CHARACTERS = 128


class InputError(ValueError):
    """Bad input from a user. The command line prints it and exits with 2."""


class Rejected(Exception):
    """A well-formed event breaks a rule. The text is the reason given to its sender."""


class Unavailable(Exception):
    """The log or the store cannot be reached now. Trying again later is safe."""


def causes(error: ValidationError) -> list[tuple[str, str]]:
    """The first faulty fields with their causes. Values are left out: they may be health data."""
    return [
        (
            ".".join(str(part)[:_KEY_CHARACTERS] for part in fault["loc"]),
            fault["msg"].removeprefix("Value error, "),
        )
        for fault in error.errors(include_input=False, include_url=False)[:MAX_FAULTS]
    ]


def describe(error: ValidationError) -> str:
    return "; ".join(f"{field}: {cause}" if field else cause for field, cause in causes(error))


@contextmanager
def validating() -> Iterator[None]:
    try:
        yield
    except ValidationError as error:
        raise InputError(describe(error)) from None
