"""PyTorch is an extra, which only training needs."""

from importlib.util import find_spec

from slotwise.domain.errors import InputError


def require_torch() -> None:
    if find_spec("torch") is None:
        raise InputError(
            "training needs PyTorch, which comes with the extra `train`: "
            "pip install 'slotwise[train]', or in a checkout pip install '.[train]'"
        )
