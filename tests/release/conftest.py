import pytest

from tests.release.refolding import embedded_logs, stack_logs
from tests.release.stored import RELEASES
from tests.release.surface.listing import application

pytest.register_assert_rewrite("tests.release.carrying_on")


@pytest.fixture(scope="module")
def http():
    with application() as client:
        yield client


@pytest.fixture(scope="module")
def folds(http):
    return http.app.state.gateway.backend.folds()


@pytest.fixture(params=RELEASES)
def release(request):
    return request.param


@pytest.fixture
def folder_logs(release, tmp_path):
    return embedded_logs(release, tmp_path / "data")


@pytest.fixture
def kafka_logs(release):
    return stack_logs(release)
