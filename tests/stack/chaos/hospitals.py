"""Senders that behave as hospitals should: they repeat a request until it is acknowledged."""

import random
import threading
import time
from contextlib import suppress
from itertools import cycle

import httpx
import orjson
from kafka.errors import KafkaError

from tests.stack.chaos.wards import DAYS, Ward
from tests.stack.installation import cloud_event

BATCH, BULK_BATCH = 10, 100
_BULK_SENDERS = 4


class Journal:
    """Each event that Slotwise or Kafka said was durable, with its list. It is kept on disk."""

    def __init__(self, path):
        self._path, self._count, self._lock = path, 0, threading.Lock()
        path.write_bytes(b"")

    def add(self, list_id, events):
        with self._lock, self._path.open("ab") as file:
            file.writelines(orjson.dumps((list_id, event)) + b"\n" for event in events)
            self._count += len(events)

    def __len__(self):
        return self._count

    def __iter__(self):
        with self._path.open("rb") as file:
            yield from map(orjson.loads, file)


class Hospitals:
    def __init__(self, site, lists, rate, seed):
        """With no `rate` they send long batches, as fast as those are applied and planned."""
        self._batch, senders = (BATCH, 2) if rate else (BULK_BATCH, min(lists, _BULK_SENDERS))
        self.wards = [Ward(f"ward-{n}", seed, self._batch // BATCH) for n in range(lists)]
        self.acknowledged = Journal(site.folder / "acknowledged.jsonl")
        self.undecodable = set()
        self.repeated = self.refusals = 0
        self.errors = []
        self._topic, self._rng = site.topic, random.Random(seed)
        self._pause = BATCH * senders / rate if rate else 0
        self._http = site.api.http
        # Quick to try again, so that the time to recover is Slotwise's and not the sender's.
        self._kafka = site.producer(
            reconnect_backoff_max_ms=1000,
            request_timeout_ms=3000,
        )
        self._stopping = threading.Event()
        self._threads = [
            threading.Thread(target=self._stream, args=[self.wards[n::senders]], daemon=True)
            for n in range(senders)
        ]

    def __enter__(self):
        for index, ward in enumerate(self.wards):
            settings = {
                "planner": ("fifo", "mappo", "fifo", "lookahead")[index % 4],
                "outcomes": "recorded" if index % 3 == 2 else "assumed",
                "horizon_days": DAYS,
                "offer_hours": 72,
            }
            self._insist("PUT", f"/v1/lists/{ward.id}", settings)
        for thread in self._threads:
            thread.start()
        return self

    def __exit__(self, *_):
        self._stopping.set()
        for thread in self._threads:
            thread.join(300)
        self._kafka.close(timeout=5)

    def _stream(self, wards):
        for ward in cycle(wards):
            started = time.monotonic()
            try:
                self._look_at(ward)
                self._send(ward, [ward.next_event() for _ in range(self._batch)])
            except Exception as error:
                self.errors.append(f"{ward.id}: {error!r}")
                return
            if self._stopping.wait(started + self._pause - time.monotonic()):
                return

    def _look_at(self, ward):
        with suppress(httpx.TransportError):
            pages = [self._http.get(f"/v1/lists/{ward.id}/{p}") for p in ("schedule", "to-tell")]
            assert {page.status_code for page in pages} <= {200, 503}, [p.text for p in pages]
            if all(page.is_success for page in pages):
                ward.see(*(orjson.loads(page.content) for page in pages))

    def _send(self, ward, events):
        roll, path = ward.rng.random(), f"/v1/lists/{ward.id}/events"
        if roll < 0.2 and not any(event["type"] == "clock.ticked" for event in events):
            self.publish("hospital.events", ward.id, *(cloud_event(ward.id, e) for e in events))
        else:
            waits = not self._pause and roll > 0.5
            self._insist("POST", f"{path}?wait=true" if waits else path, events)
        self.acknowledged.add(ward.id, events)
        if roll > 0.95:
            self._insist("POST", path, events)
            self.repeated += len(events)
        elif roll > 0.92:
            self.inject_undecodable(ward.id)

    def inject_undecodable(self, list_id):
        topic = self._rng.choice(("hospital.events", "schedule.inputs", "schedule.events"))
        shape = self._rng.choice((b"\xff\xfe%d", b'{"id": %d', b'{"specversion": "9", "id": "%d"}'))
        self.undecodable.add(body := shape % self._rng.getrandbits(60))
        self.publish(topic, list_id, body)

    def publish(self, topic, list_id, *values):
        while True:
            with suppress(KafkaError):
                sent = [self._kafka.send(self._topic(topic), v, list_id.encode()) for v in values]
                return [each.get(60) for each in sent]
            time.sleep(0.5)

    def _insist(self, method, path, body):
        while True:
            with suppress(httpx.TransportError):
                response = self._http.request(method, path, json=body)
                # That is, they are stored but not yet applied.
                if response.is_success or response.status_code == 504:
                    return
                assert response.status_code == 503, response.text
                assert "Retry-After" in response.headers
                self.refusals += 1
            time.sleep(0.25)
