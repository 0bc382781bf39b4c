"""The benchmark runs and cleans up. Its figures are not judged here."""

import json

import redis
from kafka import KafkaConsumer

from deploy.local.stack import settings_for
from tests.stack.installation import slotwise


def test_the_benchmark_measures_and_leaves_nothing_behind(kafka, redis_server):
    settings = settings_for(kafka, redis_server)
    result = slotwise("bench", "--scale", 0.02, "--json", settings=settings)
    assert result.stdout, result.stderr
    judged = [each for each in json.loads(result.stdout) if each["at_least"] or each["at_most"]]
    assert [each["value"] is not None for each in judged] == [True] * 4
    assert redis.Redis.from_url(redis_server.url).keys("*bench*") == []
    with KafkaConsumer(bootstrap_servers=kafka.bootstrap) as consumer:
        assert not [topic for topic in consumer.topics() if topic.startswith("bench")]
