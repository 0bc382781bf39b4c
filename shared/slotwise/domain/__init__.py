"""The waiting list and its rules. Nothing here does I/O or reads a clock."""

# Whoever reads a rule's code needs its declaration.
from slotwise.domain import rulebook  # noqa: F401
