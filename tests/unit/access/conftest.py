from contextlib import ExitStack, closing
from importlib import import_module

import pytest
from fastapi.testclient import TestClient

from slotwise.gateway import routes
from slotwise.gateway.app import create_app
from slotwise.gateway.core import Gateway
from slotwise.hosting.wiring import wire
from slotwise.runtime.embedded import Embedded

# An application with only these is several times quicker to build.
ROUTES = ["access", "audit", "events", "lists", "patient", "patient_links", "sessions", "tokens"]


@pytest.fixture
def data(tmp_path):
    return tmp_path / "data"


@pytest.fixture
def start_gateway(data, monkeypatch):
    """Each call gives a browser on another gateway. All of them share one log and one store."""
    modules = [import_module(f"{routes.__name__}.{name}") for name in ROUTES]
    monkeypatch.setattr(routes, "modules", lambda: modules)
    with ExitStack() as stack:
        runtime = stack.enter_context(closing(Embedded(data, wire())))
        runtime.start()

        def start(admin_token="admin-token", **settings):
            for name, value in settings.items():
                monkeypatch.setenv(f"SLOTWISE_{name.upper()}", str(value))
            gateway = Gateway(runtime, admin_token=admin_token, secret_key="secret-key")
            url = settings.get("public_url", "http://127.0.0.1")
            return stack.enter_context(TestClient(create_app(gateway), url, follow_redirects=False))

        yield start
