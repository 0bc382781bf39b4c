"""Probes and metrics. They need no token, and name no case."""

from fastapi import APIRouter, FastAPI, Request, Response
from prometheus_client import CONTENT_TYPE_LATEST, REGISTRY, CollectorRegistry, generate_latest

from slotwise.gateway.core import Gateway, GatewayDep
from slotwise.runtime.ports import Unavailable
from slotwise.runtime.telemetry import ListGauges

router = APIRouter(tags=["Health"])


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
    text = generate_latest(request.app.state.list_gauges) + generate_latest(REGISTRY)
    return Response(text, media_type=CONTENT_TYPE_LATEST)


def install(app: FastAPI, gateway: Gateway) -> None:
    app.state.list_gauges = CollectorRegistry()
    if gateway.exports_list_gauges:
        app.state.list_gauges.register(ListGauges(gateway.horizons, gateway.horizons.list_ids))
