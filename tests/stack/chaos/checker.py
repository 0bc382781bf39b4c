"""The promises, checked on raw JSON. Only the fresh fold runs any of Slotwise's code.

The log is read once, a partition at a time. What grows with its length is kept on disk.
"""

import base64
import sqlite3
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable
from contextlib import closing
from dataclasses import dataclass, field
from hashlib import blake2b
from itertools import islice

import orjson

from slotwise.runtime.folding import Folder, Incoming, Step
from slotwise.runtime.sqlite import SqliteStore
from tests.stack.chaos.occupancy import Occupancy, places_of
from tests.stack.installation import all_folds

CHECKS = (
    "lost",
    "second_effects",
    "overbooked",
    "unlike_its_events",
    "unlike_a_fresh_fold",
    "dead_letters_amiss",
)
_EXAMPLES = 3
_BATCH = 2000
_WRITERS = {"schedule.inputs": b"patient", "schedule.events": b"consent"}
_TABLES = """
    PRAGMA journal_mode = OFF;
    CREATE TABLE sent (list, id, event, PRIMARY KEY (list, id)) WITHOUT ROWID;
    CREATE TABLE once (what, list, id, digest, PRIMARY KEY (what, list, id)) WITHOUT ROWID;
    CREATE TABLE published (digest PRIMARY KEY) WITHOUT ROWID;
    CREATE TABLE folded (fold, digest);
"""


@dataclass
class Evidence:
    # Pairs of a list and an event.
    acknowledged: Iterable
    undecodable: set
    # By topic and partition, the records in order.
    log: dict
    # By fold, its lists; and from a fold and a list, the records that Redis has by key.
    lists: dict
    state: Callable
    # By fold and partition, the offset that it has reached.
    positions: dict


@dataclass
class Findings:
    """By check, how many faults and the first few. There are none if every promise held."""

    counts: Counter = field(default_factory=Counter)
    examples: dict = field(default_factory=dict)
    # By type, the events that were applied and those that consent told of.
    applied: Counter = field(default_factory=Counter)
    told: Counter = field(default_factory=Counter)

    def add(self, check, text):
        self.counts[check] += 1
        if self.counts[check] <= _EXAMPLES:
            self.examples.setdefault(check, []).append(text)


def _digest(value):
    return blake2b(value, digest_size=12).digest()


class _FreshFold:
    def __init__(self, fold, partition, reached):
        self.name, self.store, self._reached = fold.name, SqliteStore(None), reached
        self._folder = Folder(fold, self.store, partition)

    def outputs(self, records):
        step = self._folder.step([Incoming(*r) for r in records if r.offset < self._reached])
        self.store.commit(self.name, 0, Step(saves=step.saves))
        return [output.value for output in step.outputs]


