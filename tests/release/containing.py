"""Today's answer must contain the release's: fields may be added, and no more."""

import math

import pytest

_SHOWN = 12


def differences(released, today, path, reworded=()):
    """Text under a key in `reworded` may change, so long as there is some."""
    if isinstance(released, dict) and isinstance(today, dict):
        for key, value in released.items():
            if key not in today:
                yield f"{path}.{key} is gone"
            elif not (key in reworded and value and today[key]):
                yield from differences(value, today[key], f"{path}.{key}", reworded)
    elif isinstance(released, list) and isinstance(today, list) and len(released) == len(today):
        for index, pair in enumerate(zip(released, today, strict=True)):
            yield from differences(*pair, f"{path}[{index}]", reworded)
    elif released != today and not _are_close(released, today):
        yield f"{path} was {released!r:.150}, and is now {today!r:.150}"


def _are_close(*values):
    return all(isinstance(value, float) for value in values) and math.isclose(*values)


def refuse(faults, advice):
    if faults := list(faults):
        more = [f"and {len(faults) - _SHOWN} more"] if len(faults) > _SHOWN else []
        pytest.fail("\n  ".join([advice, *faults[:_SHOWN], *more]), pytrace=False)
