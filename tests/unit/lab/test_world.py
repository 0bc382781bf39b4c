"""One world serves any desk, and a new shape of it needs only its own behaviour."""

import datetime as dt

import pytest

from slotwise.domain.records import Block, Case
from slotwise.domain.settings import ListSettings
from slotwise.domain.values import DAY
from slotwise.gateway.config import GatewayConfig
from slotwise.hosting.desk import GatewayDesk
from slotwise.hosting.embedded import temporary_gateway
from slotwise.lab import measures, shapes
from slotwise.lab.desk import MemoryDesk
from slotwise.lab.simulation import Simulation
from slotwise.lab.world import Behaviour, World
from slotwise.planning.planner import create_planner

START = dt.date(2027, 1, 4)


def one_patient(behaviour, shape=World):
    blocks = [Block(block_id="b", date=START + 6 * DAY, cases=1)]
    world = shape(0, ListSettings(offer_hours=100), behaviour, START, START, blocks)
    world.add(Case(case_id="p", urgency=1), START)
    return world, Simulation(world, MemoryDesk(world, create_planner("fifo"))).run()["p"]


@pytest.mark.parametrize(("rises", "urgency", "wait"), [(1, 2, 1 + 5 * 3), (2, 3, 1 + 3 + 4 * 9)])
def test_a_patient_gets_worse_only_as_often_as_the_world_allows(rises, urgency, wait):
    world, course = one_patient(Behaviour(declines=0, deterioration=1, rises=rises))
    assert course.entry.case.urgency == urgency
    assert measures.weighted_wait(world, world.patients[0], course.entry.booked.date) == wait


def test_answers_may_take_days():
    class Slow(World):
        def answer(self, entry, offer, now):
            return True if now - offer.made_at >= 3 * DAY else None

    _, course = one_patient(Behaviour(deterioration=0, hours=(9, 15), rounds=1), Slow)
    assert (course.booked_on, course.entry.offers) == (START + 3 * DAY, 1)


def test_the_handlers_in_memory_book_as_the_running_services_do():
    world = shapes.rolling(2, Behaviour(deterioration=0.05), size=0.125, days=4)
    world.blocks = world.blocks[:8]
    in_memory = Simulation(world, MemoryDesk(world, create_planner(world.settings.planner))).run()
    with temporary_gateway("test", GatewayConfig(), world.opens) as gateway:
        served = Simulation(world, GatewayDesk(gateway, "test")).run()
    assert any(course.entry.declined for course in served.values())
    assert measures.measure_run(world, served) == measures.measure_run(world, in_memory)
