"""What Kafka and Redis hold, read with their own clients and none of Slotwise's code."""

from typing import NamedTuple

from kafka import KafkaConsumer, TopicPartition

TOPICS = ("hospital.events", "schedule.inputs", "schedule.events", "explanations", "dead-letters")


class Record(NamedTuple):
    offset: int
    key: str
    value: bytes


class Witness:
    def __init__(self, bootstrap, redis, namespace):
        self._bootstrap, self._redis, self._namespace = bootstrap, redis, namespace

    def _consumer(self):
        return KafkaConsumer(
            bootstrap_servers=self._bootstrap,
            isolation_level="read_committed",
            fetch_max_wait_ms=10,
            check_crcs=False,
        )

    def _partitions(self, consumer, topic):
        name = f"{self._namespace}.{topic}"
        return [TopicPartition(name, n) for n in sorted(consumer.partitions_for_topic(name))]

    def ends(self):
        with self._consumer() as consumer:
            return {
                topic: {
                    where.partition: end
                    for where, end in consumer.end_offsets(
                        self._partitions(consumer, topic)
                    ).items()
                }
                for topic in TOPICS
            }

    def streams(self, topic, last=None):
        """By partition, all its records or the `last` few. They are fetched as they are used."""
        with self._consumer() as consumer:
            partitions = self._partitions(consumer, topic)
            starts, ends = consumer.beginning_offsets(partitions), consumer.end_offsets(partitions)
        return {
            p.partition: self._stream(p, max(starts[p], ends[p] - last if last else 0), ends[p])
            for p in partitions
        }

    def _stream(self, where, start, end):
        if start < end:
            with self._consumer() as consumer:
                consumer.assign([where])
                consumer.seek(where, start)
                while consumer.position(where) < end:
                    for r in consumer.poll(1000, 5000).get(where, []):
                        yield Record(r.offset, (r.key or b"").decode(), r.value)

    def read(self, topic, last=None):
        return {number: list(records) for number, records in self.streams(topic, last).items()}

    def _key(self, fold):
        return f"slotwise:v1:{self._namespace}:{{{fold}}}"

    def positions(self, fold):
        fields = self._redis.hgetall(self._key(fold))
        return {int(k[5:]): int(v) for k, v in fields.items() if k.startswith(b"next:")}

    def checkpoints(self, fold):
        lists = self._redis.hgetall(f"{self._key(fold)}:lists")
        return {name.decode(): int(value.split()[1]) for name, value in lists.items()}

    def records(self, fold, list_id):
        stored = self._redis.hgetall(f"{self._key(fold)}:records:{list_id}")
        return {key.decode(): value for key, value in stored.items()}

    def state(self, fold):
        return {name: self.records(fold, name) for name in self.checkpoints(fold)}
