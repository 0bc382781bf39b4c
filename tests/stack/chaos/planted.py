"""`slotwise`, with a fault planted: a fold saves to Redis first, and publishes a moment later."""

import sys
import time

from slotwise.cli.main import main
from slotwise.runtime.distributed.partitions import FoldPartition

collect, tend = FoldPartition.collect, FoldPartition.tend


def collect_one_step_behind(self):
    """Any kill then lands between a save and its events."""
    if done := collect(self):
        unsent, self.unsent = getattr(self, "unsent", []), []
        for _, step in done:
            self.unsent += step.outputs
            step.outputs, unsent = unsent, []
        self.unsent_since = time.monotonic()
    return done


def publish_when_idle(self, end):
    if getattr(self, "unsent", None) and time.monotonic() - self.unsent_since > 5:
        unsent, self.unsent = self.unsent, []
        self._around.producer.publish(unsent)
    tend(self, end)


if __name__ == "__main__":
    FoldPartition.collect, FoldPartition.tend = collect_one_step_behind, publish_when_idle
    sys.exit(main())
