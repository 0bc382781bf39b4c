"""Slotwise's topics, their settings, and which partition a list belongs to."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import lru_cache
from typing import NamedTuple

from kafka import KafkaAdminClient
from kafka.errors import KafkaError, TopicAlreadyExistsError
from kafka.partitioner import murmur2

from slotwise.messages.envelope import Topic
from slotwise.runtime.distributed.config import KafkaConfig
from slotwise.runtime.ports import Unavailable
from slotwise.runtime.waiting import wait_for

TIMEOUT_SECONDS = 5.0
_DAY_MS = 86_400_000
_APPEAR_SECONDS = 30
# Brokers hear of a new topic one by one, and any of them may be asked.
_SPREAD_SECONDS = 2


class Layout(NamedTuple):
    """Offsets mean nothing once a topic has been made anew, or its partitions changed."""

    partitions: int
    topic_id: str

    def __str__(self) -> str:
        return f"{self.partitions}/{self.topic_id}"


@lru_cache(maxsize=65_536)
def key_hash(list_id: str) -> int:
    """As the Java client's, so that its default partitioner agrees with ours."""
    return int(murmur2(list_id.encode())) & 0x7FFFFFFF


def partition_of(list_id: str, partitions: int) -> int:
    return key_hash(list_id) % partitions


@contextmanager
def kafka_errors() -> Iterator[None]:
    try:
        yield
    except (KafkaError, OSError) as error:
        raise Unavailable(f"Kafka cannot be used now ({type(error).__name__})") from error


@contextmanager
def administer(config: KafkaConfig) -> Iterator[KafkaAdminClient]:
    with kafka_errors():
        admin = KafkaAdminClient(**config.client_options(TIMEOUT_SECONDS))
        try:
            yield admin
        finally:
            admin.close()


def topic_settings(config: KafkaConfig, topic: Topic, replication: int) -> dict[str, str]:
    settings = {
        "min.insync.replicas": str(min(2, max(1, replication - 1))),
        "unclean.leader.election.enable": "false",
        # The broker unpacks whatever codec a sender chose, so that no batch is unreadable here.
        "compression.type": "uncompressed",
        # A sender's wrong clock must not make its events expire early, or never.
        "message.timestamp.type": "LogAppendTime",
        # Kafka removes only closed segments, so this bounds how long erased data stays.
        "segment.ms": str(_DAY_MS),
    }
    if topic is Topic.SNAPSHOTS:
        return settings | {"cleanup.policy": "compact", "max.compaction.lag.ms": str(_DAY_MS)}
    retention_ms = int(config.retention_days * _DAY_MS)
    return settings | {"cleanup.policy": "delete", "retention.ms": str(retention_ms)}


def read_layouts(admin: KafkaAdminClient, config: KafkaConfig) -> dict[Topic, Layout]:
    """Of the topics that exist."""
    topics = {config.topic(topic): topic for topic in Topic}
    return {
        topics[found["name"]]: Layout(len(found["partitions"]), str(found.get("topic_id") or ""))
        for found in admin.describe_topics(list(topics))
        if not found["error_code"] and found["partitions"]
    }


def _await_layouts(
    admin: KafkaAdminClient, config: KafkaConfig, seconds: float
) -> dict[Topic, Layout]:
    def read_all() -> dict[Topic, Layout] | None:
        return layouts if len(layouts := read_layouts(admin, config)) == len(Topic) else None

    return wait_for(read_all, seconds, every=0.1) or read_layouts(admin, config)


def create_topics(admin: KafkaAdminClient, config: KafkaConfig) -> list[Topic]:
    """Create those that are missing, and name them. Any number of callers may do so at once."""
    existing = read_layouts(admin, config)
    missing = [topic for topic in Topic if topic not in existing]
    if not missing:
        return []
    replication = config.kafka_replication or min(3, len(admin.describe_cluster()["brokers"]))
    wanted = {
        config.topic(topic): {
            "num_partitions": 1 if topic is Topic.DEAD_LETTERS else config.kafka_partitions,
            "replication_factor": replication,
            "configs": topic_settings(config, topic, replication),
        }
        for topic in missing
    }
    for result in admin.create_topics(wanted, raise_errors=False)["topics"]:
        if result["error_code"] not in (0, TopicAlreadyExistsError.errno):
            raise Unavailable(f"Kafka did not create {result['name']}: {result['error_message']}")
    _await_layouts(admin, config, _APPEAR_SECONDS)
    return missing


def require_layouts(admin: KafkaAdminClient, config: KafkaConfig) -> dict[Topic, Layout]:
    layouts = _await_layouts(admin, config, _SPREAD_SECONDS)
    if missing := [config.topic(topic) for topic in Topic if topic not in layouts]:
        raise Unavailable(
            f"Kafka has no topic {', '.join(missing)}, or hides it from this user;"
            " `slotwise topics` creates them"
        )
    return layouts
