"""Fills numba's cache on disk, so that no plan has to wait for the compiler."""

from slotwise.planning.lookahead.search.runner import warm

if __name__ == "__main__":
    warm()
