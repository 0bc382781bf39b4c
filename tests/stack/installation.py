"""An installation under test: its services, its commands and its raw topics."""

import json
import subprocess
import uuid
from contextlib import closing

import redis
from kafka import KafkaProducer

from deploy.local.stack import SLOTWISE, Services, environment_with, settings_for
from slotwise.hosting.wiring import SERVICES, wire
from slotwise.runtime.handlers import Fold
from slotwise.runtime.sqlite import SqliteStore
from tests.stack.witness import Witness
from tests.support.server import ADMIN_TOKEN, START, Server

# Redis answers nobody while it saves or empties a few gigabytes.
_SAVE_SECONDS = 120


def new_settings(kafka, redis_server, **more):
    own = {
        "namespace": f"t{uuid.uuid4().hex[:8]}",
        "admin_token": ADMIN_TOKEN,
        "manual_clock": START,
        "kafka_partitions": 2,
    }
    named = {f"SLOTWISE_{name.upper()}": str(value) for name, value in (own | more).items()}
    return settings_for(kafka, redis_server) | named


def slotwise(*arguments, settings):
    command = [*SLOTWISE, *map(str, arguments)]
    return subprocess.run(command, env=environment_with(settings), capture_output=True, text=True)


def all_folds():
    with closing(SqliteStore(None)) as empty:
        return [consumer for consumer in wire()(empty) if isinstance(consumer, Fold)]


def cloud_event(list_id, event):
    return json.dumps(
        {"specversion": "1.0", "source": "/pas", "subject": list_id, **event}
    ).encode()


class Installation(Services):
    def __init__(self, folder, kafka, redis_server, names=SERVICES, **more):
        super().__init__(folder, new_settings(kafka, redis_server, **more), names)
        self.kafka, self.namespace = kafka, self.settings["SLOTWISE_NAMESPACE"]
        self.redis = redis.Redis.from_url(redis_server.url, socket_timeout=_SAVE_SECONDS)
        self.witness = Witness(kafka.bootstrap, self.redis, self.namespace)
        if "gateway" in names:
            self.api = Server(self["gateway"].url)

    def topic(self, name):
        return f"{self.namespace}.{name}"

    def producer(self, **options):
        return KafkaProducer(bootstrap_servers=self.kafka.bootstrap, **options)

    def publish(self, key, *values, partition=None, **options):
        with self.producer(**options) as producer:
            for value in values:
                topic = self.topic("hospital.events")
                producer.send(topic, value, key and key.encode(), partition=partition).get(60)

    def command(self, *arguments):
        result = slotwise(*arguments, settings=self.settings)
        assert result.returncode == 0, result.stderr
        return result.stdout

    def log_of(self, service):
        return [json.loads(line) for line in self[service].log.read_text().splitlines()]
