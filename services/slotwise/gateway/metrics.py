"""The gateway's own metrics: its requests, and the notices that wait."""

import time
from collections.abc import Iterator

from prometheus_client import Counter, Histogram
from prometheus_client.core import GaugeMetricFamily, Metric
from prometheus_client.registry import Collector
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from slotwise.gateway.core import Gateway
from slotwise.gateway.integrations.states import states_of
from slotwise.runtime import telemetry
from slotwise.runtime.ports import Unavailable

_UNCOUNTED = ("/healthz", "/readyz", "/metrics")

_REQUESTS = Counter("slotwise_http_requests", "Requests answered, but for probes.", ["status"])
_REQUESTS_BY_CLASS = {digit: _REQUESTS.labels(f"{digit}xx") for digit in (2, 3, 4, 5)}
_REQUEST_SECONDS = Histogram(
    "slotwise_http_request_seconds",
    "From a request until its answer begins.",
    buckets=telemetry.SECONDS_BUCKETS,
)


class CountRequests:
    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http" or scope["path"] in _UNCOUNTED:
            return await self._app(scope, receive, send)
        started, is_counted = time.perf_counter(), False

        def count(status: int) -> None:
            nonlocal is_counted
            if not is_counted:
                is_counted = True
                _REQUESTS_BY_CLASS[status // 100].inc()
                _REQUEST_SECONDS.observe(time.perf_counter() - started)

        async def counting_send(message: Message) -> None:
            if message["type"] == "http.response.start":
                count(message["status"])
            await send(message)

        try:
            await self._app(scope, receive, counting_send)
        except Exception:
            count(500)
            raise


class NoticeGauges(Collector):
    """Every gateway sees every outbox, and so reports the same values."""

    def __init__(self, gateway: Gateway) -> None:
        self._outboxes = states_of(gateway).outboxes

    def collect(self) -> Iterator[Metric]:
        try:
            failures = self._outboxes.survey(
                lambda outbox: [thread.failures for thread in outbox.threads.values()]
            )
        except Unavailable:
            return
        waiting = sum(map(len, failures.values()))
        yield GaugeMetricFamily("slotwise_notices_waiting", "Notices yet to be delivered.", waiting)
        failing = GaugeMetricFamily(
            "slotwise_notices_failing",
            "Notices whose last attempt failed. A list with none is left out.",
            labels=["list"],
        )
        for list_id, counts in failures.items():
            if failed := sum(count > 0 for count in counts):
                failing.add_metric([list_id], failed)
        yield failing
