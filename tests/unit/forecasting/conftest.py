import pytest

from slotwise.forecasting import forecast


@pytest.fixture(autouse=True)
def few_futures(monkeypatch):
    monkeypatch.setattr(forecast, "_MOST_FUTURES", 15)
