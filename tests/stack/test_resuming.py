"""Where a worker resumes, and when it refuses to, after operators' and brokers' mistakes."""

import json

import pytest
from kafka import TopicPartition
from kafka.structs import OffsetAndMetadata

from tests.stack.installation import Installation, cloud_event
from tests.support.server import START, case, event, until


@pytest.fixture
def site(tmp_path, kafka, redis_server):
    """The patient service has folded two events, and is stopped with a third waiting."""
    site = Installation(tmp_path, kafka, redis_server, ["patient"], kafka_partitions=1)
    with site:
        send(site, event("list.configured") | {"time": START}, case("a"))
        until(lambda: forwarded(site) == ["a"])
    send(site, case("b"))
    yield site
    site.stop()


def send(site, *events):
    site.publish("ward", *(cloud_event("ward", each) for each in events))


def forwarded(site):
    data = [json.loads(record.value)["data"] for record in site.witness.read("schedule.inputs")[0]]
    return [each["case"]["case_id"] for each in data if "case" in each]


def until_it_says(service, cause):
    until(lambda: cause in service.log.read_text(), 180)
    until(lambda: cause in service.get("/readyz").text)


def test_resetting_the_groups_offset_to_the_end_skips_nothing(site, admin):
    end = {TopicPartition(site.topic("hospital.events"), 0): OffsetAndMetadata(3, "", -1)}
    group = f"{site.namespace}.slotwise-patient"
    admin.alter_group_offsets(group, end)
    assert [each.offset for each in admin.list_group_offsets(group)[group].values()] == [3]
    site["patient"].start()
    until(lambda: forwarded(site) == ["a", "b"], 180)


def test_a_rebuild_publishes_nothing_again(site):
    site.redis.flushall()
    site["patient"].start()
    until(lambda: "b" in forwarded(site), 180)
    assert forwarded(site) == ["a", "b"]


def test_a_full_redis_holds_the_worker_up_without_flooding_the_log(site):
    client, service = site.redis, site["patient"]
    service.start().wait_until_ready()
    until(lambda: site.witness.positions("patient") == {0: 3})
    client.config_set("maxmemory", 1)
    try:
        send(site, case("c"))
        until(lambda: client.info("errorstats").get("errorstat_OOM", {}).get("count", 0) >= 3)
        until_it_says(service, "OutOfMemoryError")
    finally:
        client.config_set("maxmemory", 0)
    until(lambda: site.witness.positions("patient") == {0: 4})
    assert forwarded(site) == ["a", "b", "c"]


def test_events_that_expired_unread_are_passed_over_only_on_request(site, admin):
    admin.delete_records({TopicPartition(site.topic("hospital.events"), 0): 3})
    send(site, case("c"))
    until_it_says(site["patient"].start(), "offsets 2 to 2 expired")
    assert forwarded(site) == ["a"]

    site["patient"].stop()
    site["patient"].settings["SLOTWISE_ACCEPT_LOG_GAP"] = "true"
    site["patient"].start()
    until(lambda: forwarded(site) == ["a", "c"], 180)


def test_a_repartitioned_topic_is_not_folded(site, admin):
    admin.create_partitions({site.topic("hospital.events"): 2})
    until_it_says(site["patient"].start(), "repartitioned")
    assert forwarded(site) == ["a"]


def test_a_service_that_starts_on_an_evicting_redis_is_not_ready(site):
    site.redis.config_set("maxmemory-policy", "allkeys-lru")
    try:
        until_it_says(site["patient"].start(), "allkeys-lru")
    finally:
        site.redis.config_set("maxmemory-policy", "noeviction")
    site["patient"].wait_until_ready()
