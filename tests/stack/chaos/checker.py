"""The promises, checked on raw JSON. Only `unlike_a_fresh_fold` runs any of Slotwise's code."""

import base64
import json
from collections import Counter, defaultdict
from contextlib import closing
from dataclasses import dataclass
from itertools import groupby

from slotwise.runtime.folding import Folder, Incoming
from slotwise.runtime.sqlite import SqliteStore
from tests.stack.installation import all_folds


@dataclass
class Evidence:
    # By list and id.
    acknowledged: dict
    undecodable: set
    # By topic and partition.
    log: dict
    # By fold, list and key; and by fold and partition, the offset that it has reached.
    state: dict
    positions: dict


def _written_by(evidence, topic, service):
    start = b'{"specversion":"1.0","id":"%b-' % service.encode()
    for records in evidence.log[topic].values():
        yield from (record for record in records if record.value.startswith(start))


def decisions(evidence):
    """By list, consent's events in order, as a reader sees them who drops repeated ids."""
    by_list = defaultdict(dict)
    for record in _written_by(evidence, "schedule.events", "consent"):
        event = json.loads(record.value)
        by_list[record.key].setdefault(event["id"], event)
    return {list_id: list(events.values()) for list_id, events in by_list.items()}


def _counted(told, event_type, identify):
    return Counter(
        (list_id, identity)
        for list_id, events in told.items()
        for event in events
        if event["type"] == event_type and (identity := identify(event["data"]))
    )


def _effects(told):
    return _counted(told, "event.settled", lambda d: d["status"] != "duplicate" and d["event_id"])


def lost(evidence, told):
    effects = _effects(told)
    return [
        f"{key} was acknowledged, and has no outcome"
        for key in evidence.acknowledged
        if key not in effects
    ]


def second_effects(evidence, told):
    counts = {
        "took effect": _effects(told),
        "was offered": _counted(told, "offer.made", lambda d: d["offer"]["offer_id"]),
        "was booked": _counted(told, "booking.made", lambda d: d["booking"]["offer_id"]),
    }
    found = [
        f"{key} {verb} {n} times" for verb in counts for key, n in counts[verb].items() if n > 1
    ]
    for topic, service in (("schedule.inputs", "patient"), ("schedule.events", "consent")):
        first = {}
        for _, list_id, value in _written_by(evidence, topic, service):
            key = list_id, value.split(b'"', 8)[7]
            if first.setdefault(key, value) != value:
                found.append(f"{key} came again with other content")
    return found


def _places(entry):
    return tuple(entry[kind] and entry[kind]["place"]["block_id"] for kind in ("booking", "offer"))


def _follow(evidence, list_id, events):
    """After each input: its offset, each case's booked and offered block, each block's limit."""
    places, limits = {}, {}
    for offset, outputs in groupby(events, lambda event: event["origin"].rpartition("-")[0]):
        for event in outputs:
            data = event["data"]
            if event["type"] == "case.forgotten":
                places.pop(data["case_id"], None)
            elif event["type"] == "case.left":
                places.pop(data["entry"]["case"]["case_id"], None)
            elif "entry" in data:
                places[data["entry"]["case"]["case_id"]] = _places(data["entry"])
            elif event["type"] == "event.settled" and data["status"] == "applied":
                sent = evidence.acknowledged.get((list_id, data["event_id"]))
                if sent and sent["type"] in ("block.set", "block.cancelled"):
                    limits[sent["data"]["block_id"]] = sent["data"].get("cases", 0)
        yield offset, places, limits


def overbooked(evidence, told):
    """Never, at any point of the log: neither as booked, nor if every open offer is accepted."""
    found = {}
    for list_id, events in told.items():
        for offset, places, limits in _follow(evidence, list_id, events):
            booked = Counter(booking for booking, _ in places.values() if booking)
            promised = Counter(offer or booking for booking, offer in places.values())
            for block, cases in (booked | promised).items():
                if block and cases > limits.get(block, 0):
                    text = f"{list_id}: {block} holds {cases} of {limits.get(block, 0)} at {offset}"
                    found.setdefault((list_id, block), text)
    return list(found.values())


def unlike_its_events(evidence, told):
    found = []
    for list_id, events in told.items():
        *_, (_, announced, _) = _follow(evidence, list_id, events)
        stored = {
            key.removeprefix("case/"): _places(json.loads(value))
            for key, value in evidence.state["consent"].get(list_id, {}).items()
            if key.startswith("case/")
        }
        if differing := sorted({case for case, _ in stored.items() ^ announced.items()}):
            found.append(f"{list_id}: Redis and the events disagree about {differing[:5]}")
    return found


def unlike_a_fresh_fold(evidence, _):
    found = []
    published = {r.value for topic in evidence.log.values() for rs in topic.values() for r in rs}
    for fold in all_folds():
        fresh = {}
        for partition, records in evidence.log[fold.topic].items():
            reached = evidence.positions[fold.name][partition]
            with closing(SqliteStore(None)) as empty:
                batch = [Incoming(*record) for record in records if record.offset < reached]
                step = Folder(fold, empty, partition).step(batch)
            for list_id, _, changes in step.saves:
                fresh[list_id] = {key: value for key, value in changes.items() if value}
            if missing := sum(output.value not in published for output in step.outputs):
                found.append(f"{fold.name}: {missing} outputs of partition {partition} are missing")
        stored = evidence.state[fold.name]
        for list_id in fresh.keys() | stored.keys():
            if differing := fresh.get(list_id, {}).items() ^ stored.get(list_id, {}).items():
                keys = sorted({key for key, _ in differing})
                found.append(f"{fold.name}: {list_id} differs in {len(keys)} records: {keys[:3]}")
    return found


def dead_letters_amiss(evidence, _):
    letters = [
        json.loads(r.value)["data"] for rs in evidence.log["dead-letters"].values() for r in rs
    ]
    causes = {base64.b64decode(letter["body_base64"]): letter["error"] for letter in letters}
    return [
        *(f"{body!r} has no dead letter" for body in evidence.undecodable - causes.keys()),
        *(f"set aside: {causes[body]}" for body in causes.keys() - evidence.undecodable),
    ]


CHECKS = (
    lost,
    second_effects,
    overbooked,
    unlike_its_events,
    unlike_a_fresh_fold,
    dead_letters_amiss,
)


def check(evidence, checks=CHECKS):
    """By check, what it found. All are empty if every promise held."""
    told = decisions(evidence)
    return {each.__name__: each(evidence, told) for each in checks}
