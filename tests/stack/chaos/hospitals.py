"""Senders that behave as hospitals should: they repeat a request until it is acknowledged."""

import datetime as dt
import random
import threading
import time
from contextlib import suppress
from itertools import count

import httpx
from kafka.errors import KafkaError

from tests.stack.installation import cloud_event
from tests.support.server import START, day

BATCH = 10
DAYS = 10
_START = dt.datetime.fromisoformat(START)


class Ward:
    """One list with too little theatre time, so that there is always room to overbook."""

    def __init__(self, list_id, seed):
        self.id, self.rng, self.numbers = list_id, random.Random(f"{seed} {list_id}"), count()
        self.now, self.last_day = _START, 0
        self.cases, self.offers = [], []

    def event(self, type, **data):
        return {"id": f"{self.id}-{next(self.numbers)}", "type": type, "data": data}

    def block(self, offset):
        cases = self.rng.randint(1, 4)
        return self.event("block.set", block_id=f"b{offset}", date=day(offset), cases=cases)

    def next_event(self):
        rng, today = self.rng, (self.now - _START).days
        if self.last_day < today + DAYS:
            self.last_day += 1
            return self.block(self.last_day)
        if self.offers and rng.random() < 0.5:
            case_id, offer_id = self.offers.pop(rng.randrange(len(self.offers)))
            verb = "accepted" if rng.random() < 0.8 else "declined"
            return self.event(f"offer.{verb}", case_id=case_id, offer_id=offer_id)
        roll = rng.random()
        if len(self.cases) < 10 or (roll < 0.45 and len(self.cases) < 40):
            self.cases.append(f"c{next(self.numbers)}")
            return self.event("case.listed", case_id=self.cases[-1], urgency=rng.randint(1, 3))
        if roll < 0.65:
            kind = rng.choices(("withdrawn", "completed", "erased"), (7, 2, 1))[0]
            return self.event(
                f"case.{kind}", case_id=self.cases.pop(rng.randrange(len(self.cases)))
            )
        if roll < 0.88:
            case_id = rng.choice(self.cases)
            return self.event("case.changed", case_id=case_id, urgency=rng.randint(1, 3))
        offset = today + rng.randint(1, DAYS)
        if roll < 0.92:
            return self.block(offset)
        if roll < 0.93:
            return self.event("block.cancelled", block_id=f"b{offset}")
        if roll < 0.96:
            where = {"case_id": rng.choice(self.cases), "block_id": f"b{offset}"}
            return self.event("booking.overridden", reason="other", **where)
        self.now += dt.timedelta(hours=8)
        return self.event("clock.ticked", now=self.now.isoformat())


class Hospitals:
    def __init__(self, site, lists, rate, seed):
        self.wards = [Ward(f"ward-{n}", seed) for n in range(lists)]
        # By list and id, each event that Slotwise or Kafka said was durable.
        self.acknowledged = {}
        self.undecodable = set()
        self.repeated = self.refusals = 0
        self.errors = []
        self._topic, self._rate, self._rng = site.topic, rate, random.Random(seed)
        self._http = site.api.http
        # Quick to try again, so that the time to recover is Slotwise's and not the sender's.
        self._kafka = site.producer(
            reconnect_backoff_max_ms=1000,
            request_timeout_ms=3000,
        )
        self._stopping = threading.Event()
        self._threads = [
            threading.Thread(target=self._stream, args=[self.wards[n::2]], daemon=True)
            for n in range(2)
        ]

    def __enter__(self):
        for index, ward in enumerate(self.wards):
            planner = ("fifo", "mappo", "fifo", "lookahead")[index % 4]
            settings = {"planner": planner, "horizon_days": DAYS, "offer_hours": 72}
            self._insist("PUT", f"/v1/lists/{ward.id}", settings)
        for thread in self._threads:
            thread.start()
        return self

    def __exit__(self, *_):
        self._stopping.set()
        for thread in self._threads:
            thread.join(120)
        self._kafka.close(timeout=5)

    def _stream(self, wards):
        pause = BATCH * len(self._threads) / self._rate
        for turn in count():
            started, ward = time.monotonic(), wards[turn % len(wards)]
            try:
                self._look_at_offers(ward)
                self._send(ward, [ward.next_event() for _ in range(BATCH)])
            except Exception as error:
                self.errors.append(f"{ward.id}: {error!r}")
                return
            if self._stopping.wait(started + pause - time.monotonic()):
                return

    def _look_at_offers(self, ward):
        with suppress(httpx.TransportError):
            response = self._http.get(f"/v1/lists/{ward.id}/schedule")
            assert response.status_code in (200, 503), response.text
            cases = response.json()["cases"] if response.is_success else []
            ward.offers = [(c["case_id"], c["offer"]["offer_id"]) for c in cases if c["offer"]]

    def _send(self, ward, events):
        roll = ward.rng.random()
        if roll < 0.2 and not any(event["type"] == "clock.ticked" for event in events):
            for event in events:
                self.publish("hospital.events", ward.id, cloud_event(ward.id, event))
        else:
            self._insist("POST", f"/v1/lists/{ward.id}/events", events)
        self.acknowledged.update({(ward.id, event["id"]): event for event in events})
        if roll > 0.95:
            self._insist("POST", f"/v1/lists/{ward.id}/events", events)
            self.repeated += len(events)
        elif roll > 0.92:
            self.inject_undecodable(ward.id)

    def inject_undecodable(self, list_id):
        topic = self._rng.choice(("hospital.events", "schedule.inputs", "schedule.events"))
        shape = self._rng.choice((b"\xff\xfe%d", b'{"id": %d', b'{"specversion": "9", "id": "%d"}'))
        self.undecodable.add(body := shape % self._rng.getrandbits(60))
        self.publish(topic, list_id, body)

    def publish(self, topic, list_id, value):
        while True:
            with suppress(KafkaError):
                return self._kafka.send(self._topic(topic), value, list_id.encode()).get(60)
            time.sleep(0.5)

    def _insist(self, method, path, body):
        while True:
            with suppress(httpx.TransportError):
                response = self._http.request(method, path, json=body)
                if response.is_success:
                    return
                assert response.status_code == 503, response.text
                assert "Retry-After" in response.headers
                self.refusals += 1
            time.sleep(0.25)
