"""Have a release write its fixtures: `python -m tests.release.record CHECKOUT`.

CHECKOUT is that release, after `make lint` has installed it.
Nothing of the present code writes any data.
"""

import argparse
import json
import subprocess
import tarfile
import tempfile
import time
from contextlib import closing
from pathlib import Path

import redis
from kafka import KafkaAdminClient, KafkaConsumer, KafkaProducer, TopicPartition

from deploy.local.stack import Services, servers, settings_for
from tests.release.stored import FIXTURES, write_json
from tests.release.story import Story
from tests.support.integrations import webhook_receiver
from tests.support.server import ADMIN_TOKEN, START, ServeProcess, Server, block, case, until

NAMESPACE = "release"
SECRET_KEY = "a-key-for-fixtures-only"
# Acknowledged, and not yet read by any service, when the process is killed.
_APPEND_AND_DIE = """
import os, pathlib, sys
from slotwise.messages.envelope import Topic
from slotwise.runtime.ports import Outgoing
from slotwise.runtime.sqlite import SqliteStore
store = SqliteStore(pathlib.Path(sys.argv[1]))
store.publish([Outgoing(Topic.HOSPITAL, "unread", raw.encode()) for raw in sys.argv[2:]])
os._exit(0)
"""


def _cloud_events(list_id, source, *events):
    envelope = {"specversion": "1.0", "source": source, "subject": list_id, "time": START}
    return [json.dumps(envelope | each) for each in events]


def _unread():
    created = {"id": "new", "type": "list.configured", "data": {"planner": "fifo"}}
    return _cloud_events("unread", "/pas", created, block(3), case("a"))


def record_weights(venv, out):
    with tempfile.TemporaryDirectory() as work:
        with ServeProcess(Path(work) / "data", command=[venv / "bin/slotwise"]) as server:
            ward = server.new_list(approval="manual")
            ward.given(*map(block, range(1, 13)), *(case(f"c{n}") for n in range(4)))
            edits = {f"c{n}": f"b{n + 8}" for n in range(4)}
            data = {"draft_id": ward.get("/draft")["draft_id"], "edits": edits}
            ward.given({"id": "edit", "type": "draft.approved", "data": data})
            (Path(work) / "edits").write_text(json.dumps(ward.get("/edits")))
        tune = ["tune", "--edits", f"{work}/edits", "--only", "general", "--iterations", "20"]
        subprocess.run([venv / "bin/slotwise", *tune, "--dir", out / "weights"], check=True)
    assert (out / "weights/general.safetensors").exists(), "the tuned weights were not promoted"


def record_embedded(venv, out):
    with tempfile.TemporaryDirectory() as work, webhook_receiver(503) as receiver:
        data = Path(work) / "data"
        env = {"SLOTWISE_WEIGHTS_DIR": str(out / "weights")}
        with ServeProcess(data, command=[venv / "bin/slotwise"], env=env) as server:
            story = Story(server)
            story.begin()
            story.go_on(receiver.url)
            (out / "backups").mkdir(exist_ok=True)
            for name in story.lists:
                backup = server.http.get(f"/v1/lists/{name}/backup").raise_for_status()
                (out / f"backups/{name}.slotwise.gz").write_bytes(backup.content)
            kept = story.kept | {"answers": story.answers()}
        tokens = ["slotwise.access", "--out", out / "backups/slotwise.access.slotwise.gz"]
        subprocess.run([venv / "bin/slotwise", "backup", *tokens, "--data", data], check=True)
        subprocess.run([venv / "bin/python", "-c", _APPEND_AND_DIE, data, *_unread()], check=True)
        kept["secret_key"] = (data / "secret-key").read_text().strip()
        write_json(out / "embedded-answers.json.gz", kept)
        with tarfile.open(out / "embedded.tar.xz", "w:xz") as archive:
            for file in sorted(data.iterdir()):
                archive.add(file, file.name)


