"""Redis loses some of its keys and keeps the rest."""

import re
from pathlib import Path

import pytest
import redis

from slotwise.runtime.distributed.config import StackConfig
from slotwise.runtime.distributed.store import MovedOn, PartitionStore, RedisStore
from slotwise.runtime.distributed.topics import Layout
from slotwise.runtime.folding import Save
from slotwise.runtime.ports import Checkpoint, Delta, Unavailable

KEY = "slotwise:v1:evicted:{fold}"
RECORDS = {"case/a": b"1", "case/b": b"2"}
LOSSES = {
    "the records": ("DEL", f"{KEY}:records:ward"),
    "one record": ("HDEL", f"{KEY}:records:ward", "case/a"),
    "the changes": ("DEL", f"{KEY}:changes:ward"),
    "the checkpoints": ("DEL", f"{KEY}:lists"),
    "one checkpoint": ("HDEL", f"{KEY}:lists", "ward"),
    "the positions": ("DEL", KEY),
}
USES = {
    "read": lambda store, _: store.read("fold", "ward", Checkpoint(0, 0)),
    "get": lambda store, _: store.get("fold", "ward", ["case/a"]),
    "save": lambda _, own: own.save([Save("ward", Checkpoint(0, 2), {"case/c": b"3"})], 3),
    "snapshot": lambda _, own: list(own.read_in_turn()),
}


@pytest.fixture
def client(redis_server):
    with redis.Redis.from_url(redis_server.url) as client:
        yield client
        client.delete(*client.keys(f"{KEY}*"))
        client.acl_deluser("slotwise")


@pytest.fixture
def store(redis_server, client):
    """It has only the rights that the manual lists."""
    manual = (Path(__file__).parents[2] / "docs/distributed.md").read_text()
    client.execute_command(*re.search("^ACL SETUSER .*", manual, re.MULTILINE)[0].split())
    client.script_flush()
    url = redis_server.url.replace("//", "//slotwise:PASSWORD@")
    store = RedisStore(StackConfig(kafka_bootstrap="unused:1", redis_url=url, namespace="evicted"))
    yield store
    store.close()


def rebuild(own, records):
    own.adopt(own.status())
    own.rebuild([("ward", Delta(Checkpoint(0, 0), records, whole=True))], 1)
    own.mark_current(own.status().server_run)


@pytest.mark.parametrize("use", USES)
@pytest.mark.parametrize("loss", LOSSES)
def test_an_incomplete_list_is_never_read_written_or_copied(store, client, loss, use):
    own = PartitionStore(store, "fold", Layout(1, "topic"), 0)
    rebuild(own, RECORDS)
    own.save([Save("ward", Checkpoint(0, 1), {"case/b": b"changed"})], 2)
    assert store.read("fold", "ward", Checkpoint(0, 0)).records == {"case/b": b"changed"}

    assert client.execute_command(*LOSSES[loss]) == 1
    with pytest.raises(MovedOn if use in ("save", "snapshot") else Unavailable):
        USES[use](store, own)
    assert own.status().position is None, "its worker will rebuild it"

    rebuild(own, {"case/a": b"1"})
    assert store.read("fold", "ward").records == {"case/a": b"1"}
