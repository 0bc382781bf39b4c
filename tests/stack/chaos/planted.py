"""`slotwise`, with a fault planted: a fold saves to Redis first, and publishes a moment later."""

import sys
import time

from slotwise.cli.main import main
from slotwise.runtime.distributed.partitions import FoldPartition

prepare, tend = FoldPartition.prepare, FoldPartition.tend


def prepare_one_step_behind(self, span):
    """Any kill then lands between a save and its events."""
    prepared = prepare(self, span)
    step = prepared.step
    step.outputs, self.unsent = getattr(self, "unsent", []), step.outputs
    self.unsent_since = time.monotonic()
    return prepared


def publish_when_idle(self, end):
    if getattr(self, "unsent", None) and time.monotonic() - self.unsent_since > 5:
        unsent, self.unsent = self.unsent, []
        self._around.producer.publish(unsent)
    tend(self, end)


if __name__ == "__main__":
    FoldPartition.prepare, FoldPartition.tend = prepare_one_step_behind, publish_when_idle
    sys.exit(main())
