"""Lists that share a partition do not wait for each other, and a crash meanwhile loses nothing."""

import json
import signal
import sys
from contextlib import closing
from pathlib import Path

import pytest

from slotwise.runtime.distributed.config import StackConfig
from slotwise.runtime.distributed.store import MovedOn, PartitionStore, RedisStore
from slotwise.runtime.distributed.topics import Layout
from slotwise.runtime.folding import Save
from slotwise.runtime.ports import Checkpoint
from tests.stack.installation import Installation, cloud_event
from tests.support.server import START, block, case, event, until

STALLED = ("policy", "consent")


def test_a_list_gets_its_offers_while_others_in_its_partition_are_stuck(
    tmp_path, kafka, redis_server
):
    def send(list_id, *events):
        site.publish(list_id, *(cloud_event(list_id, each) for each in events))

    def open_list(name):
        opening = event("list.configured", planner="fifo") | {"time": START}
        send(name, opening, block(1, cases=5), case(name))

    def offers():
        """A repeat has the id of its original, and readers drop it."""
        told = [json.loads(record.value) for record in site.witness.read("schedule.events")[0]]
        made = {each["id"]: each["data"] for each in told if each["type"] == "offer.made"}
        return sorted(each["entry"]["case"]["case_id"] for each in made.values())

    site = Installation(tmp_path, kafka, redis_server, ["patient", *STALLED], kafka_partitions=1)
    for name in STALLED:
        site[name].launcher = [sys.executable, Path(__file__).with_name("stalling.py"), tmp_path]
    stalls = [tmp_path / "planning-a", tmp_path / "folding-b"]
    for stall in stalls:
        stall.touch()
    with site:
        for stall in stalls:
            open_list(stall.name[-1])
            until(stall.with_suffix(".reached").exists)
        open_list("c")
        until(lambda: offers() == ["c"])

        for name in STALLED:
            site[name].signal(signal.SIGKILL)
            site[name].wait()
        for stall in stalls:
            stall.unlink()
        for name in STALLED:
            site[name].start()
        send("c", case("d"))
        until(lambda: offers() == ["a", "b", "c", "d"], 180)
        assert site.witness.read("dead-letters")[0] == []


def test_a_stale_worker_cannot_save_although_a_slow_list_has_kept_the_position_still(redis_server):
    config = StackConfig(kafka_bootstrap="127.0.0.1:1", redis_url=redis_server.url, namespace="two")
    with closing(RedisStore(config)) as store:
        worker, stale = (PartitionStore(store, "consent", Layout(1, "topic"), 0) for _ in range(2))
        worker.rebuild([], 0)
        stale.adopt(stale.status())
        worker.save([Save("quick", Checkpoint(0, 9), {"date": b"Friday"})], 0)
        with pytest.raises(MovedOn):
            stale.save([Save("quick", Checkpoint(0, 5), {"date": b"Monday"})], 0)
        assert worker.read("consent", "quick").records == {"date": b"Friday"}
