"""A short run of `make chaos`, and proof that each of its checks can fail."""

import json
from dataclasses import replace

import pytest

from tests.stack.chaos import checker
from tests.stack.chaos.scenario import PLANTED, SHORT, Chaos
from tests.stack.replicated import redis_pair
from tests.stack.witness import Record

QUICK = {"kafka_session_seconds": 4, "snapshot_seconds": 5}
FAR_OFF = "2030-01-01"


@pytest.fixture(scope="module")
def outcome(tmp_path_factory, kafka):
    folder = tmp_path_factory.mktemp("chaos")
    with redis_pair(folder) as pair:
        outcome = Chaos(folder, kafka, pair, **QUICK).run(SHORT, events=1500, lists=4, rate=50)
        for partitions in outcome.evidence.log.values():
            partitions.update({number: list(records) for number, records in partitions.items()})
        yield outcome


@pytest.fixture
def evidence(outcome):
    """One that a test may add to."""
    whole = outcome.evidence
    return replace(
        whole,
        acknowledged=list(whole.acknowledged),
        undecodable=set(whole.undecodable),
        log={t: {n: list(rs) for n, rs in topic.items()} for t, topic in whole.log.items()},
    )


def finds(check, evidence):
    return checker.check(evidence, refold=False).examples.get(check, [])


def last_decision(evidence, event_type):
    """The records of its partition, and the event."""
    records = max(evidence.log["schedule.events"].values(), key=len)
    found = [r for r in records if f'"type":"{event_type}"'.encode() in r.value]
    events = (json.loads(record.value) for record in reversed(found))
    return records, next(event for event in events if not event["data"].get("restored"))


def append(records, event, number=None):
    if number is not None:
        event = event | {"id": f"consent-0-999999-{number}", "origin": f"0-999999-{number}"}
    value = json.dumps(event, separators=(",", ":")).encode()
    records.append(Record(records[-1].offset + 1, event["subject"], value))


def test_no_promise_is_broken_while_everything_fails_in_turn(outcome):
    found = checker.check(outcome.evidence)
    assert (found.examples, outcome.mishaps) == ({}, [])
    mix = {"resource.set", "closure.set", "case.completed", "case.told", "event.undone"}
    assert found.applied.keys() >= mix
    assert found.told["booking.made"]
    assert outcome.repeated
    assert outcome.evicted_keys
    assert outcome.evidence.undecodable


def test_the_checker_catches_a_worker_that_saves_before_it_publishes(tmp_path, kafka, redis_server):
    chaos = Chaos(tmp_path, kafka, redis_server, plant=True, **QUICK)
    found = checker.check(chaos.run(PLANTED, events=200, lists=3, rate=50).evidence)
    assert any("are missing" in line for line in found.examples["unlike_a_fresh_fold"])


def test_the_checker_catches_a_lost_event(evidence):
    evidence.acknowledged.append(("ward-0", {"id": "never-settled"}))
    assert len(finds("lost", evidence)) == 1


def test_the_checker_catches_a_second_effect(evidence):
    append(*last_decision(evidence, "offer.made"), 0)
    assert ["was offered again" in f for f in finds("second_effects", evidence)] == [True]


def test_the_checker_catches_a_replay_that_differs(evidence):
    records, offer = last_decision(evidence, "offer.made")
    append(records, offer | {"actor": "someone else"})
    assert ["other content" in f for f in finds("second_effects", evidence)] == [True]


@pytest.mark.parametrize(
    ("kind", "data", "fault"),
    [
        ("case.told", {}, None),
        ("block.set", {"block_id": "far", "cases": 1}, "block far has 2 of 1"),
        ("event.undone", {"event_id": "planted-0"}, "block far has 2 of 0"),
        ("resource.set", {"capacity": 1}, "beds on"),
        ("closure.set", {"closure_id": "far", "from": FAR_OFF}, "which is closed"),
    ],
)
def test_the_checker_catches_overbooking(evidence, kind, data, fault):
    """Two cases fill a block and its beds, and keep their offers whatever follows."""
    records, offer = last_decision(evidence, "offer.made")
    _, settled = last_decision(evidence, "event.settled")
    room = ("block.set", {"block_id": "far", "cases": 2}), ("resource.set", {"capacity": 99})
    for number, (each, fields) in enumerate((*room, (kind, data))):
        sent = {"id": f"planted-{number}", "type": each, "data": fields}
        evidence.acknowledged.append((offer["subject"], sent))
        settled["data"] |= {"event_id": sent["id"], "status": "applied"}
        append(records, settled | {"subject": offer["subject"]}, number)
    entry = offer["data"]["entry"]
    entry["booking"], entry["offer"]["place"] = None, {"block_id": "far", "date": FAR_OFF}
    for number in (3, 4):
        entry["case"] |= {"case_id": f"extra-{number}", "needs": ["ward:1d"]}
        append(records, offer, number)
    found = finds("overbooked", evidence)
    assert bool(found) == bool(fault)
    assert all(fault in each for each in found)


def test_the_checker_catches_a_case_missing_from_redis(evidence):
    def state(fold, list_id):
        records = evidence.state(fold, list_id)
        if (fold, list_id) == ("consent", "ward-0"):
            del records[next(key for key in records if key.startswith("case/"))]
        return records

    found = checker.check(replace(evidence, state=state))
    assert found.counts == {"unlike_its_events": 1, "unlike_a_fresh_fold": 1}


def test_the_checker_catches_a_missing_dead_letter(evidence):
    evidence.undecodable.add(b"never set aside")
    assert len(finds("dead_letters_amiss", evidence)) == 1
