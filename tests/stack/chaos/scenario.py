"""The faults, and a run that applies them in turn under a stream of events."""

import shutil
import signal
import sys
import time
from dataclasses import dataclass, field
from functools import partial

import psutil
import redis

from slotwise.hosting.wiring import SERVICES
from tests.stack.chaos import planted
from tests.stack.chaos.checker import Evidence
from tests.stack.chaos.hospitals import Hospitals
from tests.stack.installation import Installation, all_folds
from tests.stack.witness import TOPICS
from tests.support.server import until

# A longer run has longer between its faults, and more to fold again after one.
PATIENCE_SECONDS, PATIENCE_PER_EVENT = 600, 0.002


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
    evicted_keys: int = 0
    # Of all the processes, from the last fault until all is at rest.
    cpu_seconds_per_event: float = 0


class Chaos:
    def __init__(self, folder, kafka, redis_pair, *, plant=False, **settings):
        self.kafka, self.redis = kafka, redis_pair
        own = {"kafka_partitions": 4, "snapshot_seconds": 20, "log_level": "warning"}
        self.services = Installation(folder, kafka, redis_pair, **own | settings)
        self.witness = self.services.witness
        if plant:
            self.services["consent"].launcher = [sys.executable, planted.__file__]
        self.outcome = Outcome()
        self._spares = {}
        self._old_dump = folder / "old-dump.rdb"

    def run(self, faults, *, events, lists, rate, seed=0, say=lambda text: None):
        self._patience = PATIENCE_SECONDS + PATIENCE_PER_EVENT * events
        with self.services:
            self.hospitals = Hospitals(self.services, lists, rate, seed)
            with self.hospitals:
                for index, (name, *arguments) in enumerate(faults, 1):
                    self._stream_until(events * index // (len(faults) + 1))
                    say(f"{len(self.hospitals.acknowledged):>7,}  {name} {' '.join(arguments)}")
                    getattr(self, name.replace(" ", "_"))(*arguments)
                    self._until_all_is_well()
                sent, spent = len(self.hospitals.acknowledged), _cpu_seconds()
                self._stream_until(max(events, sent + events // (len(faults) + 1), sent + 100))
            say(f"{len(self.hospitals.acknowledged):>7,}  wait for the services to finish")
            self._until_at_rest()
            sent, spent = len(self.hospitals.acknowledged) - sent, _cpu_seconds() - spent
            self.outcome.cpu_seconds_per_event = spent / sent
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

        until(look, self._patience)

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

    def _carry_on(self, fault):
        began = time.monotonic()
        # Twice, as what was under way may yet arrive.
        self._until_lists_move("consent")
        self._until_lists_move("consent")
        self.outcome.failovers[fault] = time.monotonic() - began
        self._until_all_is_well()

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
            log={topic: self.witness.streams(topic) for topic in TOPICS},
            lists={fold: list(self.witness.checkpoints(fold)) for fold in folds},
            state=self.witness.records,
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

    def freeze_the_broker(self):
        """For longer than its clients' requests and sessions last."""
        session = float(self.services.settings.get("SLOTWISE_KAFKA_SESSION_SECONDS", 8))
        self.kafka.signal(signal.SIGSTOP)
        time.sleep(session + 2)
        self.kafka.signal(signal.SIGCONT)

    def dump_redis(self):
        self.services.redis.save()
        shutil.copy(self.redis.primary.dump, self._old_dump)

    def restart_redis_from_that_dump(self):
        self.redis.primary.kill()
        shutil.copy(self._old_dump, self.redis.primary.dump)
        self.redis.primary.start().wait_until_ready()
        until(partial(_answers, self.services.redis), self._patience)
        self.redis.replicate()

    def evict_from_redis(self):
        """Redis itself chooses the keys, as its memory is cut until a tenth of them have gone."""
        client = self.services.redis
        before, keys = client.info("stats")["evicted_keys"], client.dbsize()
        memory = client.info("memory")["used_memory"]
        client.config_set("maxmemory-policy", "allkeys-random")
        try:
            while (evicted := client.info("stats")["evicted_keys"] - before) < keys / 10:
                client.config_set("maxmemory", memory := int(memory * 0.98))
        finally:
            client.config_set("maxmemory", 0, "maxmemory-policy", "noeviction")
        self.outcome.evicted_keys += evicted

    def _fall_behind(self):
        self.redis.cut_off_the_replica()
        self._until_lists_move("consent")

    def _move_redis(self):
        self.redis.move_the_address()
        self.services.redis.connection_pool.disconnect()

    def kill_the_redis_primary(self):
        self._fall_behind()
        self.redis.primary.kill()
        self._move_redis()
        self._carry_on("Redis killed")
        self.redis.replica.start().wait_until_ready()
        self.redis.replicate()

    def freeze_the_redis_primary(self):
        self._fall_behind()
        self.redis.primary.signal(signal.SIGSTOP)
        self._move_redis()
        self._carry_on("Redis frozen")
        self.redis.replica.signal(signal.SIGCONT)
        self.redis.replicate()

    def demote_the_redis_primary(self):
        """As for maintenance. It becomes a replica, and keeps its clients."""
        self._fall_behind()
        self._move_redis()
        self.redis.replicate()
        self._carry_on("Redis demoted")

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


def _cpu_seconds():
    own = psutil.Process()
    return sum(sum(each.cpu_times()[:2]) for each in (own, *own.children(recursive=True)))


def _answers(client):
    try:
        return client.ping()
    except redis.ConnectionError:
        return False


FULL = [
    *(("kill", service) for service in SERVICES),
    ("repeat old messages",),
    ("add a worker to", "patient", "consent", "policy", "gateway"),
    ("freeze a worker of", "consent"),
    ("dump redis",),
    ("restart redis from that dump",),
    ("freeze a worker of", "patient"),
    ("restart the broker",),
    ("evict from redis",),
    ("freeze the broker",),
    ("empty redis",),
    ("kill the redis primary",),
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
    ("evict from redis",),
    ("freeze the broker",),
    ("kill the redis primary",),
    ("empty redis",),
    ("remove a worker from", "consent"),
]
PLANTED = [("kill", "consent")]