def record_stack(venv, out):
    with (
        tempfile.TemporaryDirectory() as work,
        webhook_receiver(503) as receiver,
        servers(Path(work)) as (kafka, redis_server),
        redis.Redis.from_url(redis_server.url, decode_responses=True) as store,
        KafkaProducer(bootstrap_servers=kafka.bootstrap) as producer,
    ):

        def publish(list_id, values):
            for value in values:
                topic = f"{NAMESPACE}.hospital.events"
                producer.send(topic, value.encode(), list_id.encode()).get(60)

        own = {
            "NAMESPACE": NAMESPACE,
            "ADMIN_TOKEN": ADMIN_TOKEN,
            "SECRET_KEY": SECRET_KEY,
            "MANUAL_CLOCK": START,
            "KAFKA_PARTITIONS": "2",
            "SNAPSHOT_SECONDS": "3600",
            "WEIGHTS_DIR": str(out / "weights"),
        }
        settings = settings_for(kafka, redis_server) | {f"SLOTWISE_{k}": v for k, v in own.items()}
        services = Services(Path(work), settings)
        for process in services.processes.values():
            process.launcher = [str(venv / "bin/slotwise")]
        with services:
            story = Story(Server(services["gateway"].url))
            story.begin()
            _have_snapshots_taken(store)
            for source in ("/pas", "/theatres"):
                same_id = case(f"from{source.replace('/', '-')}") | {"id": "7"}
                publish("ward", _cloud_events("ward", source, same_id))
            story.go_on(receiver.url)
            time.sleep(3)
            kept = story.kept | {"answers": story.answers(), "secret_key": SECRET_KEY}
        publish("unread", _unread())
        write_json(out / "stack-answers.json.gz", kept)
        write_json(out / "stack.json.gz", {"redis": _keys(store), **_logs(kafka.bootstrap)})


def _have_snapshots_taken(store):
    """Each partition is told that its last one was long ago."""
    time.sleep(3)
    folds = store.keys("slotwise:*}")
    marks = [(key, name) for key in folds for name in store.hkeys(key) if "snapshot:" in name]
    for mark in marks:
        store.hset(*mark, "0 0")
    until(lambda: all(store.hget(*mark) != "0 0" for mark in marks))


def _keys(store):
    return {
        key: {"hash": store.hgetall(key)}
        if store.type(key) == "hash"
        else {"zset": dict(store.zrange(key, 0, -1, withscores=True))}
        for key in sorted(store.keys())
    }


def _logs(bootstrap):
    """By topic, its id and each partition's keys and values; by group, its offsets."""
    topics, groups = {}, {}
    with (
        KafkaConsumer(bootstrap_servers=bootstrap) as consumer,
        closing(KafkaAdminClient(bootstrap_servers=bootstrap)) as admin,
    ):
        for found in admin.describe_topics(sorted(consumer.topics())):
            places = [TopicPartition(found["name"], n) for n in range(len(found["partitions"]))]
            partitions = [_partition(consumer, place) for place in places]
            topics[found["name"]] = {"id": str(found["topic_id"]), "partitions": partitions}
        names = sorted(group["group_id"] for group in admin.list_groups())
        for name in names:
            offsets = admin.list_group_offsets(name)[name]
            groups[name] = [[*at, o.offset, o.metadata] for at, o in sorted(offsets.items())]
    return {"namespace": NAMESPACE, "topics": topics, "groups": groups}


def _partition(consumer, place):
    consumer.assign([place])
    consumer.seek(place, 0)
    records, end = [], consumer.end_offsets([place])[place]
    while consumer.position(place) < end:
        records += consumer.poll(1000, 5000).get(place, [])
    assert [record.offset for record in records] == list(range(end))
    return [[record.key.decode(), record.value and record.value.decode()] for record in records]


def record_surface(venv, out):
    command = [venv / "bin/python", "-m", "tests.release.surface.listing", venv.parent]
    write_json(out / "surface.json.gz", json.loads(subprocess.check_output(command)))


PARTS = {
    "weights": record_weights,
    "embedded": record_embedded,
    "stack": record_stack,
    "surface": record_surface,
}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("checkout", type=Path)
    parser.add_argument("--only", choices=PARTS, nargs="+", help="to finish a recording")
    args = parser.parse_args()
    venv = args.checkout.absolute() / ".venv"
    version = subprocess.check_output([venv / "bin/slotwise", "--version"], text=True)
    out = FIXTURES / version.strip()
    if out.exists() and not args.only:
        parser.error(f"{out.name} is recorded already; a new release needs a version of its own")
    out.mkdir(parents=True, exist_ok=True)
    for part in args.only or PARTS:
        PARTS[part](venv, out)


if __name__ == "__main__":
    main()
