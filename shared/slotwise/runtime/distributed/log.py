"""Publishing to Kafka and reading it back, outside any consumer group, with kafka-python."""

import threading
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from kafka import KafkaConsumer, KafkaProducer, TopicPartition
from kafka.errors import KafkaError

from slotwise.messages.envelope import Topic, structured
from slotwise.runtime.distributed.config import KafkaConfig
from slotwise.runtime.distributed.ports import Span
from slotwise.runtime.distributed.topics import TIMEOUT_SECONDS, kafka_errors
from slotwise.runtime.folding import Incoming
from slotwise.runtime.ports import Outgoing, Unavailable

BATCH_BYTES = 256_000
_DELIVERY_SECONDS = 8
_REFUSE_SECONDS = 1
_READ_BATCH = 1000
# Longer than any key of ours. A key is hashed and cached, so a huge one must not get that far.
_KEY_BYTES = 256


def incoming(record: Any) -> Incoming:
    """From the record of either client."""
    key, value = (record.key or b"")[:_KEY_BYTES].decode(errors="replace"), record.value or b""
    if record.headers:
        value = structured(record.headers, value)
    return Incoming(record.offset, key, value)


def _discard(producer: Any) -> None:
    try:
        producer.close(timeout=0)
    except KafkaError:
        # With anything unsent, `close` fails before it has stopped the thread that would send it.
        producer._sender.force_close()


class KafkaLog:
    """The `Log` of a gateway. It connects when first used, and afresh after a failure."""

    def __init__(self, config: KafkaConfig) -> None:
        self._config = config
        self._producer: Any = None
        self._lock = threading.Lock()
        self._failed_at = -float("inf")

    def publish(self, messages: Sequence[Outgoing]) -> None:
        if not messages:
            return
        # Under the lock, one caller's batch is not interleaved with another's.
        with self._lock, self._sending(self._connected()) as producer:
            futures = [
                producer.send(self._config.topic(topic), value, key.encode())
                for topic, key, value, _ in messages
            ]
        with self._sending(producer):
            for future in futures:
                future.get(_DELIVERY_SECONDS + 1)

    def close(self) -> None:
        if producer := self._producer:
            _discard(producer)

    def _connected(self) -> Any:
        if self._producer is None:
            # Callers queue at the lock, and should not each wait out the same outage in turn.
            if time.monotonic() - self._failed_at < _REFUSE_SECONDS:
                raise Unavailable("Kafka cannot be used now")
            with self._sending(None):
                self._producer = KafkaProducer(
                    **self._config.client_options(TIMEOUT_SECONDS),
                    enable_idempotence=True,
                    delivery_timeout_ms=_DELIVERY_SECONDS * 1000,
                    max_block_ms=int(TIMEOUT_SECONDS * 1000),
                    batch_size=BATCH_BYTES,
                    allow_auto_create_topics=False,
                    metrics_enabled=False,
                )
        return self._producer

    @contextmanager
    def _sending(self, producer: Any) -> Iterator[Any]:
        try:
            # Another caller's failure may have closed this producer, which raises a KafkaError too.
            with kafka_errors():
                yield producer
        except Unavailable:
            self._failed_at = time.monotonic()
            # What it still holds was refused, and should not turn up in the log much later.
            if producer and producer is self._producer:
                self._producer = None
                _discard(producer)
            raise


class LogReader:
    """The `History`, for one thread. It sees only what transactions have committed."""

    def __init__(self, config: KafkaConfig) -> None:
        self._config = config
        self._consumer: Any = None

    def close(self) -> None:
        if consumer := self._consumer:
            self._consumer = None
            consumer.close(autocommit=False, timeout_ms=1000)

    @contextmanager
    def _connection(self) -> Iterator[Any]:
        try:
            with kafka_errors():
                self._consumer = self._consumer or KafkaConsumer(
                    **self._config.client_options(TIMEOUT_SECONDS),
                    enable_auto_commit=False,
                    auto_offset_reset="none",
                    isolation_level="read_committed",
                    allow_auto_create_topics=False,
                    fetch_max_wait_ms=10,
                    metrics_enabled=False,
                )
                yield self._consumer
        except Unavailable:
            self.close()
            raise

    def _locate(self, topic: Topic, partition: int) -> TopicPartition:
        return TopicPartition(self._config.topic(topic), partition)

    def start(self, topic: Topic, partition: int) -> int:
        where = self._locate(topic, partition)
        with self._connection() as consumer:
            return int(consumer.beginning_offsets([where])[where])

    def ends(self, topic: Topic, partitions: Iterable[int]) -> dict[int, int]:
        with self._connection() as consumer:
            ends = consumer.end_offsets([self._locate(topic, each) for each in partitions])
        return {where.partition: end for where, end in ends.items()}

    def read(self, topic: Topic, partition: int, start: int, end: int) -> Span:
        where = self._locate(topic, partition)
        with self._connection() as consumer:
            if consumer.assignment() != {where}:
                consumer.assign([where])
                consumer.seek(where, start)
            elif consumer.position(where, 1000) != start:
                consumer.seek(where, start)
            deadline = time.monotonic() + 2 * TIMEOUT_SECONDS
            while time.monotonic() < deadline:
                records = consumer.poll(50, _READ_BATCH).get(where, [])
                # A transaction's marker moves the position, and gives no record.
                reached = records[-1].offset + 1 if records else consumer.position(where, 1000)
                if reached and reached > start:
                    wanted = [incoming(r) for r in records if r.offset < end]
                    return Span(wanted, min(reached, end))
            raise Unavailable(f"Kafka does not deliver {where.topic}, partition {partition}")

    def scan(self, topic: Topic, partition: int) -> Iterator[Incoming]:
        position, end = self.start(topic, partition), self.ends(topic, [partition])[partition]
        while position < end:
            messages, position = self.read(topic, partition, position, end)
            yield from messages
