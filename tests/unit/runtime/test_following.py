"""A reader of a fold that follows consent sees what consent has decided."""

from contextlib import closing

import pytest

from slotwise.gateway.core import Gateway
from slotwise.gateway.integrations.outbox import OUTBOX
from slotwise.gateway.integrations.states import States
from slotwise.hosting.wiring import wire
from slotwise.runtime import following
from slotwise.runtime.embedded import Embedded
from tests.support.ward import offer_a_date


class Lagging(Embedded):
    """The outbox moves only after so many looks at it."""

    looks_left = 3

    def drain(self):
        while sum(map(self.advance, ("patient", "consent", "policy"))):
            pass

    def get(self, fold, list_id, keys):
        if fold == OUTBOX.name:
            self.looks_left -= 1
            while not self.looks_left and self.advance(fold):
                pass
        return super().get(fold, list_id, keys)


@pytest.fixture
def runtime():
    with closing(Lagging(None, wire())) as runtime:
        offer_a_date(runtime)
        yield runtime


def has_heard(runtime):
    with States(Gateway(runtime, admin_token="t", secret_key="k")).outbox("ward"):
        return runtime.read(OUTBOX.name, "ward") is not None


def test_the_reader_waits_for_a_fold_that_lags(runtime):
    assert runtime.read(OUTBOX.name, "ward") is None
    assert has_heard(runtime)


def test_a_fold_that_has_stopped_is_read_as_it_is(runtime, monkeypatch):
    monkeypatch.setattr(following, "CATCH_UP_SECONDS", 0)
    runtime.looks_left = -1
    assert not has_heard(runtime)
