"""Errors that name a cause which the user can act on."""


class InputError(ValueError):
    """Bad input from a user. The command line prints it and exits with 2."""
