"""Topics that others have created, and what others write to them."""

import subprocess
import sys

import pytest

from deploy.local.stack import environment_with
from tests.stack.installation import Installation, cloud_event, slotwise
from tests.support.server import START, case, event, until

FAULTS = {
    "a codec is missing": "import sys; sys.modules['cramjam'] = None",
    "the background task fails": "from aiokafka.consumer.fetcher import Fetcher;"
    " Fetcher._get_actions_per_node = None",
}


@pytest.fixture
def site(tmp_path, kafka, redis_server, admin):
    """Its inbound topic has the broker's defaults, as if a sender had caused it to be made."""
    site = Installation(tmp_path, kafka, redis_server, ["patient"], kafka_partitions=1)
    create(admin, site.topic("hospital.events"))
    yield site
    site.stop()


def create(admin, name, **settings):
    configs = {key.replace("_", "."): value for key, value in settings.items()}
    admin.create_topics({name: {"num_partitions": 1, "replication_factor": 1, "configs": configs}})


def compressible(event):
    """A producer sends a batch as it is unless compressing makes it smaller."""
    return cloud_event("ward", event | {"padding": "x" * 1000})


@pytest.mark.parametrize("fault", FAULTS)
def test_a_service_whose_fetcher_dies_exits(site, fault):
    site.publish("ward", compressible(case("a")), compression_type="lz4")
    program = f"{FAULTS[fault]}; from slotwise.cli.main import main; main()"
    command = [sys.executable, "-c", program, "run", "patient", "--port", "0"]
    ended = subprocess.run(
        command, env=environment_with(site.settings), capture_output=True, text=True, timeout=180
    )
    assert ended.returncode == 1
    assert "so the process ends" in ended.stderr


def test_a_topic_that_would_lose_events_is_named_and_not_used(site, admin):
    create(admin, site.topic("schedule.inputs"), cleanup_policy="compact")
    cause = "schedule.inputs has cleanup.policy=compact, and needs delete"
    service = site["patient"].start()
    until(lambda: cause in service.log.read_text(), 180)
    until(lambda: cause in service.get("/readyz").text)

    checked = slotwise("topics", settings=site.settings)
    assert checked.returncode == 2
    assert cause in checked.stderr
    assert "hospital.events has message.timestamp.type=CreateTime" in checked.stderr
    assert "schedule.events" not in checked.stderr, "what Slotwise made itself is right"


def test_every_codec_is_read_whether_live_or_from_the_log(site):
    codecs = ["gzip", "snappy", "lz4", "zstd"]
    site.publish("ward", cloud_event("ward", event("list.configured") | {"time": START}))
    for codec in codecs:
        site.publish("ward", compressible(case(codec)), compression_type=codec)
    service = site["patient"].start()
    until(lambda: site.witness.positions("patient") == {0: 5}, 180)
    assert {f"case/{codec}" for codec in codecs} <= site.witness.state("patient")["ward"].keys()

    # Faust is past them now, so a rebuild reads them with the other client.
    site.redis.flushall()
    until(lambda: site.witness.positions("patient") == {0: 5}, 180)
    assert {f"case/{codec}" for codec in codecs} <= site.witness.state("patient")["ward"].keys()
    assert service.is_running()
