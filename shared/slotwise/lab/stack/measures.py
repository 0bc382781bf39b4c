"""The four measurements. Each has fresh services, and returns rows for the report."""

import math
import time
from collections.abc import Iterator
from contextlib import closing
from itertools import chain, cycle, islice
from typing import Any, NamedTuple

import orjson
from kafka import KafkaConsumer, TopicPartition

from slotwise.lab.stack.bare_agent import GROUP
from slotwise.lab.stack.load import post_steadily
from slotwise.lab.stack.rig import HOST, PARTITIONS, Rig, rig
from slotwise.lab.stack.workload import MadeUpList
from slotwise.messages.envelope import Topic
from slotwise.messages.events import OfferMade
from slotwise.runtime.ports import Outgoing

_LISTS = 20
_FOLDS = ("patient", "consent")
_SERVICES = ("patient", "policy", "consent", "explanation", "gateway")
_PIPELINE = (Topic.HOSPITAL, Topic.INPUTS, Topic.EVENTS)
_EVENTS_A_SECOND = 100


class Figure(NamedTuple):
    name: str
    value: float
    unit: str
    at_least: float | None = None
    at_most: float | None = None

    @property
    def is_met(self) -> bool:
        return (self.at_least or -math.inf) <= self.value <= (self.at_most or math.inf)


def _interleaved(streams: list[list[Outgoing]]) -> list[Outgoing]:
    return list(chain.from_iterable(zip(*streams, strict=True)))


def throughput(scale: float) -> Iterator[Figure]:
    """The same backlog, written while its reader is paused, and timed from when that goes on."""
    lists = [MadeUpList(f"list-{n}", 100) for n in range(_LISTS)]
    setting_up = _interleaved([each.setting_up(200) for each in lists])
    last_to_set_up = [each.last_receipt for each in lists]
    backlog = _interleaved([each.churn(math.ceil(1000 * scale)) for each in lists])

    with rig() as bare:
        bare.start(GROUP)
        bare.publish(setting_up)
        bare.wait(lambda: bare.size_of(Topic.INPUTS) >= len(setting_up))
        with bare.children[GROUP].paused():
            bare.publish(backlog)
        started = time.perf_counter()
        bare.wait(lambda: bare.size_of(Topic.INPUTS) >= len(setting_up) + len(backlog), 0.05)
        bare_rate = len(backlog) / (time.perf_counter() - started)
    with rig() as ours:
        ours.start(*_FOLDS)
        ours.publish(setting_up)
        for each, receipt in zip(lists, last_to_set_up, strict=True):
            ours.wait_for_receipt(each.id, receipt)
        with ours.children["patient"].paused():
            ours.publish(backlog)
        started, cpu = time.perf_counter(), ours.cpu_seconds(*_FOLDS)
        ours.wait_until_applied(lists)
        rate = len(backlog) / (time.perf_counter() - started)
        cpu = ours.cpu_seconds(*_FOLDS) - cpu
    yield Figure("Bare Faust agent", bare_rate, "events/s")
    yield Figure("Patient and consent", rate, "events/s")
    yield Figure("Patient and consent, CPU per event", 1000 * cpu / len(backlog), "ms")
    yield Figure("Patient and consent, of the bare agent", 100 * rate / bare_rate, "%", at_least=20)


