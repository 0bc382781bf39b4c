from tests.stack.library_warnings import pytest_configure  # noqa: F401
