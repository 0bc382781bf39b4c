"""What a runtime promises to any fold or worker, whatever order and form messages come in."""

import json
import logging
from contextlib import closing

import pytest

from slotwise.domain.values import Record
from slotwise.messages.envelope import Message, Origin, Topic, decode, encode
from slotwise.messages.events import CaseForgotten, ReplanRequested
from slotwise.runtime import trail
from slotwise.runtime.dead_letters import open_letters
from slotwise.runtime.embedded import Embedded
from slotwise.runtime.handlers import Emit, Fold, ListState, Worker
from slotwise.runtime.logs import configure_logs
from slotwise.runtime.ports import Outgoing, Unavailable

REFUSED = {13}


class Total(Record):
    value: int = 0


class Adder(ListState):
    def __init__(self):
        super().__init__()
        self.total = self.cell("total", Total())

    def handle(self, message):
        number = message.data.number
        self.total.update(value=self.total.value.value + number)
        if number in REFUSED:
            raise RuntimeError("a patient's name")
        if number == 0:
            return [Emit(Topic.INPUTS, CaseForgotten(case_id="x" * 1_000_000))]
        return [Emit(Topic.INPUTS, ReplanRequested(number=self.total.value.value))]


def adder(name="adder"):
    return Fold(name, Topic.EVENTS, Adder, frozenset({ReplanRequested.TYPE}))


def number(value, offset=None, **fields):
    origin = None if offset is None else Origin(0, offset, 0)
    data = ReplanRequested(number=value)
    message = Message(list_id="l", data=data, id=f"n{value}", source="/up", origin=origin, **fields)
    return Outgoing.of(Topic.EVENTS, message)


@pytest.fixture
def runtime():
    with closing(Embedded(None, lambda _: [adder()])) as runtime:
        yield runtime


def feed(runtime, *messages):
    runtime.publish(messages)
    runtime.drain()


def totals(runtime):
    return [decode(raw.value).data.number for raw in runtime.fetch(Topic.INPUTS, 0, 100)]


def letters(runtime):
    return list(open_letters(runtime.fetch(Topic.DEAD_LETTERS, 0, 100)).values())


def test_a_replay_of_another_folds_outputs_has_no_second_effect(runtime):
    feed(runtime, number(1, 5), number(2, 6), number(1, 5), number(2, 6), number(4, 7))
    assert totals(runtime) == [1, 3, 7]


def test_a_handlers_fault_costs_only_its_own_message_and_leaves_no_trace(runtime, caplog):
    feed(runtime, number(1), number(13), number(2))
    assert totals(runtime) == [1, 3]
    assert [letter.data.error for letter in letters(runtime)] == ["adder failed with RuntimeError"]
    assert "RuntimeError: a patient" not in caplog.text


def test_an_output_that_kafka_would_refuse_is_a_fault_of_its_message(runtime):
    feed(runtime, number(0), number(2))
    assert totals(runtime) == [2]
    assert "OutputTooLarge" in letters(runtime)[0].data.error


def test_a_message_under_another_lists_key_is_not_applied(runtime):
    feed(runtime, number(1)._replace(key="other"))
    assert totals(runtime) == []
    assert "key must be its list" in letters(runtime)[0].data.error


def test_unwanted_types_are_passed_over_but_unknown_ones_are_set_aside(runtime):
    message = Message(list_id="l", data=CaseForgotten(case_id="a"), id="x", source="/up")
    unwanted = encode(message)
    reordered = json.dumps(dict(reversed(json.loads(unwanted).items()))).encode()
    unknown = unwanted.replace(b"case.forgotten", b"case.invented")
    feed(runtime, *(Outgoing(Topic.EVENTS, "l", raw) for raw in (unwanted, reordered, unknown)))
    assert [letter.body for letter in letters(runtime)] == [unknown]


def test_a_redriven_letter_reaches_only_the_consumer_that_failed():
    with closing(Embedded(None, lambda _: [adder("one"), adder("two")])) as runtime:
        feed(runtime, number(13, 1), number(1, 2))
        REFUSED.clear()
        try:
            letter, _ = letters(runtime)
            feed(runtime, letter.redriven(), letter.settled("redriven"))
        finally:
            REFUSED.add(13)
        assert totals(runtime) == [1, 1, 14]
        assert [letter.data.consumer for letter in letters(runtime)] == ["two"]


def test_a_worker_sees_a_message_again_after_an_outage_but_not_its_replay():
    seen = []

    def handle(message):
        seen.append(message.data.number)
        if len(seen) == 1:
            raise Unavailable("away")
        return ()

    with closing(Embedded(None, lambda _: [Worker("w", Topic.EVENTS, handle)])) as runtime:
        with pytest.raises(Unavailable):
            feed(runtime, number(1, 1), number(2, 2), number(1, 1))
        runtime.drain()
    assert seen == [1, 1, 2]


def test_watchers_hear_once_of_each_message_that_took_effect(runtime, monkeypatch):
    heard = []
    monkeypatch.setattr(trail, "watchers", [heard.append])
    feed(runtime, number(1, 1), number(13, 2), number(1, 1), number(2, 3))
    assert [each.message.id for each in heard] == ["n1", "n2"]


def test_logs_are_json_with_the_correlation_id_and_no_exceptions_text(runtime, capsys, monkeypatch):
    monkeypatch.setattr(logging.root, "handlers", [])
    monkeypatch.setenv("SLOTWISE_LOG_LEVEL", "INFO")
    configure_logs("test", "error")
    try:
        feed(runtime, number(1, correlation_id='line\n"break'))
        logging.getLogger("slotwise").error("failed", exc_info=ValueError("a patient's name"))
    finally:
        logging.getLogger("slotwise").setLevel(logging.NOTSET)
        logging.captureWarnings(False)
    handled, failed = map(json.loads, capsys.readouterr().err.splitlines())
    assert (handled["correlation_id"], handled["emitted"]) == ('line\n"break', ["replan.requested"])
    assert failed["error"] == "ValueError"
    assert "patient" not in str(failed)
