"""The faults, and a run that applies them in turn under a stream of events."""

import signal
import sys
import time
from dataclasses import dataclass, field
from functools import partial

import redis

from slotwise.hosting.wiring import SERVICES
from tests.stack.chaos import planted
from tests.stack.chaos.checker import Evidence
from tests.stack.chaos.hospitals import Hospitals
from tests.stack.installation import Installation, all_folds
from tests.stack.witness import TOPICS
from tests.support.server import until

PATIENCE_SECONDS = 600


@dataclass
class Outcome:
    evidence: Evidence | None = None
    # Seconds from each `kill -9` of a fold's worker until all its lists had moved again.
    recoveries: dict = field(default_factory=dict)
    # The same, from the failure of a server that has a replica.
    failovers: dict = field(default_factory=dict)
    shutdowns: dict = field(default_factory=dict)
    mishaps: list = field(default_factory=list)
    repeated: int = 0
    refusals: int = 0


class Chaos:
    def __init__(self, folder, kafka, redis_server, *, plant=False, **settings):
        self.kafka, self.redis = kafka, redis_server
        own = {"kafka_partitions": 4, "snapshot_seconds": 20, "log_level": "warning"}
        self.services = Installation(folder, kafka, redis_server, **own | settings)
        self.witness = self.services.witness
        if plant:
            self.services["consent"].launcher = [sys.executable, planted.__file__]
        self.outcome = Outcome()
        self._spares = {}
        self._old_dump = b""

    def run(self, faults, *, events, lists, rate, seed=0, say=lambda text: None):
        with self.services:
            self.hospitals = Hospitals(self.services, lists, rate, seed)
            with self.hospitals:
                for index, (name, *arguments) in enumerate(faults, 1):
                    self._stream_until(events * index // (len(faults) + 1))
                    say(f"{len(self.hospitals.acknowledged):>7,}  {name} {' '.join(arguments)}")
                    getattr(self, name.replace(" ", "_"))(*arguments)
                    self._until_all_is_well()
                self._stream_until(max(events, len(self.hospitals.acknowledged) + 100))
            say(f"{len(self.hospitals.acknowledged):>7,}  wait for the services to finish")
            self._until_at_rest()
        self.outcome.repeated += self.hospitals.repeated
        self.outcome.refusals = self.hospitals.refusals
        self.outcome.evidence = self._gather()
        return self.outcome

    def _wait(self, condition):
        def look():
            assert not self.hospitals.errors, self.hospitals.errors
            for process in self.services.processes.values():
                if not process.is_running():
                    self.outcome.mishaps.append(
                        f"{process.name} ended by itself; see {process.log}"
                    )
                    process.start()
            return condition() or time.sleep(0.1)

        until(look, PATIENCE_SECONDS)

    def _stream_until(self, events):
        self._wait(lambda: len(self.hospitals.acknowledged) >= events)

    def _until_all_is_well(self):
        for process in self.services.processes.values():
            self._wait(process.is_ready)
        self._until_lists_move("consent")

    def _until_lists_move(self, fold):
        before = self.witness.checkpoints(fold)

        def have_moved():
            now = self.witness.checkpoints(fold)
            return all(now.get(w.id, -1) > before.get(w.id, -1) for w in self.hospitals.wards)

        self._wait(have_moved)

    def _until_at_rest(self):
        folds = all_folds()

        def is_at_rest():
            ends = self.witness.ends()
            time.sleep(2)
            caught_up = all(self.witness.positions(f.name) == ends[f.topic] for f in folds)
            return caught_up and self.witness.ends() == ends

        self._wait(is_at_rest)

    def _gather(self):
        folds = [fold.name for fold in all_folds()]
        return Evidence(
            acknowledged=self.hospitals.acknowledged,
            undecodable=self.hospitals.undecodable,
            log={topic: self.witness.read(topic) for topic in TOPICS},
            state={fold: self.witness.state(fold) for fold in folds},
            positions={fold: self.witness.positions(fold) for fold in folds},
        )

    def kill(self, *services):
        """With no other worker to take over: each is started again at once, as by Kubernetes."""
        killed = time.monotonic()
        for service in services:
            self.services[service].kill()
            self.services[service].start()
        if services in (("patient",), ("consent",)):
            self._until_lists_move(*services)
            self.outcome.recoveries[f"{services[0]}, restarted"] = time.monotonic() - killed

    def add_a_worker_to(self, *services):
        for service in services:
            self._spares[service] = self.services.add(service).start()

    def _take_spare(self, service):
        return self.services.processes.pop(self._spares.pop(service).name)

    def kill_one_worker_of(self, service):
        killed = time.monotonic()
        self._take_spare(service).kill()
        self._until_lists_move(service)
        self.outcome.recoveries[f"{service}, taken over"] = time.monotonic() - killed

    def remove_a_worker_from(self, *services):
        for service in services:
            asked = time.monotonic()
            if status := self._take_spare(service).stop():
                self.outcome.mishaps.append(f"{service} did not stop cleanly: {status}")
            self.outcome.shutdowns[service] = time.monotonic() - asked

    def freeze_a_worker_of(self, service):
        """Until its group has given up on it and another has moved its lists on."""
        self.services[service].signal(signal.SIGSTOP)
        time.sleep(0.2)
        self._until_lists_move(service)
        self._until_lists_move(service)
        self.services[service].signal(signal.SIGCONT)

    def restart_the_broker(self):
        self.kafka.stop()
        self.kafka.start().wait_until_ready()

    def kill_the_broker(self):
        self.kafka.kill()
        self.kafka.start().wait_until_ready()

    def dump_redis(self):
        self.services.redis.save()
        self._old_dump = self.redis.dump.read_bytes()

    def restart_redis_from_that_dump(self):
        self.redis.kill()
        self.redis.dump.write_bytes(self._old_dump)
        self.redis.start().wait_until_ready()
        until(partial(_answers, self.services.redis))

    def empty_redis(self):
        self.services.redis.flushall()

    def repeat_old_messages(self):
        """Inputs, drafts and decisions, as a worker that wakes late would write them."""
        self.hospitals.inject_undecodable("ward-0")
        for topic in ("hospital.events", "schedule.inputs", "schedule.events"):
            for records in self.witness.read(topic, last=25).values():
                for record in records:
                    self.hospitals.publish(topic, record.key, record.value)
                self.outcome.repeated += len(records)


def _answers(client):
    try:
        return client.ping()
    except redis.ConnectionError:
        return False


FULL = [
    ("dump redis",),
    *(("kill", service) for service in SERVICES),
    ("repeat old messages",),
    ("add a worker to", "patient", "consent", "policy", "gateway"),
    ("freeze a worker of", "consent"),
    ("restart redis from that dump",),
    ("freeze a worker of", "patient"),
    ("restart the broker",),
    ("empty redis",),
    ("kill one worker of", "consent"),
    ("remove a worker from", "patient", "policy", "gateway"),
    ("kill the broker",),
]
SHORT = [
    ("dump redis",),
    ("kill", *SERVICES),
    ("add a worker to", "consent"),
    ("repeat old messages",),
    ("freeze a worker of", "consent"),
    ("restart redis from that dump",),
    ("kill the broker",),
    ("empty redis",),
    ("remove a worker from", "consent"),
]
PLANTED = [("kill", "consent")]
