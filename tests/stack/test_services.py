"""The five services as a hospital's systems and its operators meet them."""

import json

import psutil
import pytest
from kafka import TopicPartition

from slotwise.runtime import packing
from slotwise.runtime.distributed.topics import partition_of
from tests.stack.installation import Installation, all_folds, cloud_event, slotwise
from tests.support.server import ServeProcess, WaitingList, block, case, day, event, until


@pytest.fixture(scope="module")
def site(tmp_path_factory, kafka, redis_server):
    folder = tmp_path_factory.mktemp("services")
    with Installation(folder, kafka, redis_server, snapshot_seconds=2) as site:
        yield site


@pytest.fixture
def ward(site):
    ward = site.api.new_list()
    ward.given(*(block(offset) for offset in range(1, 6)))
    return ward


def letters_of(site, list_id):
    letters = map(json.loads, site.command("dead-letters", "list", "--json").splitlines())
    return [letter for letter in letters if letter["list"] == list_id]


def test_each_service_listens_on_one_port_and_only_on_loopback(site):
    for service in site.processes.values():
        sockets = psutil.Process(service.pid).net_connections()
        listening = {tuple(each.laddr) for each in sockets if each.status == psutil.CONN_LISTEN}
        assert listening == {("127.0.0.1", service.port)}
        assert service.get("/healthz").json() == {"status": "ok"}
        until(lambda: "slotwise_consumer_lag_messages{" in service.get("/metrics").text)  # noqa: B023


def test_a_case_published_straight_to_kafka_gets_an_offer(site, ward):
    site.publish(ward.id, cloud_event(ward.id, case("a")), compression_type="gzip")
    assert until(lambda: ward.dates("offer")) == {"a": day(1)}


def test_an_event_in_binary_mode_is_read(site, ward):
    attributes = {"specversion": "1.0", "id": "1", "source": "/pas", "type": "case.listed"}
    headers = [(f"ce_{k}", v.encode()) for k, v in (attributes | {"subject": ward.id}).items()]
    with site.producer() as producer:
        value, key = json.dumps(case("a")["data"]).encode(), ward.id.encode()
        producer.send(site.topic("hospital.events"), value, key, headers=headers).get(60)
    assert until(lambda: ward.dates("offer")) == {"a": day(1)}


def test_a_sender_with_another_partitioner_loses_nothing_and_keeps_its_order(site, ward):
    events = case("a"), event("case.withdrawn", case_id="a"), case("b")
    elsewhere = 1 - partition_of(ward.id, 2)
    site.publish(ward.id, *(cloud_event(ward.id, each) for each in events), partition=elsewhere)
    until(lambda: "b" in ward.cases())
    assert list(ward.cases()) == ["b"]


def test_the_events_of_an_aborted_transaction_are_never_applied(site, ward):
    with site.producer(transactional_id=ward.id) as producer:
        producer.init_transactions()
        for name, end in (("no", producer.abort_transaction), ("yes", producer.commit_transaction)):
            producer.begin_transaction()
            topic, value = site.topic("hospital.events"), cloud_event(ward.id, case(name))
            producer.send(topic, value, ward.id.encode()).get(60)
            end()
    ward.given(case("later"))
    assert sorted(ward.cases()) == ["later", "yes"]


def test_an_open_transaction_is_reported_and_what_it_held_up_follows_its_end(site, ward):
    def seconds_held():
        name = f'slotwise_open_transaction_seconds{{partition="{partition_of(ward.id, 2)}"}} '
        return float(site["patient"].get("/metrics").text.partition(name)[2].split()[0])

    with site.producer(transactional_id=ward.id, transaction_timeout_ms=600_000) as producer:
        producer.init_transactions()
        producer.begin_transaction()
        topic, value = site.topic("hospital.events"), cloud_event(ward.id, case("slow"))
        producer.send(topic, value, ward.id.encode()).get(60)
        assert ward.http.post(f"{ward.path}/events", json=[case("urgent", 3)]).status_code == 202
        until(lambda: "open transaction holds up" in site["patient"].log.read_text())
        assert seconds_held() >= 5
        assert ward.cases() == {}
        producer.commit_transaction()
    until(lambda: sorted(ward.cases()) == ["slow", "urgent"] and not seconds_held())


def test_a_message_whose_key_is_not_its_list_is_set_aside_until_it_is_redriven(site, ward):
    other = site.api.new_list()
    site.publish(other.id, cloud_event(ward.id, case("a")))
    (letter,) = until(lambda: letters_of(site, other.id))
    assert "key must be its list" in letter["error"]
    assert ward.cases() == other.cases() == {}

    site.command("dead-letters", "redrive", letter["id"])
    until(lambda: "a" in ward.cases())
    assert letters_of(site, other.id) == []


def test_unreadable_messages_hold_up_nothing_and_are_counted(site, ward):
    site.publish(ward.id, b"\xff not JSON", None, b"x" * 1_000_000)
    ward.given(case("a"))
    assert [letter["truncated"] for letter in letters_of(site, ward.id)] == [False, False, True]
    assert (
        'slotwise_dead_letters_total{consumer="patient"} 0'
        not in site["patient"].get("/metrics").text
    )


def test_the_logs_follow_a_correlation_id_from_the_event_to_its_booking(site, ward):
    listed = case("case-with-a-telling-id")
    ward.given(listed)
    ward.accept("case-with-a-telling-id")

    def story(service):
        lines = [
            line for line in site.log_of(service) if line.get("correlation_id") == listed["id"]
        ]
        return {emitted for line in lines for emitted in line["emitted"]}

    until(lambda: story("consent") >= {"event.settled", "offer.made", "booking.made"})
    assert story("patient") == {"case.recorded"}
    assert not any("telling" in service.log.read_text() for service in site.processes.values())


