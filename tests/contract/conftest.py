"""One suite for both runtimes. With SLOTWISE_TEST_URL it runs against that gateway instead."""

import os

import pytest

from tests.support.server import ADMIN_TOKEN, ServeProcess, Server


@pytest.fixture(scope="session")
def server(tmp_path_factory):
    if url := os.environ.get("SLOTWISE_TEST_URL"):
        yield Server(url, os.environ.get("SLOTWISE_ADMIN_TOKEN", ADMIN_TOKEN))
    else:
        with ServeProcess(tmp_path_factory.mktemp("serve") / "data") as process:
            yield process


@pytest.fixture
def ward(server):
    return server.new_list()