def latency(scale: float) -> Iterator[Figure]:
    """From when a request was due to be sent, until the broker stored the case's offer."""
    events, warm_up = math.ceil(1500 * scale), math.ceil(200 * scale)
    lists = [MadeUpList(f"list-{n}", math.ceil(200 * scale)) for n in range(_LISTS)]
    with rig() as stack:
        stack.start(*_SERVICES)
        stack.publish(_interleaved([each.setting_up(840) for each in lists]))
        stack.wait_until_planned(lists)
        stack.wait_until_idle()
        since = {topic: stack.reader.ends(topic, range(PARTITIONS)) for topic in _PIPELINE}
        stored = stack.redis_bytes()
        cpu = {name: stack.cpu_seconds(name) for name in _SERVICES}
        due = _post_cases(stack, lists, warm_up + events)
        stack.wait_until_idle()
        cpu = {name: stack.cpu_seconds(name) - before for name, before in cpu.items()}
        stored = stack.redis_bytes() - stored
        resident = {name: stack.children[name].usage()[1] for name in _SERVICES}
        written = {topic: list(_records(stack, topic, since[topic])) for topic in _PIPELINE}
    offered = _offer_times(written[Topic.EVENTS])
    # A case that got no offer has waited for ever.
    waits = sorted(offered.get(case, math.inf) - at for case, at in list(due.items())[warm_up:])
    name = f"Event to offer at {_EVENTS_A_SECOND} events/s"
    yield Figure(f"{name}, median", 1000 * waits[len(waits) // 2], "ms")
    yield Figure(f"{name}, p95", 1000 * waits[len(waits) * 95 // 100], "ms", at_most=250)
    for service, seconds in cpu.items():
        yield Figure(f"CPU per event at that rate, {service}", 1000 * seconds / len(due), "ms")
    for service, size in resident.items():
        yield Figure(f"Memory afterwards, {service}", size / 2**20, "MiB")
    logged = sum(len(record.value) for records in written.values() for record in records)
    yield Figure("Kafka, per case listed and offered", logged / len(due) / 1000, "kB")
    yield Figure("Redis, per case listed and offered", stored / len(due) / 1000, "kB")


def _post_cases(stack: Rig, lists: list[MadeUpList], events: int) -> dict[tuple[str, str], float]:
    """One event a request. Returns when each list's case was due to be sent."""
    cases, posts = [], []
    for chosen in islice(cycle(lists), events):
        case = chosen.new_case()
        data = {"case_id": case.case_id, "urgency": case.urgency}
        body = orjson.dumps([{"id": case.case_id, "type": case.TYPE, "data": data}])
        cases.append((chosen.id, case.case_id))
        posts.append((f"/v1/lists/{chosen.id}/events", body))
    port = stack.children["gateway"].port
    due = post_steadily(HOST, port, stack.token, posts, _EVENTS_A_SECOND)
    return dict(zip(cases, due, strict=True))


def _records(stack: Rig, topic: Topic, since: dict[int, int]) -> Iterator[Any]:
    ends = stack.reader.ends(topic, since)
    with closing(KafkaConsumer(**stack.config.client_options(30))) as consumer:
        for partition, start in since.items():
            consumer.assign([where := TopicPartition(stack.config.topic(topic), partition)])
            consumer.seek(where, start)
            while consumer.position(where) < ends[partition]:
                yield from consumer.poll(1000).get(where, [])


def _offer_times(records: list[Any]) -> dict[tuple[str, str], float]:
    """By the broker's clock, which must agree with this machine's."""
    times: dict[tuple[str, str], float] = {}
    for record in records:
        event = orjson.loads(record.value)
        if event["type"] == OfferMade.TYPE:
            case = event["subject"], event["data"]["entry"]["case"]["case_id"]
            times.setdefault(case, record.timestamp / 1000)
    return times


def cost(scale: float) -> Iterator[Figure]:
    """CPU time, on lists where every case has its offer. The sizes take turns, to share noise."""
    sizes = (math.ceil(1000 * scale), math.ceil(10_000 * scale))
    lists = [MadeUpList(f"list-{size}", size) for size in sizes]
    rounds, burst = 4, math.ceil(500 * scale)
    folding, planning = [0.0, 0.0], [0.0, 0.0]
    with rig() as stack:
        stack.start(*_FOLDS, "policy")
        for each, size in zip(lists, sizes, strict=True):
            stack.publish(each.setting_up(2 * size))
            stack.wait_until_planned([each])
            stack.publish(each.churn(5))
            stack.wait_until_planned([each])
        for _ in range(rounds):
            for index, each in enumerate(lists):
                events = each.churn(burst)
                before = stack.cpu_seconds(*_FOLDS), stack.cpu_seconds("policy")
                stack.publish(events)
                stack.wait_until_planned([each])
                folding[index] += stack.cpu_seconds(*_FOLDS) - before[0]
                planning[index] += stack.cpu_seconds("policy") - before[1]
    for name, seconds in (("Patient and consent", folding), ("Policy", planning)):
        for size, total in zip(sizes, seconds, strict=True):
            per_event = 1000 * total / (rounds * burst)
            yield Figure(f"{name}, CPU per event at {size:,} cases", per_event, "ms")
    small, large = map(sum, zip(folding, planning, strict=True))
    yield Figure(
        "Cost per event of the three, large list over small",
        large / max(small, 1e-9),
        "×",
        at_most=2,
    )


def memory(scale: float) -> Iterator[Figure]:
    """One list of 1,000 open cases. Its windows of event ids and closed cases fill at 50,000."""
    waiting_list, burst, bursts, filled = (
        MadeUpList("steady", 1000),
        math.ceil(5000 * scale),
        20,
        12,
    )
    samples = []
    with rig() as stack:
        redis_at_rest = stack.redis_bytes()
        stack.start(*_FOLDS)
        stack.publish(waiting_list.setting_up(2000))
        for _ in range(bursts):
            # The next burst is written while this one is folded, so that neither side idles.
            receipt = waiting_list.last_receipt
            stack.publish(waiting_list.churn(burst))
            stack.wait_for_receipt(waiting_list.id, receipt)
            used = sum(stack.children[name].usage()[1] for name in _FOLDS)
            samples.append((used + stack.redis_bytes() - redis_at_rest) / 2**20)
    name = "Memory of patient, consent and Redis"
    for index in (0, filled, bursts - 1):
        yield Figure(f"{name} after {index * burst:,} events", samples[index], "MiB")
    growth = 100 * (samples[-1] / samples[filled] - 1)
    yield Figure("Growth between the last two", growth, "%", at_most=5)


MEASURES = {each.__name__: each for each in (throughput, latency, cost, memory)}