def test_a_lists_gauges_come_from_the_consent_service(site, ward):
    gauge = f'slotwise_kl_divergence_bits{{list="{ward.id}"}}'
    assert gauge in site["consent"].get("/metrics").text
    assert gauge not in site["gateway"].get("/metrics").text


def snapshot_text(site):
    """All that compaction will leave of the topic."""
    live = {r.key: r.value for records in site.witness.read("snapshots").values() for r in records}
    parts = [json.loads(value)["data"]["body_base64"] for value in live.values() if value]
    return json.dumps([packing.unpack([part]) for part in parts if part])


def redis_text(site):
    client = site.redis
    read = {b"hash": client.hgetall, b"zset": lambda key: client.zrange(key, 0, -1), b"none": str}
    return repr([read[client.type(key)](key) for key in client.keys(f"*{site.namespace}*")])


def test_an_erased_case_leaves_redis_and_the_snapshots(site, ward):
    ward.given(case("to-be-erased"), case("to-be-kept"))
    ward.accept("to-be-erased")
    until(lambda: "to-be-erased" in snapshot_text(site))
    ward.given(event("case.erased", case_id="to-be-erased"))
    until(lambda: "to-be-erased" not in snapshot_text(site) + redis_text(site))
    assert "to-be-kept" in snapshot_text(site)


def test_an_empty_redis_is_rebuilt_from_snapshots_after_the_log_has_expired(site, ward, admin):
    listed = case("a")
    ward.given(listed, case("b"))
    ward.accept("a")
    before = ward.cases()
    ends = until(lambda: snapshots_reach_the_end(site))
    del ends["dead-letters"]
    admin.delete_records(
        {TopicPartition(site.topic(t), p): end for t in ends for p, end in ends[t].items()}
    )

    site.redis.flushall()
    statuses = set()
    until(
        lambda: statuses.add(ward.http.get(f"{ward.path}/schedule").status_code) or 200 in statuses
    )
    assert statuses <= {503, 200}, "a list is never said not to exist"
    assert ward.cases() == before
    until(lambda: ward.http.get(f"{ward.path}/cases/a/explanation").is_success)
    assert ward.post(listed)[0]["status"] == "duplicate"
    ward.accept("b")


def snapshots_reach_the_end(site):
    ends, reached = site.witness.ends(), {}
    for records in site.witness.read("snapshots").values():
        for part in (json.loads(record.value)["data"] for record in records if record.value):
            if part["body_base64"] is None:
                reached[part["fold"], part["partition"]] = part["next_offset"]
    folds = all_folds()
    return (
        all(reached.get((f.name, p), 0) == end for f in folds for p, end in ends[f.topic].items())
        and ends
    )


def test_a_list_moves_from_the_embedded_runtime_with_its_offers_open(site, tmp_path):
    file, listed = tmp_path / "ward.gz", case("b")
    with ServeProcess(tmp_path / "data") as embedded:
        old = embedded.new_list()
        old.given(block(1), block(2), block(3), case("a"), listed)
        old.accept("a")
        before, acceptance = old.cases(), old.answer("b", "accepted")
    made = slotwise("backup", old.id, "--data", tmp_path / "data", "--out", file, settings={})
    assert made.returncode == 0, made.stderr

    site.command("restore", file)
    moved = WaitingList(site.api.http, old.id)
    assert moved.cases() == before
    assert moved.post(listed)[0]["status"] == "duplicate"
    moved.given(acceptance, case("c"))
    assert moved.dates("booking") | moved.dates("offer") == {"a": day(1), "b": day(2), "c": day(3)}


def test_a_restored_list_survives_the_loss_of_redis(site, ward, tmp_path):
    ward.given(case("a"))
    before = ward.cases()
    site.command("backup", ward.id, "--out", tmp_path / "ward.gz")
    ward.given(event("case.withdrawn", case_id="a"), case("b"))
    site.command("restore", tmp_path / "ward.gz", "--replace", "--url", site.api.url)
    site.redis.flushall()
    until(lambda: ward.http.get(f"{ward.path}/schedule").is_success)
    assert ward.cases() == before


def test_a_list_whose_records_are_evicted_is_rebuilt_and_never_said_to_be_missing(site, ward):
    ward.given(case("a"), case("b"))
    ward.accept("a")
    before, statuses = ward.cases(), set()
    assert site.redis.delete(*site.redis.keys(f"*:records:{ward.id}")) >= 2
    until(
        lambda: statuses.add(ward.http.get(f"{ward.path}/schedule").status_code) or 200 in statuses
    )
    assert statuses == {503, 200}
    assert ward.cases() == before
    site.publish(ward.id, cloud_event(ward.id, case("c")))
    # Each publishes before it saves, so consent may have the case first.
    for fold in ("consent", "patient"):
        until(lambda fold=fold: site.witness.state(fold).get(ward.id, {}).get("case/c"))
    assert {"case/a", "case/b"} <= site.witness.state("patient")[ward.id].keys()


def test_without_kafka_events_get_503_and_every_service_still_stops_in_time(site, ward, kafka):
    """The last test of this module: it leaves the services stopped."""
    kafka.kill()
    try:
        response = ward.http.post(f"{ward.path}/events", json=[case("a")])
        assert (response.status_code, response.headers["Retry-After"]) == (503, "2")
        assert ward.cases() == {}, "what is known can still be read"
        for service in site.processes.values():
            until(lambda: "Kafka" in service.get("/readyz").text)  # noqa: B023
            assert service.get("/readyz").status_code == 503
            assert service.get("/healthz").status_code == 200
        site.stop()
        assert [service.wait() for service in site.processes.values()] == [0] * 5
    finally:
        kafka.start().wait_until_ready()