class _Checker:
    def __init__(self, evidence, db):
        self.found = Findings()
        self._evidence, self._db = evidence, db
        self._lists = defaultdict(Occupancy)
        # By list, the input whose outputs are being read.
        self._inputs = {}
        self._letters = {}
        self._unfolded = {(fold, name) for fold, names in evidence.lists.items() for name in names}

    def run(self, folds):
        rows = ((name, e["id"], orjson.dumps(e)) for name, e in self._evidence.acknowledged)
        self._db.executemany("INSERT INTO sent VALUES (?, ?, ?)", rows)
        for topic, partitions in self._evidence.log.items():
            for number, records in partitions.items():
                self._read(topic, number, iter(records), [f for f in folds if f.topic == topic])
        for list_id in self._lists:
            self._end_input(list_id)
            self._compare_with_events(list_id)
        self._look_for_lost()
        self._compare_dead_letters()
        if folds:
            self._look_for_missing_outputs()

    def _read(self, topic, partition, records, folds):
        positions = self._evidence.positions
        fresh = [_FreshFold(f, partition, positions[f.name].get(partition, 0)) for f in folds]
        own = b'{"specversion":"1.0","id":"%b-' % _WRITERS.get(topic, b"nobody")
        while batch := list(islice(records, _BATCH)):
            digests = [(_digest(record.value),) for record in batch]
            self._db.executemany("INSERT OR IGNORE INTO published VALUES (?)", digests)
            for (_, list_id, value), (digest,) in zip(batch, digests, strict=True):
                if topic == "dead-letters":
                    letter = orjson.loads(value)["data"]
                    self._letters[base64.b64decode(letter["body_base64"])] = letter["error"]
                elif value.startswith(own):
                    self._take_output(topic, list_id, value, digest)
            for fold in fresh:
                made = [(fold.name, _digest(value)) for value in fold.outputs(batch)]
                self._db.executemany("INSERT INTO folded VALUES (?, ?)", made)
        for fold in fresh:
            with closing(fold.store):
                self._compare_with_fresh(fold)

    def _is_first(self, *key, digest=None):
        insert = "INSERT OR IGNORE INTO once VALUES (?, ?, ?, ?)"
        return self._db.execute(insert, (*key, digest)).rowcount

    def _take_output(self, topic, list_id, value, digest):
        """As a reader does, who drops repeated ids."""
        key = topic, list_id, value.split(b'"', 8)[7].decode()
        if not self._is_first(*key, digest=digest):
            query = "SELECT digest FROM once WHERE (what, list, id) = (?, ?, ?)"
            if self._db.execute(query, key).fetchone() != (digest,):
                self.found.add("second_effects", f"{key} came again with other content")
        elif topic == "schedule.events":
            self._hear(list_id, orjson.loads(value))

    def _hear(self, list_id, told):
        kind, data, cause = told["type"], told["data"], told["origin"].rpartition("-")[0]
        if self._inputs.get(list_id) != cause:
            self._end_input(list_id)
            self._inputs[list_id] = cause
        self.found.told[kind] += 1
        self._lists[list_id].hear(told)
        if kind == "event.settled" and data["status"] != "duplicate":
            self._settle(list_id, data)
        elif kind == "offer.made" and data["restored"]:
            # Its acceptance may have been undone, and may then come again.
            query = "DELETE FROM once WHERE (what, list, id) = ('was booked', ?, ?)"
            self._db.execute(query, (list_id, data["offer"]["offer_id"]))
        elif kind == "offer.made":
            self._only_once("was offered", list_id, data["offer"]["offer_id"])
        elif kind == "booking.made" and not data["restored"] and data["booking"]["offer_id"]:
            self._only_once("was booked", list_id, data["booking"]["offer_id"])

    def _only_once(self, what, list_id, name):
        if not self._is_first(what, list_id, name):
            self.found.add("second_effects", f"{list_id}: {name} {what} again")

    def _settle(self, list_id, settled):
        self._only_once("took effect", list_id, settled["event_id"])
        if settled["status"] == "applied":
            self.found.applied[settled["event_type"]] += 1
            query = "SELECT event FROM sent WHERE (list, id) = (?, ?)"
            for (event,) in self._db.execute(query, (list_id, settled["event_id"])):
                self._lists[list_id].apply(orjson.loads(event))

    def _end_input(self, list_id):
        for excess in self._lists[list_id].excesses():
            self.found.add("overbooked", f"{list_id}: {excess} at {self._inputs[list_id]}")

    def _compare_with_events(self, list_id):
        stored = {
            key.removeprefix("case/"): places_of(orjson.loads(value))
            for key, value in self._evidence.state("consent", list_id).items()
            if key.startswith("case/")
        }
        if differing := {case for case, _ in stored.items() ^ self._lists[list_id].places.items()}:
            text = f"{list_id}: Redis and the events disagree about {sorted(differing)[:5]}"
            self.found.add("unlike_its_events", text)

    def _compare_with_fresh(self, fold):
        for list_id in fold.store.lists(fold.name):
            self._unfolded.discard((fold.name, list_id))
            fresh = fold.store.read(fold.name, list_id).records
            if differing := fresh.items() ^ self._evidence.state(fold.name, list_id).items():
                keys = sorted({key for key, _ in differing})
                text = f"{fold.name}: {list_id} differs in {len(keys)} records: {keys[:3]}"
                self.found.add("unlike_a_fresh_fold", text)

    def _look_for_lost(self):
        query = """SELECT list, id FROM sent WHERE NOT EXISTS (SELECT 1 FROM once
            WHERE (what, once.list, once.id) = ('took effect', sent.list, sent.id))"""
        for key in self._db.execute(query):
            self.found.add("lost", f"{key} was acknowledged, and has no outcome")

    def _look_for_missing_outputs(self):
        query = "SELECT fold, COUNT(*) FROM folded WHERE digest NOT IN published GROUP BY 1"
        for fold, missing in self._db.execute(query):
            self.found.add("unlike_a_fresh_fold", f"{fold}: {missing} outputs are missing")
        for fold, list_id in sorted(self._unfolded):
            self.found.add("unlike_a_fresh_fold", f"{fold}: {list_id} is in Redis alone")

    def _compare_dead_letters(self):
        injected = self._evidence.undecodable
        for body in injected - self._letters.keys():
            self.found.add("dead_letters_amiss", f"{body!r} has no dead letter")
        for body in self._letters.keys() - injected:
            self.found.add("dead_letters_amiss", f"set aside: {self._letters[body]}")


def check(evidence, *, refold=True):
    # With no name, SQLite makes a temporary file.
    with closing(sqlite3.connect("")) as db:
        db.executescript(_TABLES)
        checker = _Checker(evidence, db)
        checker.run(all_folds() if refold else [])
    return checker.found
