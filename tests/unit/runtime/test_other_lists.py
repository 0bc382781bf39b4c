"""One list's work never holds up another's, and going ahead loses and repeats nothing."""

import threading
from contextlib import closing

import pytest

from slotwise.consent.service import CONSENT
from slotwise.messages import hospital
from slotwise.messages.envelope import Message, Topic, decode
from slotwise.messages.events import ReplanRequested
from slotwise.patient.service import PATIENT
from slotwise.planning.fifo import Fifo
from slotwise.policy.service import policy
from slotwise.runtime import embedded
from slotwise.runtime.embedded import Embedded
from slotwise.runtime.handlers import Emit, Fold, ListState, Worker
from slotwise.runtime.horizon import horizons
from slotwise.runtime.ports import Outgoing, Unavailable
from tests.support.server import until
from tests.support.ward import START, block, case

STUCK = 13


class Gate:
    def __init__(self):
        self.reached, self.opened = threading.Event(), threading.Event()

    def wait(self):
        self.reached.set()
        assert self.opened.wait(100)


@pytest.fixture
def gate():
    gate = Gate()
    yield gate
    gate.opened.set()


def sent(topic, list_id, *payloads):
    return [
        Outgoing.of(topic, Message(list_id=list_id, data=data, id=str(n), source="/", time=START))
        for n, data in enumerate(payloads)
    ]


def numbers(list_id, *values):
    return sent(Topic.EVENTS, list_id, *(ReplanRequested(number=value) for value in values))


def echoed(runtime, list_id):
    said = runtime.fetch(Topic.INPUTS, 0, 10_000)
    return [decode(each.value).data.number for each in said if each.key == list_id]


def echo(shape, on_stuck):
    def heard(message):
        if message.data.number == STUCK:
            on_stuck()
        return message.data

    class Echo(ListState):
        def handle(self, message):
            return [Emit(Topic.INPUTS, heard(message))]

    def work(message):
        return sent(Topic.INPUTS, message.list_id, heard(message))

    if shape is Fold:
        return lambda _: [Fold("echo", Topic.EVENTS, Echo)]
    return lambda _: [Worker("echo", Topic.EVENTS, work, threads=2)]


def test_a_list_gets_its_offer_while_another_is_being_planned(gate):
    class Slow(Fifo):
        def plan(self, problem):
            if "slow" in problem.schedule.entries:
                gate.wait()
            return super().plan(problem)

    def offer(list_id):
        with horizons(runtime).open(list_id) as horizon:
            return (entry := horizon.entries.get(list_id)) and entry.offer

    def open_list(name):
        events = hospital.ListConfigured(), block(1), case(name)
        runtime.publish(sent(Topic.HOSPITAL, name, *events))

    runtime = Embedded(None, lambda store: [PATIENT, CONSENT, policy(store, lambda _: Slow())])
    with closing(runtime):
        runtime.start()
        open_list("slow")
        assert gate.reached.wait(100)
        open_list("quick")
        until(lambda: offer("quick"))
        assert not offer("slow")
        gate.opened.set()
        until(lambda: offer("slow"))


@pytest.mark.parametrize("shape", [Fold, Worker])
def test_after_a_stop_the_list_that_went_ahead_repeats_nothing_and_the_other_loses_nothing(
    shape, gate, tmp_path, monkeypatch
):
    monkeypatch.setattr(embedded, "_STOP_SECONDS", 0)
    with closing(Embedded(tmp_path, echo(shape, gate.wait))) as runtime:
        runtime.start()
        runtime.publish([*numbers("slow", STUCK, 1, 2), *numbers("quick", 3, 4)])
        until(lambda: echoed(runtime, "quick") == [3, 4])
        assert echoed(runtime, "slow") == []
    with closing(Embedded(tmp_path, echo(shape, lambda: None))) as runtime:
        runtime.drain()
        assert (echoed(runtime, "slow"), echoed(runtime, "quick")) == ([STUCK, 1, 2], [3, 4])
        assert runtime.lists_ahead("echo") == {}


def test_a_list_that_must_wait_is_reported_and_tried_again_while_others_go_on(monkeypatch):
    def refuse():
        if not is_back:
            raise Unavailable("away")

    is_back = False
    monkeypatch.setattr(embedded, "_RETRY_SECONDS", 0.01)
    with closing(Embedded(None, echo(Worker, refuse))) as runtime:
        runtime.start()
        runtime.publish([*numbers("slow", 1, STUCK, 2), *numbers("quick", 3)])
        until(lambda: runtime.problems() == ["echo: away"] and echoed(runtime, "quick"))
        is_back = True
        until(lambda: echoed(runtime, "slow") == [1, STUCK, 2] and not runtime.problems())


def test_a_backlog_too_large_for_memory_is_read_from_the_log_in_order(monkeypatch):
    monkeypatch.setattr(embedded, "_HELD_BYTES", 1000)
    with closing(Embedded(None, echo(Fold, lambda: None))) as runtime:
        runtime.publish(numbers("long", *range(700)))
        runtime.drain()
        assert echoed(runtime, "long") == list(range(700))
