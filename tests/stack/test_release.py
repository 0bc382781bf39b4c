"""What a release left in Kafka and Redis opens under today's services."""

import json
from functools import partial

import pytest
from kafka import TopicPartition
from kafka.errors import KafkaError
from kafka.structs import OffsetAndMetadata

from slotwise.runtime.distributed.config import KafkaConfig
from slotwise.runtime.distributed.topics import create_topics, read_layouts
from tests.release.carrying_on import Upgraded, settings_of
from tests.release.stored import FIXTURES, RELEASES, read_json
from tests.stack.installation import Installation
from tests.support.integrations import webhook_receiver
from tests.support.server import day, until


def commits(admin, group, offsets):
    """False while a new broker is still setting up its coordinator of groups."""
    try:
        return not any(error.errno for error in admin.alter_group_offsets(group, offsets).values())
    except KafkaError as error:
        if not error.retriable:
            raise
        return False


def put_back(release, stack, admin, replacements, *, with_redis):
    """At the same offsets, but in this test's namespace, whose topics have ids of their own."""
    stored = read_json(release, "stack")
    old, new = stored["namespace"], stack.namespace
    config = KafkaConfig(kafka_bootstrap=stack.kafka.bootstrap, namespace=new, kafka_partitions=2)
    create_topics(admin, config)
    for topic, layout in read_layouts(admin, config).items():
        if found := stored["topics"].get(f"{old}.{topic}"):
            replacements = replacements | {found["id"]: layout.topic_id}
    text = json.dumps(stored)
    for pair in (*replacements.items(), (f'"{old}.', f'"{new}.'), (f":{old}:", f":{new}:")):
        text = text.replace(*pair)
    stored = json.loads(text)

    with stack.producer() as producer:
        sent = [
            (offset, producer.send(name, value and value.encode(), key.encode(), partition=number))
            for name, topic in stored["topics"].items()
            for number, messages in enumerate(topic["partitions"])
            for offset, (key, value) in enumerate(messages)
        ]
        assert all(result.get(60).offset == offset for offset, result in sent)
    for group, rows in stored["groups"].items():
        offsets = {TopicPartition(t, n): OffsetAndMetadata(at, note, -1) for t, n, at, note in rows}
        until(partial(commits, admin, group, offsets))
    for key, value in stored["redis"].items() if with_redis else ():
        if "hash" in value:
            stack.redis.hset(key, mapping=value["hash"])
        else:
            stack.redis.zadd(key, value["zset"])


@pytest.mark.parametrize("with_redis", [True, False], ids=["as left", "with Redis lost"])
@pytest.mark.parametrize("release", RELEASES)
def test_a_released_stack_opens_whole_and_carries_on(
    release, with_redis, tmp_path, kafka, redis_server, admin
):
    kept = read_json(release, "stack-answers")
    own = {k.removeprefix("SLOTWISE_").lower(): v for k, v in settings_of(release, kept).items()}
    stack = Installation(tmp_path, kafka, redis_server, **own)
    with webhook_receiver() as receiver:
        put_back(release, stack, admin, {kept["receiver"]: receiver.url}, with_redis=with_redis)
        with stack:
            upgraded = Upgraded(release, stack.api, kept, receiver)
            upgraded.what_was_acknowledged_but_unread_is_applied()
            upgraded.is_whole_and_carries_on()

            backup = (FIXTURES / release / "backups/swap.slotwise.gz").read_bytes()
            restored = upgraded.list("restored")
            assert stack.api.http.put(f"{restored.path}/backup", content=backup).status_code == 204
            restored.accept("worse")
            assert restored.dates("booking") == {"worse": day(2), "gives-way": day(9)}
    rebuilt = "from a snapshot" in stack["consent"].log.read_text()
    assert rebuilt is not with_redis
    assert stack.witness.ends()["dead-letters"] == {0: 0}
