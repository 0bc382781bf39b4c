"""Probes and metrics. They need no token, and name no case."""

import time
from collections.abc import Iterator

from fastapi import APIRouter, FastAPI, Request, Response
from prometheus_client import (
    CONTENT_TYPE_LATEST,
    REGISTRY,
    CollectorRegistry,
    Counter,
    Histogram,
    generate_latest,
)
from prometheus_client.core import GaugeMetricFamily, Metric
from prometheus_client.registry import Collector
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from slotwise.gateway.core import Gateway, GatewayDep
from slotwise.gateway.integrations.states import states_of
from slotwise.gateway.problems import Problem
from slotwise.runtime import telemetry
from slotwise.runtime.config import Config
from slotwise.runtime.ports import Unavailable

router = APIRouter(tags=["Health"])

_UNCOUNTED = ("/healthz", "/readyz", "/metrics")
_PROXY_HEADERS = ("forwarded", "x-forwarded-for")
_REQUESTS = Counter("slotwise_http_requests", "Requests answered, but for probes.", ["status"])
_REQUESTS_BY_CLASS = {digit: _REQUESTS.labels(f"{digit}xx") for digit in (2, 3, 4, 5)}
_REQUEST_SECONDS = Histogram(
    "slotwise_http_request_seconds",
    "From a request until its answer begins.",
    buckets=telemetry.SECONDS_BUCKETS,
)


class MetricsConfig(Config):
    # False keeps `/metrics` from whoever comes through a reverse proxy.
    metrics_via_proxy: bool = True


@router.get("/healthz")
async def read_liveness() -> dict[str, str]:
    return {"status": "ok"}


@router.get("/readyz")
def read_readiness(gateway: GatewayDep) -> dict[str, str]:
    if problems := gateway.backend.problems():
        raise Unavailable("; ".join(problems))
    return {"status": "ready"}


@router.get("/metrics", response_class=Response)
def read_metrics(request: Request) -> Response:
    state = request.app.state
    if not state.metrics_via_proxy and any(name in request.headers for name in _PROXY_HEADERS):
        raise Problem(404, "metrics are not served through a proxy")
    text = generate_latest(state.metrics) + generate_latest(REGISTRY)
    return Response(text, media_type=CONTENT_TYPE_LATEST)


class _CountRequests:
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


class _Notices(Collector):
    """Every gateway sees every outbox, and so reports the same values."""

    def __init__(self, gateway: Gateway) -> None:
        self._outboxes = states_of(gateway).outboxes

    def collect(self) -> Iterator[Metric]:
        failing = GaugeMetricFamily(
            "slotwise_notices_failing",
            "Notices whose last attempt failed. A list with none is left out.",
            labels=["list"],
        )
        waiting = 0
        try:
            for list_id in self._outboxes.list_ids():
                with self._outboxes.open(list_id) as outbox:
                    waiting += len(outbox.threads)
                    failed = sum(thread.failures > 0 for thread in outbox.threads.values())
                if failed:
                    failing.add_metric([list_id], failed)
        except Unavailable:
            return
        yield GaugeMetricFamily("slotwise_notices_waiting", "Notices yet to be delivered.", waiting)
        yield failing


def install(app: FastAPI, gateway: Gateway) -> None:
    telemetry.watch(gateway.backend.problems)
    app.add_middleware(_CountRequests)
    app.state.metrics_via_proxy = MetricsConfig.from_environment().metrics_via_proxy
    app.state.metrics = CollectorRegistry()
    app.state.metrics.register(_Notices(gateway))
    if gateway.exports_list_gauges:
        app.state.metrics.register(
            telemetry.ListGauges(gateway.horizons, gateway.horizons.list_ids)
        )
