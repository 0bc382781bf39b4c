"""What an orchestrator and Prometheus get from a service that has no API."""

import errno

import httpx
import pytest
from prometheus_client import CONTENT_TYPE_LATEST

from slotwise.runtime.distributed.probes import serve_probes

PROBLEMS = []


@pytest.fixture(scope="module")
def http():
    port = serve_probes("127.0.0.1", 0, lambda: PROBLEMS)
    with httpx.Client(base_url=f"http://127.0.0.1:{port}", timeout=60, trust_env=False) as client:
        yield client


def test_a_service_with_problems_is_alive_but_not_ready_and_says_why(http):
    PROBLEMS[:] = ["connecting to Kafka", "connecting to Redis"]
    assert http.get("/healthz?verbose").content == b'{"status":"ok"}'
    refusal = http.get("/readyz")
    assert refusal.headers["Content-Type"] == "application/problem+json"
    assert refusal.status_code == 503
    assert refusal.json() == {
        "type": "about:blank",
        "title": "Service Unavailable",
        "status": 503,
        "detail": "connecting to Kafka; connecting to Redis",
    }
    PROBLEMS.clear()
    assert http.get("/readyz").raise_for_status().content == b'{"status":"ready"}'


def test_metrics_come_in_the_format_that_prometheus_reads(http):
    response = http.get("/metrics").raise_for_status()
    assert response.headers["Content-Type"] == CONTENT_TYPE_LATEST
    assert "# TYPE python_info gauge" in response.text


@pytest.mark.parametrize("path", ["/", "/readyz/", "/v1/lists"])
def test_any_other_path_is_told_which_there_are(http, path):
    response = http.get(path)
    assert response.status_code == 404
    assert response.json()["detail"] == "this service has /healthz, /readyz and /metrics"


def test_a_port_that_is_taken_is_refused_at_once(http):
    with pytest.raises(OSError, match="in use") as refusal:
        serve_probes("127.0.0.1", http.base_url.port, list)
    assert refusal.value.errno == errno.EADDRINUSE
