"""Probes and metrics. They need no token, and name no case."""

from fastapi import APIRouter, FastAPI, Request, Response
from prometheus_client import (
    CONTENT_TYPE_LATEST,
    REGISTRY,
    CollectorRegistry,
    generate_latest,
)

from slotwise.gateway.core import Gateway, GatewayDep
from slotwise.gateway.metrics import CountRequests, NoticeGauges
from slotwise.gateway.problems import Problem
from slotwise.gateway.reporting import tallies_of
from slotwise.runtime import telemetry
from slotwise.runtime.config import Config
from slotwise.runtime.ports import Unavailable

router = APIRouter(tags=["Health"])

_PROXY_HEADERS = ("forwarded", "x-forwarded-for")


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


def install(app: FastAPI, gateway: Gateway) -> None:
    telemetry.watch(gateway.backend.problems)
    app.add_middleware(CountRequests)
    app.state.metrics_via_proxy = MetricsConfig.from_environment().metrics_via_proxy
    app.state.metrics = CollectorRegistry()
    app.state.metrics.register(NoticeGauges(gateway))
    if gateway.exports_list_gauges:
        app.state.metrics.register(
            telemetry.ListGauges(gateway.horizons, gateway.horizons.list_ids)
        )
        app.state.metrics.register(
            telemetry.ReportGauges(tallies_of(gateway), gateway.horizons.list_ids)
        )
