"""How a gateway shares its processor between forecasts. The simulation itself is held back."""

import asyncio
import threading
from contextlib import closing

import pytest

from slotwise.forecasting.answer import Forecast
from slotwise.forecasting.question import Question
from slotwise.gateway import forecasts
from slotwise.gateway.config import GatewayConfig
from slotwise.gateway.core import Event
from slotwise.gateway.forecasts import Forecasts, Working
from slotwise.gateway.problems import Problem
from slotwise.hosting.embedded import temporary_gateway
from slotwise.messages.hospital import CaseListed, ListConfigured
from tests.support.forecasting import on


@pytest.fixture
def gateway():
    settings = ListConfigured(planner="fifo")
    with temporary_gateway("test", GatewayConfig(), settings.instant(on(0))) as gateway:
        asyncio.run(gateway.apply("a", [Event.new(settings)], "test"))
        yield gateway


@pytest.fixture
def finish(monkeypatch):
    allowed = threading.Event()

    def held_back(study, show):
        show(0.5)
        allowed.wait(60)
        return Forecast.model_construct(futures=len(study.model.cases))

    monkeypatch.setattr(forecasts, "work_out_apart", held_back)
    yield allowed.set
    allowed.set()


def test_the_list_works_on_meanwhile_and_whoever_waited_gets_what_was_begun(gateway, finish):
    async def story(jobs):
        while await jobs.ask("a", Question(), 0.01) != Working(progress=0.5):
            pass
        await gateway.apply("a", [Event.new(CaseListed(case_id="c", urgency=1))], "test")
        finish()
        asked = [{}, {"kept": True}, {}]
        found = [await jobs.ask("a", Question(), 60, **options) for options in asked]
        return [(each.futures, each.outdated) for each in found]

    assert asyncio.run(story(Forecasts(gateway))) == [(0, True), (0, True), (1, False)]


def test_only_so_many_of_a_list_wait_at_once_and_asking_again_adds_none(gateway, finish):
    async def story():
        with closing(Forecasts(gateway)) as jobs:
            for day in (1, 2, 3, 4, 1):
                assert isinstance(await jobs.ask("a", Question(until=on(day)), 0), Working)
            with pytest.raises(Problem, match="other forecasts") as refusal:
                await jobs.ask("a", Question(until=on(5)), 0)
            assert refusal.value.status == 429
            finish()
            await jobs.ask("a", Question(until=on(4)), 60)
            assert isinstance(await jobs.ask("a", Question(until=on(5)), 60), Forecast)

    asyncio.run(story())
