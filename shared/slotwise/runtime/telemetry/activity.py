"""Counts and times what this process's consumers do, once it is durable."""

import time
from collections.abc import Callable, Sequence
from functools import cache
from typing import get_args

from prometheus_client import Counter, Gauge, Histogram, disable_created_metrics

from slotwise.messages.envelope import Message
from slotwise.messages.events import EventSettled, EventStatus, ReplanRequested
from slotwise.messages.inputs import DraftProposed
from slotwise.runtime import trail
from slotwise.runtime.horizon import HORIZON_FOLD
from slotwise.runtime.telemetry.outcomes import OUTCOMES

SECONDS_BUCKETS = (0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30, 60, 120, 300)
# An age beyond this comes from a manual clock or a sender's own timestamp, and is no latency.
_CREDIBLE_SECONDS = 86_400

_READY = Gauge("slotwise_ready", "1 if this process would pass its readiness probe.")
_HANDLED = Counter("slotwise_messages_handled", "Messages handled, ticks included.", ["consumer"])
_EVENTS = Counter("slotwise_events", "Events from outside, by their result.", ["status"])
_REPLAN = Histogram(
    "slotwise_replan_seconds", "The policy service's time for one plan.", buckets=SECONDS_BUCKETS
)
_LATENCY = Histogram(
    "slotwise_event_latency_seconds",
    "From an event's arrival until it is applied, and until the plan that follows it is.",
    ["stage"],
    buckets=SECONDS_BUCKETS,
)
_EVENTS_BY_STATUS = {status: _EVENTS.labels(status) for status in get_args(EventStatus)}
_APPLIED, _PLANNED = _LATENCY.labels("applied"), _LATENCY.labels("planned")
_handled_by = cache(_HANDLED.labels)


class PlanWaits:
    """By list, since when the oldest event has waited for its plan.

    A draft's own time will not do: under a steady stream each request stems from the last draft,
    and so carries the time of the stream's first event.
    """

    def __init__(self) -> None:
        self._requested: dict[str, float] = {}
        self._queued: dict[str, float] = {}

    def applied(self, list_id: str, at: float) -> None:
        if list_id in self._requested:
            self._queued.setdefault(list_id, at)

    def requested(self, list_id: str, at: float) -> None:
        """A request that is repeated keeps its first time."""
        self._requested.setdefault(list_id, at)

    def answered(self, list_id: str, now: float, *, asks_again: bool) -> float | None:
        since, queued = self._requested.pop(list_id, None), self._queued.pop(list_id, now)
        if asks_again:
            self._requested[list_id] = queued
        return since


_plan_waits = PlanWaits()


def watch(problems: Callable[[], Sequence[str]]) -> None:
    """Start counting. A second call only replaces `problems`."""
    disable_created_metrics()  # type: ignore[no-untyped-call]
    _READY.set_function(lambda: not problems())
    if _count not in trail.watchers:
        trail.watchers.append(_count)


def _count(handled: trail.Handled) -> None:
    _handled_by(handled.consumer).inc()
    if handled.consumer == HORIZON_FOLD:
        _count_decisions(handled)
    elif type(handled.message.data) is ReplanRequested and handled.seconds:
        _REPLAN.observe(handled.seconds)


def _count_decisions(handled: trail.Handled) -> None:
    message, now = handled.message, time.time()
    list_id, arrival, asks_for_plan = message.list_id, _arrival(message, now), False
    for emit in handled.emitted:
        data = emit.data
        if type(data) is EventSettled:
            _EVENTS_BY_STATUS[data.status].inc()
            _observe(_APPLIED, now - arrival)
            if data.status == "applied":
                _plan_waits.applied(list_id, arrival)
        elif type(data) is ReplanRequested:
            asks_for_plan = True
        else:
            OUTCOMES.note(list_id, data)
    if type(message.data) is DraftProposed and message.data.is_last:
        OUTCOMES.add(list_id, "drafts")
        if (since := _plan_waits.answered(list_id, now, asks_again=asks_for_plan)) is not None:
            _observe(_PLANNED, now - since)
    elif asks_for_plan:
        _plan_waits.requested(list_id, arrival)


def _arrival(message: Message, now: float) -> float:
    return message.time.timestamp() if message.time else now


def _observe(stage: Histogram, seconds: float) -> None:
    # Two machines' clocks may differ by more than a quick event takes.
    if -1 < seconds < _CREDIBLE_SECONDS:
        stage.observe(max(0, seconds))
