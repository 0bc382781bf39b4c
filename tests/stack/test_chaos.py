"""A short run of `make chaos`, and proof that each of its checks can fail."""

import copy
import json

import pytest

from tests.stack.chaos import checker
from tests.stack.chaos.scenario import PLANTED, SHORT, Chaos
from tests.stack.witness import Record

QUICK = {"kafka_session_seconds": 4, "snapshot_seconds": 5}


@pytest.fixture(scope="module")
def outcome(tmp_path_factory, kafka, redis_server):
    chaos = Chaos(tmp_path_factory.mktemp("chaos"), kafka, redis_server, **QUICK)
    return chaos.run(SHORT, events=1500, lists=6, rate=50)


@pytest.fixture
def evidence(outcome):
    return copy.deepcopy(outcome.evidence)


def finds(check, evidence):
    return checker.check(evidence, [check])[check.__name__]


def last_decision(evidence, event_type):
    """The records of its partition, and the event."""
    records = max(evidence.log["schedule.events"].values(), key=len)
    found = [r for r in records if f'"type":"{event_type}"'.encode() in r.value]
    return records, json.loads(found[-1].value)


def append(records, event):
    value = json.dumps(event, separators=(",", ":")).encode()
    records.append(Record(records[-1].offset + 1, event["subject"], value))


def test_no_promise_is_broken_while_everything_fails_in_turn(outcome):
    assert {
        name: found[:3] for name, found in checker.check(outcome.evidence).items() if found
    } == {}
    assert outcome.mishaps == []
    told = [e["type"] for events in checker.decisions(outcome.evidence).values() for e in events]
    assert "booking.made" in told
    assert outcome.repeated
    assert outcome.evidence.undecodable


def test_the_checker_catches_a_worker_that_saves_before_it_publishes(tmp_path, kafka, redis_server):
    chaos = Chaos(tmp_path, kafka, redis_server, plant=True, **QUICK)
    findings = checker.check(chaos.run(PLANTED, events=200, lists=4, rate=50).evidence)
    assert any("are missing" in line for line in findings["unlike_a_fresh_fold"])


def test_the_checker_catches_a_lost_event(evidence):
    evidence.acknowledged["ward-0", "never-settled"] = {}
    assert len(finds(checker.lost, evidence)) == 1


def test_the_checker_catches_a_second_effect(evidence):
    records, offer = last_decision(evidence, "offer.made")
    append(records, offer | {"id": "consent-0-999999-0", "origin": "0-999999-0"})
    assert ["was offered 2 times" in f for f in finds(checker.second_effects, evidence)] == [True]


def test_the_checker_catches_a_replay_that_differs(evidence):
    records, offer = last_decision(evidence, "offer.made")
    append(records, offer | {"actor": "someone else"})
    assert ["other content" in f for f in finds(checker.second_effects, evidence)] == [True]


def test_the_checker_catches_overbooking(evidence):
    records, offer = last_decision(evidence, "offer.made")
    offer["data"]["entry"]["booking"] = None
    for extra in range(5):
        offer["data"]["entry"]["case"]["case_id"] = f"extra-{extra}"
        append(records, offer | {"id": f"consent-0-999999-{extra}", "origin": f"0-999999-{extra}"})
    assert len(finds(checker.overbooked, evidence)) == 1


def test_the_checker_catches_a_case_missing_from_redis(evidence):
    records = evidence.state["consent"]["ward-0"]
    del records[next(key for key in records if key.startswith("case/"))]
    assert len(finds(checker.unlike_its_events, evidence)) == 1
    assert len(finds(checker.unlike_a_fresh_fold, evidence)) == 1


def test_the_checker_catches_a_missing_dead_letter(evidence):
    evidence.undecodable.add(b"never set aside")
    assert len(finds(checker.dead_letters_amiss, evidence)) == 1
