"""Sets Python up for a process that holds large lists and passes messages between threads."""

import gc
import sys


def tune() -> None:
    """Call it once everything is imported."""
    # What is loaded by now lasts, and need not be searched for cycles again and again.
    gc.freeze()
    # What survives is nearly all records, so it goes soon to the oldest generation. Collecting
    # that stops every list for as long as it takes to visit them all, and is seldom needed.
    gc.set_threshold(30_000, 0, 100)
    # A message passes between several threads, and by default could wait 5 ms at each.
    sys.setswitchinterval(0.001)
