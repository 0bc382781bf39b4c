"""One broker and one Redis for the session. Each test works in a namespace of its own."""

import signal
from contextlib import closing

import pytest
from kafka import KafkaAdminClient

from deploy.local.servers import Redis
from tests.stack.secure import Certificates, secure_kafka


def pytest_collection_modifyitems(items):
    for item in items:
        if "stack" in item.path.parts:
            item.add_marker(pytest.mark.timeout(1200))


@pytest.fixture(scope="session", autouse=True)
def stop_the_servers_if_terminated():
    previous = signal.signal(signal.SIGTERM, signal.default_int_handler)
    yield
    signal.signal(signal.SIGTERM, previous)


@pytest.fixture(scope="session")
def certificates(tmp_path_factory):
    return Certificates(tmp_path_factory.mktemp("certificates"))


@pytest.fixture(scope="session")
def kafka(tmp_path_factory, certificates):
    with secure_kafka(tmp_path_factory.mktemp("kafka"), certificates) as broker:
        yield broker


@pytest.fixture(scope="session")
def redis_server(tmp_path_factory):
    with Redis(tmp_path_factory.mktemp("redis")) as server:
        yield server


@pytest.fixture
def admin(kafka):
    with closing(KafkaAdminClient(bootstrap_servers=kafka.bootstrap)) as client:
        yield client
