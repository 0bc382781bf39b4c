"""A short run of `make failover`, and what a reader gets from Redis around a failover."""

from contextlib import closing

import pytest

from slotwise.messages.envelope import Topic
from slotwise.runtime.distributed import topics
from slotwise.runtime.distributed.config import KafkaConfig, StackConfig
from slotwise.runtime.distributed.store import PartitionStore, RedisStore
from slotwise.runtime.folding import Save
from slotwise.runtime.ports import Checkpoint, Unavailable
from tests.stack.chaos import checker
from tests.stack.chaos.failover import SHORT, Failover
from tests.stack.replicated import KafkaCluster, redis_pair


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    with KafkaCluster(tmp_path_factory.mktemp("cluster")) as cluster:
        yield cluster


@pytest.fixture
def pair(tmp_path):
    with redis_pair(tmp_path) as pair:
        yield pair


@pytest.fixture
def store(pair):
    """The replica has missed the last write."""
    config = StackConfig(kafka_bootstrap="127.0.0.1:1", redis_url=pair.url)
    with closing(RedisStore(config)) as store:
        worker = PartitionStore(store, "consent", topics.Layout(1, "topic"), 0)
        worker.rebuild([], 0)
        worker.mark_current(worker.status().server_run)
        worker.save([Save("ward", Checkpoint(0, 0), {"date": b"Monday"})], 1)
        pair.cut_off_the_replica()
        worker.save([Save("ward", Checkpoint(0, 1), {"date": b"Friday"})], 2)
        assert store.get("consent", "ward", ["date"]) == [b"Friday"]
        yield store


def test_a_demoted_primary_is_not_read_and_its_address_is_looked_up_again(pair, store):
    pair.move_the_address()
    pair.replicate()
    with pytest.raises(Unavailable, match="it is a replica"):
        store.get("consent", "ward", ["date"])
    store.ping()


def test_a_primary_that_is_promoted_again_does_not_answer_from_older_state(pair, store):
    pair.move_the_address()
    pair.replicate()
    pair.cut_off_the_replica()
    pair.move_the_address()
    with pytest.raises(Unavailable, match="bring it up to date"):
        store.get("consent", "ward", ["date"])


def test_topics_on_three_brokers_have_three_copies_and_are_found_at_once(cluster):
    for number in range(5):
        config = KafkaConfig(
            kafka_bootstrap=cluster.bootstrap, namespace=f"new-{number}", kafka_partitions=1
        )
        with topics.administer(config) as admin:
            topics.create_topics(admin, config)
            assert topics.require_layouts(admin, config).keys() == set(Topic)
    with topics.administer(config) as admin:
        found = admin.describe_topics([f"new-0.{topic}" for topic in Topic])
    assert {len(p["replica_nodes"]) for topic in found for p in topic["partitions"]} == {3}


def test_no_promise_is_broken_while_a_broker_and_redis_fail_over(tmp_path, cluster, pair):
    chaos = Failover(tmp_path, cluster, pair, kafka_session_seconds=4)
    outcome = chaos.run(SHORT, events=600, lists=6, rate=50)
    found = checker.check(outcome.evidence)
    assert (found.examples, outcome.mishaps) == ({}, [])
    assert found.told["booking.made"]
