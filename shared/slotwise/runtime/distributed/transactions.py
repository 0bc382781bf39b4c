"""Notices a sender's open transaction. Nothing behind it is read, and no lag shows that."""

import logging
import threading
import time
from contextlib import suppress

from kafka import KafkaAdminClient, TopicPartition
from kafka.admin import OffsetSpec
from prometheus_client import Gauge

from slotwise.messages.envelope import Topic
from slotwise.runtime.distributed.config import KafkaConfig
from slotwise.runtime.distributed.topics import administer
from slotwise.runtime.ports import Unavailable

logger = logging.getLogger(__name__)

OPEN_SECONDS = Gauge(
    "slotwise_open_transaction_seconds",
    "How long a sender's open transaction has held up this partition of the inbound topic.",
    ["partition"],
)

_LOOK_SECONDS = 2
_WARN_SECONDS = 5


class TransactionWatch:
    def __init__(self, config: KafkaConfig, partitions: int) -> None:
        self._config = config
        topic = config.topic(Topic.HOSPITAL)
        self._ends = {TopicPartition(topic, n): OffsetSpec.LATEST for n in range(partitions)}
        # By partition and offset, when readers were first seen to be held there.
        self._since: dict[tuple[int, int], float] = {}
        self._warned: set[tuple[int, int]] = set()

    def run(self, stopping: threading.Event) -> None:
        while not stopping.is_set():
            # The readiness probe tells of an outage.
            with suppress(Unavailable), administer(self._config) as admin:
                self._look(admin)
                while not stopping.wait(_LOOK_SECONDS):
                    self._look(admin)
            stopping.wait(_LOOK_SECONDS)

    def _look(self, admin: KafkaAdminClient) -> None:
        # In this order, a message that comes in between is not taken for one that is held.
        written = admin.list_partition_offsets(self._ends, "read_uncommitted")
        readable = admin.list_partition_offsets(self._ends, "read_committed")
        now, held = time.monotonic(), {}
        for where, end in readable.items():
            at = where.partition, end.offset
            if end.offset < written[where].offset:
                held[at] = self._since.get(at, now)
            OPEN_SECONDS.labels(where.partition).set(seconds := now - held.get(at, now))
            if seconds >= _WARN_SECONDS and at not in self._warned:
                self._warned.add(at)
                logger.warning(
                    "a sender's open transaction holds up %s, partition %d, from offset %d;"
                    " the API's events for its lists wait too",
                    where.topic,
                    *at,
                )
        self._since = held
        self._warned &= held.keys()
