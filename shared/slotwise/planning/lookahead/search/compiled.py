"""The kernel under numba. Importing this takes a second and 100 MB, so it is done on demand."""

# Numba's means of extension are untyped.
# mypy: disable-error-code="no-untyped-call, untyped-decorator, call-arg, var-annotated"

import contextlib
import operator
import shutil
from collections.abc import Callable
from hashlib import sha256
from inspect import getmembers, getsource, isfunction
from pathlib import Path
from typing import Any

import numba
from numba.extending import intrinsic, lower_builtin, models, register_jitable, register_model

from slotwise.planning.lookahead.search.kernel import (
    amounts,
    annealing,
    clock,
    finishing,
    journal,
    seating,
    state,
)
from slotwise.planning.lookahead.search.kernel.state import State

_KERNEL = state, amounts, clock, journal, seating, finishing, annealing
_SOURCE = "".join(map(getsource, _KERNEL))


class Items(numba.types.CPointer):
    """An array as a bare pointer. Whole arrays make each call slow, to run and to compile."""


register_model(Items)(models.PointerModel)


@lower_builtin(operator.getitem, Items, numba.types.Integer)
def _item(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    """A record is given by reference, as it is from an array."""
    pointer, index = arguments
    return context.unpack_value(builder, signature.return_type, builder.gep(pointer, [index]))


@intrinsic
def _items(_: Any, array: Any) -> Any:
    def data(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return context.make_array(array)(context, builder, arguments[0]).data

    return Items(array.dtype)(array), data


def _entry() -> Callable[..., int]:
    # Numba's cache watches only this file, and the values that the function closes over.
    version = int(sha256(_SOURCE.encode()).hexdigest()[:12], 16)

    def solve(*s: Any) -> int:
        jobs, tiers, terms, pools = _items(s[1]), _items(s[2]), _items(s[3]), _items(s[4])
        slots, tables, lists = _items(s[5]), _items(s[6]), _items(s[7])
        annealing.solve(State(s[0][0], jobs, tiers, terms, pools, slots, tables, lists))
        return version

    return solve


def _compile() -> Any:
    for module in _KERNEL:
        for _, function in getmembers(module, isfunction):
            if function.__module__ == module.__name__:
                register_jitable(no_cfunc_wrapper=True, error_model="numpy")(function)
    try:
        dispatcher = numba.njit(nogil=True, cache=True)(_entry())
    except RuntimeError:
        # No folder can be written, so each process compiles it.
        return numba.njit(nogil=True)(_entry())
    # Numba reads no cache from a folder that it cannot write, such as the image's.
    for installed in sorted(Path(__file__).with_name("__pycache__").glob("*.nb[ci]")):
        if not (copy := Path(str(dispatcher.stats.cache_path), installed.name)).exists():
            with contextlib.suppress(OSError):
                shutil.copyfile(installed, copy)
    return dispatcher


solve = _compile()
