"""Folds a release's logs with today's code, and holds the result against what the release did."""

import json
import re
import sqlite3
from collections import defaultdict
from contextlib import closing
from dataclasses import dataclass, field

from slotwise.domain.editions import dump_record
from slotwise.messages.envelope import Topic
from slotwise.runtime.distributed.snapshots import Snapshots
from slotwise.runtime.folding import Folder, Incoming, Save, Step
from slotwise.runtime.ports import Checkpoint
from slotwise.runtime.sqlite import SqliteStore
from tests.release.containing import differences, refuse
from tests.release.stored import read_json, unpack_folder


@dataclass
class Logs:
    """One partition of every topic, and what the release's folds had made of it."""

    release: str
    partition: int = 0
    topics: dict = field(default_factory=lambda: defaultdict(list))
    # By fold, the first offset that it had yet to read.
    positions: dict = field(default_factory=dict)
    # By fold, then by list, its records.
    records: dict = field(default_factory=lambda: defaultdict(lambda: defaultdict(dict)))

    def scan(self, topic, _):
        return self.topics[topic]

    def read_by(self, fold):
        return [m for m in self.topics[fold.topic] if m.offset < self.positions[fold.name]]

    def snapshot(self, fold):
        return Snapshots(fold.name, self.partition, 1, self, None).latest()


def embedded_logs(release, folder):
    logs = Logs(release)
    with closing(sqlite3.connect(unpack_folder(release, folder))) as db:
        for topic, *row in db.execute("SELECT topic, position, key, value FROM log ORDER BY 2"):
            logs.topics[topic].append(Incoming(*row))
        logs.positions = dict(db.execute("SELECT consumer, position + 1 FROM cursors"))
        rows = db.execute("SELECT fold, list_id, key, value FROM records WHERE value IS NOT NULL")
        for fold, list_id, key, value in rows:
            logs.records[fold][list_id][key] = value
    return [logs]


def stack_logs(release):
    stack, partitions = read_json(release, "stack"), defaultdict(lambda: Logs(release))
    homes = {}
    for name, topic in stack["topics"].items():
        for number, messages in enumerate(topic["partitions"]):
            partitions[number].partition = number
            partitions[number].topics[name.partition(".")[2]] = [
                Incoming(offset, key, (value or "").encode())
                for offset, (key, value) in enumerate(messages)
            ]
            homes |= {key: partitions[number] for key, _ in messages}
    for key, value in stack["redis"].items():
        fold, rest = re.search(r"\{(.*?)\}(.*)", key).groups()
        if not rest:
            for number, logs in partitions.items():
                logs.positions[fold] = int(value["hash"][f"next:{number}"])
        elif rest.startswith(":records:"):
            list_id = rest.removeprefix(":records:")
            homes[list_id].records[fold][list_id] = {
                k: v.encode() for k, v in value["hash"].items()
            }
    return list(partitions.values())


def _fold(fold, logs, saved, messages):
    """The outputs, and the records afterwards by list."""
    with closing(SqliteStore(None)) as store:
        store.commit(fold.name, 0, Step(saves=saved))
        step = Folder(fold, store, logs.partition).step(messages)
        store.commit(fold.name, 0, Step(saves=step.saves))
        records = {name: store.read(fold.name, name).records for name in store.lists(fold.name)}
    return step.outputs, records


def _by_id(fold, messages):
    own = ((topic, json.loads(value)) for topic, value in messages)
    return {
        event["id"]: {"topic": str(topic), **event}
        for topic, event in own
        if event["source"] == f"/slotwise/{fold.name}"
    }


def _disagreements(fold, logs, saved, messages):
    outputs, records = _fold(fold, logs, saved, messages)
    today = _by_id(fold, ((each.topic, each.value) for each in outputs))
    topics = (topic for topic in logs.topics if topic != Topic.SNAPSHOTS)
    published = _by_id(fold, ((topic, m.value) for topic in topics for m in logs.topics[topic]))
    offsets = {message.offset for message in messages}
    published = {i: e for i, e in published.items() if int(i.split("-")[-2]) in offsets}
    for event_id, event in (published | today | published).items():
        name = f"list {event['subject']}: {event['type']} {event_id}"
        if event_id not in today:
            yield f"{name} was published, and is no longer made"
        elif event_id not in published:
            yield f"{name} is made now, and was never published"
        else:
            # A message may be written in a later form, so long as it says the same.
            yield from differences(event, today[event_id], f"{name} ", reworded={"schemaversion"})
    for list_id, released in logs.records[fold.name].items():
        own, name = records.get(list_id, {}), f"list {list_id}: {fold.name}'s records"
        yield from differences(_parsed(released), _with_defaults(fold, own), name)
        tables = {key.partition("/")[0] for key in released}
        more = (key for key in own if key not in released and key.partition("/")[0] in tables)
        yield from (f"{name} now hold {key}" for key in more)


def _parsed(records):
    return {key: json.loads(value) for key, value in records.items()}


def _with_defaults(fold, records):
    """As they are read. Rows of `[sequence, record]` are stored without their defaults."""
    (state := fold.create()).load(records)
    parsed = _parsed(records)
    for key, row in parsed.items():
        if isinstance(row, list):
            table, _, name = key.partition("/")
            row[1] = json.loads(dump_record(state._tables[table][name]))
    return parsed


def check_refolding(partitions, folds, *, from_snapshot=False):
    """How many messages were folded."""
    faults, count = [], 0
    for logs in partitions:
        assert logs.records.keys() <= {fold.name for fold in folds}, "a released fold is gone"
        for fold in (fold for fold in folds if fold.name in logs.positions):
            saved, messages = [], logs.read_by(fold)
            if from_snapshot and (snapshot := logs.snapshot(fold)):
                saved = [Save(name, *delta[:2]) for name, delta in snapshot.lists]
                messages = [m for m in messages if m.offset >= snapshot.position]
            faults += _disagreements(fold, logs, saved, messages)
            count += len(messages)
    refuse(
        faults,
        f"Folded again, the log of {logs.release} contradicts what that release published and"
        " stored. Put a changed rule behind a new edition, so that old messages keep the old one.",
    )
    return count


def check_repeats(logs, fold):
    """Every event that the patient service took comes again, to the records that it saved."""
    first = {}
    for message in logs.read_by(fold):
        event = json.loads(message.value)
        if f"seen/{event['id']}" in logs.records[fold.name].get(message.key, ()):
            first.setdefault((message.key, event["id"]), message)
    end = logs.positions[fold.name]
    again = [message._replace(offset=end + n) for n, message in enumerate(first.values())]
    saved = [
        Save(name, Checkpoint(0, end - 1), rows) for name, rows in logs.records[fold.name].items()
    ]
    answers = [json.loads(output.value) for output in _fold(fold, logs, saved, again)[0]]
    refuse(
        (
            f"list {answer['subject']}: {answer['data'].get('event_type', answer['type'])}:"
            f" {answer['data'].get('reason', 'it was applied again')}"
            for answer in answers
            if answer["data"].get("status") != "duplicate"
        ),
        f"Events that {logs.release} took are not duplicates when they are sent again. Their"
        " digest must leave out any field that was added since and was not given.",
    )
    assert len(answers) == len(again) > 0
