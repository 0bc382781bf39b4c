"""The waiting list and its rules. Nothing here does I/O or reads a clock."""
