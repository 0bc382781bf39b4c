"""PyTorch is an extra, which only training needs."""

from importlib.util import find_spec

from slotwise.domain.errors import InputError


def require_torch() -> None:
    if find_spec("torch") is None:
        raise InputError(
            "training needs PyTorch, from the extra slotwise[train]: "
            "in a checkout, pip install '.[train]'"
        )
